"""Writes into RTF what anydoc would lose: scripts, symbols, boxes and margins."""

import re
from array import array
from contextlib import suppress

from vysol_assets.errors import VysolError
from vysol_assets.parsing.marks import LOWERED, RAISED, Mark, box, font_mark, symbol_field
from vysol_assets.parsing.problems import DAMAGED

_TOKEN = re.compile(rb"\\([a-z]+)(-?\d+)? ?|\\.|[{}]", re.DOTALL)
_FONT = re.compile(rb"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{[^{}]*\}|\s)++([^\\{};]+)[^;]{0,80};")
_SYMBOL_FIELD = re.compile(rb"\{\\field[^{}]*\{\\\*\\fldinst[^}]*?( ?SYMBOL [^}]*)\}")
_CHECKBOX = re.compile(rb"\{\\field(?:(?!\\field).){0,600}?\\fftype1\b([^}]{0,300})", re.DOTALL)
_BOX_BULLET = re.compile(rb"\{\\listtext[^{}]{0,300}?\\u(974[456])[^{}]{0,100}\}")
_HEADING_STYLE = re.compile(rb"\{\\s(\d+)[^{};]{0,2000}?[Hh]eading ([1-9]);")
_MARGIN = re.compile(rb"(?:header|footer)[lrf]?")
_SCRIPTS = {b"super": RAISED, b"up": RAISED, b"sub": LOWERED, b"dn": LOWERED, b"nosupersub": None}

type _State = tuple[Mark | None, Mark | None]  # the script and the font


def prepared_rtf(data: bytes) -> bytes:
    if not data.isascii():
        with suppress(UnicodeDecodeError):  # programs that fill a template write UTF-8 into it
            data = re.sub("[^\0-\x7f]+", lambda letters: _escaped(letters[0]).decode(), data.decode()).encode()
    table = data.partition(b"\\fonttbl")[2][: 1 << 16]
    fonts = {number: font_mark(name.decode("latin-1")) for number, name in reversed(_FONT.findall(table))}
    data = _SYMBOL_FIELD.sub(lambda field: _escaped(symbol_field(_unescaped(field[1]))) + field[0], data)
    data = _CHECKBOX.sub(lambda field: _escaped(box(_is_ticked(field[1]))) + field[0], data)
    data = _BOX_BULLET.sub(lambda label: label[0] + _escaped(f"{chr(int(label[1]))} "), data)
    levels = {number: int(level) - 1 for number, level in _HEADING_STYLE.findall(data, 0, 1 << 18)}
    pieces: list[bytes] = []
    stack: list[_State] = []
    state: _State = (None, None)
    opened = state  # the marks that are open in what has been written
    position = table_depth = 0  # the depth of a group that holds no text of the document
    while token := _TOKEN.search(data, position):
        word, number, text = token[1], token[2], data[position : token.start()]
        is_text = text.strip(b"\r\n") or word == b"u" or token[0] == b"\\'"
        if is_text and opened != state and not table_depth:
            pieces.append(_escaped("".join(mark.opening for mark in state if mark)))
            opened = state
        pieces.append(text)
        position, before = token.end(), state
        if token[0] == b"{":
            stack.append(state)
        elif token[0] == b"}":
            state, table_depth = stack.pop(), table_depth if len(stack) >= table_depth else 0
        elif word in (b"fonttbl", b"stylesheet", b"listtable", b"listtext", b"pntext", b"pict", b"fldinst"):
            table_depth = table_depth or len(stack)
        elif word in _SCRIPTS:
            state = (None if number == b"0" else _SCRIPTS[word], state[1])
        elif word in (b"f", b"plain"):
            state = (state[0], fonts.get(number)) if word == b"f" else (None, None)
        elif word == b"bin":
            position += max(int(number or 0), 0)
        if any(opened) and (state != before or word in (b"par", b"cell") or token[0] in b"{}"):
            pieces.append(_escaped("".join(mark.closing for mark in reversed(opened) if mark)))
            opened = (None, None)
        if not (word and _MARGIN.fullmatch(word)):
            pieces.append(data[token.start() : position])
        if word == b"s" and number in levels and not table_depth:
            pieces.append(b"\\outlinelevel%d " % levels[number])
        if not stack:
            return b"".join(pieces)
    raise VysolError(DAMAGED, "It is cut short")


def _is_ticked(field: bytes) -> bool:
    """A result of 25 stands for the default."""
    return b"\\ffres1" in field or (b"\\ffres0" not in field and b"\\ffdefres1" in field)


def _unescaped(text: bytes) -> str:
    return text.decode("latin-1").replace("\\\\", "\\")


def _escaped(text: str) -> bytes:
    return b"{\\uc0%s}" % b"".join(b"\\u%d " % unit for unit in array("H", text.encode("utf-16"))[1:]) if text else b""
