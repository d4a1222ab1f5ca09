"""The splitter for prose and for sub-chunks: one pass, looking back from each limit for the best boundary.

A cut is the offset at which the next piece starts, so a separator stays with the piece before it. Unless asked to,
nothing here reads beyond the character at `limit`, so appending to a text never moves a cut that was already needed.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING
from zlib import crc32

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.splitting.windows import PredicateWindow, Window, require_size

if TYPE_CHECKING:
    import regex


_NEARBY = 32
_CLOSERS = "\"'”’»)]}*_」』）】》〉"
_CLOSER = f"[{re.escape(_CLOSERS)}]"
_TITLES = r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\b(?:Mrs|e\.g|i\.e)\.)"
# How far before a window a separator may begin and still end inside it.
_LEAD = 16
_FIRST_COMBINING = "\u0300"
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")

# The usual blank line. Its two fixed characters let the search pass single newlines at no cost.
EMPTY_LINE = re.compile(r"\n\n(?:[ \t\r]*+\n)*+")
BLANK_LINE = re.compile(r"\n(?:[ \t\r]*+\n)++")
NEWLINE = re.compile(r"\n")
SENTENCE_END = re.compile(
    rf"[.!?…।॥؟۔։።。！？｡](?:(?<=[。！？｡])(?![。！？｡]){_CLOSER}*+[ \t]*+|{_TITLES}{_CLOSER}{{0,4}}+[ \t\u3000]++)"
)
# No-break spaces are left out on purpose.
SPACE = re.compile(r"[ \t\r\f\u2000-\u2006\u2008-\u200b\u2028\u2029\u3000]+")


_INK = re.compile(r"\S")


def boundaries(separator: re.Pattern[str], text: str, low: int, limit: int) -> list[int]:
    """The ends of the separators that lie from `low` to `limit`, both included."""
    matches = separator.finditer(text, low - _LEAD if low > _LEAD else 0, limit)
    ends = [end for match in matches if (end := match.end()) >= low]
    if separator is SENTENCE_END and ends and ends[-1] == limit and text[limit - 1] != " " and text[limit] in _CLOSERS:
        ends.pop()  # its closing quote is just out of reach
    return ends


def pick(text: str, cuts: Iterable[int], ahead: int = 0, allowed: Callable[[int], bool] | None = None) -> int:
    """The allowed cut with the lowest hash of the text before it, the latest of equals; 0 if there is none.

    Windows that an edit has shifted still mostly agree on their lowest hash, so the cuts fall back into step at once.
    Choosing by position would carry the shift on through the text.
    """
    best, lowest = 0, 1 << 32
    for cut in cuts:
        nearby = text[cut - _NEARBY if cut > _NEARBY else 0 : cut + ahead]
        try:
            score = crc32(nearby.encode())
        except UnicodeEncodeError:  # naming the handler every time would cost a quarter more
            score = crc32(nearby.encode("utf-8", "surrogatepass"))
        if score <= lowest and (allowed is None or allowed(cut)):
            best, lowest = cut, score
    return best


def whole_graphemes(text: str, start: int, cut: int) -> int:
    """`cut`, moved back to the start of the grapheme that it would split, unless that grapheme fills the piece."""
    before, after = text[cut - 1], text[cut]
    if before == "\n" or (before != "\r" and before < _FIRST_COMBINING and after < _FIRST_COMBINING):
        return cut
    # Only marks, joiners and flags make a boundary depend on more than its two neighbours.
    if unicodedata.category(before)[0] in "LNPZ" and _last_grapheme(before + after):
        return cut
    # Each flag gives way to a grapheme of the same length, because regex counts a run of them again at every step.
    last = _last_grapheme(_FLAG.sub("a\u0301", text[start : cut + 1]))
    return start + last if last else cut


def _last_grapheme(piece: str) -> int:
    # Matching one grapheme backwards would be shorter, but regex then gives wrong starts.
    match = _graphemes().match(piece)
    return match.start(1) if match else 0


@cache
def _graphemes() -> "regex.Pattern[str]":
    import regex

    return regex.compile(r"(\X)++")


def cut_points(text: str, size: int, lookback: int) -> list[int]:
    """Where each chunk of `text` ends. The last is its length; empty text has none."""
    require_size(size)
    if type(lookback) is not int or not 0 <= lookback < size:
        raise VysolError(BAD_SETTING, f"lookback ({lookback}) must be from 0 to below the size ({size})")
    return prose_ends(Window(text, size, lookback))


def prose_ends(window: Window) -> list[int]:
    return window.walk(prose_cut)


def prose_cut(text: str, start: int, low: int, limit: int) -> int:
    """The best cut from `low` to `limit`: a blank line, else a newline, a sentence end, a space, or the limit."""
    if cuts := boundaries(EMPTY_LINE, text, low, limit):
        return pick(text, cuts) if len(cuts) > 1 else cuts[0]
    for separator in (BLANK_LINE, NEWLINE, SENTENCE_END, SPACE):
        if cut := pick(text, boundaries(separator, text, low, limit)):
            return whole_graphemes(text, start, cut)
    return whole_graphemes(text, start, limit)


def divide(text: str, size: int, fits: Callable[[str], bool] | None = None) -> list[tuple[int, int]]:
    """Spans that join to `text`, each of at most `size` characters and accepted by `fits`.

    Text that fits, empty text included, gives one span. `fits` is asked about six times a part.
    """
    require_size(size)
    window = Window(text, size, size // 2) if fits is None else PredicateWindow(text, size, size // 2, fits)
    return list(pairwise([0, *window.walk(_part_cut)])) or [(0, 0)]


def _part_cut(text: str, start: int, low: int, limit: int) -> int:
    """A blank line anywhere in the part, else a newline anywhere, else a cut close to the limit."""
    ink = _INK.search(text, start, limit)
    first = ink.end() if ink else limit  # a part of white space alone would be an empty episode
    for separator in (BLANK_LINE, NEWLINE):
        if cuts := boundaries(separator, text, first, limit):
            return pick(text, (cut for cut in cuts if cut >= low)) or cuts[-1]
    close = max(first, limit - (limit - start) // 10)
    for separator in (SENTENCE_END, SPACE):
        if cut := pick(text, boundaries(separator, text, close, limit)):
            return whole_graphemes(text, start, cut)
    return whole_graphemes(text, start, limit)
