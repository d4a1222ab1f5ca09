"""No text in logs, seen from outside: by searching every byte that Dagster has stored."""

import logging

import dagster as dg
import pytest

from tests.pipeline import prose, texts
from vysol_assets.attempt import commit, preparation
from vysol_assets.defs import assets
from vysol_assets.graph.writer import Writer
from vysol_assets.knowledge import resolution
from vysol_assets.runtime.instance import open_instance

CANARY = "Xqzcanary"
TEXT = f"# The {CANARY} papers\n\n{CANARY} Smith met Jane Doe in Paris, and told her a secret.\n\n{prose(1)}"


def stored_by_dagster(home):
    return b"".join(path.read_bytes() for path in home.dagster.rglob("*") if path.is_file())


def latest_check(home, name, asset="split_chunks"):
    key = dg.AssetCheckKey(dg.AssetKey(asset), name)
    with open_instance(home) as instance:
        return instance.event_log_storage.get_asset_check_execution_history(key, limit=1)[0].evaluation


@pytest.fixture
def source(write):
    return write(f"{CANARY}-folder/{CANARY}.md", TEXT)


def test_a_run_that_succeeds_leaves_no_canary(home, source, vysol):
    vysol("ingest", source, "--session", CANARY, "--role", CANARY)
    stored = stored_by_dagster(home)
    assert b"graphiti_episodes" in stored
    assert CANARY.lower().encode() not in stored.lower()
    assert str(source.parents[1]).encode() not in stored
    assert latest_check(home, "no_text_in_run_logs").passed


@pytest.mark.parametrize(
    ("module", "function"),
    [
        (preparation, "parse_file"),
        (preparation, "split_source"),
        (commit, "judge"),
        (resolution, "find_sections"),
        (Writer, "write"),
    ],
)
def test_a_library_that_quotes_the_source_as_it_fails_leaves_no_canary(
    home, source, vysol, monkeypatch, module, function
):
    def fail(*_):
        logging.getLogger("graphiti_core.driver").error("Bad query: %s", TEXT)
        raise ValueError(TEXT) from OSError(2, "No such file", str(source))

    monkeypatch.setattr(module, function, fail)
    assert "ValueError" in vysol("ingest", source, "--extractor", "none", status=1).err
    assert CANARY.encode() not in stored_by_dagster(home)
    assert latest_check(home, "no_text_in_run_logs").passed


def test_a_bad_file_is_named_on_the_terminal_and_not_in_dagster(home, write, vysol):
    assert CANARY in vysol("ingest", write(f"{CANARY}.pdf", f"%PDF-1.4 {CANARY}"), status=2).err
    assert CANARY.encode() not in stored_by_dagster(home)


def leak_in(monkeypatch, function, secret):
    real = getattr(assets, function)

    def leaky(*arguments, **keywords):
        dg.AssetExecutionContext.get().log.info(f"Working on {secret}")
        return real(*arguments, **keywords)

    monkeypatch.setattr(assets, function, leaky)


@pytest.mark.parametrize("secret", [TEXT[200:264], f"{CANARY}.md"])
def test_a_planted_leak_fails_the_check_and_blocks_the_commit(catalog, home, source, vysol, monkeypatch, secret):
    leak_in(monkeypatch, "parse_attempt", secret)
    assert "text_in_logs" in vysol("ingest", source, "--extractor", "none", status=1).err
    assert not latest_check(home, "no_text_in_logs").passed
    assert texts(catalog, "default") == {}


def test_a_leak_after_the_checks_fails_a_visible_check_when_the_run_ends(home, source, vysol, monkeypatch):
    leak_in(monkeypatch, "load_attempt", TEXT[200:264])
    assert "text_in_logs" in vysol("ingest", source, "--extractor", "none", status=1).err
    assert not latest_check(home, "no_text_in_run_logs").passed


def test_a_source_that_is_the_log_of_an_earlier_run_raises_no_alarm(home, source, write, vysol):
    vysol("ingest", source, "--extractor", "none")
    with open_instance(home) as instance:
        log = "\n".join(entry.message for entry in instance.all_logs(instance.get_runs()[0].run_id))
    assert vysol("ingest", write("split_chunks", log), write("default", "1"), "--json").row["sources_added"] == 2
