"""Where an offset lies, as a reader would look it up: its chapter or clause, and its page."""

from bisect import bisect_right
from functools import cache

from vysol_assets.catalog.sources import Source
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.world.reader import WorldReader

_SECTIONS = "SELECT book_number, list((start_offset, path) ORDER BY start_offset, level) FROM sections GROUP BY ALL"


class Outline:
    def __init__(self, reader: WorldReader, knowledge: Knowledge) -> None:
        self._sections: dict[int, list[tuple[int, str]]] = dict(knowledge.rows(_SECTIONS))
        self._pages = cache(
            lambda source: sorted((s.start, f"page {s.level}") for s in reader.spans(source) if s.kind == "page")
        )

    def at(self, source: Source, offset: int) -> str:
        names = []
        for marks in (self._sections.get(source.book_number, []), self._pages(source)):
            if passed := bisect_right(marks, offset, key=lambda mark: mark[0]):
                names.append(marks[passed - 1][1])
        return ", ".join(filter(None, names))
