"""A run's work follows its change, and a world's disk its text."""

import json
import random
from collections import Counter
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from tests.graphs import fault_codes
from tests.pipeline import GROUP, WORLD, commit, forget, prose, stage, texts
from tests.sessions import openclaw, turns
from tests.traces import holders
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.sources import select_sources
from vysol_assets.cli.glimpse import learned
from vysol_assets.graph import projection
from vysol_assets.graph.falkor import FalkorStore
from vysol_assets.graph.integrity import completeness
from vysol_assets.graph.step import load_attempt, resolve_attempt
from vysol_assets.index.step import index_attempt
from vysol_assets.knowledge import vicinity
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.verify import examine
from vysol_assets.summaries.upkeep import summarize_attempt
from vysol_assets.world.reader import WorldReader

LINES = [
    "The Access Function (AF) sends a Quorum Timer (QT) to the Session Function (SF).",
    "The Application Function (AF) MUST stop the QT.",
    "The AF and the SF share the QT.",
    "**Quorum Timer**: the time for which an Access Function waits.",
    "The Session Function MUST reset the Quorum Timer.",
]


def run(catalog, *paths, extractor="local", **settings):
    key = stage(catalog, *paths, graph={"extractor": extractor}, **settings)
    for step in (commit, resolve_attempt, load_attempt, completeness, index_attempt, summarize_attempt):
        step(catalog, key)
    learned(catalog, read_attempt(catalog, key))
    return read_attempt(catalog, key).results["graph"]


def specification(name, *lines):
    body = "\n\n".join(lines)
    return f"# {name}\n\n## 1 Scope\n\nThe endpoint MUST follow this clause. It SHALL NOT stop.\n\n{body}\n"


@contextmanager
def counting(monkeypatch):
    """The rows that come from the catalog and the graph store, and the files of the world that are opened."""
    counts = Counter()

    def count_rows(connection, cursor, *_):
        cursor.row_factory = lambda _, row: counts.update(["catalog rows"]) or row

    def spy(owner, name, kind, size=lambda found: 1):
        real = getattr(owner, name)
        patched.setattr(owner, name, lambda *a, **k: counts.update({kind: size(found := real(*a, **k))}) or found)

    with monkeypatch.context() as patched:
        spy(FalkorStore, "read", "store bytes", lambda rows: len(json.dumps(rows)))
        spy(pa, "memory_map", "files")
        spy(pq, "ParquetFile", "files")
        sa.event.listen(sa.Engine, "before_cursor_execute", count_rows)
        try:
            yield counts
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", count_rows)


def test_a_small_change_reads_as_much_of_a_large_world_as_of_a_small_one(catalog, store, write, monkeypatch):
    def cost(world, size):
        texts = {f"{world}/{n}.md": specification(n, f"A Widget Q{n} (WQ{n}) is used.") for n in range(size)}
        run(catalog, *(write(*file) for file in texts.items()), world=world)
        costs = []
        for text in ("A Quorum Timer (QT) starts.", "A Quorum Timer (QT) stops.", "A Quorum Timer (QT) stops."):
            with counting(monkeypatch) as counts:
                run(catalog, write(f"{world}/new.md", specification("New", text)), world=world)
            costs.append(counts)
        return costs

    for small, large in zip(cost("small", 20), cost("large", 80), strict=True):
        assert small["catalog rows"] and small["store bytes"]
        assert large["catalog rows"] <= small["catalog rows"] + 10, (small, large)
        assert large["store bytes"] <= small["store bytes"] + 20
        assert large["files"] <= small["files"] + 1


def stored(store, group):
    nodes = "MATCH (n:Entity) RETURN n.name AS name, n.summary AS summary, n.vysol_kind AS kind"
    edges = """MATCH (a)-[e:RELATES_TO]->(b) RETURN a.name AS a, b.name AS b, e.name AS name, e.fact AS fact,
        size(e.episodes) AS supports, e.valid_at AS valid_at, e.fact_embedding IS NULL AS bare"""
    mentions = "MATCH (p:Episodic)-[:MENTIONS]->(n) RETURN p.content AS content, n.name AS name"
    return [sorted(json.dumps(row) for row in store.read(group, query)) for query in (nodes, edges, mentions)]


