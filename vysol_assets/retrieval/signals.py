"""The evidence that a passage answers a question: its own words and meaning, and those of the text around it."""

from datetime import date, timedelta

import numpy as np

from vysol_assets.index.dates import Period
from vysol_assets.index.snapshot import NO_TIME
from vysol_assets.index.words import Mask, Numbers, Scores
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope

type Signals = dict[str, Scores]

_EPOCH = date(1970, 1, 1)
_SITTING = 6 * 3600  # turns further apart than this are not one exchange
_REACH = 8
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_DAYS_TO_TELL = 10  # people speak of a day on that day, or in the days after it
_USUAL_TURN = 300


def neighbours(scope: Scope, numbers: Numbers, offsets: Numbers) -> tuple[Numbers, Mask]:
    """For each passage and offset, the passage there, and whether it is admitted and part of the same sitting."""
    snapshot = scope.snapshot
    wanted = numbers[:, None] + offsets
    near = np.clip(wanted, 0, snapshot.count - 1)
    together = snapshot.revision[near] == snapshot.revision[numbers, None]
    together &= np.abs(snapshot.time[near].astype(float) - snapshot.time[numbers, None]) <= _SITTING
    return near, together & (near == wanted) & scope.admitted[near]


def spread(name: str, scope: Scope, numbers: Numbers, scores: Scores | Mask) -> Signals:
    """A score as each passage has it, as its neighbours do, and at its best nearby. `scores` covers the index."""
    near, together = neighbours(scope, numbers, _OFFSETS)
    around = np.where(together, scores[near], 0.0)
    return {
        name: around[:, _REACH],
        f"{name}_before": around[:, _REACH - 1],
        f"{name}_after": around[:, _REACH + 1],
        f"{name}_two_away": np.maximum(around[:, _REACH - 2], around[:, _REACH + 2]),
        f"{name}_nearby": (around * (1 - np.abs(_OFFSETS) / (2 * _REACH))).max(axis=1),
    }


def said_by_named(scope: Scope, question: Question) -> Mask:
    """For every passage of the index."""
    snapshot = scope.snapshot
    named = np.zeros(snapshot.count, bool)
    for speaker, revision in question.speakers:
        named |= (snapshot.speaker == speaker) & (revision is None or snapshot.revision == revision)
    return named & scope.admitted


def timeliness(scope: Scope, question: Question) -> Scores:
    """From 1 for a passage of the very time that the question names, to 0. A long period counts for less."""
    days, position = scope.snapshot.days
    fits = [
        0.0 if day == NO_TIME else max(_fit(_EPOCH + timedelta(day), period) for period in question.periods)
        for day in days.tolist()
    ]
    return np.asarray(np.array(fits, float)[position] * scope.admitted)


def _fit(day: date, period: Period) -> float:
    first, length = period.first.toordinal(), (period.last - period.first).days
    since = day.toordinal() - first
    if period.recurs:
        since = (day.replace(year=period.first.year).toordinal() - first + 30) % 366 - 30
    away = max(0, since - length) / _DAYS_TO_TELL + max(0, -since) / (_DAYS_TO_TELL / 3)
    return (1.0 if length < 7 else 0.8 if length < 100 else 0.3) * (0.8 * 0.4**away if away else 1.0)


def lengths(scope: Scope, numbers: Numbers) -> Signals:
    """How far a turn is from the usual length: a short one is small talk, and a long one takes the reader's room."""
    snapshot = scope.snapshot
    length = np.log(np.maximum(snapshot.end[numbers] - snapshot.start[numbers], 20) / _USUAL_TURN)
    return {
        "short": np.maximum(-length, 0),
        "long": np.maximum(length, 0),
        "turn": np.ones(len(numbers)),  # offsets what the rest add, so that turns and prose compare
    }


def standardized(scores: Scores, admitted: Mask) -> Scores:
    """Cosines, from 0 for one that is ordinary for this query to 1 for the best."""
    held = scores[admitted]
    if not len(held):
        return np.zeros_like(scores)
    ordinary = held.mean() if len(held) > 1 else 0.0
    return np.asarray(np.maximum((scores - ordinary) / max(held.max() - ordinary, 1e-6), -0.3) * admitted)
