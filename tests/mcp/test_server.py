import asyncio
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.pipeline import WORLD, commit, ingest, prose, stage, texts
from tests.stories import book, commit_only, tell
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import read_world
from vysol_assets.index.step import update_index
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.mcp import tools
from vysol_assets.mcp.server import open_server
from vysol_assets.retrieval.search import MODES

FIRST = ("# Arrival\nAnn in Rome.", "Ann knows Bob.", "# Wedding\nAnn weds Bob.")
SECOND = ("# Exile\nAnn/Queen in Oslo, not Ann in Rome.", "Ann/Queen knows Bob, the traitor.")
LATER = ("exile", "queen", "oslo", "traitor", "sequel", "2024-07-01")
COMMAND = (sys.executable, "-m", "vysol_assets", "mcp", "--world", WORLD)
EVERYTHING = [
    *(("search", {"query": "Who is Ann, and Bob?", "mode": mode}) for mode in MODES),
    *(("find_entities", {"name": name}) for name in ("", "Ann", "o", "ueen")),
    *(("entity_facts", {"name": name}) for name in ("Ann", "Rome", "slo")),
    *(("find_path", {"name": "Rome", "other": other}) for other in ("Bob", "slo")),
    ("list_sources", {}),
    ("list_episodes", {}),
    *(
        (tool, {"source": source, **more})
        for source in (1, "2", "seq.md")
        for tool, more in (
            ("search", {"query": "Ann"}),
            ("search", {"query": "Ann", "context": 5}),
            ("list_sections", {}),
            ("diff", {}),
            ("diff", {"other": 2}),
            ("read_section", {"section": "Arrival"}),
            ("list_episodes", {}),
            ("get_summaries", {"depth": 9, "last_chunk": 99}),
            ("read_span", {"start": 0, "end": 9999}),
            ("read_span", {"start": 400, "end": 9999}),
        )
    ),
]


def ask(server, calls):
    """Each answer, or the message of its error."""

    async def run():
        async with Client(server) as client:
            answers = await asyncio.gather(*(client.call_tool(*call) for call in calls))
        return [answer.content[0].text if answer.is_error else answer.structured_content for answer in answers]

    return asyncio.run(run())


@pytest.fixture
def serve(home):
    def run(calls, until=None, world=WORLD):
        with open_server(home, world, until and Bound.parse(until)) as server:
            return ask(server, calls)

    return run


@pytest.fixture
def load(catalog, store, write, monkeypatch):
    def run(name, chunks):
        tell(catalog, monkeypatch, write(name, book(*chunks)))
        update_index(catalog, read_world(catalog, WORLD))

    return run


@pytest.fixture
def saga(load):
    load("first.md", FIRST)
    load("sequel/seq.md", SECOND)


def spoilers(answers, words=LATER):
    return [word for word in words if word in json.dumps(answers).lower()]


def without_scores(answers):
    """Word statistics are those of the whole index."""
    return json.loads(json.dumps(answers), object_hook=lambda record: {k: v for k, v in record.items() if k != "score"})


def test_under_until_1_every_answer_is_as_it_was_before_book_2_existed(load, serve):
    load("first.md", FIRST)
    before = without_scores(serve(EVERYTHING))
    load("sequel/seq.md", SECOND)
    assert spoilers(serve(EVERYTHING)) == list(LATER)
    assert without_scores(serve(EVERYTHING, "1")) == before
    assert without_scores(serve([(tool, given | {"until": 2}) for tool, given in EVERYTHING], "1")) == before
    assert without_scores(serve([(tool, given | {"until": "1"}) for tool, given in EVERYTHING])) == before


def test_a_bound_within_a_book_hides_its_later_text_titles_and_size(catalog, saga, serve):
    assert spoilers(serve([(tool, given | {"until": "1"}) for tool, given in EVERYTHING], "1:2"), ("wed", *LATER)) == []
    calls = [
        ("list_sources", {}),
        ("read_span", {"source": 1, "start": 100, "end": 9999}),
        ("get_summaries", {"source": 1}),
    ]
    listed, span, summaries = serve(calls, "1:2")
    length = len(book(*FIRST[:2]))
    assert [(source["chunk_count"], source["length"]) for source in listed["sources"]] == [(2, length)]
    assert (span["text"], span["end"], span["section"]) == (texts(catalog)[1][100:length], length, "Arrival")
    assert [(s["depth"], s["title"], s["last_chunk"]) for s in summaries["summaries"]] == [
        (0, "Arrival", 2),
        (1, "", 1),
        (1, "", 2),
    ]


