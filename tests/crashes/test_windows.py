"""Narrow windows, which a seeded kill or race would seldom hit."""

import sqlite3
import time
from contextlib import closing

import psutil
import pytest
import redis

from tests import pipeline
from tests.crashes import remains
from tests.graphs import column
from tests.pipeline import GROUP, WORLD, commit, ingest, prose, texts
from tests.pipeline import stage as stage_files
from tests.traces import holders
from vysol_assets.attempt.record import read_attempt
from vysol_assets.defs.audit import secrets_of
from vysol_assets.graph.drivers import open_store
from vysol_assets.maintenance.gc import collect
from vysol_assets.summaries.upkeep import summarize_attempt
from vysol_assets.world import files

pytestmark = pytest.mark.xdist_group("crashes")


def kill_at(scene, home, *point):
    command, _ = scene.hold(home, [point])
    command.process.kill()
    command.finish()


def forget_and_collect(catalog, name):
    pipeline.forget(catalog, name)
    collect(catalog, [WORLD], lambda key: False)


def test_the_write_of_a_killed_loader_is_seen_by_the_next_one(store, monkeypatch):
    """The loader's lock dies with it, but its write has been sent, and the server goes on with that."""

    def hang_up(connection, *_, **__):
        time.sleep(0.05)
        connection.disconnect()
        raise KeyboardInterrupt

    store.prepare(GROUP)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(redis.connection.AbstractConnection, "read_response", hang_up)
        store.write(GROUP, ["UNWIND range(1, 3000000) AS n WITH count(n) AS slowly CREATE (:Episodic)"], {})
    assert column(store, "MATCH (p:Episodic) RETURN count(p)") == [1]


def test_a_kill_leaves_no_half_made_dagster_instance(stage, home):
    def layout(home):
        found = {}
        for name in ("history/runs.db", "history/runs/index.db", "schedules/schedules.db"):
            with closing(sqlite3.connect(home.dagster / name)) as db:
                queries = ("name FROM sqlite_master", "* FROM alembic_version", "name FROM secondary_indexes")
                found[name] = [sorted(db.execute(f"SELECT {query}")) for query in queries]
        return found

    scene = stage.scene("first")
    (place,) = (key for key in scene.operations if key[1].startswith("create in defs.internals"))
    kill_at(scene, home, *place, 6)
    stage.run(home, *scene.words, "--no-graph")
    assert layout(home) == layout(stage.end("first"))


def test_a_run_starts_no_process_but_the_graph_servers_keeper(stage, home):
    """Dagster would start `tail` and a watcher for each stream. A kill between the two leaves `tail` for ever."""
    started = {place for _, place in stage.scene("first").operations if place.startswith("popen")}
    assert started == {"popen in graph.embedded._launch"}


def test_gc_takes_the_files_of_a_first_commit_that_was_killed(stage, home, vysol):
    kill_at(stage.scene("first"), home, "committing", "insert in catalog.revisions.relist_files", 1)
    assert list(home.world(WORLD).glob("*/*"))
    assert remains.processes(home) == []
    vysol("gc")
    assert list(home.world(WORLD).glob("*/*")) == []


def test_gc_leaves_the_files_of_worlds_that_a_lost_catalog_knew(catalog, home, write, vysol):
    commit(catalog, stage_files(catalog, write("a.txt", prose(1))))
    catalog.close()
    before = sorted(home.world(WORLD).glob("*/*"))
    for path in home.root.glob("catalog.sqlite*"):
        path.unlink()
    (home.world(WORLD) / "changing").touch()
    assert "catalog_lost" in vysol("gc", status=2).err
    assert sorted(home.world(WORLD).glob("*/*")) == before != []


def test_gc_takes_a_workspace_at_once_only_if_a_later_attempt_has_committed_all_its_files(catalog, write):
    one, other = write("a.txt", prose(1)), write("b.txt", prose(2))
    outrun, running, fuller = stage_files(catalog, one), stage_files(catalog, one), stage_files(catalog, one, other)
    commit(catalog, stage_files(catalog, one))
    later = stage_files(catalog, one)
    collect(catalog, [WORLD], lambda key: key == running)
    assert sorted(path.name for path in catalog.home.attempts.iterdir()) == [running, fuller, later]
    assert read_attempt(catalog, outrun).state == "abandoned"
    assert commit(catalog, outrun)["outdated"] == 1


def test_files_that_a_failed_change_could_not_take_out_go_with_the_next(catalog, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), files.changing_files(catalog, WORLD) as change:
        monkeypatch.setattr(files, "listed_files", interrupted)
        change.announce(["copies/stray"])
        (change.folder / "copies/stray").touch()
        raise KeyboardInterrupt
    monkeypatch.undo()
    assert (change.folder / "copies/stray").exists()
    with files.changing_files(catalog, WORLD):
        assert not (change.folder / "copies/stray").exists()


def test_forgotten_text_does_not_stay_in_the_draft_of_a_server_killed_while_it_compacted(catalog, home, write):
    ingest(catalog, write("a.txt", "Xqzsecret"), write("b.txt", prose(1)))
    with open_store(home) as store, closing(redis.Redis.from_url(store.url)) as client:
        client.config_set("rdbcompression", "no")
        client.config_set("rdb-key-save-delay", 60_000_000)
        server = psutil.Process(client.info()["process_id"])
        client.bgrewriteaof()
        while not (drafts := list(home.graph.glob("temp-*"))):
            time.sleep(0.01)
        for process in (server, *server.children()):
            process.kill()
    drafts[0].write_text("Xqzsecret")  # so little was still in the server's buffer
    forget_and_collect(catalog, "a.txt")
    assert holders(home, "Xqzsecret") == []


def test_summaries_pass_over_a_source_that_is_forgotten_and_collected_meanwhile(catalog, write):
    ingest(catalog, write("a.txt", prose(1)))
    key = ingest(catalog, write("b.txt", prose(2)))["attempt"]

    def meanwhile(done, total):
        if len(texts(catalog)) == 2:
            forget_and_collect(catalog, "b.txt")

    assert summarize_attempt(catalog, key, progress=meanwhile)["sources_summarized"] == 1


def test_the_audit_of_a_run_reads_on_when_gc_moves_its_text(catalog, write):
    first, kept, gone = (write(f"{number}.txt", prose(number)) for number in range(3))
    ingest(catalog, first)
    ingest(catalog, kept, gone)
    with secrets_of(catalog, ingest(catalog, first, kept)["attempt"]) as secrets:
        reading = iter(secrets.texts)
        assert next(reading) == prose(0)
        forget_and_collect(catalog, "2.txt")
        assert prose(1) in list(reading)
