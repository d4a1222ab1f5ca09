"""Segments: the pair of immutable Parquet files that hold the chunks and spans of some revisions."""

import secrets
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import accumulate, batched
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vysol_assets.catalog.connection import Row
from vysol_assets.errors import Problem, VysolError
from vysol_assets.records import Chunk, Span
from vysol_assets.world.files import Change, file_sha256, sync

type Part = Literal["chunks", "spans"]

PARTS: tuple[Part, ...] = ("chunks", "spans")
TIME = pa.timestamp("us", tz="UTC")
CHUNKS = pa.schema(
    [
        ("attempt_id", pa.string()),
        ("staging_entry_id", pa.int64()),
        ("source_order", pa.int64()),
        ("source_type", pa.string()),
        ("key", pa.string()),
        ("context", pa.string()),
        ("reference_time", TIME),
        ("chunk_number", pa.int64()),
        ("chunk_text", pa.string()),
        ("overlap_text", pa.string()),
        ("start_offset", pa.int64()),
        ("end_offset", pa.int64()),
        ("splitter_version", pa.int64()),
    ]
)
SPANS = pa.schema(
    [
        ("source_order", pa.int64()),
        ("kind", pa.string()),
        ("start_offset", pa.int64()),
        ("end_offset", pa.int64()),
        ("label", pa.string()),
        ("level", pa.int64()),
        ("time", TIME),
    ]
)
_CHUNK_COLUMNS = (
    *("chunk_number", "key", "start_offset", "end_offset"),
    *("chunk_text", "overlap_text", "context", "reference_time"),
)
_REVISION = pa.field("revision", pa.string())
SCHEMAS: dict[Part, pa.Schema] = {
    "chunks": pa.schema([_REVISION, *(CHUNKS.field(name) for name in _CHUNK_COLUMNS)]),
    "spans": pa.schema([_REVISION, *list(SPANS)[1:]]),
}
_ROWS_AT_ONCE = 1024
_GROUP_BYTES = 1 << 20  # a citation reads one row group, so they are small

DAMAGED_WORLD = Problem(
    "world_file_damaged",
    "A file of the world is missing or unreadable.",
    "Run vysol verify --repair, or ingest the original files again.",
)


def segment_name(part: Part, segment: str) -> str:
    return f"{part}/{segment}.parquet"


type Rows = tuple[str, Iterable[Chunk], Iterable[Span]]
"""A revision's id and content."""

EXTENT: dict[Part, tuple[str, str]] = {"chunks": ("first_chunk", "chunk_count"), "spans": ("first_span", "span_count")}


class Segment(NamedTuple):
    files: list[dict[str, Any]]  # rows of the table `files`, less the world
    extents: dict[str, dict[str, Any]]  # for each revision, the columns that say where it lies


class SegmentWriter:
    """Each revision's rows must arrive together. A part that gets none has no file."""

    def __init__(self, change: Change, segment: str = "") -> None:
        self._change, self._segment = change, segment or f"s{secrets.token_hex(8)}"
        self._writers: dict[Part, pq.ParquetWriter] = {}
        self._counts: dict[Part, Counter[str]] = {part: Counter() for part in PARTS}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for writer in self._writers.values():
            writer.close()

    def write(self, part: Part, batch: pa.RecordBatch) -> None:
        if not batch.num_rows:
            return
        if part not in self._writers:
            self._change.announce([name := segment_name(part, self._segment)])
            self._writers[part] = pq.ParquetWriter(
                self._change.folder / name,
                SCHEMAS[part],
                compression="zstd",
                compression_level=1,
                use_dictionary=["revision"],
                write_statistics=["revision", "start_offset"],
                write_page_checksum=True,
            )
        rows = max(1, batch.num_rows * _GROUP_BYTES // batch.nbytes)
        self._writers[part].write_batch(batch.select(SCHEMAS[part].names), row_group_size=rows)
        for run in pc.value_counts(batch.column("revision")).to_pylist():
            self._counts[part][run["values"]] += run["counts"]

    def finish(self) -> Segment:
        """Make the files durable."""
        blank = {"segment": self._segment, "first_span": 0, "span_count": 0}
        segment = Segment([], {revision: dict(blank) for revision in self._counts["chunks"]})
        for part, writer in self._writers.items():
            writer.close()
            sync(path := self._change.folder / (name := segment_name(part, self._segment)))
            segment.files.append({"name": name, "sha256": file_sha256(path), "shared": False})
            firsts = accumulate(self._counts[part].values(), initial=0)
            for (revision, count), first in zip(self._counts[part].items(), firsts, strict=False):
                segment.extents[revision] |= zip(EXTENT[part], (first, count), strict=True)
        return segment


def write_segment(change: Change, revisions: Iterable[Rows]) -> Segment:
    with SegmentWriter(change) as writer:
        for revision, *contents in revisions:
            for part, records in zip(PARTS, contents, strict=True):
                for some in batched(records, _ROWS_AT_ONCE):
                    columns = [[revision] * len(some), *zip(*some, strict=True)]
                    writer.write(part, pa.record_batch([list(column) for column in columns], schema=SCHEMAS[part]))
        return writer.finish()


def rewrite_segment(change: Change, old: str, kept: Sequence[Row]) -> Segment:
    """A new segment with just these revisions."""
    with SegmentWriter(change) as writer:
        for part, (first, count) in EXTENT.items():
            if filled := [row for row in kept if getattr(row, count)]:
                with closing(PartReader(change.folder, part, old)) as reader:
                    for row in filled:
                        for table in reader.rows(getattr(row, first), getattr(row, count)):
                            for batch in table.to_batches():
                                writer.write(part, batch)
        return writer.finish()


class PartReader:
    """Reads ranges of rows. It keeps its file open, so it outlives a rewrite, and its last row group in memory."""

    def __init__(self, folder: Path, part: Part, segment: str, columns: Sequence[str] | None = None) -> None:
        self._segment, self._columns = segment, columns
        try:
            self._file = pq.ParquetFile(folder / segment_name(part, segment), page_checksum_verification=True)
        except (OSError, pa.ArrowException):
            raise VysolError(DAMAGED_WORLD, segment=segment) from None
        layout = self._file.metadata
        self._firsts = [*accumulate((layout.row_group(n).num_rows for n in range(layout.num_row_groups)), initial=0)]
        self._held: tuple[int, pa.Table] | None = None

    def close(self) -> None:
        self._file.close()

    def rows(self, first: int, count: int) -> Iterator[pa.Table]:
        if first + count > self._firsts[-1]:
            raise VysolError(DAMAGED_WORLD, segment=self._segment)
        while count > 0:
            group = bisect_right(self._firsts, first) - 1
            if self._held is None or self._held[0] != group:
                try:
                    self._held = group, self._file.read_row_group(group, self._columns, use_threads=False)
                except (OSError, pa.ArrowException):
                    raise VysolError(DAMAGED_WORLD, segment=self._segment) from None
            table = self._held[1].slice(first - self._firsts[group], count)
            first, count = first + table.num_rows, count - table.num_rows
            yield table