def test_sections_aliases_and_the_path_between_two_entities(saga, serve):
    listed, read, found, path, no_path, bounded = serve(
        [
            ("list_sections", {"source": 1}),
            ("read_section", {"source": 1, "section": "wedding"}),
            ("find_entities", {"name": "Queen"}),
            ("find_path", {"name": "Bob", "other": "Oslo"}),
            ("find_path", {"name": "Bob", "other": "Lima"}),
            ("read_span", {"source": 1, "start": 0, "end": 9999, "until": "Arrival"}),
        ]
    )
    listed, (entity,) = listed["sections"], found["entities"]
    assert [section["title"] for section in listed] == ["Arrival", "Wedding"]
    assert (read["text"], read["start"], read["section_end"]) == (book(FIRST[2]), listed[1]["start"], listed[1]["end"])
    assert (entity["name"], entity["aliases"]) == ("Ann", ["Queen"])
    assert [(fact["subject"], fact["object"]) for fact in path["facts"]] == [("Ann", "Bob"), ("Ann", "Oslo")]
    assert (no_path["other"], no_path["facts"]) == (None, [])
    assert bounded["text"] == book(*FIRST[:2])


def test_no_tool_reveals_book_2_with_the_real_models_over_stdio(catalog, write):
    first = write("first.md", "Ann Archer met Bob Baker in Rome.\n")
    second = write("sequel/seq.md", "# Exile\n\nAnn Archer fled from Bob Baker, the traitor, and was Queen in Oslo.\n")
    ingest(catalog, first, second, extractor="local")
    update_index(catalog, read_world(catalog, WORLD))
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "--until", "1"], env=dict(os.environ))
    answers = ask(server, EVERYTHING)
    assert [answer for answer in answers[: len(MODES)] if "in Rome" not in str(answer)] == []
    assert "MENTIONED_WITH" in str(answers)
    assert spoilers(answers) == []


def test_every_tool_is_read_only_and_among_those_tested_for_spoilers(home):
    async def listed():
        with open_server(home, WORLD, None) as server:
            async with Client(server) as client:
                return (await client.list_tools()).tools

    found = asyncio.run(listed())
    assert {tool.name for tool in found} == {tool for tool, _ in EVERYTHING}
    assert all(tool.annotations.read_only_hint and tool.description for tool in found)


def test_citations_read_back_and_lists_come_in_pages(saga, serve):
    facts, few, rest = serve(
        [
            ("entity_facts", {"name": "ann"}),
            ("entity_facts", {"name": "ann", "other": "bob"}),
            ("list_episodes", {"offset": 2, "limit": 2}),
        ]
    )
    spans = serve([("read_span", {key: fact[key] for key in ("source", "start", "end")}) for fact in facts["facts"]])
    assert [span["text"] for span in spans] == [fact["text"] for fact in facts["facts"]]
    assert (facts["total"], facts["next_offset"], few["total"]) == (4, None, 2)
    assert [(e["book_number"], e["chunk_number"]) for e in rest["episodes"]] == [(1, 3), (2, 1)]
    assert (rest["total"], rest["next_offset"]) == (5, 4)


def test_a_citation_outlasts_an_edit_that_diff_lists(catalog, write, serve):
    commit(catalog, stage(catalog, write("a.txt", "The walrus sleeps."), labels={"zoo": "north"}))
    (found,) = serve([("search", {"query": "walrus", "label": "zoo=north"})])
    cited = {key: found["results"][0][key] for key in ("source", "start", "end", "revision")}
    commit(catalog, stage(catalog, write("a.txt", "It is night. The walrus sleeps.")))
    pinned, bare, changed, listed, *errors = serve(
        [
            ("read_span", cited),
            ("read_span", cited | {"revision": None}),
            ("diff", {"source": 1}),
            ("list_sources", {"label": {"zoo": ["north"]}}),
            ("find_entities", {"label": "zoo=south"}),
            ("read_span", cited | {"revision": "a\0"}),
        ]
    )
    assert (pinned["text"], pinned["status"], pinned["now"]["start"]) == ("The walrus sleeps.", "moved", 13)
    assert "revised" in bare["note"] and bare["revision"] == pinned["now"]["revision"] != cited["revision"]
    assert [edit["added"] for edit in changed["differences"][0]["edits"]] == ["It is night."]
    assert [(source["title"], source["labels"]) for source in listed["sources"]] == [("a", {"zoo": "north"})]
    assert [error.rpartition(" ")[2] for error in errors] == ["[no_such_label]", "[no_such_revision]"]


