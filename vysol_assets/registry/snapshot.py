"""A world at one moment, as the views of an in-memory DuckDB database."""

import atexit
import secrets
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from vysol_assets.attempt.table import DUCKDB_CONFIG
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import select_episodes
from vysol_assets.catalog.sources import select_sources
from vysol_assets.errors import VysolError, as_text
from vysol_assets.privacy.scratch import scratch_folder
from vysol_assets.registry.placement import place
from vysol_assets.world.reader import REVISION_GONE, WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD, SCHEMAS, TIME, segment_name

_TRIES = 3
_TEXT, _NUMBER = pa.string(), pa.int64()
_SOURCES = pa.schema(
    dict.fromkeys(("id", "name", "path", "source_type", "sha256", "attempt", "revision", "segment"), _TEXT)
    | dict.fromkeys(("book_number", "length", "chunk_count"), _NUMBER)
)
_EPISODES = pa.schema(
    dict.fromkeys(("uuid", "key", "name", "group_id", "group_path", "session", "phase", "role"), _TEXT)
    | dict.fromkeys(("source_description", "extractor", "state", "error_code"), _TEXT)
    | dict.fromkeys(("book_number", "chunk_number", "start_offset", "end_offset"), _NUMBER)
    | {"reference_time": TIME}
)
_VIEWS = """
CREATE VIEW sources AS
    SELECT book_number, name AS source, id AS source_id, path, source_type, length, chunk_count, sha256, attempt
    FROM internal.heads;
CREATE VIEW chunks AS
    SELECT book_number, chunk_number, name AS source, key, start_offset, end_offset,
        chunk_text AS text, overlap_text, context, reference_time
    FROM internal.segments JOIN internal.heads USING (revision, segment);
CREATE VIEW episodes AS
    SELECT book_number, chunk_number, source, uuid, e.key, name, e.start_offset, e.end_offset,
        substring(text, e.start_offset - c.start_offset + 1, e.end_offset - e.start_offset) AS text,
        group_id, group_path, session, phase, role, source_description, e.reference_time, extractor, state, error_code
    FROM internal.registry e JOIN chunks c USING (book_number, chunk_number);
"""


def open_snapshot(catalog: Catalog, world: str) -> duckdb.DuckDBPyConnection:
    """It holds no lock and no transaction, and needs the catalog no longer."""
    tables = _read_steadily(catalog, world)
    # DuckDB would spill into the current folder. It makes this one only if it must, and removes it.
    spill = _spill_folder() / secrets.token_hex(8)
    db = duckdb.connect(config=DUCKDB_CONFIG | {"temp_directory": str(spill)})
    db.execute("SET GLOBAL TimeZone = 'UTC'; CREATE SCHEMA internal; USE internal")
    for name, table in tables.items():
        db.from_arrow(table).create_view(name)
    db.execute("USE main")
    db.execute(_VIEWS)
    return db


@cache
def _spill_folder() -> Path:
    """One for the life of the process: a connection does not tell when it is closed."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_folder())


def _read_steadily(catalog: Catalog, world: str) -> dict[str, object]:
    """`gc` may remove a file between the catalog's naming it and its being opened."""
    for _ in range(_TRIES - 1):
        try:
            return _read(catalog, world)
        except VysolError as error:
            if error.problem not in (DAMAGED_WORLD, REVISION_GONE):
                raise
    return _read(catalog, world)


def _read(catalog: Catalog, world: str) -> dict[str, object]:
    with catalog.read() as db:
        current = {source.id: source for source in select_sources(db, world)}
        planned = select_episodes(db, world=world)
    with WorldReader(catalog, world) as reader:
        placed = [episode for episode, _ in place(reader, planned, current)]
    segments = dict.fromkeys(source.segment for source in current.values() if source.chunk_count)
    return {
        "heads": _table(current.values(), _SOURCES),
        "registry": _table(placed, _EPISODES),
        "segments": _mapped(catalog.home.world(world), segments),
    }


def _table(records: Iterable[object], schema: pa.Schema) -> pa.Table:
    rows = [{name: _plain(getattr(record, name)) for name in schema.names} for record in records]
    return pa.Table.from_pylist(rows, schema)


def _plain(value: object) -> object:
    return as_text(value) if isinstance(value, Path) else value


def _mapped(folder: Path, segments: Iterable[str]) -> ds.Dataset:
    """A mapping takes no memory and no file descriptor, and outlives the file's name."""
    parquet, fragments = ds.ParquetFileFormat(page_checksum_verification=True), []
    for segment in segments:
        try:
            with pa.memory_map(str(folder / segment_name("chunks", segment))) as file:
                fragment = parquet.make_fragment(
                    file.read_buffer(), partition_expression=ds.field("segment") == segment
                )
            fragment.ensure_complete_metadata()
        except (OSError, pa.ArrowException):
            raise VysolError(DAMAGED_WORLD, segment=segment) from None
        fragments.append(fragment)
    return ds.FileSystemDataset(fragments, SCHEMAS["chunks"].append(pa.field("segment", _TEXT)), parquet)
