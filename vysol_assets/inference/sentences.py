"""Divides text into sentences, in one pass: prose, Markdown and chat lines."""

import re
from collections.abc import Iterator

from vysol_assets.inference.english import BEFORE_NUMBERS, NEVER_FINAL, OPENERS, SOMETIMES_FINAL, TITLES

MAX_SENTENCE = 600
CHAT_STAMP = re.compile(r"\[\d{4}-\d\d-\d\d[^\]\n]{0,30}\] ")
_LINE = re.compile(r"[^\n\r\f\u2028\u2029]*(?:\r\n|[\n\r\f\u2028\u2029]|\Z)")
_QUOTE_MARKS = re.compile(r"[\s>]*")
_STANDS_ALONE = re.compile(r"#{1,6}\s|\||```|~~~|[-=*_]{3,}\s*$|\[[^\]\n]{1,100}\]:\s")
_STARTS_BLOCK = re.compile(rf"[-*+•]\s|\d{{1,3}}[.)]\s|{CHAT_STAMP.pattern}|[A-Z][\w.-]*(?: [A-Z][\w.-]*){{0,2}}: ")
_UNWRAPPED = 40  # a line shorter than this, with the next word added, was not broken for want of room

_CLOSERS = r"\"'”’»)\]*_"
_STOP = re.compile(rf"[。！？｡]+[」』）】{_CLOSERS}]*|(?<![.!?…])(?P<mark>[.!?…।؟]++)[{_CLOSERS}]*+(?=\s)")
_NEXT_WORD = re.compile(r"\s+[\"'“‘«(\[*_]{0,4}(\w*)")
_LAST_WORD = re.compile(r"[^\W_]+(?:\.[^\W_]+)*\Z")
_WEAKER_STOPS = tuple(map(re.compile, (r"[;:；：]\s|\s\|\s", r"[,，、—]\s?", r"(?<=[a-z])\s(?=[a-z])", r"\s")))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Trimmed spans of at most `MAX_SENTENCE` characters, in order, that hold everything but white space."""
    return [
        span
        for block_start, block_end in _blocks(text)
        for start, end in _sentences(text, block_start, block_end)
        for span in _bounded(text, start, end)
    ]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Runs of lines that a sentence may flow across."""
    start, previous, closed = 0, "", False
    for match in _LINE.finditer(text):
        line = match[0].rstrip()
        body = line[marks.end() :] if (marks := _QUOTE_MARKS.match(line)) else line
        alone = not body or bool(_STANDS_ALONE.match(body))
        if closed or alone or _starts_block(previous, body):
            yield start, match.start()
            start = match.start()
        previous, closed = line, alone
    yield start, len(text)


def _starts_block(previous: str, line: str) -> bool:
    if previous.endswith(".") and previous[-12:-1].rpartition(" ")[2] in TITLES:
        return False
    if _STARTS_BLOCK.match(line):
        # "Word: " is a speaker's turn, unless a full line of wrapped prose runs into it.
        return not (line[0].isupper() and _runs_on(previous))
    return line[0].isupper() and len(previous) + len(line.partition(" ")[0]) < _UNWRAPPED and not _mid_clause(previous)


def _runs_on(line: str) -> bool:
    return _UNWRAPPED <= len(line) <= 100 and line[-1].isalpha() and not _STARTS_BLOCK.match(line)


def _mid_clause(line: str) -> bool:
    """Whether a short line reads as a sentence cut off, rather than as a title or an entry in a list of names."""
    words = line.split()
    return line[-1:].isalpha() and any(word.islower() for word in words)


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for stop in _STOP.finditer(text, start, end):
        if not stop["mark"] or _ends_sentence(text, start, stop, end):
            yield start, stop.end()
            start = stop.end()
    yield start, end


def _ends_sentence(text: str, start: int, stop: re.Match[str], end: int) -> bool:
    following = match[1] if (match := _NEXT_WORD.match(text, stop.end(), end)) else ""
    if following[:1].islower() and (stop[0] != "." or following.islower()):
        return False
    if stop[0] != ".":
        return True
    before = _LAST_WORD.search(text, max(start, stop.start() - 12), stop.start())
    word = before[0] if before else ""
    if word in NEVER_FINAL or (word.isupper() and word.title() in TITLES):
        return False
    if word.lower() in BEFORE_NUMBERS and following[:1].isdigit():
        return False
    if before and word.replace(".", "").isdigit():
        numbers_an_item = before.start() - start < 12 and not text[start : before.start()].strip(" \t\r\n>#*")
        return not numbers_an_item
    initials = word.isupper() and all(len(part) == 1 for part in word.split("."))
    if word == "I" and before:  # the pronoun, unless a name or nothing comes before it
        initials = not text[max(start, before.start() - 30) : before.start()].strip().rpartition(" ")[2].islower()
    if initials or word in SOMETIMES_FINAL:
        return following in OPENERS and not (len(following) == 1 and match and text.startswith(".", match.end()))
    return True


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Trims a sentence, and divides one that is too long at its strongest pauses."""
    while True:
        while start < end and text[start].isspace():
            start += 1
        if start == end:
            return
        cut = end if end - start <= MAX_SENTENCE else _pause(text, start + MAX_SENTENCE // 3, start + MAX_SENTENCE)
        yield start, start + len(text[start:cut].rstrip())
        start = cut


def _pause(text: str, low: int, high: int) -> int:
    for pattern in _WEAKER_STOPS:
        if ends := [match.end() for match in pattern.finditer(text, low, high)]:
            return ends[-1]
    return high
