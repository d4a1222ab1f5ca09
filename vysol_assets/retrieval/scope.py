"""Which sources and passages a search may show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Self

import numpy as np

from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.index.snapshot import NO_TIME, Snapshot
from vysol_assets.index.terms import spaced
from vysol_assets.index.words import Mask
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.registry.filters import Given, Names, as_names, is_among
from vysol_assets.registry.groups import file_source
from vysol_assets.world.reader import choose_named


@dataclass(frozen=True, slots=True)
class Filters:
    """A source passes a filter if it answers to any of its names. Sessions and phases match as their slugs."""

    source: Names = None  # files' paths or names, session ids or book numbers
    session: Names = None
    phase: Names = None
    as_of: date | None = None  # a date stands for its end, in UTC
    until: Bound | None = None

    @classmethod
    def asked(
        cls, source: Given, session: Given, phase: Given, as_of: date | str | None, until: Bound | str | int | None
    ) -> Self:
        """From the arguments of any door."""
        try:
            day = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
        except ValueError:
            raise VysolError(BAD_SETTING, "Write as_of as YYYY-MM-DD", setting="as_of") from None
        bound = None if until is None else Bound.parse(str(until))
        return cls(as_names(source), as_names(session), as_names(phase), day, bound)


def named_by_any(names: Iterable[str], world: str, sources: Sequence[Source]) -> list[Source]:
    """Each once, in the order of `sources`. A name that nothing answers to is an error."""
    chosen = {source.id: source for name in names for source in choose_named(name, world, sources)}
    return [chosen[source.id] for source in sources if source.id in chosen]


class Scope:
    """The catalog decides what is current, so an index that is behind shows nothing that has been withdrawn."""

    def __init__(self, world: World, current: Sequence[Source], snapshot: Snapshot, filters: Filters) -> None:
        self.world, self.snapshot, self.filters = world, snapshot, filters
        until, as_of = filters.until, filters.as_of
        # A source beyond the bound does not exist, not even for an error message.
        sources = [source for source in current if until is None or until.admits(source.book_number, 1)]
        if filters.source is not None:
            sources = named_by_any(filters.source, world.name, sources)
        if (filters.session, filters.phase) != (None, None):
            filed = (next(filter(self._is_filed_as_asked, source.at_each_place()), None) for source in sources)
            sources = list(filter(None, filed))
        self.sources = {source.revision: source for source in sources}
        self.books = {source.book_number: source for source in sources}
        self.unindexed = sum(revision not in snapshot.manifest.revisions for revision in self.sources)
        self._revisions = list(snapshot.manifest.revisions)

        if as_of is not None and not isinstance(as_of, datetime):
            as_of = datetime.combine(as_of, time.max)
        latest = as_of and as_of.replace(tzinfo=as_of.tzinfo or UTC).timestamp()
        self.admitted: Mask = np.zeros(snapshot.count, bool)
        for source in sources:
            first, count = snapshot.manifest.revisions.get(source.revision, (0, 0))
            rows = slice(first, first + count)
            self.admitted[rows] = until is None or (
                snapshot.chunk[rows] <= until.chunks_of(source.book_number, source.chunk_count)
            )
            if latest is not None:
                times = snapshot.time[rows]
                self.admitted[rows] &= np.where(times == NO_TIME, source.first_modified.timestamp(), times) <= latest

    def _is_filed_as_asked(self, source: Source) -> bool:
        grouping = file_source(self.world, source).grouping
        return is_among(grouping.session, self.filters.session) and is_among(grouping.phase, self.filters.phase)

    def source_of(self, number: int) -> Source:
        return self.sources[self._revisions[self.snapshot.revision[number]]]

    def passages_over(self, source: Source, start: int, end: int) -> range:
        """The numbers of the passages that a span overlaps."""
        first, count = self.snapshot.manifest.revisions.get(source.revision, (0, 0))
        rows = slice(first, first + count)
        low = np.searchsorted(self.snapshot.end[rows], start, "right")
        return range(first + int(low), first + int(np.searchsorted(self.snapshot.start[rows], end)))

    def admits_span(self, source: Source, start: int, end: int) -> bool:
        over = self.passages_over(source, start, end)
        return source.revision in self.sources and bool(self.admitted[over.start : over.stop].all())

    @cached_property
    def speakers(self) -> dict[int, str]:
        """Those who speak within the scope, by their positions among the snapshot's speakers."""
        heard = np.unique(self.snapshot.speaker[self.admitted & self.snapshot.is_turn])
        return {position: self.snapshot.speakers[position] for position in heard.tolist()}

    @cached_property
    def names(self) -> dict[str, list[int]]:
        """The speakers who answer to each lower-case word."""
        names: dict[str, list[int]] = {}
        for position, speaker in self.speakers.items():
            for word in re.findall(r"[^\W_]{2,}", spaced(speaker).lower()):
                names.setdefault(word, []).append(position)
        return names

    @cached_property
    def prose_share(self) -> float:
        """Of the characters within the scope, those that are in no turn."""
        lengths = (self.snapshot.end - self.snapshot.start) * self.admitted
        return float(lengths[~self.snapshot.is_turn].sum() / max(lengths.sum(), 1))

    @cached_property
    def dated(self) -> bool:
        return bool((self.admitted & (self.snapshot.time != NO_TIME)).any())

    @cached_property
    def unembedded(self) -> int:
        return int((self.admitted & ~self.snapshot.embedded).sum())
