"""Cutting a source into passages: whole turns, and paragraphs of a few sentences. None crosses a chunk."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from vysol_assets.catalog.sources import Source, Stretch, latest_added
from vysol_assets.extractors.document import Document, Section
from vysol_assets.extractors.sections import find_sections
from vysol_assets.index.citations import Locator
from vysol_assets.index.surroundings import Surroundings
from vysol_assets.index.turns import ROLES, Line, is_dialogue, label_at
from vysol_assets.records import Chunk, Span
from vysol_assets.splitting import cut_points
from vysol_assets.splitting.dates import moment_of
from vysol_assets.splitting.sentences import CHAT_STAMP, sentence_spans
from vysol_assets.world.reader import WorldReader

LONGEST = 800
_USUAL = 500
_SCRAP = 160  # a paragraph shorter than this says too little alone
_LINE = re.compile(r"^[^\S\n]*\S.*", re.MULTILINE)
_DATING = re.compile(r"[\[(][^\])\n]{6,80}[\])]\s*|[^\n]{6,80}\n\s*(?=\S)")
_LEAD_IN = re.compile(r"\n[^\S\n]*\n(\S[^\n]*:)\s*\Z")
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n\s*")


class Passage(NamedTuple):
    """`text` is the source's parsed text from `start` to `end`."""

    chunk: int
    start: int
    end: int
    text: str
    speaker: str  # empty outside conversations
    time: datetime | None
    section: str
    page: int | None
    heading: str = ""  # the nearest marked one. It is embedded too, so another wording would cost every vector
    names: str = ""  # what its document says of itself
    header: str = ""  # of the table whose rows it holds
    aside: bool = False  # a heading alone, or part of a table of contents, a licence or the like

    def in_context(self) -> str:
        """What is embedded. It holds nothing from later in the source."""
        if self.speaker:
            return self.text if self.speaker in self.text[:100] else f"{self.speaker}: {self.text}"
        return self.text if self.heading in self.text[:200] else f"{self.heading}: {self.text}"


class _Piece(NamedTuple):
    start: int  # in the chunk
    end: int
    speaker: str = ""
    time: datetime | None = None
    divisible: bool = False


def passages_of(reader: WorldReader, source: Source, held: Sequence[int] = ()) -> Iterator[Passage]:
    chunks = list(reader.chunks(source))
    return cut_passages(chunks, reader.spans(source), source.added, held, conversation=source.conversation)


def cut_passages(
    chunks: Sequence[Chunk],
    spans: Sequence[Span],
    added: Sequence[Stretch] = (),
    held: Sequence[int] = (),
    *,
    conversation: bool = False,
) -> Iterator[Passage]:
    """In order. Together they hold everything but white space, front matter, and the marks and dates that open turns.

    `held` is where an index's passages of this text start. Paragraphs stay divided there, to keep their vectors.
    """
    document = Document("".join(chunk.text for chunk in chunks), spans, conversation=conversation)
    sections = find_sections(document)
    locator, around, cutter = Locator(spans, sections), Surroundings(document, sections), _Cutter()
    messages = [span for span in spans if span.kind == "message"]
    headings = _headings(document, sections)
    edges, is_first = [edge for stretch in added for edge in stretch[:2]], True
    for chunk in (chunk for chunk in chunks if chunk.end > around.body):
        titles = _within(headings, chunk)
        if said := _within(messages, chunk):
            pieces = list(cutter.messages(chunk.text, said))
        else:
            pieces = list(cutter.block(chunk.text, max(0, around.body - chunk.start), len(chunk.text), titles))
        pieces = [part for piece in _with_lead_ins(chunk, pieces, held) for part in _divided(chunk, piece, held)]
        for start, end, speaker, time, _ in _by_age(pieces, chunk, titles, edges) if added else pieces:
            raw = chunk.text[start:end]
            if text := raw.strip():
                start += len(raw) - len(raw.lstrip())
                # Headings that open a passage all belong to its section.
                inner = [title.start for title in titles if start <= title.start < start + len(text)]
                place = locator.at(chunk.start + start)
                section, _, dated, heading = locator.at(chunk.start + inner[-1]) if inner else place
                start, end = chunk.start + start, chunk.start + start + len(text)
                time = time or dated or latest_added(added, start, end) or chunk.reference_time
                time = time and around.by_own_clock(time).replace(microsecond=0)
                beside = (around.names(is_first=is_first), around.header(start))
                is_bare = any(title.start < end - chunk.start <= title.end for title in titles)
                yield Passage(
                    chunk.number,
                    start,
                    end,
                    text,
                    speaker,
                    time,
                    section,
                    place.page,
                    heading,
                    *beside,
                    is_bare or around.is_furniture(start, end),
                )
                is_first = False


