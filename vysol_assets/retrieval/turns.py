"""Recognising who speaks, in transcripts and in plain text written as `Speaker: words`."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from vysol_assets.retrieval.dates import moment_in

_ASIDE = r"(?:\[[^\]\n]{1,60}\]|\([^)\n]{1,60}\))"
_WORD = r"[^\W\d_a-z][\w.'’-]{0,24}"
_LABEL = re.compile(
    rf"(?:[-*>] )?(?P<stamp>(?:{_ASIDE}:? ?|[A-Z]{{0,2}}[0-9][0-9:./T-]{{0,24}}Z? (?:[-|] )?){{0,3}})"
    rf"(?P<label>[*_]{{0,2}}(?P<name>{_WORD}(?: (?:{_WORD}|[0-9]{{1,2}})){{0,2}}|user|assistant)[*_]{{0,2}}"
    rf"(?P<aside> ?{_ASIDE})?[*_]{{0,2}}(?::[*_]{{0,2}}[ \t]+|：))(?=\S)"
)
ROLES = frozenset(("user", "assistant", "human", "system", "ai"))


class Label(NamedTuple):
    speaker: str
    start: int  # of the name, after any list mark or time stamp
    end: int
    time: datetime | None


def label_at(text: str, start: int = 0) -> Label | None:
    match = _LABEL.match(text, start)
    if not match:
        return None
    stamp = match["stamp"] + (match["aside"] or "")
    time = moment_in(stamp) if stamp else None
    # A stamp that is no date may be all that tells this turn from another, so it stays.
    begins = match.start("label" if time or not match["stamp"] else "stamp")
    return Label(match["name"], begins, match.end(), time)


def is_dialogue(labels: Sequence[Label], lines: int, known: frozenset[str]) -> bool:
    """Whether labelled lines are turns, rather than notes or the fields of a form. `known` have just been speaking."""
    counts = Counter(label.speaker for label in labels)
    if not known.isdisjoint(counts):
        return True
    recurring = sum(count for count in counts.values() if count > 1)
    return len(counts) > 1 and 2 * recurring >= len(labels) and 6 * len(labels) >= lines


def spoken(text: str) -> str:
    """A turn without its label."""
    label = label_at(text)
    return text[label.end :] if label else text
