"""How much of their text two documents share, counted in clauses, so that wrapping its lines anew changes nothing."""

import heapq
import operator
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce

UNSKETCHED = 0

_CLAUSE = re.compile(r"[^.,;:!?|。、，！？]{1,400}")
_PARAGRAPH_OR_ITEM = re.compile(r"\n(?=[ \t]*[\n*#>-])")
_MARKS = 16  # two texts with a third of their clauses in common share none of so many in 1 case of 600
_SAMPLE = 1 << 15


def sketch(text: str) -> list[int]:
    """The lowest hashes of its clauses, which an edit is unlikely to change all. A long text gives its two ends."""
    sample = text if len(text) <= 2 * _SAMPLE else f"{text[:_SAMPLE]}.{text[-_SAMPLE:]}"
    return heapq.nsmallest(_MARKS, {zlib.crc32(clause.encode()) + 1 for clause in _clauses(sample)})


def kept_part(old: str, new: str, others: Iterable[str]) -> float:
    """The part of the longer text that both have.

    If `others` are like the old one too, as with a template, the new must also have that much of what they lack.
    """
    before, after = _counted(old), _counted(new)
    own = reduce(operator.sub, map(_counted, others), before)
    kept = _size(before & after) / max(_size(before), _size(after), 1)
    return min(kept, _size(own & after) / _size(own)) if own else kept


def _counted(text: str) -> Counter[tuple[int, int]]:
    return Counter((hash(clause), len(clause)) for clause in _clauses(text))


def _size(clauses: Counter[tuple[int, int]]) -> int:
    return sum(length * times for (_, length), times in clauses.items())


def _clauses(text: str) -> Iterator[str]:
    found = _CLAUSE.finditer(_PARAGRAPH_OR_ITEM.sub(".", text))
    return filter(None, (" ".join(match[0].split()) for match in found))
