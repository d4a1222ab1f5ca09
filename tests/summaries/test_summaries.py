import random

import pytest

from tests.economies import LONG
from tests.pipeline import WORLD, commit, ingest, prose, stage
from tests.scripted_llm import completion, tagged
from vysol_assets.attempt.record import read_attempt
from vysol_assets.errors import VysolError
from vysol_assets.graph.choice import make_extractor, world_of
from vysol_assets.models.llm.meter import Meter
from vysol_assets.registry.plan import plan_source
from vysol_assets.summaries.upkeep import summaries_of, summarize_attempt
from vysol_assets.world.reader import WorldReader

BY_MODEL = {"extractor": "llm", "summaries": True}


def specification(parts, sections, paragraphs):
    return "".join(
        f"# Part {part}\n\n"
        + "".join(f"## Rule {part}.{n}\n\n{prose(100 * part + n, paragraphs)}" for n in range(sections))
        for part in range(parts)
    )


def summarize(catalog, path, graph=BY_MODEL, **splitter):
    key = stage(catalog, path, graph=graph, splitter=splitter)
    commit(catalog, key)
    return summarize_attempt(catalog, key) | {"attempt": key}


def tree(catalog):
    with WorldReader(catalog, WORLD) as reader:
        return summaries_of(reader, reader.sources()[0])


def assert_folds(summaries, length):
    """Each node's children tile it."""
    assert (summaries[0].kind, summaries[0].start_offset, summaries[0].end_offset) == ("document", 0, length)
    position, open_ends = 0, []
    for summary in summaries:
        assert summary.start_offset == position
        assert all(end == position for end in open_ends[summary.depth :])
        open_ends[summary.depth :] = [summary.end_offset]
        position = summary.end_offset if summary.kind == "chunk" else position
    assert position == length


def test_the_tree_follows_the_headings_and_its_sentences_are_the_sources_own(catalog, write, vysol):
    text = specification(2, 3, 8)
    assert summarize(catalog, write("a.md", text), {"extractor": "local"}, chunk_size=1000)["method"] == "local"
    summaries = tree(catalog)
    assert_folds(summaries, len(text))
    assert [summary.title for summary in summaries if summary.depth == 1] == ["Part 0", "Part 1"]
    assert "Rule 1.2" in [summary.title for summary in summaries if summary.depth == 2]
    for summary in summaries:
        assert summary.text
        picked = [line for line in summary.text.splitlines() if not line.startswith("Headings: ")]
        assert all(line in text[summary.start_offset : summary.end_offset] for line in picked)
    assert "representative sentences" in vysol("summary", "a.md", "--world", WORLD).out
    assert len(vysol("summary", "1", "--world", WORLD, "--depth", 1, "--json").rows) == 3


def test_a_picked_summary_has_chapters_and_names_as_written_there_and_no_licence(catalog, write):
    walks = "".join(f"That day Clerval walked {n} miles beside the river to Geneva.\n\n" for n in range(40))
    later = walks.replace("Clerval", "Henry Clerval")
    licence = "*** END OF THIS PROJECT GUTENBERG EBOOK ***\n\n" + "You may copy this ebook under these terms. " * 60
    path = write("a.txt", f"Chapter 1\n\n{walks}Chapter 2\n\n{later}Chapter 3\n\n{later}{licence}")
    summarize_attempt(catalog, ingest(catalog, path, extractor="local", splitter={"chunk_size": 1000})["attempt"])
    whole, *parts = tree(catalog)
    assert whole.text.startswith("Headings: Chapter 1; Chapter 2; Chapter 3\nAbout: ")
    assert "Henry Clerval" in whole.text.splitlines()[1]
    assert [part.title for part in parts if part.depth == 1] == ["Chapter 1", "Chapter 2", "Chapter 3"]
    assert "About: Clerval; Geneva" in parts[1].text and "Henry" not in parts[1].text
    assert not any("ebook" in part.text.lower() for part in parts)


