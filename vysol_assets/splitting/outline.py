"""A text's structure as the splitter needs it, and the context that it gives each chunk."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vysol_assets.records import Span

MAX_TITLE = 160
MAX_HEADER_ROWS = 1000
_MAX_DEPTH = 6
_BLANK_LINES = re.compile(r"[ \t\r\n]*\n|")
_PADDING = re.compile(r"(?<= ) +|(?<=---)-+")


type Block = tuple[int, int, int]
"""Whole lines that belong together: a fence, a table, front matter or raw HTML.

Its start, its body (after a fence's opening line or a table's header rows), and its end.
"""


@dataclass(slots=True)
class Outline:
    """Headings and blocks, each in text order."""

    headings: list[Span] = field(default_factory=list)
    bodies: list[int] = field(default_factory=list)  # for each heading, where the first line of its text starts
    blocks: list[Block] = field(default_factory=list)
    tables: list[Block] = field(default_factory=list)  # the blocks that have header rows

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
        contexts = []
        headings, tables = iter(self.headings), iter(self.tables)
        heading, table = next(headings, None), next(tables, None)
        above: list[Span] = []
        path, rows = "", ""
        for start in starts:
            if heading and heading.start <= start:
                while heading and heading.start <= start:
                    level = heading.level
                    while above and above[-1].level >= level:
                        above.pop()
                    above.append(heading)
                    heading = next(headings, None)
                labels = [span.label for span in above[-_MAX_DEPTH:] if span.label]
                if len(path := " > ".join(labels)) > MAX_TITLE:
                    path = " > ".join([_clip(label, MAX_TITLE) for label in labels])
                path = path.replace("\n", " ")
            while table and table[2] <= start:
                table, rows = next(tables, None), ""
            if table and table[1] <= start:
                rows = rows or _header_rows(text[table[0] : table[1]])
                contexts.append(f"{path}\n{rows}")
            else:
                contexts.append(path)
        return contexts


def _header_rows(rows: str) -> str:
    rows = rows.rstrip()
    # Converters pad every cell to its column's width.
    return rows if len(rows) <= MAX_HEADER_ROWS else _clip(_PADDING.sub("", rows), MAX_HEADER_ROWS)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
