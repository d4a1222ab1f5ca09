"""A world's entities, mentions, facts and sections at one moment, as the views of an in-memory DuckDB database."""

import atexit
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from itertools import batched
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, Self

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from vysol_assets.attempt.table import DUCKDB_CONFIG
from vysol_assets.catalog.connection import AT_ONCE, Row, Transaction
from vysol_assets.catalog.findings import select_endings
from vysol_assets.catalog.resolutions import Resolution, select_resolutions
from vysol_assets.catalog.sources import Labels, Source, among, select_sources, sources_by_id
from vysol_assets.catalog.worlds import World, find_world
from vysol_assets.errors import VysolError
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.tables import SCHEMAS, USERS_AUTHORITY, as_tables, file_name, write_table
from vysol_assets.privacy.scratch import scratch_folder
from vysol_assets.registry.selection import select
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD, TIME

TABLES = ("entities", "mentions", "facts", "sections")

_TEXT, _NUMBER = pa.string(), pa.int64()
_BOOKS = pa.schema({"source_id": _TEXT, "segment": _TEXT, "book_number": _NUMBER, "source": _TEXT, "revision": _TEXT})
_ENDINGS = pa.schema({"fact": _TEXT, "cause": _TEXT, "invalid_at": TIME, "written": _NUMBER})
_IGNORED = pa.schema(dict.fromkeys(("subject", "object", "relation", "text"), _TEXT))
_IGNORING = r"""
CREATE MACRO internal.plain(words) AS regexp_replace(lower(words), '[\s\pZ]+', ' ', 'g');
INSERT INTO internal.ignored
WITH forms AS (SELECT entity_id, internal.plain(text) AS form FROM internal.mentions
    UNION SELECT entity_id, internal.plain(name) FROM internal.named)
SELECT DISTINCT fact_id FROM internal.ignored_facts asked
LEFT JOIN forms a ON a.form = lower(asked.subject) LEFT JOIN forms b ON b.form = lower(asked.object),
    internal.supports f
WHERE (asked.subject IS NULL OR a.entity_id IN (subject_id, object_id))
    AND (asked.object IS NULL OR b.entity_id IN (subject_id, object_id))
    AND (asked.relation IS NULL OR upper(asked.relation) = upper(f.relation))
    AND (asked.text IS NULL OR contains(internal.plain(f.text), lower(asked.text)));"""
_PARQUET = ds.ParquetFileFormat(page_checksum_verification=True)


@dataclass(frozen=True, slots=True)
class Moment:
    """What the catalog says of a world."""

    world: World
    sources: Sequence[Source]
    resolutions: Mapping[str, Resolution]
    endings: Sequence[Row]

    @classmethod
    def read(cls, db: Transaction, name: str, only: Collection[str] | None = None) -> Self:
        """With `only`, as if the world had no other sources."""
        world, endings = find_world(db, name) or World(name), select_endings(db, name)
        if only is None:
            return cls(world, select_sources(db, name), select_resolutions(db, name), endings)
        batches = (select_resolutions(db, name, among(*some)) for some in batched(only, AT_ONCE))
        return cls(world, sources_by_id(db, name, only), {k: v for each in batches for k, v in each.items()}, endings)


class Gathered(NamedTuple):
    moment: Moment
    tables: dict[str, Any]  # of Arrow, which the views read
    damaged: set[str]  # the sources that are missing from them