def test_bad_arguments_and_faults_give_errors_that_quote_nothing(saga, serve, monkeypatch):
    monkeypatch.setattr(tools, "placed_episodes", lambda *_: int("traitor"))
    answers = serve(
        [
            ("list_episodes", {}),
            ("list_sources", {"until": "soon"}),
            ("search", {"query": "Ann", "source": "a\0b"}),
            ("read_span", {"source": 1, "start": 5, "end": 5}),
        ]
    )
    assert [answer.rpartition(" ")[2] for answer in answers] == [
        f"[{code}]" for code in ("unexpected", "bad_bound", "no_such_source", "no_such_span")
    ]
    assert spoilers(answers) == []


def test_a_server_without_a_home_says_so_makes_none_and_sees_what_comes(home, write):
    with open_server(home, WORLD, None) as server:
        assert all(answer.endswith("[no_such_home]") for answer in ask(server, EVERYTHING))
        assert not home.root.exists()
        with Catalog(home) as catalog:
            commit_only(catalog, write("a.txt", "Text."))
        assert ask(server, [("list_sources", {})])[0]["total"] == 1


def test_standard_output_holds_only_protocol_and_standard_error_nothing(saga):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    calls = [("find_entities", {}), ("get_summaries", {"source": "private name"})]
    messages = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *(
            {"id": n, "method": "tools/call", "params": {"name": t, "arguments": a}}
            for n, (t, a) in enumerate(calls, 1)
        ),
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(COMMAND, text=True, **pipes) as server:
        replies = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            replies += [json.loads(server.stdout.readline())["result"]] if "id" in message else []
        assert server.communicate(timeout=60) == ("", "")
    assert (server.returncode, [reply["isError"] for reply in replies[1:]]) == (0, [False, True])


def test_an_unknown_argument_is_refused_by_every_tool(saga, serve):
    answers = serve([(tool, given | {"Until": "1:1"}) for tool, given in EVERYTHING])
    assert all(answer.startswith("Until: ") and answer.endswith("[unknown_argument]") for answer in answers)


def test_a_list_of_sources_means_all_of_them(load, saga, serve):
    load("third.md", ["Ann in Lima."])
    found, listed = serve(
        [("search", {"query": "Ann", "source": [1, "third.md"]}), ("list_episodes", {"source": [2, 3]})]
    )
    assert {result["book_number"] for result in found["results"]} == {1, 3}
    assert {episode["book_number"] for episode in listed["episodes"]} == {2, 3}


def test_text_that_was_only_committed_is_found(catalog, write, serve):
    commit_only(catalog, write("a.txt", "The walrus sleeps."))
    (answer,) = serve([("search", {"query": "walrus"})])
    assert ([result["text"] for result in answer["results"]], answer["notices"]) == (["The walrus sleeps."], [])


@pytest.mark.parametrize(
    ("tool", "given", "name"), [("search", {"query": "river"}, "results"), ("list_episodes", {}, "episodes")]
)
def test_a_long_reply_is_cut_and_says_how_to_get_the_rest(catalog, write, serve, tool, given, name):
    ingest(catalog, write("a.txt", prose(1, 150)), splitter={"chunk_size": 300, "overlap": 0})
    starts, offset = [], 0
    while offset is not None:
        (answer,) = serve([(tool, given | {"limit": 200, "offset": offset})])
        assert len(json.dumps(answer, indent=2)) < 25_000
        starts, offset = starts + [item["start"] for item in answer[name]], answer["next_offset"]
        assert offset is None or f"offset={offset}" in answer["note"]
    assert len(set(starts)) == len(starts) == answer["total"] > 100


def test_a_long_span_value_or_error_is_cut_too(catalog, write, serve):
    ingest(catalog, write("a.txt", prose(1, 150)), grouping={"session": "long " * 9000})
    span, rest, listed, *errors = serve(
        [
            *(("read_span", {"source": 1, "start": start, "end": 10**6}) for start in (0, 20_000)),
            ("list_episodes", {}),
            ("list_sources", {"x" * 10**5: 1}),
            ("search", {"query": "river", "source": "x/" * 10**4}),
        ]
    )
    assert (span["next_start"], rest["next_start"]) == (20_000, None)
    assert span["text"] + rest["text"] == texts(catalog)[1]
    assert len(json.dumps(listed)) < 25_000 and max(map(len, errors)) < 5000


def test_findings_of_the_chunk_that_a_section_bound_cuts_stay_hidden(load, serve):
    load("first.md", ("# Arrival\nAnn in Rome.", "Ann knows Bob.\n# Exile\nAnn/Queen in Oslo."))
    answers = serve([(tool, given | {"until": "1:Arrival"}) for tool, given in EVERYTHING])
    assert spoilers(answers, ("exile", "queen", "oslo")) == [] and "Ann knows Bob" in json.dumps(answers)
