import json

import pytest

from tests.economies import LONG
from tests.graphs import entities, fault_codes, joined_sagas
from tests.pipeline import commit, ingest, registered, stage
from tests.scripted_llm import cast, episode_of, story, tagged
from vysol_assets.errors import VysolError
from vysol_assets.graph.step import load_attempt
from vysol_assets.maintenance.retry import catch_up


@pytest.fixture
def serve(server, monkeypatch):
    def at(window, **settings):
        server.window = window
        for name, value in {"context_window": window, **settings}.items():
            monkeypatch.setenv(f"VYSOL_LLM_{name.upper()}", str(value))
        return server

    return at


def assert_within_budget(catalog, server, text):
    assert server.rejected == []
    assert max(len(server.tokens(call.prompt)) for call in server.calls) <= 0.75 * server.window
    pieces = [text[episode.start_offset : episode.end_offset] for episode in registered(catalog)]
    assert "".join(pieces) == text
    for kind in ("ExtractedEntities", "ExtractedEdges"):
        assert {episode_of(call.prompt) for call in server.of_kind(kind)} == set(pieces)


@pytest.mark.parametrize(("window", "episodes"), [(8192, 200 if LONG else 50), (32768, 50)])
def test_many_episodes_with_recurring_entities_load_with_no_rejected_request(
    catalog, store, write, serve, window, episodes
):
    server, text = serve(window), "".join(story(episodes, facts=2, filler=450))
    report = ingest(catalog, write("a.txt", text), extractor="llm", splitter={"chunk_size": 3800})
    assert (report["episodes_loaded"], report["llm_calls"]) == (episodes, len(server.calls))
    assert_within_budget(catalog, server, text)
    assert entities(store) == sorted(cast(40))
    assert fault_codes(catalog, store) == set()
    previous = [len(json.loads(tagged(call.prompt, "PREVIOUS_MESSAGES"))) for call in server.of_kind("ExtractedEdges")]
    assert max(previous) == 10 if window == 32768 else 3 <= max(previous) < 10


@pytest.mark.parametrize(
    ("window", "tokenizer", "flavour"), [(4096, "", "llama.cpp"), (4096, "", "openai"), (8192, "bound", "openai")]
)
def test_dense_chunks_are_divided_and_growing_lists_are_bounded(
    catalog, store, write, serve, window, tokenizer, flavour
):
    server = serve(window, tokenizer=tokenizer)
    server.flavour = flavour
    crowd = " and ".join(cast(150, seed=5)) + ".\n\n"
    text = "".join(
        [*story(3, people=12, facts=25), crowd, "吾輩は猫である🙂" * 300, '"\\\n' * 400, crowd[::-1].title()]
    )
    report = ingest(catalog, write("a.txt", text), extractor="llm", splitter={"chunk_size": 9000})
    assert report["episodes_loaded"] > report["chunks"]
    assert_within_budget(catalog, server, text)
    assert joined_sagas(store) == [text]
    marked = [call for call in server.calls if "[...truncated at " in call.prompt]
    assert report["llm_context_truncations"] >= len(marked) / 4 > 0
    counter = tokenizer or ("cl100k_base" if flavour == "openai" else "server")
    assert {e.plan for e in registered(catalog)} == {f"size=10000 prompt={window * 3 // 4} counter={counter}"}


def test_a_window_that_is_too_small_is_refused_with_the_smallest_that_works(catalog, write, serve):
    server, text = serve(2048), "".join(story(3, facts=10, filler=100))
    key = stage(catalog, write("a.txt", text), graph={"extractor": "llm"})
    commit(catalog, key)
    with pytest.raises(VysolError, match="llm_window_too_small") as raised:
        load_attempt(catalog, key)
    smallest = raised.value.ids["smallest"]
    serve(smallest - 2)
    with pytest.raises(VysolError, match="llm_window_too_small"):
        load_attempt(catalog, key)
    assert server.calls == []
    assert smallest <= 4096
    serve(smallest)
    assert load_attempt(catalog, key)["episodes_pending"] == 0
    assert_within_budget(catalog, server, text)


def test_a_server_that_truncates_in_silence_stops_the_load_and_the_right_window_finishes_it(catalog, write, serve):
    server = serve(32768)
    server.window, server.drops_excess = 4096, True
    text = "".join(story(12, facts=2, filler=450))
    with pytest.raises(VysolError, match="llm_truncated"):
        ingest(catalog, write("a.txt", text), extractor="llm")
    assert "pending" in {episode.state for episode in registered(catalog)}
    serve(4096).drops_excess = False
    assert catch_up(catalog, "w")["graph"]["episodes_pending"] == 0
    assert server.rejected == []


def test_headings_and_overlap_reach_the_model_beside_the_episode(catalog, write, server):
    text = "# Voyage\n\n## Storm\n\n" + "".join(story(6, filler=30))
    ingest(catalog, write("a.md", text), extractor="llm", splitter={"chunk_size": 1000})
    last = next(call.prompt for call in server.of_kind("ExtractedEntities") if text.endswith(episode_of(call.prompt)))
    background, start = tagged(last, "BACKGROUND"), len(text) - len(episode_of(last))
    assert "Storm" in background and background.endswith(text[start - 50 : start].strip())
    assert "Storm" not in episode_of(last)
