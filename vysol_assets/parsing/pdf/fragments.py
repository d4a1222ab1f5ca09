"""A page's text as PDFium gives it: runs of words with their places, in the order in which they were drawn."""

import ctypes
import math
import re
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

# PDFium puts one of these for a hyphen that ends a line, and no line break after it.
_LINE_END_HYPHENS = "\x02\ufffe"
_WORD = re.compile(rf"[^ \t\r\n{_LINE_END_HYPHENS}]+[{_LINE_END_HYPHENS}]?|[{_LINE_END_HYPHENS}]")
_SPELLED_OUT = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "\uf0b7": "•"}
    | dict.fromkeys(_LINE_END_HYPHENS, "-")
)
_WIDEST_SPACE = 0.9  # in ems; the narrowest common gutter is one
_WIDEST_LETTER = 0.7  # in ems, on average over a word


@dataclass(slots=True)
class Fragment:
    """Words on one baseline with no wide gap between them. The text runs along x, and y grows downward."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    turn: int  # quarter turns from upright


def page_characters(page: pdfium.PdfTextPage) -> str:
    """The page's text, with one character at each of PDFium's indexes."""
    count = page.count_chars()
    text: str = page.get_text_range(errors="surrogatepass") if count > 0 else ""
    if len(text) == count:
        return text
    codes = (raw.FPDFText_GetUnicode(page.raw, index) for index in range(count))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


def spelled_out(text: str) -> str:
    return text.translate(_SPELLED_OUT)


def page_fragments(page: pdfium.PdfTextPage, characters: str) -> list[Fragment] | None:
    """The fragments, or None if the text runs down the page, as Japanese and Chinese may."""
    handle = page.raw
    matrix, first, last = raw.FS_MATRIX(), raw.FS_RECTF(), raw.FS_RECTF()
    x, y = ctypes.c_double(), ctypes.c_double()
    fragments: list[Fragment] = []
    downward = 0
    words = [word.span() for word in _WORD.finditer(characters)][::-1]
    while words:
        start, end = words.pop()
        word = characters[start:end]
        raw.FPDFText_GetMatrix(handle, start, matrix)
        raw.FPDFText_GetCharOrigin(handle, start, x, y)
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        size = abs(raw.FPDFText_GetFontSize(handle, start)) * math.hypot(matrix.c, matrix.d)
        if abs(matrix.a) >= abs(matrix.b):
            height = abs(first.top - first.bottom)
            turn, left, right, baseline = (
                (0, x.value, last.right, -y.value) if matrix.a >= 0 else (2, -x.value, -last.left, y.value)
            )
            if first.bottom - last.bottom > max(size, height):
                downward += len(word)
        else:
            height = abs(first.right - first.left)
            turn, left, right, baseline = (
                (1, y.value, last.top, x.value) if matrix.b > 0 else (3, -y.value, -last.bottom, -x.value)
            )
        if not height / 3 < size < height * 3:  # bitmap fonts state no true size
            size = height
        if not math.isfinite(left + right + baseline + size):
            return None
        size = max(size, 1.0)
        is_stretched = turn == 0 and len(word) > 1 and right - left > _WIDEST_LETTER * size * len(word)
        if is_stretched and len(pieces := _pieces(handle, start, end, size)) > 1:
            words += reversed(pieces)
            continue
        previous = fragments[-1] if fragments else None
        if (
            previous
            and previous.turn == turn
            and abs(baseline - previous.baseline) < 0.5 * min(size, previous.size) + 0.1 * max(size, previous.size)
            and -size < left - previous.right < _WIDEST_SPACE * max(size, previous.size)
        ):
            if len(word) > len(previous.text):  # a raised mark or a large initial does not speak for its line
                previous.size, previous.baseline = size, baseline
            previous.text += f" {word}"
            previous.right = max(right, previous.right)
        else:
            fragments.append(Fragment(word, left, max(left, right), baseline, size, len(fragments), turn))
    for fragment in fragments:
        fragment.text = spelled_out(fragment.text)
    return None if downward * 2 > len(characters) else fragments


def _pieces(handle: object, start: int, end: int, size: float) -> list[tuple[int, int]]:
    """A word divided at its gaps. PDFium misses those made by letter spacing, so that cells 3 and 0 read as 30."""
    box = raw.FS_RECTF()
    cuts, right = [start], math.inf
    for index in range(start, end):
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        if box.left - right > _WIDEST_SPACE * size:
            cuts.append(index)
        right = box.right
    return list(pairwise([*cuts, end]))
