"""The evidence that a passage answers a question: its own words and meaning, and those of the text around it."""

import re
from datetime import date, timedelta

import numpy as np

from vysol_assets.retrieval.dates import Period
from vysol_assets.retrieval.index.pages import Codes
from vysol_assets.retrieval.index.snapshot import NO_TIME
from vysol_assets.retrieval.index.words import Mask, Numbers, Scores
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope

type Signals = dict[str, Scores]

_DAY = 86_400
_EPOCH = date(1970, 1, 1)
_SITTING = 6 * 3600  # turns further apart than this are not one exchange
_REACH = 8
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_DAYS_TO_TELL = 10  # people speak of a day on that day, or in the days after it
_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|tomorrow|today|tonight|ago|recently|since|weekend|(?:19|20)\d\d"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this|past) (?:week|month|year|night|morning|summer|winter"
    r"|spring|autumn|fall|mon|tue|wed|thu|fri|sat|sun)\w*"
    r"|(?:years|months|weeks)|other day)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b")


def neighbours(scope: Scope, numbers: Numbers, offsets: Numbers) -> tuple[Numbers, Mask]:
    """For each passage and offset, the passage there, and whether it is admitted and part of the same sitting."""
    snapshot = scope.snapshot
    wanted = numbers[:, None] + offsets
    near = np.clip(wanted, 0, snapshot.count - 1)
    together = snapshot.revision[near] == snapshot.revision[numbers, None]
    together &= np.abs(snapshot.time[near].astype(float) - snapshot.time[numbers, None]) <= _SITTING
    return near, together & (near == wanted) & scope.admitted[near]


def spread(name: str, scope: Scope, numbers: Numbers, scores: Scores) -> Signals:
    """A score as each passage has it, as its neighbours do, and at its best nearby. `scores` covers the index."""
    near, together = neighbours(scope, numbers, _OFFSETS)
    around = np.where(together, scores[near], 0.0)
    asked = around[:, _REACH - 1]
    return {
        name: around[:, _REACH],
        f"{name}_before": asked,
        f"{name}_after": around[:, _REACH + 1],
        f"{name}_two_away": np.maximum(around[:, _REACH - 2], around[:, _REACH + 2]),
        f"{name}_nearby": (around * (1 - np.abs(_OFFSETS) / (2 * _REACH))).max(axis=1),
    }


def said_by_named(scope: Scope, question: Question, numbers: Numbers) -> Mask:
    snapshot = scope.snapshot
    named = np.zeros(len(numbers), bool)
    for speaker, revision in question.speakers:
        named |= (snapshot.speaker[numbers] == speaker) & (revision is None or snapshot.revision[numbers] == revision)
    return named


def timeliness(scope: Scope, question: Question, numbers: Numbers) -> Scores:
    """From 1 for a passage of the very time that the question names, to 0. A long period counts for less."""
    seconds = scope.snapshot.time[numbers]
    days, position = np.unique(np.where(seconds == NO_TIME, NO_TIME, seconds // _DAY), return_inverse=True)
    fits = [
        0.0 if day == NO_TIME else max(_fit(_EPOCH + timedelta(day), period) for period in question.periods)
        for day in days.tolist()
    ]
    return np.array(fits, float)[position]


def _fit(day: date, period: Period) -> float:
    first, length = period.first.toordinal(), (period.last - period.first).days
    since = day.toordinal() - first
    if period.recurs:
        since = (day.replace(year=period.first.year).toordinal() - first + 30) % 366 - 30
    away = max(0, since - length) / _DAYS_TO_TELL + max(0, -since) / (_DAYS_TO_TELL / 3)
    return (1.0 if length < 7 else 0.8 if length < 100 else 0.3) * (0.8 * 0.4**away if away else 1.0)


def manner(scope: Scope, question: Question, numbers: Numbers) -> Signals:
    """What makes a turn more than small talk, whatever was asked."""
    snapshot = scope.snapshot
    texts = snapshot.texts(numbers)
    return {
        "length": np.log(np.clip(snapshot.end[numbers] - snapshot.start[numbers], 20, 300) / 150),
        "first_person": np.array([bool(_FIRST_PERSON.search(text)) for text in texts], float),
        "asks": np.array([text.endswith("?") for text in texts], float),
        "tells_when": np.array([bool(_TELLS_WHEN.search(text)) for text in texts], float) * (1 + question.asks_when),
    }


def standardized(scores: Scores, admitted: Mask) -> Scores:
    """Cosines, from 0 for one that is ordinary for this query to 1 for the best."""
    held = scores[admitted]
    if not len(held):
        return np.zeros_like(scores)
    ordinary = held.mean() if len(held) > 1 else 0.0
    return np.asarray(np.maximum((scores - ordinary) / max(held.max() - ordinary, 1e-6), -0.3) * admitted)


def likeness(codes: Codes, weights: Scores) -> Scores:
    """How close each vector is to those with the most weight, itself apart, beyond what all have in common."""
    vectors = codes / np.maximum(np.linalg.norm(codes.astype(np.float32), axis=1, keepdims=True), 1)
    vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return np.asarray(vectors @ (weights @ vectors))
