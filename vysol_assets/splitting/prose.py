"""The splitter for prose: one pass, looking back from each limit for the best boundary."""

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.splitting.boundaries import (
    BLANK_LINE,
    EMPTY_LINE,
    NEWLINE,
    SENTENCE_END,
    SPACE,
    boundaries,
    pick,
    whole_graphemes,
)
from vysol_assets.splitting.windows import Window, require_size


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
