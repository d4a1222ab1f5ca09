import itertools
import shutil
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.graphs import column, entities, facts, fault_codes
from tests.pipeline import GROUP, WORLD, commit, forget, ingest, prepare, prose, stage, texts
from tests.traces import holders
from vysol_assets.catalog import erasure
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.schema import metadata
from vysol_assets.defs.names import Names
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.inbox.tick import run_tick
from vysol_assets.maintenance import removal
from vysol_assets.runtime.instance import open_instance

SECRET = "Zqxwyrd"
PRIVATE = f"Anna Berg paid {SECRET} Holt in Oslo since 1990. Anna Berg met Peter Lund.\n"
PUBLIC = "Anna Berg met Peter Lund. Peter Lund lives in Rome since 2001.\n"
ALL = ("forget", "--all", "--yes", "--json", "--world", WORLD)


def remove(catalog, live=()):
    return removal.remove_world(catalog, WORLD, SimpleNamespace(live=lambda: set(live), unregister=lambda keys: None))


def every_row(catalog):
    return {name: sorted(map(str, catalog.rows(sa.select(table)))) for name, table in metadata.tables.items()}


@pytest.mark.parametrize("extractor", ["local", "llm"])
def test_nothing_of_the_world_is_left_and_its_name_is_free(catalog, home, write, server, vysol, extractor):
    kept = vysol("ingest", write("public.txt", PUBLIC), "--world", "other", "--extractor", extractor, "--json").row
    before, private = every_row(catalog), write(f"{SECRET}.md", f"# {SECRET}\n\n{PRIVATE}")
    vysol("ingest", private, "--extractor", extractor, "--summaries", "--world", WORLD)
    prepare(catalog, stage(catalog, write("later.txt", PRIVATE * 2)))
    assert {name.partition("/")[0] for name in holders(home, SECRET)} >= {"attempts", "worlds"}

    assert vysol(*ALL).row == {"world": WORLD, "sources_removed": 1, "episodes_withdrawn": 1, "files_watched": 0}
    assert (holders(home, SECRET), home.world(WORLD).exists(), private.exists()) == ([], False, True)
    assert every_row(catalog) == before
    with open_instance(home) as instance, open_store(home) as store:
        assert instance.get_dynamic_partitions(Names().partitions) == [kept["attempt"]]
        assert store.groups() == ["vysol_other"]
        assert "no_such_world" in vysol(*ALL, status=2).err
        assert ingest(catalog, private, splitter={"chunk_size": 50})["episodes_loaded"] > 1
        assert vysol("verify", "--json").row["ok"]


def test_every_table_loses_the_rows_of_the_world_and_no_others(catalog):
    samples = {str: "x", int: 1, bool: False, bytes: b"x", dict: {}}
    by_class = {"UtcTime": datetime.now(UTC), "FilePath": "/x", "JSON": {}}

    def fill(db, world, number):
        own = {"world": world, "name": world, "sequence": number}
        own |= dict.fromkeys(("attempt", "key"), f"attempt of {world}") | {"source": f"source of {world}"}
        for table in metadata.tables.values():
            row = {}
            for each in (c for c in table.c if c.name in own or not c.nullable):
                kind = type(each.type).__name__
                sample = by_class[kind] if kind in by_class else samples[each.type.python_type]
                row[each.name] = own.get(each.name, own["source"] if sample == "x" else sample)
            db.execute(table.insert().values(row))

    with catalog.write() as db:
        fill(db, "other", 1)
    before = every_row(catalog)
    with catalog.write() as db:
        fill(db, WORLD, 2)
        erasure.empty_world(db, WORLD)
        erasure.delete_world(db, WORLD)
    assert every_row(catalog) == before and all(before.values())


def test_the_world_must_be_unmistakable_and_its_removal_confirmed(catalog, write, vysol):
    path = write("a.txt", PUBLIC)
    commit(catalog, stage(catalog, path, world="default"))
    commit(catalog, stage(catalog, path))
    assert "--world" in vysol("forget", "--all", "--yes", status=2).err
    assert "world w, with 1 source" in vysol("forget", "--all", "--world", WORLD, status=2).err
    vysol(*ALL, path, status=2)
    vysol("forget", "--yes", status=2)
    vysol("forget", "--all", "--yes", "--world", "", status=2)
    assert texts(catalog) == texts(catalog, "default") == {1: PUBLIC}
    vysol(*ALL)
    assert "Removed world default" in vysol("forget", "--all", "--yes").out
    assert not any(every_row(catalog).values())


