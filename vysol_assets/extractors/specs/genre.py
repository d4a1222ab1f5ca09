"""Telling specifications and reference manuals from stories, articles and chats."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from vysol_assets.extractors.document import Document, Name, Section, Stretches
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.view import word_set
from vysol_assets.splitting.numbering import DOTTED
from vysol_assets.splitting.sentences import CHAT_STAMP
from vysol_assets.splitting.stretches import merged

_TURN = re.compile(rf"^(?:{CHAT_STAMP.pattern}|(?:User|Assistant|Human): )", re.MULTILINE)
_TOKEN = re.compile(r"`[^`\n]{1,80}`|\{\{|\w+")
_SINGULAR = word_set("I me my My he He him his His she She her Her thou thee thy ye ich Ich je Je")
_PLURAL = word_set("we We our Our wir Wir nous")
_NORMATIVE = word_set("shall SHALL MUST SHOULD MAY REQUIRED OPTIONAL RECOMMENDED subclause subclauses {{")
_CLAUSE_NUMBER = re.compile(
    rf"\n[#* ]{{0,8}}{DOTTED}\.?(?:\t|  ?[^\W\da-z])|(?:lause|ection|bschnitt|§)\s{DOTTED}|\d\.\d{{1,2}}[節节]"
)
_GLOSSARY_LINE = re.compile(r"\n[\w/-]{0,10}[A-Z][\w/-]{0,10}\t\w|しなければならない|してはならない")
_BLOCK = 4000


class _Signs(NamedTuple):
    length: int
    normative: int  # requirements, clause numbers, glossary lines
    code: int  # identifiers
    acronyms: int
    singular: int  # pronouns for people
    plural: int

    def reach(self, bar: float, personal: int) -> bool:
        """`bar` is a number of signs in a thousand characters. One sign in a short note says little."""
        least = bar * max(self.length, 1500) / 1000
        if self.normative >= least and self.normative + self.code + self.acronyms / 2 >= 3 * least:
            return personal * bar <= self.normative / 4
        return self.code >= 5 * least and personal * bar <= self.code / 30

    @property
    def is_impersonal(self) -> bool:
        return self.singular < max(3, self.length / 400)


def is_technical(text: str) -> bool:
    """Whether an episode is so plainly technical that a model for the names of people and places would add little."""
    signs = _signs(text)
    return signs.reach(1, signs.singular + signs.plural) and not _TURN.search(text)


def technical_parts(document: Document, outline: Outline, view: str) -> Stretches:
    """A section is judged alone, with its neighbours, and by the company of the whole document.

    The bar is lower than `is_technical`'s, so that text which no model has read is not left to the rules of prose.
    """
    if document.conversation:
        return []
    blocks = [block for block in _blocks(view, outline.sections) if not _TURN.search(view, *block)]
    signs = {block: _signs(document.text[slice(*block)]) for block in blocks}
    groups = [list(group) for _, group in groupby(blocks, key=lambda block: block[0] // _BLOCK)]
    chosen = []
    for group in (*groups, *([block] for block in blocks)):
        total = _Signs(*map(sum, zip(*map(signs.__getitem__, group), strict=True)))
        # The "we" of a design is its authors, unless the text names people.
        people = sum(name.kind == "Person" for name in _names_in(document, group[0][0], group[-1][1]))
        if total.reach(0.6, total.singular + (total.plural + people if people > 1 else 0)):
            chosen += [block for block in group if len(group) == 1 or signs[block].is_impersonal]
    if (
        outline.is_standard
        or _is_rule_book(outline, view)
        or sum(end - start for start, end in merged(chosen)) > 0.3 * len(view)
    ):
        chosen += [block for block in blocks if signs[block].is_impersonal]
    return merged(chosen)


def _is_rule_book(outline: Outline, view: str) -> bool:
    """Numbered clauses that lay down duties in lower case, which alone is no sign."""
    clauses = sum("." in section.number for section in outline.sections)
    return clauses >= 10 and view.count(" must") + view.count(" should") > len(view) / 700


def _names_in(document: Document, start: int, end: int) -> Sequence[Name]:
    return document.names[bisect_left(document.names, (start,)) : bisect_left(document.names, (end,))]


def _blocks(view: str, sections: Sequence[Section]) -> Iterator[tuple[int, int]]:
    """Each section's own text, a long one in pieces."""
    for start, end in pairwise([0, *(section.start for section in sections), len(view)]):
        while (cut := view.find("\n\n", start + _BLOCK, max(0, end - _BLOCK // 2))) > 0:
            yield start, cut
            start = cut
        yield start, end


def _signs(text: str) -> _Signs:
    normative = len(_CLAUSE_NUMBER.findall(f"\n{text}")) + len(_GLOSSARY_LINE.findall(text))
    code = acronyms = singular = plural = 0
    for word, count in Counter(_TOKEN.findall(text)).items():
        if word in _SINGULAR:
            singular += count
        elif word in _PLURAL:
            plural += count
        elif word in _NORMATIVE:
            normative += count
        elif word[0] == "`" or "_" in word.strip("_"):
            code += count
        elif not word.islower() and not word.istitle() and word.isascii() and word.lower() != word:
            acronyms += count * word.isupper()
            code += count * (word[0].islower() and word.isalnum())
    return _Signs(len(text), normative, code, acronyms, singular, plural)
