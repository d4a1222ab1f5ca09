"""Bytes to text: the right text or a refusal."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.parsing.detection import bare_japanese, legacy_encoding, wide_encoding
from vysol_assets.parsing.oddities import count_oddities
from vysol_assets.parsing.problems import BINARY, WRONG_ENCODING

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it begins with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    ("\ufeff".encode("gb18030"), "gb18030"),
)
# Pages that declare the first of a pair are written in the second, and browsers read them so.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "big5": "cp950",
}
# Bell, backspace and escape are left out, because terminal logs are full of them.
_CONTROLS = bytes([*range(7), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_HEAD = 8192
_JIS_ESCAPE = re.compile(rb"\x1b\$[@B]")


class Decoded(NamedTuple):
    text: str
    may_hold_surrogates: bool = False
    guess: str = ""  # the encoding, if only the look of the text tells it

    def report(self, notify: Callable[[str], None]) -> None:
        if self.guess:
            notify(f"It is not UTF-8, and was read as {self.guess}. If that is wrong, use --encoding.")


def decode(data: bytes, encoding: str | None) -> str:
    """The text, with `\\n` line ends and no byte-order mark. Lone surrogates are left for `clean_text`."""
    return decode_declared(data, encoding, None).text


def decode_declared(data: bytes, encoding: str | None, declared: str | None) -> Decoded:
    """`decode` for a file that may declare its own encoding.

    One `encoding` serves a whole batch, so a file that proves to be Unicode is read as Unicode in spite of it.
    """
    named = _codec(encoding) if encoding else None
    if encoding and not named:
        raise VysolError(BAD_SETTING, f"encoding: {encoding!r} is not a text encoding")
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    read = _read(data, marked) if marked else _read_unmarked(data, named, declared)
    text = read.text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return read._replace(text=text)


def _read_unmarked(data: bytes, named: str | None, declared: str | None) -> Decoded:
    head = data[:_HEAD]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    is_named_wide = named is not None and named.startswith(("utf-16", "utf-32"))
    if named and is_named_wide and (controls or b"\n" not in head):
        return _read(data, named if named.endswith("e") else wide_encoding(data) or named)
    if controls and (wide := wide_encoding(data)):
        return _read(data, wide)
    if (controls > max(2, len(head) // 10) or (head and controls == len(head))) and not _is_padded_text(head):
        raise VysolError(BINARY)
    if data.isascii():
        if named and named.startswith(("iso2022", "hz", "utf-7")):
            return _read(data, named)
        if b"\x1b" in data and _JIS_ESCAPE.search(data):
            return _read(data, "iso2022_jp_ext")
        return Decoded(data.decode("ascii"))
    if unicode := _try(data, "utf-8"):
        # A few legacy bytes can be valid UTF-8 by chance, and then read as nonsense.
        by_chance = named and not is_named_wide and len(data) < _HEAD and count_oddities(unicode.text)
        return (_try(data, named) if named and by_chance else None) or unicode
    if named:
        return _read(data, named)
    if controls > max(1, len(head) // 100):
        raise VysolError(BINARY)
    if _is_damaged_utf8(data):
        return _read(data, "utf-8")
    claimed = _codec(declared) if declared else None
    if claimed and not claimed.startswith("utf") and (read := _try(data, _SUPERSETS.get(claimed, claimed))):
        return read
    guess = bare_japanese(data) or legacy_encoding(data)
    return _read(data, guess)._replace(guess=guess)


def _is_padded_text(head: bytes) -> bool:
    """Words with runs of NUL among them, as a crash or a fixed-width export leaves."""
    pieces = [piece for piece in head.split(b"\0") if piece]
    rest = b"".join(pieces)
    return len(rest.split()) > 1 and len(rest) >= 4 * len(pieces) and rest == rest.translate(None, _CONTROLS)


def _codec(name: str) -> str | None:
    try:
        b"\0\0\0\0".decode(name)
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name


def _try(data: bytes, encoding: str) -> Decoded | None:
    try:
        return _read(data, encoding)
    except VysolError:
        return None


def _read(data: bytes, encoding: str) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding in ("utf-7", "unicode-escape", "raw-unicode-escape"))
    except UnicodeDecodeError:
        pass
    try:
        return Decoded(data.decode(encoding, "surrogatepass"), True)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise VysolError(WRONG_ENCODING, f"Byte {error.start}, on line {line}, is not valid {encoding}") from None


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether more of the text is UTF-8 than chance gives. A code page would take such a file, and garble it."""
    text = data.decode("utf-8", "replace")
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good > 4 * bad or (good >= bad and not count_oddities(text[:_HEAD].replace("\ufffd", " ")))
