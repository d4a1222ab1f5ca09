"""Where a span of a source lies, in terms that a person can look up."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from vysol_assets.catalog.sources import Source
from vysol_assets.extractors.document import Section
from vysol_assets.knowledge.sections import Sections
from vysol_assets.records import Span
from vysol_assets.splitting.dates import moment_of
from vysol_assets.splitting.outline import MAX_TITLE
from vysol_assets.world.reader import WorldReader


class Place(NamedTuple):
    section: str = ""  # its path
    page: int | None = None
    time: datetime | None = None  # of the last message that has one, or else of the nearest heading that is a date
    heading: str = ""  # the nearest that is marked as one, as it is written


class Locator:
    """The places of one source."""

    def __init__(self, spans: Iterable[Span], sections: Sequence[Section]) -> None:
        self._sections = sections
        self._starts, self._places = [0], [Place()]
        above: list[tuple[int, str, datetime | None]] = []
        for span in sorted(spans, key=lambda span: span.start):
            place = self._places[-1]
            if span.kind == "heading":
                above = [heading for heading in above if heading[0] < span.level]
                title = " ".join(span.label[:MAX_TITLE].split())
                above.append((span.level, title, moment_of(title) or (above[-1][2] if above else None)))
                nearest = next((title for _, title, _ in reversed(above) if title), "")
                place = place._replace(time=above[-1][2], heading=nearest.rpartition(" > ")[2])
            elif span.kind == "page":
                place = place._replace(page=span.level)
            elif span.time:
                place = place._replace(time=span.time)
            if place != self._places[-1]:
                self._starts.append(span.start)
                self._places.append(place)

    def at(self, offset: int) -> Place:
        place = self._places[bisect_right(self._starts, offset) - 1]
        after = bisect_right(self._sections, offset, key=lambda section: section.start)
        section = self._sections[after - 1] if after else None
        return place._replace(section=section.path) if section and offset < section.end else place


class Citations:
    """Sections and places in a world's sources. Each source's are looked up once."""

    def __init__(self, reader: WorldReader) -> None:
        self.sections = cache(Sections(reader).of)
        self._locator = cache(lambda source: Locator(reader.spans(source), self.sections(source)))

    def place(self, source: Source, start: int) -> Place:
        """The section and page in which a span begins."""
        return self._locator(source).at(start)
