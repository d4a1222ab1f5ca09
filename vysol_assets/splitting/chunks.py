"""A parsed source to its chunks, by the splitter that suits its layout."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.records import Chunk, ParsedSource, Span
from vysol_assets.settings.world import SplitterSettings
from vysol_assets.splitting.counters import load_counter
from vysol_assets.splitting.markdown import scan
from vysol_assets.splitting.outline import Outline
from vysol_assets.splitting.prose import prose_ends
from vysol_assets.splitting.sections import section_ends
from vysol_assets.splitting.windows import TokenWindow, Window

SPLITTER_VERSION: int = 1
"""Any change that moves a cut needs a new version beside the old, because a world keeps the one it began with."""

UNKNOWN_VERSION = Problem(
    "unknown_splitter_version",
    "The world was split by a splitter version that this VySol does not have.",
    "Upgrade VySol, or ingest into a new world.",
    Kind.INPUT,
)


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


class Split(NamedTuple):
    chunks: list[Chunk]
    headings: list[Span]


def split_source(
    source: ParsedSource, settings: SplitterSettings, key_prefix: str, version: int = SPLITTER_VERSION
) -> Split:
    """The chunks of a source, which join to its text, and its headings."""
    if version != SPLITTER_VERSION:
        raise VysolError(UNKNOWN_VERSION, version=version)
    text, overlap = source.text, settings.overlap
    if not text:
        return Split([], [])
    units = [span for span in source.spans if span.kind in ("message", "record") and span.start < span.end]
    headings = [span for span in source.spans if span.kind == "heading"]
    contexts: list[str] = []
    if source.layout == "records" and units:
        ends = _unit_ends(units, len(text))
    elif source.layout == "messages" and units:
        ends = pack_messages(_window(text, settings), _unit_ends(units, len(text)))
    elif source.layout == "markdown" or headings:
        outline = scan(text) if source.layout == "markdown" else Outline.from_headings(text, headings)
        ends = section_ends(_window(text, settings), outline)
        headings, contexts = outline.headings, outline.contexts(text, [0, *ends[:-1]])
    else:
        ends = prose_ends(_window(text, settings))

    labels = {span.start: span.label for span in units if span.kind == "record"}
    rows = zip(ends, contexts or [""] * len(ends), _times(units, ends, source.reference_time), strict=True)
    chunks = []
    start = 0
    for n, (end, context, time) in enumerate(rows):
        key = labels.get(start) or f"{key_prefix}:c{n}"
        before = text[start - overlap if start > overlap else 0 : start]
        # A third of the cost of calling Chunk.
        chunks.append(tuple.__new__(Chunk, (n + 1, key, start, end, text[start:end], before, context, time)))
        start = end
    return Split(chunks, headings)


def stored_spans(source: ParsedSource, headings: Sequence[Span]) -> list[Span]:
    """The source's structure, with the headings that the splitter found."""
    return [*headings, *(span for span in source.spans if span.kind != "heading")]


def _window(text: str, settings: SplitterSettings) -> Window:
    if settings.max_tokens is None or settings.tokenizer is None:
        return Window(text, settings.chunk_size, settings.lookback)
    count = load_counter(settings.tokenizer)
    return TokenWindow(text, settings.chunk_size, settings.lookback, settings.max_tokens, count)


def _unit_ends(units: Sequence[Span], length: int) -> list[int]:
    """Where messages or records end. Closing on the length keeps every character even if the spans stop short."""
    return sorted({span.end for span in units if span.end < length} | {length})


def _times(units: Sequence[Span], ends: Sequence[int], fallback: datetime | None) -> list[datetime | None]:
    """For each chunk the first time in it, else the last time before it, else the fallback."""
    timed = [span for span in units if span.time]
    if not timed:
        return [fallback] * len(ends)
    times = []
    first = 0
    for end in ends:
        after = bisect_left(timed, end, first, key=lambda span: span.start)
        times.append(timed[first].time if first < after else timed[first - 1].time if first else fallback)
        first = after
    return times
