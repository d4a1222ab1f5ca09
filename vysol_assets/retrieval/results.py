"""What a search gives: each passage or fact once, and turns that follow each other as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from heapq import merge
from typing import Any, Literal

from vysol_assets.catalog.sources import Source
from vysol_assets.retrieval.ranker import Ranked
from vysol_assets.retrieval.scope import Scope

READING = 6400
"""The characters that a search returns unless it is given a limit: about 1,600 tokens."""

_LONGEST_EXCHANGE = 1200

type Slicer = Callable[[Source, int, int, int], str]
"""Gives a source's text from a chunk's number and offsets within that chunk."""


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

    def record(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(slots=True, eq=False)
class _Run:
    first: int
    last: int
    score: float


def assemble(scope: Scope, ranked: Ranked, facts: Sequence[Result], limit: int | None, text_of: Slicer) -> list[Result]:
    """Results come a reading at a time, so those under a lower limit are the first of those under a higher one."""
    results: list[Result] = []
    for reading in _readings(scope, ranked, facts):
        for item in reading:
            results.append(item if isinstance(item, Result) else _result(scope, item, text_of))
            if len(results) == limit:
                return results
        if limit is None:
            break
    return results


def _readings(scope: Scope, ranked: Ranked, facts: Sequence[Result]) -> Iterator[list[_Run | Result]]:
    snapshot = scope.snapshot
    passages = (_Run(n, n, score) for n, score in zip(ranked.numbers.tolist(), ranked.scores.tolist(), strict=True))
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
        ):
            added += int(snapshot.start[after.first] - snapshot.end[before.last])
            better, worse = sorted((run, other), key=reading.index)
            reading.remove(worse)
            better.first, better.last, run = before.first, after.last, better
    return added


def _result(scope: Scope, run: _Run, text_of: Slicer) -> Result:
    source, (passage,) = scope.source_of(run.first), scope.snapshot.passages([run.first])
    end = int(scope.snapshot.end[run.last])
    text = passage.text if run.first == run.last else text_of(source, passage.chunk, passage.start, end)
    where = (source.name, source.book_number, passage.chunk, passage.start, end)
    return Result("passage", text, round(run.score, 4), *where, passage.section, passage.page, passage.time)
