"""Finds a PDF's headings: the lines that its outline names, or else those in larger type."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from vysol_assets.parsing.layout import Line

_MOST_LINES = 3
_LONGEST = 200
LARGER = 1.15


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int  # from 0
    baseline: float | None  # where on the page it points, if it says


class Heading(NamedTuple):
    page: int
    first_line: int
    last_line: int
    title: str
    level: int


def find_headings(pages: list[list[Line]], outline: list[Bookmark]) -> list[Heading]:
    """In reading order, and never overlapping."""
    # A lone bookmark is the file's title or name, and says nothing of its sections.
    if len(outline) > 1 and (named := _from_outline(pages, outline)):
        return named
    return _from_sizes(pages) or _from_outline(pages, outline)


def letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _from_outline(pages: list[list[Line]], outline: list[Bookmark]) -> list[Heading]:
    headings: list[Heading] = []
    for page, bookmarks in groupby(sorted(outline, key=lambda mark: mark.page), lambda mark: mark.page):
        lines = pages[page]
        letters = [letters_of(line.text) for line in lines]
        free = set(range(len(lines)))
        unmatched = []
        for bookmark in bookmarks:
            if place := _matching_lines(bookmark, lines, letters, free):
                free -= set(place)
                headings.append(Heading(page, place[0], place[-1], bookmark.title, bookmark.level))
            else:
                unmatched.append(bookmark)
        for bookmark in unmatched:
            # The section still starts here, though its title is worded otherwise or is a picture.
            top = bookmark.baseline
            first = next((number for number, line in enumerate(lines) if top is None or line.baseline >= top), None)
            if first is not None and first in free:
                free.remove(first)
                headings.append(Heading(page, first, first, bookmark.title, bookmark.level))
    return sorted(headings)


def _matching_lines(bookmark: Bookmark, lines: list[Line], letters: list[str], free: set[int]) -> range | None:
    title = letters_of(bookmark.title)
    matches = []
    for first in free:
        text = ""
        for last in range(first, first + _MOST_LINES):
            if last not in free or not title:
                break
            text += letters[last]
            # The page may put a number, or a word such as Chapter, before the title.
            if text.endswith(title) and (extra := len(text) - len(title)) <= min(12, len(letters[first]) - 1):
                is_above = bookmark.baseline is not None and lines[first].baseline < bookmark.baseline - 1
                matches.append((-round(lines[first].size), is_above, extra, first, last))
                break
    return range(min(matches)[3], min(matches)[4] + 1) if matches else None


def body_size(pages: list[list[Line]]) -> int:
    weights: Counter[int] = Counter()
    for lines in pages:
        for line in lines:
            weights[round(line.size)] += len(line.text)
    return weights.most_common(1)[0][0] if weights else 0


def _from_sizes(pages: list[list[Line]]) -> list[Heading]:
    body = body_size(pages)
    found: list[Heading] = []  # with the type size in the place of the level
    for page, lines in enumerate(pages):
        for size, run in groupby(enumerate(lines), lambda entry: round(entry[1].size)):
            if not body or size < body * LARGER:
                continue
            numbers = [number for number, line in run if not line.is_row]
            title = " ".join(" ".join(lines[number].text for number in numbers).split())
            if len(numbers) <= _MOST_LINES and 1 < len(title) <= _LONGEST and any(map(str.isalpha, title)):
                found.append(Heading(page, numbers[0], numbers[-1], title, size))
    # A large running head repeats on most pages.
    repeats = Counter(heading.title for heading in found)
    found = [heading for heading in found if repeats[heading.title] <= max(2, len(pages) // 2)]
    sizes = sorted({heading.level for heading in found}, reverse=True)
    return [heading._replace(level=min(sizes.index(heading.level) + 1, 6)) for heading in found]
