"""Which sources and passages a search may show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache, cached_property
from itertools import takewhile
from typing import Self

import numpy as np

from vysol_assets.catalog.sources import Labels, Source
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError, as_text
from vysol_assets.index.snapshot import NO_TIME, Snapshot
from vysol_assets.index.terms import other_terms, spaced, terms
from vysol_assets.index.words import Finder, Mask
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.registry.filters import Given, Names, as_names, is_among
from vysol_assets.registry.groups import file_source
from vysol_assets.registry.selection import GivenLabels, as_labels, select
from vysol_assets.retrieval.addresses import is_named

NO_SUCH_SECTION = Problem(
    "no_such_section",
    "There is no section of that number or title.",
    "Run vysol read SOURCE --outline to list them.",
    Kind.INPUT,
)

_FOLDERS = 3
_ID = re.compile(r"(?<![^\W_])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,})(?![^\W_])")


@dataclass(frozen=True, slots=True)
class Filters:
    """A source passes a filter if it answers to any of its names. Sessions and phases match as their slugs."""

    source: Names = None  # files' paths or names, folders, patterns, session ids or book numbers
    session: Names = None
    phase: Names = None
    as_of: date | None = None  # a date stands for its end, by the clock of what is dated
    until: Bound | None = None
    since: date | None = None
    section: Names = None
    labels: Labels = ()

    @classmethod
    def asked(
        cls,
        *,
        until: Bound | None,
        as_of: date | str | None,
        since: date | str | None,
        label: GivenLabels = None,
        **names: Given,
    ) -> Self:
        """From the arguments of any door."""
        listed = {name: as_names(given) for name, given in names.items()}
        return cls(
            as_of=_day("as_of", as_of), until=until, since=_day("since", since), labels=as_labels(label), **listed
        )


def _day(name: str, given: date | str | None) -> date | None:
    try:
        return date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        raise VysolError(BAD_SETTING, f"Write {name} as YYYY-MM-DD", setting=name) from None


class Scope:
    """The catalog decides what is current, so an index that is behind shows nothing that has been withdrawn."""

    def __init__(self, world: World, current: Sequence[Source], snapshot: Snapshot, filters: Filters) -> None:
        self.world, self.snapshot, self.filters = world, snapshot, filters
        until = filters.until
        # A source beyond the bound does not exist, not even for an error message.
        sources = [source for source in current if until is None or until.reaches(source.book_number)]
        is_filed = None if (filters.session, filters.phase) == (None, None) else self._is_filed_as_asked
        sources = select(world.name, sources, filters.source, filters.labels, is_filed)
        self.sources = {source.revision: source for source in sources}
        self.books = {source.book_number: source for source in sources}
        self.unindexed = sum(revision not in snapshot.manifest.revisions for revision in self.sources)
        self._revisions = list(snapshot.manifest.revisions)

        self._called: dict[int, set[str]] = {}
        self.rows = {source.book_number: self._rows_of(source) for source in sources}
        self.admitted: Mask = np.zeros(snapshot.count, bool)
        for source in sources:
            rows = self.rows[source.book_number]
            self.admitted[rows] = until is None or (
                snapshot.chunk[rows] <= until.chunks_of(source.book_number, source.chunk_count)
            ) | (snapshot.end[rows] <= (until.end_in(source.book_number) or 0))
            if filters.as_of or filters.since:
                self.admitted[rows] &= self._is_timely(source, rows)
        if filters.section is not None:
            self._keep_sections(filters.section)

    def _rows_of(self, source: Source) -> slice:
        first, count = self.snapshot.manifest.revisions.get(source.revision, (0, 0))
        return slice(first, first + count)

    def _is_timely(self, source: Source, rows: slice) -> Mask:
        times = self.snapshot.time[rows]
        times = np.where(times == NO_TIME, source.first_modified.timestamp(), times)

        def past(limit: date | None, hour: time) -> np.ndarray:
            """The seconds by which each is later. A day is that of each passage's own clock."""
            if limit is None:
                return np.zeros(len(times))
            moment = limit if isinstance(limit, datetime) else datetime.combine(limit, hour)
            own = times if moment is limit else times + self.snapshot.zone[rows]
            return own - moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

        return (past(self.filters.as_of, time.max) <= 0) & (past(self.filters.since, time.min) >= 0)

    def _keep_sections(self, names: Sequence[str]) -> None:
        paths = {at: self.snapshot.sections[at] for at in np.unique(self.snapshot.section[self.admitted]).tolist()}
        kept = [[at for at, path in paths.items() if is_named(path, name, or_above=True)] for name in names]
        if paths and (lacking := [name for name, found in zip(names, kept, strict=True) if not found]):
            raise VysolError(NO_SUCH_SECTION, lacking[0][:100], world=self.world.name)
        self.admitted &= np.isin(self.snapshot.section, [at for found in kept for at in found])

    def _is_filed_as_asked(self, source: Source) -> bool:
        grouping = file_source(self.world, source).grouping
        return is_among(grouping.session, self.filters.session) and is_among(grouping.phase, self.filters.phase)

    def source_of(self, number: int) -> Source:
        return self.sources[self._revisions[self.snapshot.revision[number]]]

    def passages_over(self, source: Source, start: int, end: int) -> range:
        """The numbers of the passages that a span overlaps."""
        rows = self._rows_of(source)
        first, low = rows.start, np.searchsorted(self.snapshot.end[rows], start, "right")
        return range(first + int(low), first + int(np.searchsorted(self.snapshot.start[rows], end)))

    def admits_span(self, source: Source, start: int, end: int) -> bool:
        over = self.passages_over(source, start, end)
        return source.revision in self.sources and bool(self.admitted[over.start : over.stop].all())

    def titles(self, source: Source) -> list[str]:
        """What its file, its title and its nearest folders call it. A bare number or an id says nothing."""
        folders = source.path.parts[1:-1]
        own = folders[max(min(self._shared_folders, len(folders) - 1), len(folders) - _FOLDERS, 0) :]
        names = (_ID.sub("", as_text(name)).strip() for name in (*own, source.path.stem, source.grouping.session))
        return [name for name in dict.fromkeys(names) if name and not name.isdigit()]

    def going_by(self, forms: Iterable[str], others: Sequence[range]) -> Mask | None:
        """The admitted passages, if any, of `others` and of the sources that have such a term in their titles."""
        parts = [self.rows[book] for book in {book for term in forms for book in self._titled.get(term, ())}]
        if not (parts or others):
            return None
        found = np.zeros_like(self.admitted)
        for rows in [*parts, *(slice(each.start, each.stop) for each in others)]:
            found[rows] = self.admitted[rows]
        return found if found.any() else None

    def called(self, book: int) -> set[str]:
        """The terms of a source's titles, and of the names that it gives itself."""
        if book not in self._called:
            (first,) = self.snapshot.passages([self.rows[book].start])
            names = " ".join([*self.titles(self.books[book]), first.names.partition("\n")[0]])
            self._called[book] = {*terms(names), *other_terms(names)}
        return self._called[book]

    @cached_property
    def _shared_folders(self) -> int:
        levels = zip(*(source.path.parts[1:-1] for source in self.books.values()), strict=False)
        return len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))

    @cached_property
    def _titled(self) -> dict[str, list[int]]:
        analyzed = cache(lambda label: [*terms(label), *other_terms(label)])
        books = defaultdict(list)
        for book, source in self.books.items():
            for term in {term for label in self.titles(source) for term in analyzed(label)}:
                books[term].append(book)
        return books

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.snapshot.words, self.admitted)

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
    def dated(self) -> bool:
        return bool((self.admitted & (self.snapshot.time != NO_TIME)).any())

    @cached_property
    def unembedded(self) -> int:
        return int((self.admitted & ~self.snapshot.embedded).sum())
