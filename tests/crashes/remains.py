"""What a home holds, in a form that two runs can be compared by, and what a command has left lying about."""

import fcntl
import sqlite3
import time
from contextlib import closing

import psutil

from tests.graphs import facts, sagas
from tests.pipeline import GROUP, WORLD, registered
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.revisions import listed_files
from vysol_assets.catalog.summaries import read_tree
from vysol_assets.graph.drivers import open_store
from vysol_assets.index.manifest import index_folder, read_manifest
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.views import TABLES
from vysol_assets.world.reader import WorldReader

_QUERIES = {
    "entities": "MATCH (n:Entity) RETURN n.name, n.summary, labels(n)",
    "mentions": "MATCH (p:Episodic)-[:MENTIONS]->(n) RETURN p.uuid, n.name",
    "validity": "MATCH ()-[e:RELATES_TO]->() RETURN e.fact, e.episodes, e.valid_at, e.invalid_at",
    "indices": "CALL db.indexes() YIELD label, types UNWIND keys(types) AS field RETURN label, field, types[field]",
}

_APART = dict.fromkeys(("mentions", "facts", "sections"), "EXCLUDE (revision)")  # which names an attempt


def committed(home):
    """Each book's chunks."""
    with Catalog(home, create=False) as catalog, WorldReader(catalog, WORLD) as reader:
        return {source.book_number: list(reader.chunks(source)) for source in reader.sources()}


def derived(home):
    """All that is made from the chunks."""
    with Catalog(home) as catalog, WorldReader(catalog, WORLD) as reader, open_store(home) as store:
        index, knowledge = read_manifest(index_folder(catalog, WORLD)), Knowledge(reader)
        return {
            "episodes": [(e.uuid, e.key, e.start_offset, e.state, e.placed) for e in registered(catalog)],
            "tables": [
                sorted(map(str, knowledge.rows(f"SELECT * {_APART.get(table, '')} FROM {table}"))) for table in TABLES
            ],
            "sagas": sagas(store),
            "facts": facts(store),
            **{name: sorted(map(str, store.read(GROUP, query))) for name, query in _QUERIES.items()},
            "summaries": [[node.text for node in read_tree(catalog, s.id, s.revision)] for s in reader.sources()],
            "passages": [index.embedder, *(index.revisions[s.revision][1] for s in reader.sources())],
        }


def processes(home, seconds=30):
    """Those that still work in the home after a while."""
    deadline = time.monotonic() + seconds
    while True:
        found = [
            each.info
            for each in psutil.process_iter(["cmdline", "cwd"])
            if any(f"{home.root}/" in word for word in [*(each.info["cmdline"] or ()), each.info["cwd"] or ""])
        ]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def held_locks(home):
    held = []
    for path in filter(lambda path: path.is_file(), [*home.locks.rglob("*"), *home.graph.glob("*.lock")]):
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                held.append(path.name)
    return held


def unfinished_runs(home):
    """Each takes one of the queue's slots. Read past Dagster, which takes a second to open."""
    runs = home.dagster / "history" / "runs.db"
    if not runs.exists():
        return []
    with closing(sqlite3.connect(runs)) as db:
        return db.execute("SELECT status FROM runs WHERE status NOT IN ('SUCCESS', 'FAILURE', 'CANCELED')").fetchall()


def stray_files(home):
    """Workspaces, the graph server's drafts, and files of a world that its catalog does not list."""
    with Catalog(home) as catalog:
        listed = {home.world(WORLD) / name for name in listed_files(catalog, WORLD)}
        index = index_folder(catalog, WORLD)
    stored = {path for path in home.root.glob("worlds/**/*") if path.is_file() and index not in path.parents}
    return [*home.attempts.glob("*"), *home.graph.rglob("temp-*"), *stored - listed]
