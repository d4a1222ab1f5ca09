"""A home of each released format opens whole. These archives are never made again."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import vysol_assets
from tests.graphs import column, entities
from tests.servers import free_port
from vysol_assets.attempt import preparation
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import EVERY
from vysol_assets.graph import format_1
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.step import load_world
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.onnx.runtime import Model
from vysol_assets.settings.world import GraphChoice

EPISODES_BY_FORMAT = {1: 4, 2: 5}
only_format_1 = pytest.mark.parametrize("stored", [1], indirect=True)


@pytest.fixture(params=EPISODES_BY_FORMAT)
def stored(request, home):
    with tarfile.open(Path(__file__).with_name(f"format_{request.param}.tar.gz")) as archive:
        archive.extractall(home.root, filter="data")
    return json.loads((home.root / "expected.json").read_text())


@pytest.mark.parametrize(("stored", "episodes"), EPISODES_BY_FORMAT.items(), indirect=["stored"])
def test_it_holds_all_that_it_held(stored, episodes, home, vysol):
    assert vysol("verify", "--json").row["episodes_loaded"] == episodes
    for words, expected in stored:
        rows = vysol(*words, "--json").rows
        assert [{name: row[name] for name in old} for row, old in zip(rows, expected, strict=True)] == expected
    assert "compass" in vysol("search", "compass", "--world", "stories", "--limit", 1, "--json").row["text"]
    with open_store(home) as store:
        assert "Marta Quill" in entities(store, "vysol_stories")
        assert entities(store, "vysol_notes") == ["Anna", "Assistant", "Boris", "Oslo", "Rome", "User"]


def test_it_takes_new_work(stored, home, write, server, vysol):
    ended = "MATCH ()-[e:RELATES_TO]->() WHERE e.invalid_at IS NOT NULL RETURN e.fact"
    with open_store(home) as store:
        assert column(store, ended, "vysol_notes") == ["Anna lives in Oslo since 2001."]
        vysol("forget", "chat.json", "--world", "notes", "--yes")
        assert column(store, ended, "vysol_notes") == []
    assert vysol("ingest", write("new.txt", "Anna met Erik."), "--world", "notes", "--json").row["episodes_loaded"] == 1
    assert [row["book_number"] for row in vysol("chunks", "--world", "notes", "--json").rows] == [1, 4]
    assert vysol("gc", "--json").row["revisions_dropped"] == 1
    assert vysol("verify", "--json").row["ok"]


def test_it_is_private_once_it_has_been_opened(stored, home, vysol):
    home.root.chmod(0o755)
    vysol("status")
    assert home.root.stat().st_mode & 0o777 == 0o700


@only_format_1
def test_the_same_files_are_not_parsed_or_paid_for_again(stored, home, tmp_path, server, vysol, monkeypatch):
    (folder := tmp_path / "files").mkdir()
    with closing(sqlite3.connect(home.catalog)) as db, db:  # as if it had been made here
        (first,) = db.execute("SELECT path FROM sources WHERE name LIKE '%/note.txt'").fetchone()
        for table, name in (("sources", "path"), ("sources", "name"), ("entries", "path")):
            db.execute(f"UPDATE {table} SET {name} = replace({name}, ?, ?)", (str(Path(first).parent), str(folder)))
        rows = db.execute("SELECT path, sha256 FROM entries WHERE attempt > 'a000002' ORDER BY attempt").fetchall()
    for path, sha256 in rows:
        shutil.copy(home.world("notes") / "copies" / sha256, path)
    monkeypatch.delattr(preparation, "parse_file")
    report = vysol("ingest", folder, "--world", "notes", "--json").row
    assert (report["sources_unchanged"], report["sources_forgotten"]) == (2, 1)
    assert (server.calls, server.embedded) == ([], [])


def described(store):
    """What Graphiti's clients see of each group."""
    queries = (
        "MATCH (n:Entity) RETURN n.uuid, n.name, n.summary, labels(n), n.name_embedding",
        "MATCH (p)-[:MENTIONS]->(n) RETURN p.uuid, n.uuid",
        "MATCH (a)-[e:RELATES_TO]->(b) RETURN e.uuid, a.uuid, b.uuid, e.name, e.fact, "
        "e.episodes, e.valid_at, e.invalid_at",
    )
    return [sorted(map(str, store.read(group, q))) for group in ("vysol_stories", "vysol_notes") for q in queries]


@only_format_1
def test_its_graph_is_imported_whole_with_no_model_though_the_import_is_cut_short(stored, home, vysol, monkeypatch):
    monkeypatch.delattr(Model, "run")
    with open_store(home) as store:
        before = described(store)
        with monkeypatch.context() as patched:
            patched.setattr(format_1, "raise_editions", lambda *_: 1 / 0)
            vysol("entities", "--world", "notes", status=1)
        for world in ("stories", "notes"):
            group, told = f"vysol_{world}", vysol_assets.facts(world)
            assert set(vysol_assets.entities(world)["entity_id"]) == set(
                column(store, "MATCH (n:Entity) RETURN n.uuid", group)
            )
            assert set(told["fact_id"]) == set(column(store, "MATCH ()-[e:RELATES_TO]->() RETURN e.uuid", group))
        assert list(told[told["invalid_at"].notna()]["text"]) == ["Anna lives in Oslo since 2001."]
    shutil.rmtree(home.graph)
    with Catalog(home) as catalog, open_store(home) as store:
        for world in ("stories", "notes"):
            load_world(catalog, world, Meter(home.llm()), EVERY, GraphChoice())
        assert described(store) == before


@only_format_1
def test_what_its_graph_lacks_is_pending_and_a_graph_that_is_down_hides_only_its_own_tables(
    stored, home, vysol, monkeypatch
):
    with monkeypatch.context() as patched:
        patched.setenv("VYSOL_GRAPH_URL", f"falkor://127.0.0.1:{free_port()}")
        assert len(vysol_assets.chunks("stories")) == 2
        assert "graph_unreachable" in vysol("sql", "FROM facts", "--world", "stories", status=2).err
    with open_store(home) as store:
        store.write("vysol_stories", ["MATCH (p:Episodic {book_number: 2}) DETACH DELETE p"], {})
        assert list(vysol_assets.episodes("stories")["state"]) == ["loaded", "pending"]
        assert vysol("retry", "--world", "stories", "--json").row["episodes_loaded"] == 1
    marta = vysol("entities", "Marta Quill", "--world", "stories", "--json").row
    assert {fact["book_number"] for fact in marta["facts"]} == {1, 2}


@only_format_1
def test_its_answers_and_vectors_are_found_by_the_first_server_that_is_asked(stored, home, server, vysol, monkeypatch):
    monkeypatch.setattr("vysol_assets.catalog.answers._ADOPTED_AT_ONCE", 2)
    report = vysol("ingest", "--rebuild", "--world", "notes", "--json").row
    assert report["episodes_loaded"] and report["llm_cache_hits"]
    # A rebuild meets the facts in another order than the edit did, and so compares another pair.
    assert ([call.kind for call in server.calls], server.embedded) == (["EdgeDuplicate"], [])
