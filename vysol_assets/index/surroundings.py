"""What a passage's own words leave out: the names of its document, its table's header, that it is mere furniture."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime

from vysol_assets.extractors.document import Document, Section
from vysol_assets.extractors.furniture import FRONT_MATTER, find_furniture
from vysol_assets.extractors.specs.standards import own_standard
from vysol_assets.splitting.dates import stated_time
from vysol_assets.splitting.stretches import covers

_NAMING = re.compile(r"^(?:title|abbrev|alias(?:es)?|tags|keywords)[ \t]*[:=](.*(?:\n[ \t]*- .*)*)", re.M | re.I)
_FIELD_NAME = re.compile(r"^[ \t]*[\w-]+[ \t]*[:=]", re.MULTILINE)
_TABLE = re.compile(r"^(?P<header>[^|\n]*+\|.*+)\n[ \t|:]*+-[ \t|:-]*+\r?\n(?P<rows>(?:[^|\n]*+\|.*+\n?)*+)", re.M)
_LONGEST = 300


class Surroundings:
    def __init__(self, document: Document, sections: Sequence[Section]) -> None:
        text = document.text
        front = None if document.conversation else FRONT_MATTER.match(text)
        self.body = front.end() if front and text[front.end() : front.end() + 1000].strip() else 0
        """Where the text begins. Front matter is no passage, unless it is all that there is."""
        fields = text[: self.body]
        numbered = next((section.start for section in sections if section.number), len(text))
        standard = None if document.conversation else own_standard(document, numbered)
        self._names = _words(" ".join([standard.name if standard else "", *_NAMING.findall(fields)]), _LONGEST)
        self._fields = _words(_FIELD_NAME.sub("", fields), 4 * _LONGEST)
        self._stated = stated_time(text)
        self._tables = [(*table.span("rows"), _words(table["header"], _LONGEST)) for table in _TABLE.finditer(text)]
        self._furniture = find_furniture(document, sections)

    def names(self, *, is_first: bool) -> str:
        """The document's, on the first line. Its first passage also stands for the rest of the front matter."""
        return f"{self._names}\n{self._fields}" if is_first and self._fields else self._names

    def header(self, start: int) -> str:
        """Of the table in whose rows a passage starts."""
        after = bisect_right(self._tables, start, key=lambda table: table[0])
        return self._tables[after - 1][2] if after and start < self._tables[after - 1][1] else ""

    def is_furniture(self, start: int, end: int) -> bool:
        return all(covers(self._furniture, start + (end - start) * quarter // 4) for quarter in (1, 2, 3))

    def by_own_clock(self, time: datetime) -> datetime:
        """In the zone that the note gives with its date, so that an evening's note is of that evening's day."""
        return self._stated if self._stated and time == self._stated else time


def _words(text: str, most: int) -> str:
    return " ".join(re.sub(r"[\[\]\"]|(?<!\S)[-+]+(?!\S)", " ", text[: 8 * most]).split())[:most]
