import asyncio
import json
from collections import Counter

import pytest

from benchmarks.llm_loading import load_with_graphiti, load_with_vysol
from tests import pipeline
from tests.graphs import column, entities, facts, fault_codes
from tests.pipeline import GROUP, ingest
from tests.scripted_llm import aliased, completion, episode_of, story
from vysol_assets.errors import VysolError


@pytest.fixture
def load(catalog, write, server):
    return lambda name, text, **settings: ingest(catalog, write(name, text), extractor="llm", **settings)


@pytest.fixture
def withdraw(catalog):
    return lambda name: pipeline.forget(catalog, name)


def ends(store):
    query = "MATCH ()-[e:RELATES_TO]->() RETURN e.fact AS fact, left(e.invalid_at, 4) AS end, e.expired_at AS expired"
    rows = store.read(GROUP, query)
    assert all(bool(row["end"]) == bool(row["expired"]) for row in rows)
    return {row["fact"].split()[3]: row["end"] for row in rows}


@pytest.mark.parametrize("order", [("early", "late"), ("late", "early")])
def test_an_invalidation_goes_with_the_episode_that_caused_it(catalog, store, load, withdraw, order):
    texts = {"early": "Anna lives in Oslo since 2001.", "late": "Anna lives in Rome since 2005."}
    for name in order:
        load(f"{name}.txt", texts[name])
    assert ends(store) == {"Oslo": "2005", "Rome": None}
    withdraw("late.txt")
    assert ends(store) == {"Oslo": None}
    assert entities(store) == ["Anna", "Oslo"]
    assert column(store, "MATCH (n:Entity {name: 'Anna'}) RETURN n.summary") == [texts["early"]]
    assert fault_codes(catalog, store) == set()


def test_what_others_support_stays_in_their_own_words(catalog, store, load, withdraw):
    load("a.txt", "Dr Anna secretly met Boris. Boris hid the ruby at Kelso.")
    load("b.txt", "Anna met Carl.")
    load("c.txt", "Boris the ruby hid at Kelso.")
    assert entities(store) == ["Boris", "Carl", "Dr Anna", "Kelso"]
    assert ("Boris", "Kelso", "Boris hid the ruby at Kelso.", 2) in facts(store)
    withdraw("a.txt")
    assert facts(store) == [
        ("Anna", "Carl", "Anna met Carl.", 1),
        ("Boris", "Kelso", "Boris the ruby hid at Kelso.", 1),
    ]
    everything = json.dumps(
        store.read(GROUP, "MATCH (n) OPTIONAL MATCH (n)-[e]->() RETURN properties(n), properties(e)")
    )
    assert not any(words in everything for words in ("Dr ", "secretly", "hid the ruby"))
    assert fault_codes(catalog, store) == set()


def test_a_rerun_makes_no_call_and_neither_does_a_rebuild(catalog, store, load, server):
    text = "".join(story(12, people=10))
    load("a.txt", text, splitter={"chunk_size": 500})
    before = facts(store), len(server.calls), len(server.embedded)
    assert load("a.txt", text)["llm_calls"] == 0
    rebuilt = load("a.txt", text, rebuild=True)
    assert rebuilt["episodes_loaded"] == rebuilt["episodes_withdrawn"] > 0
    assert (facts(store), len(server.calls), len(server.embedded)) == before


def test_running_ahead_asks_nothing_that_loading_in_turn_would_not(catalog, store, load, server, monkeypatch):
    text = "".join(aliased(story(12, people=10)))
    monkeypatch.setenv("VYSOL_LLM_CONCURRENCY", "1")
    load("a.txt", text, splitter={"chunk_size": 500})
    in_turn = facts(store), len(server.calls)
    monkeypatch.setenv("VYSOL_LLM_CONCURRENCY", "16")
    load("a.txt", text, rebuild=True)
    assert (facts(store), len(server.calls)) == in_turn


def test_the_stages_ask_and_find_what_stock_add_episode_does(catalog, store, server):
    paragraphs = aliased(story(6, people=8))
    server.window = 32_768
    asyncio.run(load_with_graphiti(store, "stock", paragraphs))
    theirs = Counter(call.kind for call in server.calls)
    server.calls.clear()
    load_with_vysol(catalog, "w", paragraphs)
    assert (entities(store), facts(store)) == (entities(store, "stock"), facts(store, "stock"))
    assert Counter(call.kind for call in server.calls) == theirs


