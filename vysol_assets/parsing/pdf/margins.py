"""Takes out running heads and page numbers, which would otherwise stand in the middle of a sentence on every page."""

import re
from collections import Counter, defaultdict
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from vysol_assets.parsing.layout import Line
from vysol_assets.parsing.pdf.headings import LARGER, body_size, letters_of

_FEWEST_PAGES = 3
_FEWEST_BODY_ROWS = 3
_DEEPEST_MARGIN = 2  # rows
_LARGEST_NUMBER = 1.25  # times the smallest heading; a larger one numbers a chapter
# A number that stands by itself or is called a page. That of "Chapter 3" or "Invoice 1043" is content.
_NUMBER = re.compile(
    r"(?:^|\t|[|·•–—] ?|(?:^| )[-\[(] ?|\b(?:page|pg?\.|seite|p[aá]gina|стр\.) ?)(\d{1,5})"
    r"(?: ?(?:/|of|von|de|sur|di|из) ?\d{1,5})?(?=$|\t| ?[|·•–—\])]| ?-(?: |$))",
    re.IGNORECASE,
)
_ROMAN = re.compile(r"(?:^|\t)(?=[ivxl])l?x{0,3}(?:ix|iv|v?i{0,3})(?:$|\t)")


class _Edge(NamedTuple):
    """A line at the top or the foot of a page."""

    page: int
    line: Line
    is_apart: bool  # from the body, by a gap


def drop_running_lines(pages: list[list[Line]]) -> int:
    """How many lines went. Words that stand nowhere else in the document stay where they first appear."""
    largest = body_size(pages) * LARGER
    edges = [edge for page, lines in enumerate(pages) for edge in _edges(page, lines, largest)]
    offsets = Counter(offset for offset, _ in {pair for edge in edges if edge.is_apart for pair in _offsets(edge)})
    heights: defaultdict[int, list[_Edge]] = defaultdict(list)
    for edge in edges:
        heights[round(edge.line.baseline / 2)].append(edge)
    running: list[tuple[_Edge, str]] = []
    for level in heights.values():
        worded = [(edge, _without_page_number(edge, offsets)) for edge in level if edge.is_apart]
        repeats = Counter(words for _, words in {(edge.page, words) for edge, words in worded})
        found = [(edge, words) for edge, words in worded if repeats[words] >= _FEWEST_PAGES or words != edge.line.text]
        # Where most pages have body text at this height, a repeat is a refrain or a speaker's name.
        if len(found) > 0.6 * len(level):
            running += found
    dropped = {id(edge.line) for edge, _ in running}
    body = "".join(letters_of(line.text) for lines in pages for line in lines if id(line) not in dropped)
    seen = set()
    for edge, words in sorted(running, key=lambda entry: entry[0].page):
        if words not in seen and letters_of(words) not in body:
            dropped.remove(id(edge.line))
            _move_between_paragraphs(edge, pages[edge.page], dropped)
        seen.add(words)
    for lines in pages:
        lines[:] = [line for line in lines if id(line) not in dropped]
    return len(dropped)


def _move_between_paragraphs(edge: _Edge, lines: list[Line], dropped: set[int]) -> None:
    at = next(number for number, line in enumerate(lines) if line is edge.line)
    is_head = all(line.baseline >= edge.line.baseline - 1 for line in lines)
    opens_page = next((line.text[0] for line in lines[at + 1 :] if id(line) not in dropped), "")
    if not is_head or (edge.page and opens_page.islower()):
        del lines[at]
        body = [number for number, line in enumerate(lines) if id(line) not in dropped][1:]
        breaks = [number for number in body if lines[number].opens_paragraph and lines[number - 1].text.endswith(".")]
        lines.insert(min(breaks, key=lambda number: abs(number - at), default=at), edge.line)
        edge.line.opens_paragraph = True


def _edges(page: int, lines: list[Line], largest: float) -> list[_Edge]:
    ordered = sorted(lines, key=lambda line: line.baseline)
    rows = [list(row) for _, row in groupby(ordered, lambda line: round(line.baseline))]
    if len(rows) <= _FEWEST_BODY_ROWS:
        # Too little to tell a margin from a body, but for a line that has no words.
        return [_Edge(page, line, True) for line in lines if len(lines) > 1 and line.text.isdecimal()]
    pitch = median(below[0].baseline - above[0].baseline for above, below in pairwise(rows))
    edges: dict[int, _Edge] = {}
    for inward in (rows, rows[::-1]):
        gaps = [abs(outer[0].baseline - inner[0].baseline) for outer, inner in pairwise(inward[: _DEEPEST_MARGIN + 1])]
        depth = next((at for at, gap in enumerate(gaps, 1) if gap > min(1.3 * pitch, 3 * largest)), 0)
        for line in (line for row in inward[: depth or 1] for line in row):
            is_small = line.size < (largest if any(map(str.isalpha, line.text)) else _LARGEST_NUMBER * largest)
            edges[id(line)] = _Edge(page, line, bool(depth) and is_small and line.text.count("\t") < 3)
    return list(edges.values())


def _offsets(edge: _Edge) -> list[tuple[int, int]]:
    """How far each number on the line is from the page's place in the file; true page numbers agree on it."""
    return [(int(number) - edge.page, edge.page) for number in _NUMBER.findall(edge.line.text)]


def _without_page_number(edge: _Edge, offsets: Counter[int]) -> str:
    text = edge.line.text
    for number in _NUMBER.finditer(text):
        if offsets[int(number[1]) - edge.page] >= _FEWEST_PAGES:
            return (text[: number.start()] + text[number.end() :]).strip()
    return _ROMAN.sub("", text, count=1) if offsets else text
