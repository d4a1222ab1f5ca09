"""The commands, against the scripted server."""

import random

import pytest

from tests.corpus import CORPUS, needs_corpus
from tests.defs.test_privacy import latest_check, stored_by_dagster
from tests.pipeline import WORLD, ingest, registered
from tests.scripted_llm import completion, episode_of, story
from vysol_assets.catalog.worlds import read_world
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.records import ParsedSource
from vysol_assets.registry.plan import plan_source
from vysol_assets.runtime.instance import open_instance
from vysol_assets.splitting import split_source
from vysol_assets.world.reader import WorldReader

TEXT = "".join(story(8, people=10))


@pytest.fixture
def book(write, server):
    return [write("book.txt", TEXT), "--chunk-size", 250, "--json"]


def test_a_bad_answer_fails_its_episode_visibly_and_retry_loads_just_that_one(home, book, server, vysol):
    poison = story(8, people=10)[3]
    server.intercept = lambda call: completion("{", "length") if f"<TEXT>\n{poison}" in call.prompt else None
    failed = vysol("ingest", *book, status=1)
    assert (failed.row["extractor"], failed.row["episodes_loaded"], failed.row["episodes_failed"]) == ("llm", 7, 1)
    assert "vysol retry" in failed.err
    assert sum(f"<TEXT>\n{poison}" in call.prompt for call in server.calls) == 1
    (episode,) = vysol("status", "--json").row["failed_episodes"]
    start, end, shown = episode["start_offset"], episode["end_offset"], vysol("status").out
    assert (episode["error_code"], episode["source"], TEXT[start:end]) == ("llm_answer_cut", str(book[0]), poison)
    assert f"book.txt, chunk 4, characters {start} to {end}: llm_answer_cut" in shown and "prompt_share" in shown
    assert vysol("retry", "--json", status=1).row["llm_calls"] == 1

    server.intercept = lambda call: None
    server.calls.clear()
    retried = vysol("retry", "--json").row
    assert (retried["episodes_loaded"], retried["llm_calls"]) == (1, len(server.calls))
    assert len(server.of_kind("ExtractedEntities")) == 1
    assert vysol("verify", "--json").row["ok"]
    assert vysol("ingest", *book).row["llm_calls"] == 0
    assert latest_check(home, "episodes_complete", "graphiti_episodes").passed


def test_a_model_that_never_gives_json_is_not_paid_for_every_episode(write, server, vysol):
    server.intercept = lambda call: completion("I like turtles")
    stopped = vysol("ingest", write("a.txt", "".join(story(60))), "--chunk-size", 250, status=1)
    assert "in a row" in stopped.err and "stronger model" in stopped.err
    assert len(server.calls) < 25


def test_a_run_of_moderated_chunks_holds_back_no_later_file(write, server, vysol):
    flagged = 403, {"error": {"code": 403, "message": "Your input was flagged"}}, {}
    server.intercept = lambda call: flagged if "gore" in call.prompt else None
    files = write("a.txt", "".join(f"gore {each}" for each in story(5))), write("b.txt", "Anna met Boris.")
    report = vysol("ingest", *files, "--chunk-size", 250, "--json", status=1).row
    assert (report["episodes_failed"], report["episodes_loaded"], report["episodes_pending"]) == (5, 1, 0)


def test_a_limit_on_calls_stops_cleanly_and_resuming_pays_for_nothing_twice(home, book, server, vysol):
    first = vysol("ingest", *book, "--max-llm-calls", 13, "--summaries").row
    assert (first["llm_calls"], first["embedding_calls"]) == (len(server.calls), server.embedding_calls)
    assert (len(server.calls) + server.embedding_calls, first["stopped"]) == (13, "llm_call_limit")
    assert 0 < first["episodes_loaded"] == 8 - first["episodes_pending"] < 8
    assert not latest_check(home, "episodes_complete", "graphiti_episodes").passed
    second = vysol("ingest", *book).row
    assert (second["episodes_pending"], second["stopped"], second["summaries_made"]) == (0, None, 9)
    assert len({call.prompt for call in server.calls}) == len(server.calls) == first["llm_calls"] + second["llm_calls"]


