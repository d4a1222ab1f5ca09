"""The rows that resolving a source gives, and the immutable Parquet files that hold those of some sources.

A key is the UUID of a name's key within a Graphiti group. Which keys are one entity is settled when the rows are read.
"""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from vysol_assets.extractors.document import Section
from vysol_assets.world.segments import TIME

FOLDER = "tables"
USERS_AUTHORITY = 100


class ThingRow(NamedTuple):
    """An entity as a source knows it or, for findings, as one episode left it."""

    key: str
    group_id: str
    name: str
    kind: str
    summary: str | None
    chunk_number: int  # by which its summary is known
    authority: int = 0
    weight: int = 1  # its mentions
    other_keys: tuple[str, ...] = ()
    ignored: bool = False
    found_as: str | None = None  # for findings: its key before any correction,
    written: int | None = None  # the episode's place in the order of writing,
    basis: int | None = None  # and how many earlier episodes its summary builds on, if it builds on any that came
    attributes: str | None = None  # a JSON object


class MentionRow(NamedTuple):
    key: str
    text: str
    episode: str
    chunk_number: int
    start_offset: int
    end_offset: int


class FactRow(NamedTuple):
    fact_id: str
    subject_key: str
    relation: str
    object_key: str
    text: str
    episode: str
    chunk_number: int
    start_offset: int
    end_offset: int
    reference_time: datetime  # its episode's
    valid_at: datetime | None
    invalid_at: datetime | None = None  # as the episode itself says
    verbatim: bool = True
    authored: bool = True  # the dates are this episode's own, and not taken over from another
    attributes: str | None = None


class Rows(NamedTuple):
    things: list[ThingRow]
    mentions: list[MentionRow]
    facts: list[FactRow]
    sections: list[Section]

    def counts(self) -> dict[str, int]:
        return {table: len(rows) for table, rows in self._asdict().items() if rows}


def _schema(row: type) -> pa.Schema:
    types = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), datetime: TIME}
    known: dict[Any, Any] = types | {kind | None: arrow for kind, arrow in types.items()}
    known[tuple[str, ...]] = pa.list_(pa.string())
    return pa.schema({"source_id": pa.string()} | {name: known[kind] for name, kind in get_type_hints(row).items()})


SCHEMAS = dict(zip(Rows._fields, map(_schema, (ThingRow, MentionRow, FactRow, Section)), strict=True))


def file_name(segment: str, table: str) -> str:
    return f"{FOLDER}/{segment}.{table}.parquet"


def segment_of(name: str) -> str | None:
    """Of a file below a world's folder, if it is one of these."""
    return Path(name).name.partition(".")[0] if name.startswith(f"{FOLDER}/") else None


def as_tables(by_source: Mapping[str, Rows]) -> dict[str, pa.Table]:
    """Those that have rows."""
    tables = {}
    for table, schema in SCHEMAS.items():
        if rows := [(source, *row) for source, held in by_source.items() for row in getattr(held, table)]:
            tables[table] = pa.table([list(column) for column in zip(*rows, strict=True)], schema=schema)
    return tables


def write_table(table: pa.Table, target: Path | pa.NativeFile) -> None:
    pq.write_table(
        table, target, row_group_size=16_384, compression="zstd", compression_level=1, write_page_checksum=True
    )
