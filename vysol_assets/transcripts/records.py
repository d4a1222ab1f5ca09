"""The records of a JSON or JSON Lines file, one in memory at a time.

The standard decoder does the parsing. Streaming parsers such as ijson turn a lone surrogate into `?` or fail on it,
and exports hold them wherever a message was cut inside an emoji.
"""

import codecs
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, Literal

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.parsing.fields import record
from vysol_assets.parsing.problems import DAMAGED, TOO_LARGE, WRONG_ENCODING
from vysol_assets.settings.world import ParseSettings

TOO_DEEP = Problem(
    "nesting_too_deep", "The file's JSON is nested too deeply.", "Leave it out, or raise max_nesting.", Kind.INPUT
)

type Fault = Literal["bad_line", "deep_line", "unfinished_line"]

_BLOCK = 1 << 20
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile("[ \t\r\n\0\x1a\x1e\ufeff]*")  # a crash leaves NULs, and joined files keep their byte-order marks
_UNDECODED = re.compile("[\udc80-\udcff]")
_WHOLE_LINE = re.compile(r'^\{ ?".*\}[ \t\r]*$', re.MULTILINE)
_ARRAY_LINES = re.compile(r"\[.*\][ \t\r]*\n\s*\[")
_LONGEST_TOKEN = 16


class Records:
    """The lines of JSON Lines, the items of an array or of a `conversations` wrapper, or else the one object."""

    def __init__(self, stream: IO[bytes], named_json: bool, settings: ParseSettings) -> None:
        self.faults: dict[Fault, list[int]] = defaultdict(list)  # line numbers
        self._settings = settings
        self._file = io.TextIOWrapper(stream, *_encoding(stream, settings.encoding), newline="\n")
        head = self._file.read(_BLOCK)
        self._file.seek(0)
        head = head[_after_gap(head, 0) :]
        self.is_blank, self.by_line = not head, _is_lines(head, named_json)
        self._buffer, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[Any]:
        return self._lines() if self.by_line else self._document()

    def _lines(self) -> Iterator[Any]:
        number = unfinished = 0
        while line := self._file.readline(self._settings.max_document_bytes + 1):
            number += 1
            self._check_length(len(line), number)
            at = _after_gap(line, 0)
            if at < len(line):
                unfinished = 0
            while at < len(line):
                try:
                    value, end = self._parse(line, at)
                except ValueError:
                    self.faults["bad_line"].append(number)
                    unfinished = number if line[at] in "{[" else 0
                    break
                except RecursionError:
                    self.faults["deep_line"].append(number)
                    break
                if not isinstance(value, dict | list):
                    self.faults["bad_line"].append(number)
                    break
                self._check_decoded(line, at, end, number)
                yield value
                at = _after_gap(line, end)
        if unfinished:
            self.faults["unfinished_line"].append(self.faults["bad_line"].pop())

    def _document(self) -> Iterator[Any]:
        while opening := self._peek():
            if opening == "[":
                yield from self._items()
            elif opening == "{":
                yield from self._object()
            else:
                raise self._damaged(self._at)

    def _items(self) -> Iterator[Any]:
        for _ in self._members("]"):
            yield self._value(depth=1)

    def _object(self) -> Iterator[Any]:
        whole: dict[str, Any] = {}
        is_wrapper = False
        for _ in self._members("}"):
            key = self._value(depth=1)
            if not isinstance(key, str) or self._peek() != ":":
                raise self._damaged(self._at)
            self._at += 1
            if key != "conversations" or self._peek() != "[":
                whole[key] = self._value(depth=1)
                continue
            whole[key] = []
            for item in self._items():
                # ShareGPT has the same name for the messages of one conversation.
                is_wrapper = is_wrapper or (not whole[key] and record(item).keys().isdisjoint(("from", "role")))
                if is_wrapper:
                    yield item
                else:
                    whole[key].append(item)
        if not is_wrapper:
            yield whole

    def _members(self, closing: str) -> Iterator[None]:
        self._at += 1
        while self._peek() != closing:
            yield
            if self._peek() == ",":
                self._at += 1
            elif self._peek() != closing:
                raise self._damaged(self._at)
        self._at += 1

    def _value(self, depth: int) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._parse(self._buffer, self._at, depth)
            except RecursionError:
                raise too_deep(self._line_of(self._at), self._settings) from None
            except ValueError as error:
                where = getattr(error, "pos", self._at)
                is_cut = where > len(self._buffer) - _LONGEST_TOKEN or str(error).startswith("Unterminated")
                if not (is_cut and self._fill()):
                    raise self._damaged(where) from None
            else:
                if end < len(self._buffer) - _LONGEST_TOKEN or not self._fill():  # a number may go on
                    self._check_length(end - self._at)
                    self._check_decoded(self._buffer, self._at, end, self._line)
                    self._at = end
                    return value

    def _parse(self, text: str, at: int, depth: int = 0) -> tuple[Any, int]:
        value, end = _DECODER.raw_decode(text, at)
        room = self._settings.max_nesting - depth
        if text.count("{", at, end) + text.count("[", at, end) > room and _is_deeper(value, room):
            raise RecursionError
        return value, end

    def _peek(self) -> str:
        while (at := _after_gap(self._buffer, self._at)) == len(self._buffer):
            self._at = at
            if not self._fill():
                return ""
        self._at = at
        return self._buffer[at]

    def _fill(self) -> bool:
        """Doubles what is held of the current value, which keeps parsing it again linear."""
        held = len(self._buffer) - self._at
        self._check_length(held)
        more = self._file.read(max(_BLOCK, min(held, self._settings.max_document_bytes + 1 - held)))
        if more:
            self._line, rest = self._line_of(self._at), self._buffer[self._at :]
            self._buffer, self._at = rest + more, 0
        return bool(more)

    def _check_decoded(self, text: str, start: int, end: int, first_line: int) -> None:
        """Only of a whole record: a line that is torn, or still being written, may well end inside a character."""
        if not text.isascii() and (found := _UNDECODED.search(text, start, end)):
            line = first_line + text.count("\n", 0, found.start())
            raise VysolError(WRONG_ENCODING, f"Line {line} is not valid {self._file.encoding}")

    def _line_of(self, at: int) -> int:
        return self._line + self._buffer.count("\n", 0, at)

    def _damaged(self, at: int) -> VysolError:
        if at >= len(self._buffer):
            return VysolError(DAMAGED, "Its JSON ends too soon")
        return VysolError(DAMAGED, f"Its JSON is not valid on line {self._line_of(at)}")

    def _check_length(self, length: int, line: int = 0) -> None:
        if length > (limit := self._settings.max_document_bytes):
            line = line or self._line_of(self._at)
            raise VysolError(TOO_LARGE, f"The record on line {line} is longer than max_document_bytes, {limit:,}")