def test_small_changes_leave_the_store_as_comparing_it_whole_would(catalog, store, write):
    rng = random.Random(3)
    run(catalog, *(write(f"{n}.md", specification(n, rng.choice(LINES))) for n in range(12)))
    for _ in range(8):
        path = write(f"{(n := rng.randrange(5))}.md", specification(n, *rng.sample(LINES, rng.randrange(3))))
        run(catalog, path) if rng.random() < 0.8 else forget(catalog, path)
    run(catalog, write("last.md", specification("Last")))
    changed = stored(store, GROUP)
    assert all(changed) and fault_codes(catalog, store) == set()
    run(catalog, rebuild=True)
    assert stored(store, GROUP) == changed


def test_a_large_load_is_joined_a_slice_at_a_time_and_leaves_the_same_store(catalog, store, write, monkeypatch):
    rng, sizes = random.Random(5), []
    monkeypatch.setattr(vicinity, "_SLICE", 900)
    monkeypatch.setattr(projection, "in_slices", lambda new: sizes.append(len(new)) or vicinity.in_slices(new))
    report = run(catalog, *(write(f"{n}.md", specification(n, *rng.sample(LINES, 2))) for n in range(14)))
    assert len(set(sizes)) > 3 and report["episodes_loaded"] == 14
    assert (report["entities"], report["facts"]) == (report["world_entities"], report["world_facts"])
    sliced = stored(store, GROUP)
    assert fault_codes(catalog, store) == set()
    monkeypatch.undo()
    run(catalog, rebuild=True)
    assert stored(store, GROUP) == sliced


def test_a_store_from_an_older_backup_is_compared_whole(catalog, store, write):
    run(catalog, *(write(f"{n}.md", specification(n, "The Quorum Timer (QT) MUST run.")) for n in range(3)))
    before = stored(store, GROUP)
    older = "MATCH (p:Episodic) SET p.vysol_written = '2000', p.vysol_digest = 'older'"
    store.write(GROUP, [older, "MATCH (n:Entity) SET n.summary = 'Older.'"], {})
    run(catalog)
    assert stored(store, GROUP) == before


@pytest.mark.parametrize("name", ["s1.jsonl", "log.md"])
def test_a_source_that_grows_is_stored_once_and_each_revision_stays_readable(catalog, store, write, name):
    def state(n):
        return openclaw(turns(20 + n)) if name == "s1.jsonl" else f"# Log\n\n{prose(1, 20)}"[: 2000 + 150 * n]

    folder, had = catalog.home.world(WORLD), []
    for n in range(6):
        run(
            catalog, write(name, state(n)), write("other.txt", "Other."), extractor="none", splitter={"chunk_size": 500}
        )
        with WorldReader(catalog, WORLD) as reader:
            had.append((source := reader.sources()[0], list(reader.chunks(source)), reader.spans(source)))
    assert [len(list((folder / kind).iterdir())) for kind in ("chunks", "copies")] == [2, 2]
    with WorldReader(catalog, WORLD) as reader, catalog.read() as db:
        now = {source.revision: source for source in select_sources(db, WORLD, superseded=True)}
        for source, chunks, spans in had:
            for each in (source, now[source.revision]):  # as a reader had it, and as the catalog has it
                assert (list(reader.chunks(each)), reader.spans(each)) == (chunks, spans)
    forget(catalog, "other.txt")
    collect(catalog, [WORLD], lambda key: False, only_forgotten=True)
    with WorldReader(catalog, WORLD) as reader:
        assert list(reader.chunks(had[0][0])) == had[0][1]
    assert examine(catalog, WORLD) == []
    word = texts(catalog)[1][100:140]
    forget(catalog, name)
    collect(catalog, [WORLD], lambda key: False, only_forgotten=True)
    assert not holders(catalog.home, word) and not list((folder / "chunks").iterdir())
