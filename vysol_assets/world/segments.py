"""Segments: the pair of immutable Parquet files that hold the chunks and spans of some revisions."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vysol_assets.attempt.table import CHUNKS, SPANS
from vysol_assets.attempt.workspace import file_sha256
from vysol_assets.errors import Problem, VysolError
from vysol_assets.world.files import sync

type Part = Literal["chunks", "spans"]

PARTS: tuple[Part, ...] = ("chunks", "spans")
_CHUNK_COLUMNS = (
    *("chunk_number", "key", "start_offset", "end_offset"),
    *("chunk_text", "overlap_text", "context", "reference_time"),
)
_REVISION = pa.field("revision", pa.string())
SCHEMAS: dict[Part, pa.Schema] = {
    "chunks": pa.schema([_REVISION, *(CHUNKS.field(name) for name in _CHUNK_COLUMNS)]),
    "spans": pa.schema([_REVISION, *list(SPANS)[1:]]),
}
_GROUP_BYTES = 1 << 20  # a citation reads one row group, so they are small

DAMAGED_WORLD = Problem(
    "world_file_damaged",
    "A file of the world is missing or unreadable.",
    "Run vysol verify to find it, and restore it from a backup.",
)


def segment_name(part: Part, segment: str) -> str:
    return f"{part}/{segment}.parquet"


class PartWriter:
    """Writes one file of a segment. Each revision's rows must arrive together."""

    def __init__(self, folder: Path, part: Part, segment: str) -> None:
        self.name = segment_name(part, segment)
        self._path, self._schema = folder / self.name, SCHEMAS[part]
        self._counts: Counter[str] = Counter()

    def __enter__(self) -> Self:
        self._writer = pq.ParquetWriter(
            self._path,
            self._schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=["revision"],
            write_statistics=["revision", "start_offset"],
            write_page_checksum=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, batch: pa.RecordBatch) -> None:
        if batch.num_rows:
            rows = max(1, batch.num_rows * _GROUP_BYTES // batch.nbytes)
            self._writer.write_batch(batch.select(self._schema.names), row_group_size=rows)
            for run in pc.value_counts(batch.column("revision")).to_pylist():
                self._counts[run["values"]] += run["counts"]

    def finish(self) -> str:
        """Make the file durable, and return its hash."""
        self._writer.close()
        sync(self._path)
        return file_sha256(self._path)

    def extents(self) -> dict[str, tuple[int, int]]:
        """The first row and the number of rows of each revision that has any."""
        firsts = accumulate(self._counts.values(), initial=0)
        return {
            revision: (first, count) for (revision, count), first in zip(self._counts.items(), firsts, strict=False)
        }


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
