"""Packing whole messages into chunks."""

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
        last = first
        while last + 1 < len(message_ends) and message_ends[last + 1] - start <= window.size:
            last += 1
        if isinstance(window, TokenWindow) and last > first:
            last = first + _within_tokens(window, start, message_ends[first : last + 1]) - 1
        start, first = message_ends[last], last + 1
        ends.append(start)
    return ends


def _within_tokens(window: TokenWindow, start: int, message_ends: Sequence[int]) -> int:
    """How many of these messages fit together; at least one."""
    # Counting each message alone keeps the work linear. The sum is close to the count of the whole, which decides.
    taken, tokens, previous = 0, 0, start
    for end in message_ends:
        tokens += window.count(window.text[previous:end])
        if tokens > window.max_tokens:
            break
        taken, previous = taken + 1, end
    while taken > 1 and not window.fits(start, message_ends[taken - 1]):
        taken -= 1
    return max(1, taken)
