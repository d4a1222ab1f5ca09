"""Bytes to text: the right text or a refusal.

Detection can err where few letters are not ASCII, as with some foreign words in an English text. Encodings that differ
only in look-alikes are not told apart: ISO 8859-16's ș reads as ş.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.parsing.problems import AMBIGUOUS_ENCODING, BINARY, WRONG_ENCODING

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
_LOOK_LIKE_ASCII = ("utf-16", "utf-32", "iso2022")
_LEGACY = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp850", "cp866"),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "mac-roman"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# The bytes that the Latin code pages read differently, as è and č. They agree on quotes, dashes, é, ü and a few more.
_DISPUTED = bytes(b for b in range(256) if len({bytes([b]).decode(f"cp125{n}", "replace") for n in "024"}) > 1)
_LOANWORD = re.compile("^[‘“]?[a-z]+(?:[æèéêïñû]+[a-z]+)+(?:’s)?[’”]?$".encode("cp1252"))  # such as naïve: no name
_LEAST_CONFIDENCE = 0.05
_LONG = 1000  # bytes
_ENOUGH_LETTERS = 4  # of those, in different words
# Bell, backspace and escape are left out, because terminal logs are full of them.
_CONTROLS = bytes([*range(7), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_HEAD = 8192
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{2,}")


class Decoded(NamedTuple):
    text: str
    may_hold_surrogates: bool = False
    guess: str = ""  # the encoding, if only the look of the text tells it


def decode(
    data: bytes, encoding: str | None, declared: str | None = None, notify: Callable[[str], None] | None = None
) -> Decoded:
    """The text, with `\\n` line ends and no byte-order mark. Lone surrogates are left for `clean_text`.

    One `encoding` serves a whole batch, so a file that proves to be Unicode is read as Unicode in spite of it.
    `declared` is what the file says of itself. `notify` is told of a guess.
    """
    named = _codec(encoding) if encoding else None
    if encoding and not named:
        raise VysolError(BAD_SETTING, f"encoding: {encoding!r} is not a text encoding")
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    read = _read(data, marked) if marked else _read_unmarked(data, named, _codec(declared) if declared else None)
    if notify and read.guess:
        notify(f"It is not UTF-8, and was read as {read.guess}. If that is wrong, use --encoding.")
    text = read.text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return read._replace(text=text)


def _read_unmarked(data: bytes, named: str | None, declared: str | None) -> Decoded:
    head = data[:_HEAD]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    is_unlike_text = controls and not _is_padded_text(head)
    if (is_unlike_text or b"\x1b$" in data) and (found := _detect(data)[0]).startswith(_LOOK_LIKE_ASCII):
        return _read(data, found)
    if named and named.startswith(("utf-16", "utf-32")) and (controls or b"\n" not in head):
        return _read(data, named)
    if is_unlike_text and (controls > max(2, len(head) // 10) or controls == len(head)):
        raise VysolError(BINARY)
    if not (named and named.startswith(("iso2022", "hz", "utf-7")) and data.isascii()):
        with suppress(VysolError):
            return _read(data, "utf-8")
    if named:
        return _read(data, named)
    if controls > max(1, len(head) // 100):
        raise VysolError(BINARY)
    if _is_damaged_utf8(data):
        return _read(data, "utf-8")
    if declared and not declared.startswith("utf"):
        with suppress(VysolError):
            return _read(data, _SUPERSETS.get(declared, declared))
    return _read_legacy(data)


def _read_legacy(data: bytes) -> Decoded:
    """The detector's answer, if it had enough to go by.

    It goes by the text's language, so it takes a Czech name among English words for Western, and is sure of it. So it
    is shown only the lines that are in doubt and, where those are English, must say the same of the words alone.
    """
    lines = b"\n".join(line for line in dict.fromkeys(data.splitlines()) if not line.isascii())
    guess, language, confidence = _detect(lines, _LEGACY)
    found = [word for word in dict.fromkeys(_WORD.findall(lines)) if not word.isascii()]
    words = b" ".join(found)
    disputed = _count_disputed(found)
    if guess == "cp1252" and len(data) >= _LONG and not _count_disputed(w for w in found if not _LOANWORD.search(w)):
        disputed = 0
    check = "cp1252" if not disputed else _detect(words, _LEGACY)[0] if language == "en" else guess
    if guess and check and (not disputed or (disputed >= _ENOUGH_LETTERS and confidence >= _LEAST_CONFIDENCE)):
        if guess == check == "cp932":  # which has look-alikes in place of the standard's wave dash and minus
            with suppress(UnicodeDecodeError):
                return Decoded(data.decode("shift_jis"), guess="shift_jis")
        with suppress(UnicodeDecodeError):
            if (text := data.decode(guess)) == data.decode(check):
                return Decoded(text, guess=guess)
    line = data.count(b"\n", 0, len(data) - len(data.lstrip(bytes(range(128))))) + 1
    raise VysolError(AMBIGUOUS_ENCODING, f"It is not UTF-8, from line {line} on, and too little of it tells what it is")


def _count_disputed(words: Iterable[bytes]) -> int:
    return sum(len(word) - len(word.translate(None, _DISPUTED)) for word in words)


def _detect(data: bytes, among: tuple[str, ...] | None = None) -> tuple[str, str, float]:
    """Encoding, language and confidence. None is given for binary data, or a short text with two equal readings."""
    import chardet

    best, *others = chardet.detect_all(data, include_encodings=among, compat_names=False, ignore_threshold=True)
    tied = (other for other in others if other["confidence"] > 0.999 * best["confidence"] and len(data) < _LONG)
    if len({data.decode(one["encoding"] or "ascii", "replace") for one in (best, *tied)}) > 1:
        return "", "", 0
    return best["encoding"] or "", best["language"] or "", best["confidence"]


def _is_padded_text(head: bytes) -> bool:
    """Words with runs of NUL among them, as a crash or a fixed-width export leaves."""
    pieces = [piece for piece in head.split(b"\0") if piece]
    rest = b"".join(pieces)
    return len(rest.split()) > 1 and len(rest) >= 4 * len(pieces) and rest == rest.translate(None, _CONTROLS)


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether more of the text is UTF-8 than chance gives. A code page would take such a file, and garble it."""
    text = data.decode("utf-8", "replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd")


def _codec(name: str) -> str | None:
    try:
        b"\0\0\0\0".decode(name)
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name


def _read(data: bytes, encoding: str) -> Decoded:
    with suppress(UnicodeDecodeError):
        return Decoded(data.decode(encoding), encoding in ("utf-7", "unicode-escape", "raw-unicode-escape"))
    try:
        return Decoded(data.decode(encoding, "surrogatepass"), True)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise VysolError(WRONG_ENCODING, f"Byte {error.start}, on line {line}, is not valid {encoding}") from None
