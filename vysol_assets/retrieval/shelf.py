"""A world's sources as if they ended at a bound: their text, sections and summaries."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import takewhile
from typing import Any

from vysol_assets.catalog.history import revision_before, was_revised
from vysol_assets.catalog.sources import Labels, Source, source_at
from vysol_assets.catalog.summaries import Summary
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.extractors.document import Section
from vysol_assets.index.citations import Citations
from vysol_assets.knowledge.bounds import BAD_BOUND, NUMBERED, Bound, earlier
from vysol_assets.knowledge.known import Cited
from vysol_assets.records import Span
from vysol_assets.registry.filters import Names
from vysol_assets.registry.selection import select
from vysol_assets.retrieval.addresses import is_named
from vysol_assets.retrieval.scope import NO_SUCH_SECTION
from vysol_assets.retrieval.tracing import reach, trace
from vysol_assets.world.reader import AMBIGUOUS_SOURCE, WorldReader

NO_SUCH_SPAN = Problem(
    "no_such_span", "The source has no text there.", "Give a citation's start and end, with its source.", Kind.INPUT
)
NO_SUCH_REVISION = Problem(
    "no_such_revision",
    "The world does not hold that revision: gc or forget has removed it, or it is another world's.",
    "Search again for a new citation.",
    Kind.INPUT,
)
OTHER_SOURCES_REVISION = Problem(
    "revision_of_other_source",
    "That revision is not of that source.",
    "If the file was renamed, give the revision alone.",
    Kind.INPUT,
)
NO_EARLIER_REVISION = Problem(
    "no_earlier_revision",
    "The source has no earlier revision: it was never revised, or gc has removed what it was.",
    "Name another source to compare it with.",
    Kind.INPUT,
)

UNPINNED = "This is the current text, and the source has been revised. To read an older citation, give its"


class Shelf:
    """What lies beyond the bound gets the same answers and errors as what does not exist."""

    def __init__(self, reader: WorldReader, bound: Bound | None) -> None:
        self._reader, self._bound = reader, bound
        self.sources = [source for source in reader.sources() if bound is None or bound.reaches(source.book_number)]
        self._current = {source.id: source for source in self.sources}
        self._citations = Citations(reader)
        self.place, self.length = self._citations.place, cache(self._length)
        self._starts: dict[Source, list[int]] = {}  # of the chunks of those that were read whole

    def named(self, names: Names, labels: Labels = ()) -> list[Source]:
        return select(self._reader.world, self.sources, names, labels)

    def one(self, name: str) -> Source:
        source, *others = self.named((name,))
        if others:
            raise VysolError(AMBIGUOUS_SOURCE, world=self._reader.world)
        return source

    def cited(self, name: str | None, revision: str | None) -> tuple[Source, Source]:
        """A source as it was at a revision, and as it is. The name may be one that it has lost since."""
        if revision is None:
            if name is None:
                raise VysolError(BAD_SETTING, "Give a source or a revision")
            return (source := self.one(name)), source
        then = source_at(self._reader.catalog, self._reader.world, revision) if revision.isprintable() else None
        if not then or then.id not in self._current:
            raise VysolError(NO_SUCH_REVISION, world=self._reader.world)
        named = [self._current[then.id]]
        with suppress(VysolError):
            named = named if name is None else self.named((name,))
        # A duplicate file was cited with its twin's revision, and may have become a source of its own since.
        fitting = [one for one in named if one.id == then.id] or [one for one in named if one.sha256 == then.sha256]
        if not fitting:
            raise VysolError(OTHER_SOURCES_REVISION, world=self._reader.world)
        now = fitting[0]
        if now.revision == revision:
            return now, now
        return next((there for there in then.at_each_place() if there.path == now.path), then), now

    def before(self, source: Source) -> Source:
        if revision := revision_before(self._reader.catalog, source):
            return self.cited(None, revision)[0]
        raise VysolError(NO_EARLIER_REVISION, world=self._reader.world)

    def date(self, source: Source) -> datetime:
        return self._reader.chunk(source, 1).reference_time or source.first_modified

    def was_revised(self, source: Source) -> bool:
        return was_revised(self._reader.catalog, source)

    def citation(self, source: Source, start: int, end: int) -> dict[str, Any]:
        place = self.place(source, start)
        cited = Cited(source, self.chunk_at(source, start), start, end).record()
        return cited | {"section": place.section, "page": place.page}

    def fate(self, then: Source, now: Source, start: int, end: int) -> dict[str, Any]:
        """Whether a span is the same, has moved or has changed; and the citation of what it is now, if of anything."""
        if then.revision == now.revision:
            return {"status": "same", "now": None}
        old, new = self.whole(then), self.whole(now)
        first, after = trace(old, new, start, end)
        status = "changed" if new[first:after] != old[start:end] else "same" if first == start else "moved"
        return {"status": status, "now": self.citation(now, first, after) if new[first:after].strip() else None}

    def chunk_count(self, source: Source) -> int:
        """Of those that are wholly within the bound."""
        return self._bound.chunks_of(source.book_number, source.chunk_count) if self._bound else source.chunk_count

    def _length(self, source: Source) -> int:
        if (now := self._current[source.id]).revision != source.revision:
            return self.reach(source, now)
        if end := self._bound and self._bound.end_in(source.book_number):
            return min(end, source.length)
        count = self.chunk_count(source)
        return source.length if count == source.chunk_count else self._reader.chunk(source, count).end

    def reach(self, source: Source, other: Source) -> int:
        """How much of a source answers to what the bound leaves of a current one, whose offsets may differ."""
        if self._current[other.id].revision != other.revision or self.length(other) == other.length:
            return source.length
        headings = [section.start for section in self._citations.sections(source)]
        return reach(self._reader.text(source), headings, self._reader.text(other), self.length(other))

    def chunk_at(self, source: Source, offset: int) -> int:
        if starts := self._starts.get(source):
            return bisect_right(starts, offset)
        numbers = range(1, source.chunk_count + 1)
        return bisect_right(numbers, offset, key=lambda number: self._reader.chunk(source, number).start)

    def text(self, source: Source, start: int, end: int) -> tuple[int, str]:
        """The number of the chunk in which the span begins, and as much of the span as there is."""
        if not 0 <= start < (end := min(end, self.length(source))):
            raise VysolError(NO_SUCH_SPAN)
        first = self.chunk_at(source, start)
        chunks = takewhile(lambda chunk: chunk.start < end, self._reader.chunks(source, first))
        return first, "".join(chunk.text[max(0, start - chunk.start) : end - chunk.start] for chunk in chunks)

    def whole(self, source: Source) -> str:
        chunks = list(self._reader.chunks(source))
        self._starts[source] = [chunk.start for chunk in chunks]
        return "".join(chunk.text for chunk in chunks)[: self.length(source)]

    def messages(self, source: Source) -> list[Span]:
        return [span for span in self._reader.spans(source) if span.kind == "message"]

    def sections(self, source: Source, name: str | None = None) -> list[Section]:
        """All, parents first; or those of this number or title that lie within no other such."""
        length, found = self.length(source), list[Section]()
        for section in self._citations.sections(source):
            is_inside = name is not None and found and section.start < found[-1].end
            if section.start < length and not is_inside and (name is None or is_named(section.path, name)):
                found.append(section._replace(end=min(section.end, length)))
        return found

    def section(self, source: Source, name: str) -> list[Section]:
        if found := self.sections(source, name):
            return found
        raise VysolError(NO_SUCH_SECTION, name[:100], world=self._reader.world)

    def summaries(self, source: Source, first: int, last: int | None) -> Iterator[Summary]:
        """Those that rest on these chunks alone, parents first. Depth counts from the widest of them."""
        from vysol_assets.summaries.upkeep import summaries_of  # no search needs it, and it is slow to import

        last, top, covered = min(self.chunk_count(source), last or source.chunk_count), 0, 0
        for summary in summaries_of(self._reader, source):
            if first <= summary.first_chunk and summary.last_chunk <= last:
                if summary.first_chunk > covered:
                    top, covered = summary.depth, summary.last_chunk
                yield replace(summary, depth=summary.depth - top)


def read_bound(reader: WorldReader, written: str | int | None, within: Bound | None = None) -> Bound | None:
    """What any door was given as `until`: BOOK, BOOK:CHUNK, or a section with or without its BOOK before it."""
    if written is None:
        return within
    text = str(written).strip()
    if NUMBERED.fullmatch(text) or not any(map(str.isalnum, name := re.sub(r"^[0-9]{1,9}:", "", text).strip())):
        return earlier(within, Bound.parse(text))
    shelf, book = Shelf(reader, within), text.partition(":")[0] if name != text else None
    sources = [source for source in shelf.sources if book is None or source.book_number == int(book)]
    found = [(source, section) for source in sources for section in shelf.sections(source, name)]
    if len(found) != 1:
        listed = "; ".join(f"{source.book_number}:{section.path}" for source, section in found[:5])
        raise VysolError(BAD_BOUND, f"Until {text[:40]!r}" + (f" may be {listed}" if found else ""))
    source, section = found[0]
    whole = shelf.chunk_at(source, section.end) - 1 if section.end < source.length else source.chunk_count
    return earlier(within, Bound(source.book_number, whole, section.end, name))


def section_record(section: Section) -> dict[str, Any]:
    return section._asdict() | {"number": section.number or None}
