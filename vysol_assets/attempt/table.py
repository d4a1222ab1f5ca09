"""The split table: an attempt's chunks and spans in a DuckDB file of its own."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from vysol_assets.attempt.background import Background
from vysol_assets.attempt.parsed import SourceInfo
from vysol_assets.attempt.workspace import Workspace
from vysol_assets.errors import Problem, VysolError
from vysol_assets.records import Chunk, Span
from vysol_assets.world.segments import CHUNKS, SPANS

NO_TABLE = Problem(
    "split_table_missing", "The attempt's split table is missing or unreadable.", "Materialize split_chunks again."
)
TABLES = {"split_chunks": CHUNKS, "split_spans": SPANS}

_BATCH_CHARACTERS = 4_000_000
_BATCH_ROWS = 2048
# DuckDB keeps every block that it has read or written, up to its limit. So it gets little more than a row group needs.
_LEAST_MEMORY = 32 << 20
_MOST_MEMORY = 64 << 30
DUCKDB_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_idle: list[duckdb.DuckDBPyConnection] = []


def attach(db: duckdb.DuckDBPyConnection, file: Path, options: str) -> None:
    """Makes it the connection's default database, `split`."""
    path = str(file)
    # DuckDB takes a backslash for a separator, and puts the log of a file in `a?b/` into `a.wal?b/`. It resolves links.
    if "?" in path or "\\" in path:
        db.register_filesystem(_folder(file.parent))
        path = f"dir://{file.name}"
    literal = path.replace("'", "''")
    db.execute(f"ATTACH '{literal}' AS split ({options}); USE split")


def _folder(root: Path) -> Any:
    from fsspec.implementations.dirfs import DirFileSystem
    from fsspec.implementations.local import LocalFileSystem

    class Folder(DirFileSystem):  # type: ignore[misc]
        def open(self, path: str, mode: str = "rb", **options: Any) -> Any:
            if "+" in mode and not self.exists(path):  # which is also how DuckDB asks for a new file
                self.touch(path)
            return super().open(path, mode, **options)

    return Folder(str(root), LocalFileSystem())


class Digest:
    """A hash of the tables' content that does not depend on how their rows are batched."""

    def __init__(self) -> None:
        self._columns = {
            (table, name): (hashlib.sha256(), hashlib.sha256()) for table in TABLES for name in TABLES[table].names
        }

    def update(self, table: str, batch: pa.RecordBatch) -> None:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            shape, data = self._columns[table, name]
            if not pa.types.is_string(column.type):
                shape.update(column.cast(pa.int64()).fill_null(-(2**63)).to_numpy().tobytes())
            elif len(column):
                _, offsets, values = column.buffers()
                bounds = np.frombuffer(offsets, np.int32, len(column) + 1, column.offset * 4)
                shape.update(np.diff(bounds).tobytes())
                data.update(memoryview(values or b"")[bounds[0] : bounds[-1]])

    def hexdigest(self) -> str:
        return hashlib.sha256(b"".join(part.digest() for pair in self._columns.values() for part in pair)).hexdigest()


def write_table(
    workspace: Workspace, sources: Iterable[tuple[SourceInfo, Sequence[Chunk], Sequence[Span]]], splitter_version: int
) -> str:
    """Write a fresh file in one transaction, and return its data version. A failure leaves no file."""
    draft = workspace.root / "split.draft"
    workspace.table.unlink(missing_ok=True)
    workspace.table.with_suffix(".duckdb.wal").unlink(missing_ok=True)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    digest = Digest()
    try:
        with duckdb.connect(config=DUCKDB_CONFIG | {"temp_directory": str(draft), "threads": 1}) as db:
            # Small row groups reach the disk as they fill, so memory does not follow the batch. The file is
            # short-lived, so it is not compressed, and it is written in a version that 1.x clients can open.
            attach(db, draft / "table", f"ROW_GROUP_SIZE {_BATCH_ROWS}, STORAGE_VERSION 'v1.4.0'")
            db.execute("SET force_compression = 'uncompressed'; SET write_buffer_row_group_count = 1; BEGIN")
            for table, schema in TABLES.items():
                db.from_arrow(schema.empty_table()).create(table)
            inserter = _Inserter(db, digest)
            with Background() as background:
                for table, batch in _batches(workspace.attempt, sources, splitter_version):
                    background.run(inserter.insert, table, batch)
            db.execute("COMMIT; CHECKPOINT split")
        (draft / "table").rename(workspace.table)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return digest.hexdigest()