def test_a_world_is_rebuilt_from_none_to_llm_and_holds_to_its_embedder(catalog, store, write, load, monkeypatch):
    ingest(catalog, write("a.txt", "Anna met Boris."), extractor="none")
    with pytest.raises(VysolError, match="needs_rebuild"):
        ingest(catalog, extractor="llm")
    ingest(catalog, extractor="llm", rebuild=True)
    assert entities(store) == ["Anna", "Boris"]
    monkeypatch.delenv("VYSOL_LLM_EMBEDDING_MODEL")
    with pytest.raises(VysolError, match="embedder_differs"):
        load("b.txt", "Dr Anna met Carl.")
    ingest(catalog, extractor="llm", rebuild=True)
    assert entities(store) == ["Anna", "Boris", "Carl"]
    assert set(map(len, column(store, "MATCH (n:Entity) RETURN n.name_embedding"))) == {384}


def test_odd_names_and_facts_reach_the_graph_unchanged(catalog, store, load, server):
    names = ["IT", "the", "_", "Zoë", "猫", "a'b\"c\\", "$x {y}) MATCH", "1e5", "\x07", "-"]

    def odd(call):
        if call.kind == "ExtractedEntities":
            return completion(json.dumps({"extracted_entities": [{"name": n, "entity_type_id": 0} for n in names]}))
        if call.kind == "ExtractedEdges":
            ends = [{"source_entity_name": "IT", "target_entity_name": name, "relation_type": name} for name in names]
            edges = [each | {"fact": f"{each['relation_type']} {episode_of(call.prompt)}"} for each in ends]
            return completion(json.dumps({"edges": edges}))
        return None

    server.intercept = odd
    for number, text in enumerate(["_", "paid $5 | (the) @a: inf İ ²", " ".join(f"w{n}" for n in range(90))]):
        assert load(f"{number}.txt", text)["episodes_failed"] == 0
    assert entities(store) == sorted(names)
    assert len(facts(store)) == 30


def test_a_failure_that_graphiti_swallows_still_fails_the_episode(load, server):
    server.intercept = lambda call: completion("no") if call.kind == "EdgeTimestamps" else None
    assert load("a.txt", "Anna met Boris.")["episodes_failed"] == 1


def test_the_entities_of_a_failed_episode_are_not_taken_over_by_the_next(catalog, store, load, server):
    server.intercept = lambda call: (
        completion("no") if call.kind == "EdgeTimestamps" and "Boris" in call.prompt else None
    )
    report = load("a.txt", "Dr Anna met Boris.\n\nAnna met Carl.\n\n", splitter={"chunk_size": 22})
    assert (report["episodes_failed"], entities(store)) == (1, ["Anna", "Carl"])
    assert fault_codes(catalog, store) == set()


@pytest.mark.parametrize("concurrency", ["1", "16"])
def test_a_filtered_chunk_fails_alone_and_is_not_sent_again_as_context(catalog, load, server, monkeypatch, concurrency):
    monkeypatch.setenv("VYSOL_LLM_CONCURRENCY", concurrency)
    server.intercept = lambda call: completion("", "content_filter") if "taboo" in call.prompt else None
    paragraphs = story(8, filler=10)
    paragraphs[1] = paragraphs[1].replace(".\n", " taboo.\n")
    load("a.txt", "".join(paragraphs), splitter={"chunk_size": max(map(len, paragraphs)) + 1})
    assert [episode.state for episode in pipeline.registered(catalog)] == ["loaded", "failed", *["loaded"] * 6]
    later = [call.prompt for call in server.of_kind("ExtractedEdges") if episode_of(call.prompt) == paragraphs[-1]]
    assert len(later) == 1 and paragraphs[0].strip() in later[0]


def test_an_episode_that_is_refused_only_beside_its_context_loads_alone(load, server):
    server.intercept = lambda call: (
        completion("", "content_filter") if "acid" in call.prompt and "lye" in call.prompt else None
    )
    report = load("a.txt", "Anna met Boris. acid\n\nCarl met Dora. lye\n\n", splitter={"chunk_size": 24})
    assert (report["episodes_loaded"], report["episodes_failed"]) == (2, 0)


def test_a_model_that_fails_one_kind_of_prompt_every_time_is_not_paid_for_every_episode(load, server):
    server.intercept = lambda call: completion("no") if call.kind == "ExtractedEdges" else None
    with pytest.raises(VysolError, match="llm_invalid_answer"):
        load("a.txt", "".join(story(30)), splitter={"chunk_size": 250})
    assert len(server.of_kind("ExtractedEntities")) < 10
