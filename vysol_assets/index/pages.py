"""Pages: immutable Arrow files of passages and of their vectors, which readers map into memory."""

import hashlib
import math
import secrets
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vysol_assets.errors import VysolError
from vysol_assets.index.manifest import INDEX_DAMAGED
from vysol_assets.index.passages import Passage
from vysol_assets.world.files import sync

type Codes = NDArray[np.int8]
"""Vectors, a byte a dimension. A row of zeros has not been embedded."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PAGE_ROWS = 4096
SCHEMA = pa.schema(
    {
        "chunk": pa.int32(),
        "start": pa.int64(),
        "end": pa.int64(),
        "text": pa.string(),
        "speaker": pa.string(),
        "time": pa.int64(),  # in seconds, UTC
        "section": pa.string(),
        "page": pa.int32(),
        "heading": pa.string(),
        "names": pa.string(),
        "header": pa.string(),
        "aside": pa.int8(),
        "zone": pa.int32(),  # the seconds by which its own clock was ahead of UTC
        "wording": pa.int64(),  # a hash of its text, whatever the spacing
        "digest": pa.binary(16),  # of what is embedded
    }
)


def as_table(passages: Sequence[Passage]) -> pa.Table:
    digests = [hashlib.sha256(passage.in_context().encode()).digest()[:16] for passage in passages]
    columns = dict(zip(Passage._fields, map(list, zip(*passages, strict=True)), strict=True))
    columns["aside"] = list(map(int, columns["aside"]))
    columns["zone"] = [int(time.utcoffset().total_seconds()) if time else 0 for time in columns["time"]]
    hashes = (hashlib.blake2b(" ".join(text.split()).encode(), digest_size=7) for text in columns["text"])
    columns["wording"] = [int.from_bytes(found.digest()) for found in hashes]
    columns["time"] = [None if time is None else math.floor(time.timestamp()) for time in columns["time"]]
    return pa.table(columns | {"digest": digests}, schema=SCHEMA)


def as_passages(table: pa.Table) -> list[Passage]:
    columns = {name: table[name].to_pylist() for name in Passage._fields}
    columns["time"] = [
        None if time is None else (_EPOCH + timedelta(seconds=time)).astimezone(timezone(timedelta(seconds=zone)))
        for time, zone in zip(columns["time"], table["zone"].to_pylist(), strict=True)
    ]
    return [Passage(*row) for row in zip(*columns.values(), strict=True)]


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables) if tables else pa.Table.from_batches([], SCHEMA)


def as_codes(vectors: NDArray[np.float32]) -> Codes:
    """Each row is scaled to use the whole byte, which leaves the angles between rows as they were."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / largest)), dtype=np.int8)


def write_passages(folder: Path, table: pa.Table) -> str:
    sink = pa.BufferOutputStream()
    # Taking the rows copies them: a slice may carry bytes of the rows beside it, and those may be forgotten ones.
    with pa.ipc.new_stream(sink, SCHEMA) as stream:
        stream.write_table(table.take(np.arange(table.num_rows)).combine_chunks())
    return _write(folder, "passages", sink.getvalue())


def write_codes(folder: Path, codes: Codes, embedder: str, digests: Sequence[bytes]) -> str:
    """After the vectors comes a label of what they stand for, so that they outlive damage to any other file."""
    sink = pa.BufferOutputStream()
    pa.ipc.write_tensor(pa.Tensor.from_numpy(np.ascontiguousarray(codes)), sink)
    label = pa.schema([SCHEMA.field("digest")], {"embedder": embedder})
    with pa.ipc.new_stream(sink, label) as stream:
        stream.write_table(pa.table([digests], schema=label))
    return _write(folder, "vectors", sink.getvalue())


def read_passages(folder: Path, name: str) -> pa.Table:
    table = pa.ipc.open_stream(checked(folder, name)).read_all()
    if "wording" in table.column_names:
        return table
    # A page of format 3 has only the first columns, and headings as they are marked.
    rows = table.select(Passage._fields[: Passage._fields.index("heading")]).to_pylist()
    for row in rows:
        row["time"] = None if row["time"] is None else _EPOCH + timedelta(seconds=row["time"])
    return as_table([Passage(**row, heading=row["section"].rpartition(" > ")[2]) for row in rows])


def read_codes(folder: Path, name: str) -> Codes:
    codes: Codes = pa.ipc.read_tensor(pa.BufferReader(checked(folder, name))).to_numpy()
    return codes


def read_label(folder: Path, name: str) -> tuple[str, list[bytes]] | None:
    """The embedder of a file of vectors, and each row's digest. None if only the manifest and the passages say."""
    file = pa.BufferReader(checked(folder, name))
    pa.ipc.read_tensor(file)
    if file.tell() == file.size():
        return None
    label = pa.ipc.open_stream(file).read_all()
    return label.schema.metadata[b"embedder"].decode(), label["digest"].to_pylist()


def checked(folder: Path, name: str) -> pa.Buffer:
    """The file's bytes, which stay readable after it is removed."""
    try:
        with pa.memory_map(str(folder / name)) as file:
            data = file.read_buffer()
    except OSError:
        raise VysolError(INDEX_DAMAGED) from None
    if not name.endswith(f"-{zlib.crc32(data):08x}"):
        raise VysolError(INDEX_DAMAGED)
    return data


def _write(folder: Path, kind: str, data: pa.Buffer) -> str:
    path = folder / f"{kind}-{secrets.token_hex(6)}-{zlib.crc32(data):08x}"
    path.write_bytes(data)
    sync(path)
    return path.name
