"""What must be true of a split table before it may be committed."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vysol_assets.attempt.background import read_ahead
from vysol_assets.attempt.parsed import read_infos
from vysol_assets.attempt.table import read_table
from vysol_assets.attempt.workspace import Workspace

_LONGEST_CHARACTER = 4  # bytes


def ordering_faults(workspace: Workspace) -> Counter[str]:
    """Counts of rows that are out of order, of sources with no row, and of rows of no source."""
    entries = {info.order: info.entry for info in read_infos(workspace)}
    missing = set(entries)
    faults: Counter[str] = Counter()
    last = (0, 0)
    columns = ("attempt_id", "staging_entry_id", "source_order", "chunk_number")
    for attempt, entry, order, number in _rows(
        batch.columns for batch in read_table(workspace, "split_chunks", columns)
    ):
        if attempt != workspace.attempt or order not in entries or entries[order] != entry or number is None:
            faults["foreign_rows"] += 1
            continue
        if (order, number) not in ((last[0], last[1] + 1), (last[0] + 1, 1)):
            faults["misplaced_rows"] += 1
        missing.discard(order)
        last = (order, number)
    faults["sources_without_chunks"] = len(missing)
    return +faults


def continuity_faults(workspace: Workspace, overlap: int) -> Counter[str]:
    """Counts of the ways in which the chunks fail to be exactly their sources' parsed text."""
    faults: Counter[str] = Counter()
    columns = ("source_order", "start_offset", "end_offset", "chunk_text", "overlap_text")
    rows = _rows(map(_as_bytes, read_ahead(read_table(workspace, "split_chunks", columns))))
    row = next(rows, None)
    reach = _LONGEST_CHARACTER * overlap
    for info in read_infos(workspace):
        digest, position, read, tail = hashlib.sha256(), 0, 0, b""
        while row and row[0] == info.order and None not in row:
            _, start, end, text, length, overlap_text, overlap_length = row
            faults["gaps_or_overlaps"] += start != position
            faults["wrong_lengths"] += not text or length != end - start
            faults["wrong_overlap_texts"] += overlap_length != min(overlap, read) or not tail.endswith(overlap_text)
            digest.update(text)
            position, read = end, read + length
            tail = text if len(text) >= reach else tail[-reach:] + text
            row = next(rows, None)
        faults["sources_not_covered"] += position != info.length
        faults["sources_altered"] += digest.hexdigest() != info.sha256
    faults["unplaced_rows"] = sum(1 for _ in rows) + (row is not None)
    return +faults


def _as_bytes(batch: pa.RecordBatch) -> list[pa.Array]:
    """Each text as UTF-8 and its length in code points, which spares decoding it only to encode it for the hash."""
    *numbers, text, overlap_text = batch.columns
    forms = (form for each in (text, overlap_text) for form in (each.cast(pa.binary()), pc.utf8_length(each)))
    return [*numbers, *forms]


def _rows(batches: Iterable[list[pa.Array]]) -> Iterator[tuple[Any, ...]]:
    for columns in batches:
        yield from zip(*(column.to_pylist() for column in columns), strict=True)
