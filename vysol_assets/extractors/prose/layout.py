"""A source's sentences, each with what it is for and whose words it is."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from vysol_assets.extractors.document import Document, Stretches
from vysol_assets.extractors.prose.voices import CLOSING, SALUTATION, Voice
from vysol_assets.extractors.prose.words import readable
from vysol_assets.splitting.sentences import sentence_spans

_PICTURE = re.compile(
    r"!\[\[[^\]\n]{0,300}\]\]|!\[[^\]\n]{0,500}\]|\[(?i:image|photo|picture|illustration)\b[^\]]{0,500}\]"
)
_BLANK_LINE = re.compile(r"\n[ \t\r>]*\n")
_LOWER_CASE_WORD = re.compile(r"(?<![\w'’])(?!(?:of|the|and|in|to|at|by|de|a)\b)[^\W\dA-Z_]{2}")


class Sentence(NamedTuple):
    start: int
    end: int
    role: Literal["prose", "heading", "frame"]  # a frame states nothing: a salutation, signature, date line or label
    opens: bool  # it is the first of its paragraph or turn
    voice: Voice | None


def visible_text(document: Document, parts: Stretches) -> str:
    """The text at the same offsets, blank outside `parts` and where it is code, markup or a picture."""
    pieces, done = [], 0
    for start, end in parts:
        shown = _PICTURE.sub(lambda match: " " * len(match[0]), readable(document.text[start:end]))
        pieces += [" " * (start - done), shown]
        done = end
    return "".join(pieces).ljust(len(document.text))


def find_sentences(document: Document, visible: str, parts: Stretches, voices: Sequence[Voice]) -> Iterator[Sentence]:
    """In order. A turn's label is a sentence of its own."""
    text, done = document.text, 0
    headings = sorted((span.start, span.end) for span in document.spans if span.kind == "heading")
    starts = [voice.start for voice in voices]
    for start, end in _spans(text, parts, [voice for voice in voices if voice.chat]):
        shown = visible[start:end]
        if shown.isspace():
            continue
        voice: Voice | None = voices[at - 1] if (at := bisect_right(starts, start)) else None
        voice = voice if voice and start < voice.end else None
        opens = not done or bool(_BLANK_LINE.search(text, done, start)) or bool(voice and done <= voice.start)
        at = bisect_right(headings, (start, len(text)))
        if shown.startswith("#") or (at and start < headings[at - 1][1]):
            yield Sentence(start, end, "heading", opens, voice)
        else:
            yield Sentence(start, end, "frame" if _states_nothing(shown) else "prose", opens, voice)
        done = end


def _spans(text: str, parts: Stretches, turns: Sequence[Voice]) -> Iterator[tuple[int, int]]:
    starts = [turn.name.start for turn in turns]
    for first, last in parts:
        for turn in turns[bisect_left(starts, first) : bisect_left(starts, last)]:
            yield from _split(text, first, turn.name.start)
            first = min(turn.start, last)
            yield turn.name.start, first
        yield from _split(text, first, last)


def _split(text: str, first: int, last: int) -> list[tuple[int, int]]:
    return [(first + start, first + end) for start, end in sentence_spans(text[first:last])]


def _states_nothing(sentence: str) -> bool:
    if len(sentence) > 80:
        return False
    if SALUTATION.match(sentence) and len(sentence.split()) < 6 and sentence.rstrip('_*”"')[-1] != ".":
        return True
    return not (_LOWER_CASE_WORD.search(sentence) or sentence[0] == "|") or bool(CLOSING.search(sentence))