def _headings(document: Document, sections: Sequence[Section]) -> list[Span]:
    """The lines that open the sections, marked or not."""
    text, marked = document.text, {span.start: span for span in document.spans if span.kind == "heading"}
    return [
        marked.get(start) or Span("heading", start, text.find("\n", start) % (len(text) + 1)) for start, *_ in sections
    ]


def _by_age(pieces: Iterable[_Piece], chunk: Chunk, headings: Sequence[Span], edges: Sequence[int]) -> Iterator[_Piece]:
    """Cuts between old text and what was added later, where a paragraph or a sentence ends."""
    text = chunk.text
    for piece in pieces:
        inside = edges[bisect_right(edges, chunk.start + piece.start) : bisect_left(edges, chunk.start + piece.end)]
        for edge in (edge - chunk.start for edge in inside if not piece.time):
            end = piece.start + len(text[piece.start : edge].rstrip())
            is_title = any(heading.start < end <= heading.end for heading in headings)
            if end > piece.start and not is_title and (text[end - 1] in ".!?。！？" or _PARAGRAPH_END.match(text, end)):
                yield piece._replace(end=edge)
                piece = piece._replace(start=edge)
        yield piece


def _within(spans: Sequence[Span], chunk: Chunk) -> list[Span]:
    """The spans that start in the chunk, with offsets into its text."""
    first, after = (bisect_left(spans, edge, key=lambda span: span.start) for edge in (chunk.start, chunk.end))
    return [
        span._replace(start=span.start - chunk.start, end=min(span.end, chunk.end) - chunk.start)
        for span in spans[first:after]
    ]


class _Cutter:
    """Carries who has been speaking, and the last date written on a line of its own, from chunk to chunk."""

    def __init__(self) -> None:
        self._speakers: frozenset[str] = frozenset()
        self._time: datetime | None = None

    def messages(self, text: str, messages: Sequence[Span]) -> Iterator[_Piece]:
        stamps = (CHAT_STAMP.match(text, message.start) if message.time else None for message in messages)
        starts = [stamp.end() if stamp else message.start for stamp, message in zip(stamps, messages, strict=True)]
        bodies = [start + len(message.label) + len(": ") for start, message in zip(starts, messages, strict=True)]
        datings = [_DATING.match(text, body, message.end) for body, message in zip(bodies, messages, strict=True)]
        datings = [dating if dating and moment_of(dating[0]) else None for dating in datings]
        # A conversation between people is often stored under a chat's roles, with their names in the text.
        labels = [
            label_at(text, dating.end() if dating else body) if message.label.lower() in ROLES else None
            for message, body, dating in zip(messages, bodies, datings, strict=True)
        ]
        named = [label for label in labels if label]
        said = [Line(text[message.start : message.end], label) for message, label in zip(messages, labels, strict=True)]
        if 2 * len(named) > len(messages) and is_dialogue(said, self._speakers):
            self._speakers = frozenset(label.speaker for label in named)
        for message, start, body, dating, label in zip(messages, starts, bodies, datings, labels, strict=True):
            self._time = (dating and moment_of(dating[0])) or (label and label.time) or self._time
            turn = _Piece(start, message.end, message.label, message.time or self._time)
            if text.count("\n", body, message.end) > 4 and (turns := self._turns(text, body, message.end, ())):
                # A whole conversation, pasted into one message.
                turns[0] = turns[0]._replace(start=start, speaker=turns[0].speaker or turn.speaker)
                yield from (piece._replace(time=piece.time or turn.time) for piece in turns)
            elif label and label.speaker in self._speakers:
                yield from _turn(text, turn._replace(start=label.start, speaker=label.speaker))
            else:
                yield from _turn(text, turn)

    def block(self, text: str, start: int, end: int, headings: Sequence[Span]) -> Iterable[_Piece]:
        if turns := self._turns(text, start, end, headings):
            self._speakers = frozenset(piece.speaker for piece in turns) - {""}
            return turns
        self._speakers, self._time = frozenset(), None
        return (_Piece(*extent, divisible=True) for extent in _paragraphs(text, start, end, headings))

    def _turns(self, text: str, start: int, end: int, headings: Sequence[Span]) -> list[_Piece]:
        if text.find(":", start, end) < 0 and text.find("：", start, end) < 0:
            return []
        lines = dict(_lines(text, start, end))
        if not is_dialogue(list(lines.values()), self._speakers):
            return []
        titles = {heading.start for heading in headings}
        opened: list[tuple[int, _Piece]] = []
        for (at, line), following in zip(lines.items(), [*lines.values(), None][1:], strict=True):
            if label := line.label:
                self._time = label.time or self._time
                opened.append((at, _Piece(at + label.start, end, label.speaker, self._time)))
                continue
            opens_talk = (line.apart or at in titles or not opened) and bool(following and following.label)
            if (moment := moment_of(line.text, titled=opens_talk)) or at in titles or not opened:
                self._time = moment or (None if at in titles else self._time)
                opened.append((at, _Piece(at, end, "", self._time)))
        ends = [*(at for at, _ in opened[1:]), end]
        return [
            part for (_, piece), end in zip(opened, ends, strict=True) for part in _turn(text, piece._replace(end=end))
        ]


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, Line]]:
    """Those that are not blank, by their offsets. "Date: 8 May 2023" has no speaker."""
    reached = 0
    for line in _LINE.finditer(text[start:end]):
        label = None if moment_of(line[0]) else label_at(line[0])
        yield start + line.start(), Line(line[0], label, apart=line.start() > reached + 1)
        reached = line.end()