def test_a_models_tree_keeps_its_shape_where_chapters_are_not_marked(catalog, write, server):
    summarize(catalog, write("a.txt", "".join(f"Chapter {n}\n\n{prose(n, 8)}" for n in (1, 2, 3))), chunk_size=1000)
    assert {summary.title for summary in tree(catalog)} == {""}


def test_the_model_is_not_asked_unless_the_world_says_so(catalog, write, server):
    summarize(catalog, write("a.txt", prose(1)), {"extractor": "llm"})
    assert (server.calls, tree(catalog)[0].method) == ([], "local")


def test_an_edit_redoes_only_its_own_branch(catalog, write, server):
    paragraphs, rng = prose(1, 900).split("\n\n"), random.Random(0)
    first = summarize(catalog, write("a.txt", "\n\n".join(paragraphs)), chunk_size=1000)
    assert first["llm_calls"] == len(tree(catalog)) > 250
    calls = []
    for edit in range(6):
        paragraphs[rng.randrange(900)] += f" Edit {edit}."
        calls.append(summarize(catalog, write("a.txt", "\n\n".join(paragraphs)))["llm_calls"])
    height = max(summary.depth for summary in tree(catalog)) + 1
    assert min(calls) >= height - 1 and sum(calls) / len(calls) <= 2 * height
    assert summarize(catalog, write("a.txt", "\n\n".join(paragraphs)))["llm_calls"] == 0


def test_a_file_of_megabytes_is_planned_and_summarized_within_the_budget(catalog, write, server):
    text = specification(megabytes := 14 if LONG else 2, 12, 410)
    assert len(text) > megabytes * 1e6
    report = summarize(catalog, write("a.md", text), chunk_size=60_000)
    assert server.rejected == [] and max(call.tokens for call in server.calls) <= 0.75 * server.window
    assert_folds(tree(catalog), len(text))
    assert sum(len(tagged(call.prompt, "TEXT")) for call in server.calls if "<TEXT>" in call.prompt) == len(text)

    world = world_of(catalog, read_attempt(catalog, report["attempt"]))
    extractor = make_extractor(catalog, world, Meter(catalog.home.llm()))
    with WorldReader(catalog, WORLD) as reader:
        (source,) = reader.sources()
        planned = plan_source(world, source, reader.chunks(source), [], extractor)
    extractor.close()
    pieces = [text[episode.start_offset : episode.end_offset] for episode in planned]
    assert "".join(pieces) == text
    assert max(len(server.tokens(piece)) for piece in pieces[::50]) < 0.75 * server.window - 2000


def test_long_answers_are_cut_with_a_mark_so_that_folds_fit(catalog, write, server):
    server.intercept = lambda call: completion(f'{{"summary": "{len(server.calls)} {"word " * 3000}"}}')
    report = summarize(catalog, write("a.txt", prose(1, 20)), chunk_size=1000)
    assert "[...truncated at " in server.calls[-1].prompt
    assert report["llm_context_truncations"] > 1
    assert server.calls[-1].tokens <= 0.75 * server.window


def test_a_bad_answer_fails_the_step_and_a_retry_asks_only_for_its_branch(catalog, write, server, vysol):
    path = write("a.txt", prose(1, 20))
    key = ingest(catalog, path, extractor="llm", graph={"summaries": True}, splitter={"chunk_size": 1000})["attempt"]
    server.faults.append(completion("no"))
    with pytest.raises(VysolError, match="summaries_failed"):
        summarize_attempt(catalog, key)
    assert tree(catalog)[0].method == "local"
    assert vysol("retry", "--world", WORLD, "--json").row["llm_calls"] == 2
    assert "written by scripted" in vysol("summary", path, "--world", WORLD).out


def test_an_attempts_report_counts_its_own_trees(catalog, write):
    reports = [summarize_attempt(catalog, ingest(catalog, write(f"{n}.txt", prose(n)))["attempt"]) for n in (1, 2)]
    assert [report["trees"] for report in reports] == [1, 1]
