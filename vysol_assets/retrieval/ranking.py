"""Ranking passages: candidates from words, vectors and dates; a weighted sum of signals; then the cross-encoder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vysol_assets.retrieval import signals
from vysol_assets.retrieval.index.pages import Codes
from vysol_assets.retrieval.index.words import Numbers, Scores
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.retrieval.signals import Signals

type Judge = Callable[[Sequence[str]], np.ndarray]
"""Gives the cross-encoder's logit for each text."""

_CANDIDATES = 150

# A score is about the logarithm of the odds that the passage is wanted.
TURN_WEIGHTS = {
    "words": 3.0,
    "words_before": 1.2,
    "words_after": 0.5,
    "words_two_away": 0.6,
    "words_nearby": 1.2,
    "meaning": 3.0,
    "meaning_before": 1.0,
    "meaning_after": 0.5,
    "meaning_two_away": 0.4,
    "meaning_nearby": 1.0,
    "speaker": 2.5,
    "timely": 4.0,
    "length": 0.5,
    "first_person": 0.5,
    "asks": -0.3,
    "tells_when": 0.5,
    "judged": 0.3,
}
PROSE_WEIGHTS = {"words": 3.5, "words_nearby": 0.5, "meaning": 3.0, "meaning_nearby": 0.5, "timely": 4.0, "judged": 0.4}


@dataclass(frozen=True, slots=True)
class Ranked:
    """Passages, best first."""

    numbers: Numbers
    scores: Scores
    signals: Signals

    @classmethod
    def empty(cls) -> "Ranked":
        return cls(np.zeros(0, np.int64), np.zeros(0), {})

    def sorted(self) -> "Ranked":
        order = np.lexsort((self.numbers, -self.scores))
        return Ranked(self.numbers[order], self.scores[order], {name: s[order] for name, s in self.signals.items()})


def rank(scope: Scope, question: Question, *, words: bool, code: Codes | None, wanted: int) -> Ranked:
    snapshot, admitted = scope.snapshot, scope.admitted
    depth = max(_CANDIDATES, wanted)
    dense: Signals = {}
    found = [np.zeros(0, np.int64)]
    if words and snapshot.words:
        hits, scores = snapshot.words.best(question.words, question.phrase, admitted, 2 * depth)
        dense["words"] = np.zeros(snapshot.count)
        dense["words"][hits] = scores / scores.max(initial=1e-9)
        found.append(hits[:depth])
    if code is not None:
        usable = admitted & snapshot.embedded
        dense["meaning"] = signals.standardized(snapshot.similarities(code, usable), usable)
        found.append(_highest(dense["meaning"], np.flatnonzero(usable), depth))
    if question.periods and dense:
        dated = np.flatnonzero(admitted)
        dense["timely"] = np.zeros(snapshot.count)
        dense["timely"][dated] = signals.timeliness(scope, question, dated)
        found.append(_highest(np.sum(list(dense.values()), axis=0), dated[dense["timely"][dated] > 0.3], depth))
    numbers = np.unique(np.concatenate(found))
    near, together = signals.neighbours(scope, numbers[snapshot.is_turn[numbers]], np.arange(-2, 3))
    numbers = np.union1d(numbers, near[together & snapshot.is_turn[near]])

    known: Signals = {}
    if "timely" in dense:
        known["timely"] = dense.pop("timely")[numbers]
    for name, values in dense.items():
        known |= signals.spread(name, scope, numbers, values)
    if snapshot.is_turn[numbers].any():
        known |= signals.manner(scope, question, numbers)
        known["speaker"] = signals.said_by_named(scope, question, numbers).astype(float)
    return _weighed(scope, numbers, known)


def rerank(scope: Scope, ranked: Ranked, judge: Judge) -> Ranked:
    numbers = ranked.numbers
    best = numbers[:80]
    logits = judge([passage.in_context() for passage in scope.snapshot.passages(best.tolist())])
    judged = np.zeros(len(numbers))
    judged[: len(best)] = logits + 11.5
    return _weighed(scope, numbers, ranked.signals | {"judged": judged})


def _weighed(scope: Scope, numbers: Numbers, known: Signals) -> Ranked:
    def total(weights: Mapping[str, float]) -> Scores:
        return sum((weights.get(name, 0.0) * values for name, values in known.items()), np.zeros(len(numbers)))

    return Ranked(
        numbers, np.where(scope.snapshot.is_turn[numbers], total(TURN_WEIGHTS), total(PROSE_WEIGHTS)), known
    ).sorted()


def _highest(scores: Scores, among: Numbers, count: int) -> Numbers:
    return among if len(among) <= count else among[np.argpartition(-scores[among], count)[:count]]
