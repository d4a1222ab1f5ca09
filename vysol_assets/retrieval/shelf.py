"""A world's sources as if they ended at a bound: their text, sections and summaries."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.summaries import Summary
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.document import Document, Section
from vysol_assets.extractors.sections import find_sections
from vysol_assets.knowledge.bounds import BAD_BOUND, NUMBERED, Bound, earlier
from vysol_assets.registry.filters import Names
from vysol_assets.retrieval.addresses import is_named
from vysol_assets.retrieval.scope import NO_SUCH_SECTION, named_by_any
from vysol_assets.summaries.upkeep import summaries_of
from vysol_assets.world.reader import AMBIGUOUS_SOURCE, WorldReader

NO_SUCH_SPAN = Problem(
    "no_such_span", "The source has no text there.", "Give a citation's start and end, with its source.", Kind.INPUT
)


class Shelf:
    """What lies beyond the bound gets the same answers and errors as what does not exist."""

    def __init__(self, reader: WorldReader, bound: Bound | None) -> None:
        self._reader, self._bound = reader, bound
        self.sources = [source for source in reader.sources() if bound is None or bound.reaches(source.book_number)]

    def named(self, names: Names) -> list[Source]:
        return self.sources if names is None else named_by_any(names, self._reader.world, self.sources)

    def one(self, name: str) -> Source:
        source, *others = self.named((name,))
        if others:
            raise VysolError(AMBIGUOUS_SOURCE)
        return source

    def chunk_count(self, source: Source) -> int:
        """Of those that are wholly within the bound."""
        return self._bound.chunks_of(source.book_number, source.chunk_count) if self._bound else source.chunk_count

    def length(self, source: Source) -> int:
        if end := self._bound and self._bound.end_in(source.book_number):
            return min(end, source.length)
        count = self.chunk_count(source)
        return source.length if count == source.chunk_count else self._reader.chunk(source, count).end

    def chunk_at(self, source: Source, offset: int) -> int:
        numbers = range(1, source.chunk_count + 1)
        return bisect_right(numbers, offset, key=lambda number: self._reader.chunk(source, number).start)

    def text(self, source: Source, start: int, end: int) -> tuple[int, str]:
        """The number of the chunk in which the span begins, and as much of the span as there is."""
        if not 0 <= start < (end := min(end, self.length(source))):
            raise VysolError(NO_SUCH_SPAN)
        first = self.chunk_at(source, start)
        chunks = takewhile(lambda chunk: chunk.start < end, self._reader.chunks(source, first))
        return first, "".join(chunk.text[max(0, start - chunk.start) : end - chunk.start] for chunk in chunks)

    def sections(self, source: Source, name: str | None = None) -> list[Section]:
        """All, parents first; or those of this number or title that lie within no other such."""
        document = Document(self._reader.text(source), self._reader.spans(source), conversation=source.conversation)
        length, found = self.length(source), list[Section]()
        for section in find_sections(document):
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
