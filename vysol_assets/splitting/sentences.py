"""Sentences. `sentencex` says where one ends; the lines of Markdown and chats, and a bound on length, are added here.

Chunks are not cut by this: their cuts are fixed by the splitter's version, which a library's next release would break.
"""

import re
from collections.abc import Iterator

import sentencex

MAX_SENTENCE = 600
CHAT_STAMP = re.compile(r"\[\d{4}-\d\d-\d\d[^\]\n]{0,30}\] ")
_LINE = re.compile(r"[^\n\r\f\u2028\u2029]*(?:\r\n|[\n\r\f\u2028\u2029]|\Z)")
_QUOTE_MARKS = re.compile(r"[\s>]*")
_STANDS_ALONE = re.compile(r"#{1,6}\s|\||```|~~~|[-=*_]{3,}\s*$|\[[^\]\n]{1,100}\]:\s")
_STARTS_BLOCK = re.compile(rf"[-*+•]\s|\d{{1,3}}[.)]\s|{CHAT_STAMP.pattern}|[A-Z][\w.-]*(?: [A-Z][\w.-]*){{0,2}}: ")
_UNWRAPPED = 40  # a line shorter than this, with the next word added, was not broken for want of room

_WINDOW = 2 * MAX_SENTENCE  # the library's time grows with the square of the length, in Japanese for one
# It ends no sentence inside quotes or brackets, however long the speech. Lone surrogates it refuses.
_UNSEEN = re.compile(r"[\"“”‘«»()\[\]*_「」『』（）【】\r\n\ud800-\udfff]|['’](?:(?!\w)|(?<!\w.))")
_PRONOUN = re.compile(r"I(?<=[a-z] I)(?=\.)")  # it would take "So did I." to end in an initial
_CLOSERS = re.compile(r"[\"'”’»)\]*_」』）】]*")
_LOWER_CASE = re.compile(r"\s+[a-z]")
_ITEM_NUMBER = re.compile(r"[\s>#*]*[\d.]+")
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
    if _STARTS_BLOCK.match(line):
        # "Word: " is a speaker's turn, unless a full line of wrapped prose runs into it.
        return not (line[0].isupper() and _runs_on(previous))
    return line[0].isupper() and len(previous) + len(line.partition(" ")[0]) < _UNWRAPPED and not _mid_clause(previous)


def _runs_on(line: str) -> bool:
    return _UNWRAPPED <= len(line) <= 100 and _may_go_on(line) and not _STARTS_BLOCK.match(line)


def _mid_clause(line: str) -> bool:
    """Whether a short line reads as a sentence cut off, rather than as a title or an entry in a list of names."""
    words = line.split()
    return _may_go_on(line) and any(word.islower() for word in words)


def _may_go_on(line: str) -> bool:
    """A full stop may be an abbreviation's, which is for the library to say."""
    return line[-1:].isalpha() or line.endswith(".")


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    read = start
    while read < end:
        limit = min(end, read + _WINDOW)
        stops = list(_stops(text, read, limit))
        for stop in stops:
            if not _ITEM_NUMBER.fullmatch(text, start, stop):
                yield start, stop
                start = stop
        read = end if limit == end else stops[-1] if stops else limit - MAX_SENTENCE
    yield start, end


def _stops(text: str, start: int, end: int) -> Iterator[int]:
    """Where each sentence but the last ends, after its closing quotes. The library reads a copy of equal length."""
    seen = _PRONOUN.sub("0", _UNSEEN.sub(" ", text[start:end]))
    for sentence in sentencex.segment("en", seen)[:-1]:
        mark = start + len(sentence.rstrip())
        start += len(sentence)
        stop = closers.end() if (closers := _CLOSERS.match(text, mark, end)) else mark
        apart = text[stop : stop + 1].isspace() or not text[mark - 1].isascii()  # not `os.Path`, but as in Japanese
        runs_on = text[stop - 1] != "." and _LOWER_CASE.match(text, stop, end)  # "Stop!" cried the boy
        if sentence.strip() and apart and not runs_on:
            yield stop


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
