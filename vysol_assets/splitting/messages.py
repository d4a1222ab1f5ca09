"""Packing whole messages into chunks."""

from bisect import bisect_right
from collections.abc import Sequence

from vysol_assets.splitting.windows import TokenWindow, Window


def pack_messages(window: Window, message_ends: Sequence[int]) -> list[int]:
    """Chunk ends that are all message ends. A message over the limits is a chunk of its own.

    Each chunk is filled before the next begins and never looks further than the message that overflows it, so
    appending messages changes the last chunk at most.
    """
    ends = []
    start, first = 0, 0
    while first < len(message_ends):
        after = bisect_right(message_ends, start + window.size, first)
        if isinstance(window, TokenWindow) and after > first + 1:
            after = _within_tokens(window, start, message_ends, first, after)
        first = max(after, first + 1)
        start = message_ends[first - 1]
        ends.append(start)
    return ends


def _within_tokens(window: TokenWindow, start: int, message_ends: Sequence[int], first: int, stop: int) -> int:
    """The index, up to `stop`, of the first message that does not fit with those from `first`."""
    # Counting each message alone keeps the work linear. The sum is close to the count of the whole, which decides.
    after, tokens, previous = first, 0, start
    while after < stop:
        tokens += window.count(window.text[previous : message_ends[after]])
        if tokens > window.max_tokens:
            break
        previous, after = message_ends[after], after + 1
    while after > first + 1 and not window.fits(start, message_ends[after - 1]):
        after -= 1
    return after
