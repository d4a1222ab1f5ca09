"""What must be true of a split table before it may be committed."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from vysol_assets.attempt.parsed import read_infos
from vysol_assets.attempt.table import read_table
from vysol_assets.attempt.workspace import Workspace


def ordering_faults(workspace: Workspace) -> Counter[str]:
    """Counts of rows that are out of order, of sources with no row, and of rows of no source."""
    entries = {info.order: info.entry for info in read_infos(workspace)}
    missing = set(entries)
    faults: Counter[str] = Counter()
    last = (0, 0)
    columns = ("attempt_id", "staging_entry_id", "source_order", "chunk_number")
    for attempt, entry, order, number in _rows(workspace, columns):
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
    rows = _rows(workspace, ("source_order", "start_offset", "end_offset", "chunk_text", "overlap_text"))
    row = next(rows, None)
    for info in read_infos(workspace):
        digest, position, tail = hashlib.sha256(), 0, ""
        while row and row[0] == info.order and None not in row:
            _, start, end, text, overlap_text = row
            faults["gaps_or_overlaps"] += start != position
            faults["wrong_lengths"] += not text or len(text) != end - start
            faults["wrong_overlap_texts"] += overlap_text != tail
            digest.update(text.encode())
            position = end
            tail = (tail + text[-overlap:])[-overlap:] if overlap else ""
            row = next(rows, None)
        faults["sources_not_covered"] += position != info.length
        faults["sources_altered"] += digest.hexdigest() != info.sha256
    faults["unplaced_rows"] = sum(1 for _ in rows) + (row is not None)
    return +faults


def _rows(workspace: Workspace, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for batch in read_table(workspace, "split_chunks", columns):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