def test_the_dry_run_estimates_the_cost_and_the_run_records_it(home, write, server, vysol, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_INPUT_PRICE", "2")
    monkeypatch.setenv("VYSOL_LLM_OUTPUT_PRICE", "10")
    words = ["ingest", write("a.txt", "".join(story(6, people=12, facts=5, filler=500))), "--summaries", "--json"]
    estimate = vysol(*words, "--dry-run").row
    assert (server.calls, home.root.exists()) == ([], False)
    spent = vysol(*words).row
    assert estimate["episodes_new"] == spent["episodes_loaded"]
    assert estimate["estimated_summary_calls"] == len(server.of_kind("Summary"))
    assert spent["llm_prompt_tokens"] == sum(call.tokens for call in server.calls)
    for name in ("calls", "prompt_tokens", "cost"):
        assert 0.5 < estimate[f"estimated_llm_{name}"] / spent[f"llm_{name}"] < 2
    with open_instance(home) as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys()).values()
    recorded = [event.asset_materialization.metadata.get("llm_calls") for event in events]
    assert sum(calls.value for calls in recorded if calls) == len(server.calls)
    assert vysol(*words, "--dry-run").row["estimated_llm_calls"] == 0


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_server_that_echoes_the_prompt_leaves_no_text_and_no_key_in_any_log(
    home, write, server, vysol, monkeypatch, status
):
    key, canary = "sk-canary-7f3a", "Quillfeather met Zanzibarian"
    monkeypatch.setenv("VYSOL_LLM_API_KEY", key)
    monkeypatch.setenv("VYSOL_LLM_RETRIES", "1")
    server.intercept = lambda call: (
        completion(f"{key} {call.prompt}")
        if status == 200
        else (status, {"error": f"{key} {canary} {call.prompt}"}, {})
    )
    failed = vysol("ingest", write("a.txt", f"{canary}."), "--summaries", status=1)
    seen = stored_by_dagster(home) + (failed.out + failed.err + vysol("status").out).encode()
    assert server.calls and not any(secret.encode() in seen for secret in (key, "Quillfeather", server.url))
    assert key.encode() not in b"".join(path.read_bytes() for path in home.root.glob("catalog*"))


def test_without_a_named_model_nothing_is_staged(home, write, vysol, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-stray")
    assert "VYSOL_LLM_MODEL" in vysol("ingest", write("a.txt", "text"), "--extractor", "llm", status=2).err
    assert not home.root.exists()


def test_an_edit_sends_only_the_changed_chunks_to_the_model(book, write, server, vysol):
    vysol("ingest", *book)
    server.calls.clear()
    edited = story(8, people=10)[4].replace(" by the ", " at the ", 1)
    write("book.txt", TEXT.replace(story(8, people=10)[4], edited))
    assert vysol("ingest", *book).row["episodes_withdrawn"] == 1
    assert [episode_of(call.prompt) for call in server.of_kind("ExtractedEdges")] == [edited]


@needs_corpus
def test_a_paragraph_added_to_a_novel_leaves_two_episodes_to_extract_at_most_on_average(catalog, write):
    novel = (CORPUS / "txt" / "frankenstein-utf8-bom-crlf.txt").read_text("utf-8-sig").split("\n\n")
    ingest(catalog, write("novel.txt", "\n\n".join(novel)))
    world, before, rng, new = read_world(catalog, WORLD), registered(catalog), random.Random(0), []
    with WorldReader(catalog, WORLD) as reader:
        (source,) = reader.sources()
    for edit in range(300):
        place = rng.randrange(len(novel))
        text = "\n\n".join(
            [*novel[:place], f"This is edit {edit}, and it runs on. " * rng.randint(2, 16), *novel[place:]]
        )
        chunks = split_source(ParsedSource(text, "text", "prose"), world.splitter, "doc", world.splitter_version).chunks
        new.append(
            sum(episode.state == "pending" for episode in plan_source(world, source, chunks, before, Extractor()))
        )
    assert min(new) >= 1
    assert sum(new) / len(new) <= 2
