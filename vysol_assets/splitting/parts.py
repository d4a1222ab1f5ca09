"""Sub-chunks: dividing content that is too large for one episode."""

import re
from collections.abc import Callable
from itertools import pairwise

from vysol_assets.splitting.boundaries import (
    BLANK_LINE,
    NEWLINE,
    SENTENCE_END,
    SPACE,
    boundaries,
    pick,
    whole_graphemes,
)
from vysol_assets.splitting.windows import PredicateWindow, Window, require_size

_INK = re.compile(r"\S")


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
