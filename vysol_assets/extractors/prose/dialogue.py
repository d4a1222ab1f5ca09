"""Direct speech: where it is, who says it, and whom it addresses."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.naming import Entity
from vysol_assets.extractors.prose.words import SPEECH

type Named = Sequence[tuple[Name, Entity]]

# A speech of several paragraphs opens each with a mark, and closes only the last.
_LINE = r"\n(?![ \t\r>]*\n)"
_QUOTATION = re.compile(
    rf'“(?:[^”\n]++|{_LINE})*+”?|"(?:[^"\n]++|{_LINE})*+"?|‘(?:[^’\n]++|{_LINE}|(?<![,.!?;—])’)*+’?'
)
_VERB = f"(?:{'|'.join(sorted(SPEECH))}|continued|added|returned|observed)"
_SAID = re.compile(rf"\s{{1,2}}(?:{_VERB}\s+(?:the\s+)?|(?=[^“”\"\n]{{1,30}}\s{_VERB}[,.]))")
_PARAGRAPH = re.compile(r"\n\s*[\n“\"‘]")
_CALLS = re.compile(
    r"(?:[,!—“‘\"]\s{0,2}|\b(?i:hi|hey|hello|thanks|you|dear|dearest|morning|night|bye|wow|congrats|oh|sorry|awesome)\s+)$"
)
_APPOSED = re.compile(r",\s+(?:who|my(?!\s+(?:love|dear))|our|the|an?)\b")
_INTRODUCES = re.compile(r"\b(?:[Mm]y|[Oo]ur|[Hh]is|[Hh]er)\s+(?:\w+\s+){0,2}\w+,\s+$")


class Dialogue:
    """The quotations of a text."""

    def __init__(self, visible: str, named: Named) -> None:
        self._text, self._named = visible, named
        self._places = [name.start for name, _ in named]
        self._spans = [match.span() for match in _QUOTATION.finditer(visible)]

    def _around(self, offset: int) -> int | None:
        at = bisect_right(self._spans, (offset, len(self._text))) - 1
        return at if at >= 0 and offset < self._spans[at][1] else None

    def holds(self, offset: int) -> bool:
        return self._around(offset) is not None

    def speaker(self, offset: int) -> Entity | None:
        """Whom the words after a quotation name, or after the one before it: “Go,” said Ana, “and soon.”"""
        if (at := self._around(offset)) is None:
            return None
        start, ends = self._spans[at][0], [self._spans[at][1]]
        if at and start - (end := self._spans[at - 1][1]) < 300 and not _PARAGRAPH.search(self._text, end, start):
            ends.append(end)
        for said in filter(None, (_SAID.match(self._text, end) for end in ends)):
            first = bisect_left(self._places, said.end())
            for name, entity in self._named[first : first + 1]:
                owns = self._text.startswith(("'", "’"), name.end)
                if name.start == said.end() and entity.kind == "Person" and not owns:
                    return entity
        return None


def is_addressed(text: str, start: int, end: int, opening: int) -> bool:
    """Of a name, as in "Thanks, Ana!", which says nothing of her. Its sentence begins at `opening`."""
    if text[end : end + 1] not in ",.!?;\n":
        return False
    before = text[max(opening, start - 30) : start]
    if not before:
        return not _APPOSED.match(text, end)
    return bool(_CALLS.search(before)) and not _INTRODUCES.search(before)
