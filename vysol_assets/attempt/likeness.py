"""How much of their text two documents share, counted in clauses, so that wrapping its lines anew changes nothing."""

import heapq
import re
import zlib
from collections import Counter
from collections.abc import Iterator

UNSKETCHED = 0

_CLAUSE = re.compile(r"[^.,;:!?|。、，！？]{1,400}")
_PARAGRAPH_OR_ITEM = re.compile(r"\n(?=[ \t]*[\n*#>-])")
_MARKS = 16  # two texts with a third of their clauses in common share none of so many in 1 case of 600
_SAMPLE = 1 << 15


def sketch(text: str) -> list[int]:
    """The lowest hashes of its clauses, which an edit is unlikely to change all. A long text gives its two ends."""
    sample = text if len(text) <= 2 * _SAMPLE else f"{text[:_SAMPLE]}.{text[-_SAMPLE:]}"
    return heapq.nsmallest(_MARKS, {zlib.crc32(clause.encode()) + 1 for clause in _clauses(sample)})


def shared_part(one: str, other: str) -> float:
    """Of the longer."""
    ours, theirs = (Counter((hash(clause), len(clause)) for clause in _clauses(text)) for text in (one, other))

    def size(clauses: Counter[tuple[int, int]]) -> int:
        return sum(length * times for (_, length), times in clauses.items())

    return size(ours & theirs) / max(size(ours), size(theirs), 1)


def _clauses(text: str) -> Iterator[str]:
    found = _CLAUSE.finditer(_PARAGRAPH_OR_ITEM.sub(".", text))
    return filter(None, (" ".join(match[0].split()) for match in found))