class _Inserter:
    """Raises DuckDB's memory limit as the rows get heavier, for it must be able to hold a whole row group."""

    def __init__(self, db: duckdb.DuckDBPyConnection, digest: Digest) -> None:
        self._db, self._digest = db, digest
        self._written = self._limit = 0

    def insert(self, table: str, batch: pa.RecordBatch) -> None:
        self._digest.update(table, batch)
        self._written += batch.nbytes
        group = min(self._written, batch.nbytes * max(_BATCH_ROWS, batch.num_rows) // batch.num_rows)
        if (needed := _LEAST_MEMORY + 5 * group) > self._limit:
            self._limit = needed + needed // 8
            self._db.execute(f"SET memory_limit = '{self._limit}B'")
        self._db.from_arrow(pa.Table.from_batches([batch])).insert_into(table)


def _batches(
    attempt: str, sources: Iterable[tuple[SourceInfo, Sequence[Chunk], Sequence[Span]]], version: int
) -> Iterator[tuple[str, pa.RecordBatch]]:
    chunk_rows: list[tuple[object, ...]] = []
    span_rows: list[tuple[object, ...]] = []
    held = 0
    for info, chunks, spans in sources:
        head = (attempt, info.entry, info.order, info.source_type)
        for number, key, start, end, text, overlap, context, time in chunks:
            # Given a string, Arrow would leave a UTF-8 copy on it for as long as the source's chunks live.
            chunk_rows.append((*head, key, context, time, number, text.encode(), overlap.encode(), start, end, version))
            held += len(text) + len(overlap)
            if held >= _BATCH_CHARACTERS or len(chunk_rows) >= 4 * _BATCH_ROWS:
                yield "split_chunks", _drain(chunk_rows, CHUNKS)
                held = 0
        for span in spans:
            span_rows.append((info.order, *span))
            if len(span_rows) >= 4 * _BATCH_ROWS:
                yield "split_spans", _drain(span_rows, SPANS)
        del chunks, spans  # before the next source is split
    if chunk_rows:
        yield "split_chunks", _drain(chunk_rows, CHUNKS)
    if span_rows:
        yield "split_spans", _drain(span_rows, SPANS)


def _drain(rows: list[tuple[object, ...]], schema: pa.Schema) -> pa.RecordBatch:
    columns = [_array(values, field.type) for values, field in zip(zip(*rows, strict=True), schema, strict=True)]
    rows.clear()
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _array(values: tuple[object, ...], kind: pa.DataType) -> pa.Array:
    # What Python has just encoded needs no validation.
    return pa.array(values, pa.binary()).view(kind) if isinstance(values[0], bytes) else pa.array(values, kind)


def read_table(workspace: Workspace, table: str, columns: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
    """Stream a table as it was written: in source, then chunk order, which `chunk_ordering` confirms."""
    schema = pa.schema([TABLES[table].field(name) for name in columns or TABLES[table].names])
    selected = ", ".join(f'"{name}"' for name in schema.names)
    done, memory = 0, _LEAST_MEMORY
    while True:
        try:
            with _reading(workspace.table, memory) as db:
                rows = db.sql(f"SELECT {selected} FROM {table}" + (f" OFFSET {done}" if done else ""))
                for batch in rows.to_arrow_reader(_BATCH_ROWS // 2):
                    done += batch.num_rows
                    yield batch.cast(schema)
            return
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            # Arrow passes on DuckDB's message, but not its class.
            if "Out of Memory" not in str(error) or memory > _MOST_MEMORY:
                raise VysolError(NO_TABLE, attempt=workspace.attempt) from None
            memory *= 4


@contextmanager
def _reading(file: Path, memory: int) -> Iterator[duckdb.DuckDBPyConnection]:
    """Starting DuckDB takes longer than reading a small table, so one that has ended well serves the next read."""
    try:
        db = _idle.pop()
    except IndexError:
        db = duckdb.connect(config=DUCKDB_CONFIG | {"threads": 1, "temp_directory": ""})
    try:
        db.execute(f"SET memory_limit = '{memory}B'")
        attach(db, file, "READ_ONLY")
        yield db
        db.execute("USE memory; DETACH split")
    except BaseException:
        db.close()
        raise
    if db.filesystem_is_registered("dir"):
        db.close()
    else:
        _idle.append(db)
