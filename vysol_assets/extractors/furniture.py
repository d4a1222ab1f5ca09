"""What a text carries without being about it: licences, contents, running headers, front matter, change histories."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from vysol_assets.extractors.document import Document, Section, Stretches
from vysol_assets.splitting.contents import CONTENTS, tables_of_contents
from vysol_assets.splitting.stretches import covers, merged

FRONT_MATTER = re.compile(
    r"\ufeff?(---|\+\+\+)[ \t\r]*\n(?=\s*[\w#\"-][^\n]*[:=]).{0,65536}?\n(?:\1|\.\.\.)(?: abstract| middle)?[ \t\r]*$",
    re.DOTALL | re.MULTILINE,
)
_EBOOK_START = re.compile(
    r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^\n]*"
    r"(?:\s*(?:Produced|E-?text prepared|Transcribed) (?:by|from)(?:[^\n]*\S[^\S\n]*\n){1,8})?"
)
_EBOOK_END = re.compile(
    r"\n(?:[ \\*]{0,8}END OF TH(?:E|IS) PROJECT GUTENBERG|End of (?:the )?Project Gutenberg|底本：)"
)
_HISTORY = re.compile(
    r"(?:change|revision|document|version) (?:history|log|record)|changelog|history of changes"
    r"|änderungs(?:historie|verlauf)|historique des (?:modifications|révisions)|[改変][訂更]履歴",
    re.IGNORECASE,
)
_TITLES = re.compile(
    r"status of this (?:memo|document)|(?:full )?copyright (?:notice|notification|statement)|legal notices?"
    r"|intellectual property rights|modal verbs terminology|authors?'s? ?address(?:es)?|colophon|imprint|uncopyright"
    r"|the full project gutenberg.{0,3} license",
    re.IGNORECASE,
)
# These may be what a text is about, so their words must agree.
_DOUBTFUL_TITLES = re.compile(r"licen[cs]e|licensing|copyright|foreword", re.IGNORECASE)
_BOILERPLATE = re.compile(
    r"©|\(c\)|\bMIT\b|Apache|GPL|BSD|Creative Commons|(?:Specification|Report|Standard).{0,10} has been"
)
# Each opens with a literal, which is found far faster than one of many alternatives.
_NOTICES = tuple(
    map(
        re.compile,
        (
            r"©(?: ?\d{4}|[^\n]{1,60}\d{4})",
            r"Copyright[:,]? (?:\([cC]\)|©|\d{4}\b)",
            r"All [Rr]ights [Rr]eserved",
            r"Alle Rechte vorbehalten",
            r"Tous droits réservés",
            r"No part (?:of this \w+ )?may be reproduced",
            r"This (?:document|work|software|file|project|book|specification) is (?:licensed under|subject to BCP)",
            r"This e[Bb]ook is for the use of anyone",
            r"Licensed under the [^\n]{1,40}License",
            r"Permission is hereby granted",
            r"The above copyright notice",
            r"Redistribution and use in source",
            r"PROVIDED [^\n]{0,60}AS IS",
            r"SPDX-License-Identifier",
            r"【テキスト中に現れる記号について】[^-]{0,1000}",
            r"key\s?words\s+\W{1,3}MUST\W",
        ),
    )
)
_LONGEST_NOTICE = 1500
_BLANK = re.compile(r"\n[^\S\n]*\n")
_SHORT_LINE = re.compile(r"^[^\n]{1,100}+$", re.MULTILINE)
_PAGE_NUMBER = re.compile(r"^\W{0,3}(\d{1,4})\b|\b(\d{1,4})(?: ?(?:of|/) ?\d{1,4})?[\] -]{0,2}$")
_FEWEST_PAGES, _SHORTEST_PAGE = 3, 500


def find_furniture(document: Document, sections: Sequence[Section]) -> Stretches:
    text = document.text
    found = list(_notices(text))
    if not document.conversation:
        found += [*tables_of_contents(text), *_sections(text, sections), *_running_headers(document, sections)]
        found += [(0, head.end()) for head in (FRONT_MATTER.match(text), _EBOOK_START.search(text, 0, 20_000)) if head]
        found += [(end_of_work(text), len(text))]
    return merged(found)


def end_of_work(text: str) -> int:
    """Where an e-book's licence or colophon begins, or else the text's end."""
    return tail.start() if (tail := _EBOOK_END.search(text, max(0, len(text) - 40_000))) else len(text)


def _sections(text: str, sections: Sequence[Section]) -> Iterator[tuple[int, int]]:
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        start, end, title = section.start, section.end, section.title.rstrip(".:")
        own_end = following.start if following else end
        if re.fullmatch(CONTENTS, title, re.IGNORECASE):
            # Where the chapters have no marked headings, or deeper ones, they lie within this section.
            if not re.search(r"[^\W\d]{2}[.。]\s+\w+ [a-z]", text[start:own_end]):
                yield start, own_end
        elif _HISTORY.fullmatch(title):
            if section is not sections[0] or end < len(text):  # or else it is the source's own subject
                yield start, end
        elif _TITLES.fullmatch(title) or (
            _DOUBTFUL_TITLES.fullmatch(title)
            and start > 0
            and _BOILERPLATE.search(text, start, min(own_end, start + 300))
        ):
            yield start, own_end


def _notices(text: str) -> Iterator[tuple[int, int]]:
    """The paragraph of each, or its line where paragraphs are not set apart."""
    for pattern in _NOTICES:
        end = 0
        while notice := pattern.search(text, end):
            low, high = max(0, notice.start() - _LONGEST_NOTICE), min(len(text), notice.end() + _LONGEST_NOTICE)
            before = [blank.end() for blank in _BLANK.finditer(text, low, notice.start())] or ([0] if low == 0 else [])
            after = _BLANK.search(text, notice.end(), high)
            if before and (after or (high == len(text) and before[-1] > 0)):
                start, end = before[-1], after.start() if after else high
            else:
                start, end = text.rfind("\n", low, notice.start()) + 1, text.find("\n", notice.end(), high)
                start, end = start or (notice.start() if low else 0), end if end > 0 else notice.end()
            yield start, end


def _running_headers(document: Document, sections: Sequence[Section]) -> Iterator[tuple[int, int]]:
    """Lines that recur a page apart, with a number that counts up by one or two, or beside a page break."""
    text, headings = document.text, {section.start for section in sections}
    breaks = [feed.start() for feed in re.finditer("\f", text)]
    near_breaks = merged((at - 5, at + 5) for at in breaks)
    places: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for line in _SHORT_LINE.finditer(text):
        words, (start, end) = line[0].strip(), line.span()
        if breaks and (covers(near_breaks, start) or covers(near_breaks, end)):
            places[re.sub(r"\d+|\s+", "", words) + "\f"].append((start, end, -1))
        elif start not in headings and re.search(r"\d", words) and (page := _PAGE_NUMBER.search(words)):
            places[re.sub(r"\d+|\s+", "", words)].append((start, end, int(page[1] or page[2])))
    for lines in places.values():
        turns = sum(
            after[0] - before[0] > _SHORTEST_PAGE and (before[2] < 0 or after[2] - before[2] in (1, 2))
            for before, after in pairwise(lines)
        )
        if turns >= max(_FEWEST_PAGES - 1, len(lines) * 0.6):
            yield from ((start, end) for start, end, _ in lines)
