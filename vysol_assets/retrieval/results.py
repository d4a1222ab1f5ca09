"""What a search gives: each text once, turns that follow each other as one, and as much around them as is asked."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from datetime import datetime
from heapq import merge
from itertools import chain, islice
from typing import Any, Literal

import numpy as np

from vysol_assets.catalog.sources import Source
from vysol_assets.knowledge.known import Cited
from vysol_assets.retrieval.ranker import Ranked
from vysol_assets.retrieval.scope import Scope

READING = 6400
"""The characters that a search returns unless it is given a limit: about 1,600 tokens."""

_LONGEST_EXCHANGE = 1200

_MOST_COPIES = 50
_SLICE = ("chunk_number", "start", "end")

type Slicer = Callable[[Source, int, int, int], str]
"""Gives a source's text between two offsets, from the number of the chunk that holds the first."""


@dataclass(frozen=True, slots=True)
class Result:
    """`start` and `end` slice the source's parsed text to a passage's text, or to a fact's evidence."""

    kind: Literal["passage", "fact"]
    text: str
    score: float  # it orders the results of one search, and means nothing beyond it
    source: str
    book_number: int
    chunk_number: int
    start: int
    end: int
    section: str = ""
    page: int | None = None
    time: datetime | None = None  # when it was said, or the date of its heading; for a fact, when it began to hold
    invalid_at: datetime | None = None  # when a fact ceased to hold
    entities: tuple[str, ...] = ()  # those that a fact links
    via: str | None = None  # how it was reached, unless it was straight from the question
    also: tuple[dict[str, Any], ...] = ()  # the citations of the same text in other sources
    _: KW_ONLY
    revision: str
    session: str | None
    labels: dict[str, str] = field(hash=False)
    file_gone: bool

    def record(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(slots=True, eq=False)
class _Run:
    first: int
    last: int
    score: float
    via: str | None = None


def assemble(
    scope: Scope, ranked: Ranked, facts: Sequence[Result], limit: int | None, context: int, text_of: Slicer
) -> list[Result]:
    """Results come a reading at a time, so those under a lower limit are the first of those under a higher one."""
    readings = _readings(scope, ranked, facts)
    items = list(islice(chain.from_iterable(readings), min(limit, sys.maxsize)) if limit else next(readings, ()))
    runs = [item for item in items if isinstance(item, _Run)]
    around = _widened(scope, runs, context) if context else {run: run for run in runs}
    return [
        item if isinstance(item, Result) else _result(scope, item, around[item], text_of)
        for item in items
        if isinstance(item, Result) or item in around
    ]


def _widened(scope: Scope, runs: Sequence[_Run], context: int) -> dict[_Run, _Run]:
    """Each with its admitted neighbours. One that then overlaps a better one becomes a part of that."""
    wide: dict[_Run, _Run] = {}
    for run in runs:
        rows = scope.rows[scope.source_of(run.first).book_number]
        first, last = run.first, run.last
        while first > max(rows.start, run.first - context) and scope.admitted[first - 1]:
            first -= 1
        while last < min(rows.stop - 1, run.last + context) and scope.admitted[last + 1]:
            last += 1
        met = [other for other, around in wide.items() if around.first <= last and first <= around.last]
        first, last = (
            min([first, *(wide[other].first for other in met)]),
            max([last, *(wide[other].last for other in met)]),
        )
        for other in met[1:]:
            del wide[other]
        wide[met[0] if met else run] = _Run(first, last, run.score)
    return wide


def _readings(scope: Scope, ranked: Ranked, facts: Sequence[Result]) -> Iterator[list[_Run | Result]]:
    snapshot = scope.snapshot
    scored = zip(ranked.numbers.tolist(), ranked.scores.tolist(), strict=True)
    passages = (_Run(n, n, score, ranked.via.get(n) or None) for n, score in scored)
    reading: list[_Run | Result] = []
    shown: set[tuple[int, int, str]] = set()
    size = 0
    offered: Iterator[_Run | Result] = merge(passages, facts, key=lambda item: -item.score)
    for item in offered:
        if isinstance(item, _Run):
            reading.append(item)
            size += int(snapshot.end[item.first] - snapshot.start[item.first]) + _join(scope, reading)
        elif (said := (item.book_number, item.start, item.text)) not in shown:  # one sentence links several pairs
            shown.add(said)
            reading.append(item)
            size += len(item.text)
        if size >= READING:
            yield reading
            reading, size = [], 0
    if reading:
        yield reading


def _join(scope: Scope, reading: list[_Run | Result]) -> int:
    """Join the last run to those that it touches, in the better one's place. Returns the characters between them."""
    snapshot, added = scope.snapshot, 0
    run = reading[-1]
    assert isinstance(run, _Run)
    for other in [item for item in reading[:-1] if isinstance(item, _Run)]:
        before, after = sorted((run, other), key=lambda one: one.first)
        edge = [before.last, after.first]
        if (
            after.first == before.last + 1
            and snapshot.is_turn[edge].all()
            and all(column[edge[0]] == column[edge[1]] for column in (snapshot.revision, snapshot.chunk))
            and snapshot.end[after.last] - snapshot.start[before.first] <= _LONGEST_EXCHANGE
            and snapshot.start[after.first] - snapshot.end[before.last] <= 4
            and len(_copies(scope, before)) == len(_copies(scope, after))
        ):
            added += int(snapshot.start[after.first] - snapshot.end[before.last])
            better, worse = sorted((run, other), key=reading.index)
            reading.remove(worse)
            better.first, better.last, run = before.first, after.last, better
    return added


def _copies(scope: Scope, run: _Run) -> list[int]:
    """Where the same passages begin in each other source that has them."""
    snapshot, length = scope.snapshot, run.last - run.first + 1
    wording = snapshot.wording[run.first : run.last + 1]
    firsts = np.flatnonzero((snapshot.wording == wording[0]) & (snapshot.revision != snapshot.revision[run.first]))
    return [
        first
        for first in firsts[scope.admitted[firsts]][:_MOST_COPIES].tolist()
        if np.array_equal(snapshot.wording[first : first + length], wording)
        and scope.admitted[first : first + length].all()
        and snapshot.revision[first] == snapshot.revision[first + length - 1]
    ]


def _citation(scope: Scope, first: int, last: int) -> dict[str, Any]:
    source, (passage,) = scope.source_of(first), scope.snapshot.passages([first])
    where = Cited(source, passage.chunk, passage.start, int(scope.snapshot.end[last])).record()
    return where | {"section": passage.section, "page": passage.page, "time": passage.time}


def _result(scope: Scope, hit: _Run, around: _Run, text_of: Slicer) -> Result:
    """Its section and time are the hit's, wherever the text around it begins."""
    cited, (passage,) = _citation(scope, around.first, around.last), scope.snapshot.passages([hit.first])
    is_one = around.first == around.last
    text = passage.text if is_one else text_of(scope.source_of(hit.first), *(cited[name] for name in _SLICE))
    also = tuple(_citation(scope, first, first + hit.last - hit.first) for first in _copies(scope, hit))
    cited |= {"section": passage.section, "time": passage.time}
    return Result("passage", text, round(hit.score, 4), **cited, via=hit.via, also=also)
