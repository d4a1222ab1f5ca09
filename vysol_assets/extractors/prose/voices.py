"""Who says "I": the speakers of a chat, and the writers of letters."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.extractors.document import Document, Name

MACHINES = frozenset({"Assistant", "AI"})
_ROLES = MACHINES | {"User", "Human"}
_NOBODY = re.compile(r"(?:System|Tool|Developer|Function|Thinking|Reasoning)\b")
_LABELLED_LINE = re.compile(
    r"^(?:\[[^\]\n]{4,40}\] |\d[\d/.,: ]{4,24}(?:[APap][Mm] )?- )?\**"
    r"(?P<who>[^\W\d_a-z][\w.'’-]{0,30}(?: [^\W\d_a-z][\w.'’-]{0,30}){0,2})\**:\** (?=\S)",
    re.MULTILINE,
)
_LONGEST_TURNS = 3000  # on average; with fewer labels the text is no chat
_TURN_END = re.compile(r"\n(?:\s*\n|#)")

_OPENS = r"^[ \t>“\"‘_*]{0,40}"
_ENDS = r"[ \t\r”\"’_*]{0,9}$"
SALUTATION = re.compile(
    rf"{_OPENS}(?:(?:My (?:own )?)?[Dd]ear(?:est)?|(?:MY )?DEAR|Hi|Hello|To) [A-Z][^\n!?:]{{1,40}}[,.:—]{_ENDS}", re.M
)
_SIGNATURE = re.compile(
    rf"{_OPENS}(?:[—–] ?)?(?P<who>[A-Z][\w.'’-]{{0,30}}(?: [A-Z][\w.'’-]{{0,30}}){{0,3}}){_ENDS}", re.MULTILINE
)
CLOSING = re.compile(
    r"\b(?:yours?|sincerely|faithfully|affectionately|regards|wishes|best|love|thanks|cheers)\b[^\n.!?]{0,50},[\s_*]*$",
    re.IGNORECASE,
)
_INITIALS = re.compile(r"(?:[A-Z]\. ?){2,3}")
_NARRATION = re.compile(r"[”\"]\r?\n\r?\n[A-Z]")
_LONGEST_LETTER = 30_000


class Voice(NamedTuple):
    """A stretch in which "I" is one person."""

    start: int
    end: int
    name: Name  # the label before a turn, or the signature under a letter
    chat: bool
    quoted: bool = False  # a letter inside a story, each paragraph of which opens with a quotation mark


def find_voices(document: Document) -> list[Voice]:
    """In order, none overlapping."""
    people = {name.text for name in document.names if name.kind == "Person"}
    return find_turns(document, people) or list(_letters(document))


def find_turns(document: Document, people: set[str]) -> list[Voice]:
    """Those of a chat, which may be saved as plain text."""
    return list(_messages(document)) or list(_plain_turns(document.text, people | _ROLES))


def _messages(document: Document) -> Iterator[Voice]:
    for span in document.spans:
        if span.kind == "message" and span.label and not _NOBODY.match(span.label):
            end = min(span.end, len(document.text))
            start = document.text.find(f"{span.label}: ", span.start, min(end, span.start + len(span.label) + 50))
            if start >= 0:
                name = Name(start, start + len(span.label), span.label, "Person")
                yield Voice(name.end + 2, end, name, chat=True)


def _plain_turns(text: str, people: set[str]) -> Iterator[Voice]:
    """Lines such as "Note: ..." have the same shape, so most of the labels must be known as people."""
    lines = [line for line in _LABELLED_LINE.finditer(text) if not _is_wrapped(text, line.start())]
    labels = Counter(line["who"] for line in lines)
    known = sum(count for label, count in labels.items() if label in people)
    if len(labels) < 2 or 2 * known < len(lines) or len(lines) * _LONGEST_TURNS < len(text):
        return
    for line, limit in zip(lines, [*(line.start() for line in lines[1:]), len(text)], strict=True):
        if (line["who"] in people or labels[line["who"]] > 2) and not _NOBODY.match(line["who"]):
            pause = _TURN_END.search(text, line.end(), limit)
            name = Name(*line.span("who"), line["who"], "Person")
            yield Voice(line.end(), pause.start() if pause else limit, name, chat=True)


def _is_wrapped(text: str, start: int) -> bool:
    """Whether a line only continues a sentence from the line above."""
    above = text[max(0, start - 200) : start].removesuffix("\n").removesuffix("\r")
    line = above.rpartition("\n")[2]
    return "\n" in above and len(line) > 50 and line[-1].islower() and not _LABELLED_LINE.match(line)


def _letters(document: Document) -> Iterator[Voice]:
    """From a salutation to the next line that holds only a person's name."""
    text, done = document.text, 0
    greetings = [match.start() for match in SALUTATION.finditer(text)]
    starts = [name.start for name in document.names]
    for line in _SIGNATURE.finditer(text):
        start = line.start("who")
        before = text[max(0, start - 90) : line.start()]
        latest = bisect_left(greetings, start) - 1
        if latest < 0 or not max(done, start - _LONGEST_LETTER) <= greetings[latest] < start - 40:
            continue
        at = bisect_left(starts, start)
        if name := _signed(line, document.names[at : at + 1], closed=bool(CLOSING.search(before))):
            first, done = greetings[latest], line.end()
            quoted = text[first : first + 40].lstrip().startswith(("“", '"'))
            if not (quoted and _NARRATION.search(text, first, line.start())):
                yield Voice(first, line.start(), name, chat=False, quoted=quoted)


def _signed(line: re.Match[str], found: Sequence[Name], *, closed: bool) -> Name | None:
    (start, end), who = line.span("who"), line["who"]
    if _INITIALS.fullmatch(who):
        return Name(start, end, who, "Person")
    if closed or any(name.start == start and name.end >= end - 1 and name.kind == "Person" for name in found):
        return Name(start, start + len(who.rstrip(".")), who.rstrip("."), "Person")
    return None
