"""Recognising who speaks, in transcripts and in plain text written as `Speaker: words`."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from vysol_assets.splitting.dates import moment_of

_ASIDE = r"(?:\[[^\]\n]{1,60}\]|\([^)\n]{1,60}\))"
_WORD = r"[^\W\d_a-z][\w.'’-]{0,24}"
_LABEL = re.compile(
    rf"(?:[-*>] )?(?P<stamp>(?:{_ASIDE}:? ?|[A-Z]{{0,2}}[0-9][0-9:./T-]{{0,24}}Z? (?:[-|] )?){{0,3}})"
    rf"(?P<label>[*_]{{0,2}}(?P<name>{_WORD}(?: (?:{_WORD}|[0-9]{{1,2}})){{0,2}}|user|assistant)[*_]{{0,2}}"
    rf"(?P<aside> ?{_ASIDE})?[*_]{{0,2}}(?::[*_]{{0,2}}[ \t]+|：))(?=\S)"
)
_SPEECH = re.compile(r"\?(?![\w`])|？|\bI['’ ][a-z]|\b(?:me|[Mm]y)\b(?![-./])")
ROLES = frozenset(("user", "assistant", "human", "system", "ai"))


class Label(NamedTuple):
    speaker: str
    start: int  # of the name, after any list mark or time stamp
    end: int
    time: datetime | None


class Line(NamedTuple):
    text: str
    label: Label | None
    apart: bool = False  # whether a blank line comes before it


def label_at(text: str, start: int = 0) -> Label | None:
    match = _LABEL.match(text, start)
    if not match:
        return None
    stamp = match["stamp"] + (match["aside"] or "")
    time = moment_of(stamp, titled=True) if stamp else None
    # A stamp that is no date may be all that tells this turn from another, so it stays.
    begins = match.start("label" if time or not match["stamp"] else "stamp")
    return Label(match["name"], begins, match.end(), time)


def is_dialogue(lines: Sequence[Line], known: frozenset[str]) -> bool:
    """Whether labelled lines are turns, rather than notes or the fields of a form. `known` have just been speaking.

    Fields recur too, but once an entry. Speakers come straight back, or else they ask and speak of themselves.
    """
    counts = Counter(line.label.speaker for line in lines if line.label)
    if not known.isdisjoint(counts):
        return True
    turns, recurring = counts.total(), [speaker for speaker, count in counts.items() if count > 1]
    if len(counts) < 2 or 2 * sum(map(counts.__getitem__, recurring)) < turns or 6 * turns < len(lines):
        return False
    if all(speaker.lower() in ROLES for speaker in recurring):
        return True
    return 4 * max(_comebacks(lines), _speeches(lines)) >= turns


def _comebacks(lines: Sequence[Line]) -> int:
    """How often a speaker answers the answer, less how often a label follows itself, as a list's does.

    Uneven spacing shows that a new entry has begun instead.
    """
    return sum(
        -1 if second.label.speaker == third.label.speaker else first.label.speaker == third.label.speaker
        for first, second, third in zip(lines, lines[1:], lines[2:], strict=False)
        if first.label and second.label and third.label and second.apart == third.apart
    )


def _speeches(lines: Sequence[Line]) -> int:
    """How many labels open a paragraph with a question in it, or the first person."""
    count, open_turn = 0, False
    for line in lines:
        open_turn = bool(line.label) or (open_turn and not line.apart)
        if open_turn and _SPEECH.search(line.text):
            count, open_turn = count + 1, False
    return count


def spoken(text: str) -> str:
    """A turn without its label."""
    label = label_at(text)
    return text[label.end :] if label else text
