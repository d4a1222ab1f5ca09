"""Telling specifications and reference manuals from stories, articles and chats."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from vysol_assets.extractors.document import Document, Section, Stretches
from vysol_assets.extractors.specs.view import word_set
from vysol_assets.splitting.numbering import DOTTED
from vysol_assets.splitting.sentences import CHAT_STAMP
from vysol_assets.splitting.stretches import merged

_TURN = re.compile(rf"^(?:{CHAT_STAMP.pattern}|(?:User|Assistant|Human): )", re.MULTILINE)
_TOKEN = re.compile(r"`[^`\n]{1,80}`|\{\{|\w[\w.-]*")
_PERSONAL = word_set(
    "I me my My we We our Our he He him his His she She her Her thou thee thy ye ich Ich wir Wir je Je nous"
)
_NORMATIVE = word_set("shall SHALL MUST SHOULD MAY REQUIRED OPTIONAL RECOMMENDED subclause subclauses {{")
_CLAUSE_NUMBER = re.compile(
    rf"\n[#* ]{{0,8}}{DOTTED}\.?(?:\t|  ?[^\W\da-z])|(?:lause|ection|bschnitt|§)\s{DOTTED}|\d\.\d{{1,2}}[節节]"
)
_GLOSSARY_LINE = re.compile(r"\n[\w/-]{0,10}[A-Z][\w/-]{0,10}\t\w|しなければならない|してはならない")
_BLOCK = 4000


class _Signs(NamedTuple):
    """Counts in a thousand characters."""

    normative: float  # requirements, clause numbers, glossary lines
    code: float  # identifiers
    acronyms: float
    personal: float

    def reach(self, bar: float) -> bool:
        if self.normative >= bar and self.normative + self.code + self.acronyms / 2 >= 3 * bar:
            return self.personal * bar <= self.normative / 4
        return self.code >= 5 * bar and self.personal * bar <= self.code / 30


def is_technical(text: str) -> bool:
    """Whether an episode is so plainly technical that a model for the names of people and places would add little."""
    return not _TURN.search(text) and _signs(text).reach(1)


def technical_parts(document: Document, sections: Sequence[Section], view: str) -> Stretches:
    """The bar is lower than `is_technical`'s, so that text which no model has read is not left to the prose rules."""
    if document.conversation:
        return []
    blocks = {block: _signs(document.text[slice(*block)]) for block in _blocks(view, sections)}
    technical = [block for block, signs in blocks.items() if signs.reach(0.6) and not _TURN.search(view, *block)]
    if sum(end - start for start, end in technical) > 0.3 * len(view):
        technical += [block for block, signs in blocks.items() if signs.personal < 3]
    return merged(technical)


def _blocks(view: str, sections: Sequence[Section]) -> Iterator[tuple[int, int]]:
    """Each section's own text, a long one in pieces."""
    for start, end in pairwise([0, *(section.start for section in sections), len(view)]):
        while (cut := view.find("\n\n", start + _BLOCK, max(0, end - _BLOCK // 2))) > 0:
            yield start, cut
            start = cut
        yield start, end


def _signs(text: str) -> _Signs:
    normative = len(_CLAUSE_NUMBER.findall(f"\n{text}")) + len(_GLOSSARY_LINE.findall(text))
    code = acronyms = personal = 0
    for word in _TOKEN.findall(text):
        if word in _PERSONAL:
            personal += 1
        elif word in _NORMATIVE:
            normative += 1
        elif word[0] == "`" or "_" in word.strip("_"):
            code += 1
        elif not word.islower() and not word.istitle() and word.isascii() and word.lower() != word:
            acronyms += word.isupper()
            code += word[0].islower() and word.isalnum()
    # One sign in a short note says little.
    return _Signs(*(1000 * count / max(len(text), 1500) for count in (normative, code, acronyms, personal)))