def test_a_world_that_was_only_staged_goes_too(catalog, home, write, vysol):
    key = stage(catalog, write("a.txt", PRIVATE))
    vysol(*ALL)
    assert holders(home, SECRET) == []
    with pytest.raises(VysolError, match="attempt_not_staged"):
        commit(catalog, key)


def test_what_others_wrote_in_a_shared_group_stays(catalog, store, write, server, vysol):
    vysol("ingest", write("public.txt", PUBLIC), "--world", "other", "--group-id", GROUP, "--extractor", "llm")
    store.write(GROUP, ["CREATE (:Episodic {uuid: 'p', group_id: $group})-[:MENTIONS]->(:Entity {name: 'Theirs'})"], {})
    before = entities(store), facts(store)
    ingest(catalog, write("a.txt", PRIVATE), extractor="llm")
    assert (entities(store), facts(store)) != before
    remove(catalog)
    assert (entities(store), facts(store)) == before
    assert column(store, "MATCH (p:Episodic) RETURN count(p)") == [2]
    assert fault_codes(catalog, store, "other") == set()


def test_the_groups_of_its_paths_go_even_where_their_sources_went_earlier(catalog, home, store, write):
    ingest(catalog, write(f"{SECRET}.txt", PUBLIC), write("b.txt", prose(1, 1)), graph={"group_per_path": True})
    forget(catalog, 1)
    assert len(store.groups()) == 2
    remove(catalog)
    assert (store.groups(), holders(home, SECRET)) == ([], [])


def test_the_sensor_leaves_the_inbox_alone_until_a_file_changes(catalog, home):
    runs, seconds = SimpleNamespace(of=lambda key: []), itertools.count(0, 1000)

    def launches():
        return [run_tick(catalog, runs, datetime.now(UTC) + timedelta(seconds=next(seconds))).launches for _ in "ab"][1]

    (home.inbox / WORLD).mkdir(parents=True)
    taken, unseen = home.inbox / WORLD / "a.txt", home.inbox / WORLD / "b.txt"
    taken.write_text(PRIVATE)
    commit(catalog, launches()[0].attempt)
    unseen.write_text(PUBLIC)
    assert remove(catalog).files_watched == 2
    taken.touch()
    assert (launches(), taken.read_text(), holders(home, SECRET)) == ([], PRIVATE, [])
    unseen.write_text(PUBLIC * 2)
    commit(catalog, launches()[0].attempt)
    assert texts(catalog) == {1: PUBLIC * 2}


def test_nothing_is_removed_under_a_run_a_staging_or_a_paid_load(catalog, write):
    commit(catalog, stage(catalog, write("a.txt", PUBLIC)))
    key, before = stage(catalog, write("b.txt", PRIVATE)), every_row(catalog)
    with pytest.raises(VysolError, match="world_busy"):
        remove(catalog, live=[key])
    for name in (f"attempt:{key}", f"model:{WORLD}"):
        with Catalog(catalog.home) as other, other.lock(name), pytest.raises(VysolError, match="world_busy"):
            remove(catalog)
    assert every_row(catalog) == before


def test_what_is_committed_while_the_world_is_being_removed_stays_whole(catalog, write, vysol):
    ingest(catalog, write("a.txt", PRIVATE))
    meanwhile = SimpleNamespace(live=set, unregister=lambda keys: ingest(catalog, write("b.txt", PUBLIC)))
    with pytest.raises(VysolError, match="world_busy"):
        removal.remove_world(catalog, WORLD, meanwhile)
    assert texts(catalog) == {1: PUBLIC}
    assert vysol("verify", "--json").row["ok"]


def test_a_world_whose_files_are_lost_can_be_removed(catalog, home, write):
    ingest(catalog, write("a.txt", PRIVATE))
    shutil.rmtree(home.world(WORLD))
    assert remove(catalog).episodes_withdrawn == 1
    assert holders(home, SECRET) == []
