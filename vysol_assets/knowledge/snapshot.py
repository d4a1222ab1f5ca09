"""A world at one moment, for SQL: its sources, chunks and episodes beside the graph's tables."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from vysol_assets.catalog.episodes import select_episodes
from vysol_assets.errors import VysolError, as_text
from vysol_assets.knowledge.views import TABLES, Moment, create_views, dataset, gather, mapped, open_database
from vysol_assets.registry.placement import place
from vysol_assets.world.reader import REVISION_GONE, WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD, SCHEMAS, TIME, segment_name

_TRIES = 3
_TEXT, _NUMBER = pa.string(), pa.int64()
_SOURCES = pa.schema(
    dict.fromkeys(("id", "name", "path", "source_type", "sha256", "attempt", "revision", "segment"), _TEXT)
    | dict.fromkeys(("book_number", "length", "chunk_count"), _NUMBER)
    | {"labels": pa.map_(_TEXT, _TEXT)}
)
_EPISODES = pa.schema(
    dict.fromkeys(("uuid", "key", "name", "group_id", "group_path", "session", "phase", "role"), _TEXT)
    | dict.fromkeys(("source_description", "extractor", "state", "error_code"), _TEXT)
    | dict.fromkeys(("book_number", "chunk_number", "start_offset", "end_offset"), _NUMBER)
    | {"reference_time": TIME}
)
_VIEWS = """
CREATE VIEW sources AS
    SELECT book_number, name AS source, id AS source_id, path, source_type, length, chunk_count, sha256, attempt,
        revision, labels
    FROM internal.heads;
CREATE VIEW chunks AS
    SELECT book_number, chunk_number, name AS source, key, start_offset, end_offset,
        chunk_text AS text, overlap_text, context, reference_time, revision
    FROM internal.segments JOIN internal.heads USING (revision, segment);
CREATE VIEW episodes AS
    SELECT book_number, chunk_number, source, uuid, e.key, name, e.start_offset, e.end_offset,
        substring(text, e.start_offset - c.start_offset + 1, e.end_offset - e.start_offset) AS text,
        group_id, group_path, session, phase, role, source_description, e.reference_time, extractor, state, error_code,
        revision
    FROM internal.registry e JOIN chunks c USING (book_number, chunk_number);
"""


def open_snapshot(reader: WorldReader, failure: VysolError | None = None) -> duckdb.DuckDBPyConnection:
    """If the graph's tables cannot be read, or there is a `failure`, only a query of those raises it."""
    damage = None
    for _ in range(_TRIES):  # `gc` may remove a file between the catalog's naming it and its being opened
        try:
            return _open(reader, failure)
        except VysolError as error:
            if error.problem not in (DAMAGED_WORLD, REVISION_GONE):
                raise
            damage = error
    return _open(reader, damage)


def _open(reader: WorldReader, failure: VysolError | None) -> duckdb.DuckDBPyConnection:
    with reader.catalog.read() as catalog:
        moment, planned = Moment.read(catalog, reader.world), select_episodes(catalog, world=reader.world)
    placed = [episode for episode, _ in place(reader, planned, {source.id: source for source in moment.sources})]
    folder = reader.catalog.home.world(reader.world)
    segments = dict.fromkeys(source.segment for source in moment.sources if source.chunk_count)
    chunks = dataset((mapped(folder / segment_name("chunks", each), each) for each in segments), SCHEMAS["chunks"])
    _, tables, damaged = gather(reader, replace(moment, sources=[]) if failure else moment)
    if damaged:
        raise VysolError(DAMAGED_WORLD)
    db = open_database(
        tables | {"heads": _table(moment.sources, _SOURCES), "registry": _table(placed, _EPISODES), "segments": chunks}
    )
    db.execute(_VIEWS)
    create_views(db, moment.world)
    if failure:
        message = f"{failure.code}: {failure.problem.cause} {failure.problem.remedy}".replace("'", "''")
        for name in TABLES:
            columns = db.execute(f"DESCRIBE {name}").fetchall()
            failing = ", ".join(f"error('{message}')::{kind} AS {column}" for column, kind, *_ in columns)
            db.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT {failing} WHERE error('{message}')")
    return db


def _table(records: Iterable[object], schema: pa.Schema) -> pa.Table:
    rows = [{name: _plain(getattr(record, name)) for name in schema.names} for record in records]
    return pa.Table.from_pylist(rows, schema)


def _plain(value: object) -> object:
    return as_text(value) if isinstance(value, Path) else value
