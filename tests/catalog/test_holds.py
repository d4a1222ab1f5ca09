"""Nothing is sent to a model server, or paid for, that no command asked for."""

import shutil

import pytest

from tests.pipeline import WORLD, commit, ingest, registered, stage
from tests.scripted_llm import story
from vysol_assets.graph import loader
from vysol_assets.graph.step import load_attempt

PRIVATE = "Zqxwyrd Holt met Anna Berg in Oslo.\n"
LINE = "Carl met Dora.\n"
BOOK = "".join(story(8, people=10))


@pytest.fixture
def book(write):
    return [write("book.txt", BOOK), "--chunk-size", 250, "--json"]


def sent(server):
    """All that the server has seen since it was last asked."""
    seen = " ".join([*(call.prompt for call in server.calls), *server.embedded])
    server.calls.clear(), server.embedded.clear()
    return seen


def spent(row):
    return row["llm_calls"] + row["embedding_calls"]


def test_an_extractor_chosen_with_no_graph_is_remembered(write, server, vysol):
    vysol("ingest", write("private.md", PRIVATE), "--extractor", "none", "--no-graph")
    assert vysol("ingest", write("b.txt", LINE), "--json").row["extractor"] == "none"
    assert sent(server) == ""


def test_what_was_committed_for_another_extractor_reaches_the_model_only_when_it_is_named(write, server, vysol):
    private = write("private.md", PRIVATE)
    vysol("ingest", private, "--extractor", "none", "--no-graph")
    vysol("ingest", write("b.txt", LINE), "--extractor", "llm", "--summaries")
    assert vysol("retry", "--json").row["sources_private"] == 1
    vysol("verify", "--repair")
    vysol("ingest", private.parent)
    assert "Dora" in (seen := sent(server)) and "Zqxwyrd" not in seen
    assert "private   1 source" in vysol("status").out
    assert vysol("ingest", private, "--json").row["sources_private"] == 0
    assert "Zqxwyrd" in sent(server)


def test_an_earlier_attempt_does_not_send_what_a_later_one_kept_from_the_model(catalog, write, server):
    earlier = stage(catalog, write("a.txt", LINE), graph={"extractor": "llm"})
    commit(catalog, earlier)
    commit(catalog, stage(catalog, write("a.txt", PRIVATE), graph={"extractor": "none"}))
    load_attempt(catalog, earlier)
    assert sent(server) == ""


@pytest.mark.parametrize("held_by", [["--max-llm-calls", 2], ["--no-graph"]], ids=["limit", "no graph"])
@pytest.mark.parametrize("asked_by", ["retry", "ingest"])
def test_work_that_was_held_back_waits_until_it_is_asked_for(book, write, server, vysol, held_by, asked_by):
    vysol("ingest", *book, "--summaries", *held_by)
    sent(server)
    other = ["ingest", write("b.txt", LINE), "--json"]
    assert vysol(*other, "--dry-run").row["episodes_new"] == 1
    assert vysol(*other).row["sources_held"] == 1
    assert spent(vysol("verify", "--repair", "--json").row) == 0
    assert "Dora" in (seen := sent(server)) and not any(paragraph[:30] in seen for paragraph in BOOK.split("\n\n")[:-1])
    done = vysol(*(["retry", "--json"] if asked_by == "retry" else ["ingest", *book])).row
    assert (done["episodes_loaded"], done["sources_held"], done["summaries_made"]) == (8, 0, 9)
    assert vysol("search", "since", "--json").err.startswith("Model: ")  # and nothing of missing vectors


def test_a_repair_loads_what_was_lost_of_a_held_source_and_no_more(book, home, server, vysol):
    loaded = vysol("ingest", *book, "--max-llm-calls", 12).row["episodes_loaded"]
    shutil.rmtree(home.graph)
    repaired = vysol("verify", "--repair", "--json").row
    assert (repaired["episodes_loaded"], spent(repaired)) == (loaded, 0)
    assert 0 < loaded < 8


@pytest.mark.parametrize(("stop", "loaded"), [(KeyboardInterrupt, 1), (OSError, 2)])
def test_ctrl_c_holds_the_rest_back_and_a_fault_does_not(catalog, write, server, monkeypatch, stop, loaded):
    def stopped(*_):
        raise stop

    with monkeypatch.context() as patched, pytest.raises(stop):
        patched.setattr(loader.Loader, "_record", stopped)
        ingest(catalog, write("a.txt", PRIVATE), extractor="llm")
    ingest(catalog, write("b.txt", LINE), extractor="llm")
    assert [episode.state for episode in registered(catalog, WORLD)].count("loaded") == loaded


def test_a_limit_of_none_sends_nothing_to_an_embedding_server(book, server, vysol):
    report = vysol("ingest", *book, "--max-llm-calls", 0).row
    assert (sent(server), spent(report), report["stopped"]) == ("", 0, "llm_call_limit")
    assert vysol("search", "since", "--json", "--max-llm-calls", 0).rows
    assert sent(server) == ""


def test_each_command_keeps_to_its_limit_and_reports_its_embeddings(write, home, server, vysol, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_PRICE", "1000000")
    text = "".join(f"Paragraph {number} goes on. {'And on it goes. ' * 12}\n\n" for number in range(100))
    report = vysol("ingest", write("a.txt", text), "--json").row
    assert report["embedding_calls"] == server.embedding_calls > 3
    assert report["llm_cost"] == report["embedding_tokens"] == sum(len(server.tokens(t)) for t in server.embedded)

    shutil.rmtree(home.world("default") / "index")
    sent(server)
    for words in (["verify", "--repair"], ["retry"], ["retry"]):
        before = server.embedding_calls
        limited = vysol(*words, "--max-llm-calls", 1, "--json").row
        assert (limited["embedding_calls"], server.embedding_calls - before, limited["stopped"]) == (
            1,
            1,
            "llm_call_limit",
        )
    assert not vysol("retry", "--json").row["stopped"]
    assert len(server.embedded) == len(set(server.embedded)) == 100

    sent(server)
    assert "Not searched by meaning" in vysol("search", "goes", "--max-llm-calls", 0).err
    assert sent(server) == ""
    assert "1 call to embed" in vysol("search", "goes").err


@pytest.mark.parametrize("flags", [["--dry-run"], ["--max-llm-calls", 0]], ids=["dry run", "no calls"])
def test_no_text_goes_to_a_servers_tokenizer_where_no_call_may_be_made(write, server, vysol, monkeypatch, flags):
    server.flavour, bodies, route = "llama.cpp", [], server.route
    monkeypatch.setattr(server, "route", lambda path, body, key: bodies.append(body) or route(path, body, key))
    vysol("ingest", write("a.txt", PRIVATE * 100), *flags)
    assert bodies and "Zqxwyrd" not in str(bodies)
