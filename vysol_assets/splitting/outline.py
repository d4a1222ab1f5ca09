"""A text's structure as the splitter needs it, and the context that it gives each chunk."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vysol_assets.model import Span

MAX_TITLE = 160
MAX_HEADER_ROWS = 1000
_MAX_DEPTH = 6
_BLANK_LINES = re.compile(r"[ \t\r\n]*\n|")
_PADDING = re.compile(r"(?<= ) +|(?<=---)-+")


class Block(NamedTuple):
    """Whole lines that belong together: a fence, a table, front matter or raw HTML."""

    start: int
    body: int  # after a fence's opening line, or a table's header rows
    end: int
    has_header: bool = False


@dataclass(slots=True)
class Outline:
    """Headings and blocks, each in text order."""

    headings: list[Span] = field(default_factory=list)
    bodies: list[int] = field(default_factory=list)  # for each heading, where the first line of its text starts
    blocks: list[Block] = field(default_factory=list)

    @classmethod
    def from_headings(cls, text: str, headings: Iterable[Span]) -> "Outline":
        """The outline that a parser gave. A heading whose title is not in the text may be an empty span."""
        outline = cls(sorted(headings, key=lambda span: span.start))
        for _, start, end, *_ in outline.headings:
            blank = _BLANK_LINES.match(text, end) if end > start else None
            outline.bodies.append(blank.end() if blank else start)
        return outline

    def contexts(self, text: str, starts: Sequence[int]) -> list[str]:
        """For each chunk start, the heading path in force; on further lines, the header rows of a table cut there."""
        headings, blocks = self.headings, self.blocks
        heading_starts = [heading.start for heading in headings]
        tables = [block for block in blocks if block.has_header]
        table_bodies = [table.body for table in tables]
        header_rows: dict[int, str] = {}
        contexts = []
        path: list[Span] = []
        context, passed = "", 0
        for start in starts:
            reached = bisect_right(heading_starts, start, passed)
            if reached > passed:
                for heading in headings[passed:reached]:
                    while path and path[-1].level >= heading.level:
                        path.pop()
                    path.append(heading)
                passed = reached
                context = " > ".join([_title(heading.label) for heading in path[-_MAX_DEPTH:] if heading.label])
            index = bisect_right(table_bodies, start) - 1
            if index >= 0 and start < tables[index].end:
                if index not in header_rows:
                    header_rows[index] = _header_rows(text[tables[index].start : tables[index].body])
                contexts.append(f"{context}\n{header_rows[index]}")
            else:
                contexts.append(context)
        return contexts


def _title(label: str) -> str:
    return _clip(label, MAX_TITLE).replace("\n", " ")


def _header_rows(rows: str) -> str:
    rows = rows.rstrip()
    # Converters pad every cell to its column's width.
    return rows if len(rows) <= MAX_HEADER_ROWS else _clip(_PADDING.sub("", rows), MAX_HEADER_ROWS)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