def too_deep(line: int, settings: ParseSettings) -> VysolError:
    return VysolError(TOO_DEEP, f"The record on line {line} has more than {settings.max_nesting} levels")


def _encoding(stream: IO[bytes], named: str | None) -> tuple[str, str]:
    """The codec and its error handler. One `encoding` serves a whole batch, so it yields to valid Unicode."""
    head = stream.read(4)
    found: str = json.detect_encoding(head) if head[:2].strip(b"\0") or head[2:].strip(b"\0") else "utf-8"
    if named and found == "utf-8":
        stream.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block := stream.read(_BLOCK):
                decoder.decode(block)
        except UnicodeDecodeError:
            found = named
    stream.seek(0)
    try:
        "".encode(found)
    except (LookupError, ValueError):
        raise VysolError(BAD_SETTING, f"encoding: {named!r} is not a text encoding") from None
    return found, "replace" if found.startswith(("utf-16", "utf-32")) else "surrogateescape"


def _is_lines(head: str, named_json: bool) -> bool:
    if head.startswith("["):
        return _ARRAY_LINES.match(head) is not None or not (named_json or re.match(r"\[\s*[\[\]{]", head))
    first, _, rest = head.partition("\n")
    if not named_json:
        return first.strip() != "{" or not rest
    return not first.rstrip().endswith(tuple("{[,:")) and _WHOLE_LINE.search(rest) is not None


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _is_deeper(value: object, levels: int) -> bool:
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    while level and levels > 0:
        inner = (node.values() if type(node) is dict else node for node in level)
        level = [child for children in inner for child in children if type(child) is dict or type(child) is list]
        levels -= 1
    return bool(level)