def gather(reader: WorldReader, moment: Moment, bound: Bound | None = None) -> Gathered:
    """The book that the bound cuts is resolved again, and so is any whose stored rows lag behind or do not open."""
    folder = reader.catalog.home.world(reader.world)
    fragments: dict[str, dict[str, Any]] = defaultdict(dict)
    books, afresh = [], []

    def opens(state: Resolution) -> bool:
        try:
            for table in state.counts or ():
                if state.segment and state.segment not in fragments[table]:
                    fragments[table][state.segment] = mapped(folder / file_name(state.segment, table), state.segment)
        except VysolError:
            return False
        return True

    for source in moment.sources:
        state = moment.resolutions[source.id]
        count = bound.chunks_of(source.book_number, source.chunk_count) if bound else source.chunk_count
        if (bound is None or bound.reaches(source.book_number)) and (state.segment is not None or state.has_findings):
            is_stored = count == source.chunk_count and state.is_current and opens(state)
            afresh += [] if is_stored else [source]
            segment = state.segment if is_stored else ""
            books.append((source.id, segment, source.book_number, source.name, source.revision))
    resolved = {}
    if afresh:
        from vysol_assets.knowledge.resolution import resolve_sources

        resolved = {source.id: rows for source, rows in resolve_sources(reader, moment.world, afresh, bound)}
    for name, table in as_tables({source: rows for source, rows in resolved.items() if rows}).items():
        write_table(table, buffer := pa.BufferOutputStream())
        fragments[name][""] = _fragment(buffer.getvalue(), "")
    ignored = [fact.model_dump() for fact in moment.world.corrections.ignore_facts]
    tables = {f"{name[:-1]}_rows": dataset(fragments[name].values(), schema) for name, schema in SCHEMAS.items()}
    tables |= {
        "books": pa.Table.from_pylist([dict(zip(_BOOKS.names, book, strict=True)) for book in books], _BOOKS),
        "endings": pa.Table.from_pylist([row._asdict() for row in moment.endings], _ENDINGS),
        "ignored_facts": pa.Table.from_pylist(ignored, _IGNORED),
    }
    return Gathered(moment, tables, {source for source, rows in resolved.items() if rows is None})


def gather_sources(
    reader: WorldReader, only: Collection[str] | None = None, bound: Bound | None = None, labels: Labels = ()
) -> Gathered:
    """All of them, or `only` those, or those that have the `labels`."""
    with reader.catalog.read() as db:
        moment = Moment.read(db, reader.world, only)
    if labels:
        reached = [one for one in moment.sources if bound is None or bound.reaches(one.book_number)]
        moment = replace(moment, sources=select(reader.world, reached, labels=labels))
    return gather(reader, moment, bound)


def open_database(tables: Mapping[str, Any]) -> duckdb.DuckDBPyConnection:
    """With the Arrow tables in its schema `internal`. It holds no lock, and needs the catalog no longer."""
    # DuckDB would spill into the current folder. It makes this one only if it must, and removes it.
    db = duckdb.connect(config=DUCKDB_CONFIG | {"temp_directory": str(_spill_folder() / secrets.token_hex(8))})
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; CREATE SCHEMA internal; USE internal")
    for name, table in tables.items():
        db.from_arrow(table).create_view(name)
    db.execute("USE main")
    return db


def create_views(
    db: duckdb.DuckDBPyConnection,
    world: World,
    *,
    bounded: bool = False,
    as_of: datetime | None = None,
) -> None:
    """With `as_of`, later episodes give no facts, and facts that begin or end later have not done so yet."""
    script = Template(files(__package__).joinpath("views.sql").read_text("utf-8")).substitute(
        users=USERS_AUTHORITY,
        bounded=bounded or as_of is not None,
        ignoring=_IGNORING if world.corrections.ignore_facts else "",
        as_of=f"TIMESTAMPTZ '{as_of.astimezone(UTC).isoformat() if as_of else 'infinity'}'",
    )
    try:
        db.execute(script)
    except duckdb.Error as error:
        db.close()
        raise translated(error) from None


def translated(error: duckdb.Error) -> BaseException:
    """Arrow's error for a page that fails its checksum comes through DuckDB as bad input."""
    return VysolError(DAMAGED_WORLD) if isinstance(error, duckdb.InvalidInputException) else error


def mapped(path: Path, segment: str) -> Any:
    """A mapping takes no memory and no file descriptor, and outlives the file's name."""
    try:
        with pa.memory_map(str(path)) as file:
            return _fragment(file.read_buffer(), segment)
    except (OSError, pa.ArrowException):
        raise VysolError(DAMAGED_WORLD, segment=segment) from None


def dataset(fragments: Iterable[Any], schema: pa.Schema) -> ds.Dataset:
    return ds.FileSystemDataset(list(fragments), schema.append(pa.field("segment", _TEXT)), _PARQUET)


def _fragment(content: pa.Buffer, segment: str) -> Any:
    fragment = _PARQUET.make_fragment(content, partition_expression=ds.field("segment") == segment)
    fragment.ensure_complete_metadata()
    return fragment


@cache
def _spill_folder() -> Path:
    """One for the life of the process: a connection does not tell when it is closed."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_folder())