def _turn(text: str, turn: _Piece) -> Iterator[_Piece]:
    if turn.end - turn.start <= LONGEST:
        yield turn
    else:
        for start, end in _paragraphs(text, turn.start, turn.end, ()):
            yield turn._replace(start=start, end=end, divisible=True)


def _paragraphs(text: str, start: int, end: int, headings: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """A cut depends on little but the paragraphs around it, so that an edit leaves the other passages as they were."""
    titles = {heading.start: heading.end for heading in headings}
    edges = sorted({start, end, *titles, *(gap.end() for gap in _PARAGRAPH_END.finditer(text, start, end))})
    opened, bare = start, True  # bare: nothing but headings since `opened`
    for first, after in pairwise(edges):
        ample = first - opened >= _SCRAP and (after - first >= _SCRAP or after - opened > _USUAL)
        if not bare and (first in titles or ample):
            yield opened, first
            opened, bare = first, True
        bare = bare and not text[titles.get(first, first) : after].strip()
    yield opened, end


def _with_lead_ins(chunk: Chunk, pieces: list[_Piece], held: Sequence[int]) -> list[_Piece]:
    """A short paragraph that ends in a colon goes with what it introduces, unless an index has them apart."""
    for at, (piece, following) in enumerate(pairwise(pieces)):
        start, cut = pieces[at].start, chunk.start + following.start
        lead_in = _LEAD_IN.search(chunk.text, max(start, piece.end - _SCRAP), piece.end)
        is_held = bisect_left(held, cut + _SCRAP // 10) > bisect_left(held, cut)
        is_prose = piece.divisible and following.divisible and not (piece.speaker or following.speaker)
        is_fixed = is_held or chunk.text.startswith("#", following.start)
        if lead_in and is_prose and not is_fixed and lead_in.start() - start >= _SCRAP // 2:
            pieces[at] = pieces[at]._replace(end=lead_in.start(1))
            pieces[at + 1] = following._replace(start=lead_in.start(1))
    return pieces


def _divided(chunk: Chunk, piece: _Piece, held: Sequence[int]) -> list[_Piece]:
    if not piece.divisible or piece.end - piece.start <= LONGEST - _SCRAP:
        return [piece]
    first = chunk.start + piece.end - len(chunk.text[piece.start : piece.end].lstrip())
    cuts = [cut - chunk.start for cut in held[bisect_right(held, first) : bisect_left(held, chunk.start + piece.end)]]
    parts = list(pairwise([piece.start, *cuts, piece.end]))
    if not cuts or any(len(chunk.text[start:end].strip()) > LONGEST for start, end in parts):
        parts = list(_even_parts(chunk.text, piece.start, piece.end))
    return [piece._replace(start=start, end=end) for start, end in parts]


def _even_parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut between sentences where there are any."""
    stops = [start + opening for opening, _ in sentence_spans(text[start:end])]
    while end - start > LONGEST - _SCRAP:
        aim = start + (end - start) // -((start - end) // _USUAL)
        low, high = start + _SCRAP, min(start + LONGEST, end - _SCRAP // 2)
        if near := stops[bisect_left(stops, low) : bisect_right(stops, high)]:
            cut = min(near, key=lambda stop: abs(stop - aim))
        else:
            cut = start + cut_points(text[start : aim + _SCRAP], aim - start, _SCRAP)[0]
        yield start, cut
        start = cut
    yield start, end
