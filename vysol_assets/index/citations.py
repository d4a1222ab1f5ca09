"""Where a span of a source lies, in terms that a person can look up."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from vysol_assets.catalog.sources import Source
from vysol_assets.index.dates import moment_of
from vysol_assets.records import Span
from vysol_assets.splitting.outline import MAX_TITLE
from vysol_assets.world.reader import WorldReader


class Place(NamedTuple):
    section: str = ""  # the heading path
    page: int | None = None
    time: datetime | None = None  # of the last message that has one, or else of the nearest heading that is a date


class Locator:
    """The places of one source. A place depends on nothing that comes after it."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts, self._places = [0], [Place()]
        above: list[tuple[int, str, datetime | None]] = []
        for span in sorted(spans, key=lambda span: span.start):
            place = self._places[-1]
            if span.kind == "heading":
                above = [heading for heading in above if heading[0] < span.level]
                title = " ".join(span.label[:MAX_TITLE].split())
                above.append((span.level, title, moment_of(title) or (above[-1][2] if above else None)))
                place = Place(" > ".join(title for _, title, _ in above if title), place.page, above[-1][2])
            elif span.kind == "page":
                place = place._replace(page=span.level)
            elif span.time:
                place = place._replace(time=span.time)
            if place != self._places[-1]:
                self._starts.append(span.start)
                self._places.append(place)

    def at(self, offset: int) -> Place:
        return self._places[bisect_right(self._starts, offset) - 1]


class Citations:
    """Places in a world's sources. It keeps the outlines of those that it was last asked about."""

    def __init__(self, reader: WorldReader) -> None:
        self._locator = lru_cache(maxsize=32)(lambda source: Locator(reader.spans(source)))

    def place(self, source: Source, start: int) -> Place:
        """The section and page in which a span begins."""
        return self._locator(source).at(start)
