"""Ranking passages: a weighted sum of signals, for the first look.

A score is about the logarithm of the odds that a passage is wanted. benchmarks/fit.py makes weights.json.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from vysol_assets.index.words import Numbers, Scores
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.signals import Signals, Weights, promised, signals_of, weighed

_WITHIN_SECTION, LEADING_THE_SECTION = 5.0, 3
STEP = 1e-3


def _fitted() -> dict[str, Weights]:
    return dict(json.loads(files(__package__).joinpath("weights.json").read_bytes()))


@dataclass(frozen=True, slots=True)
class Method:
    """What a benchmark may change. `observe` is shown a table's name, the rows before a pick, and the earlier picks."""

    weights: Mapping[str, Weights] = field(default_factory=_fitted)
    hops: bool = True
    observe: Callable[[str, Numbers, Signals, list[int]], None] | None = None


@dataclass(frozen=True, slots=True)
class Ranked:
    """Passages, best first."""

    numbers: Numbers = field(default_factory=lambda: np.zeros(0, np.int64))
    scores: Scores = field(default_factory=lambda: np.zeros(0))
    via: Mapping[int, str] = field(default_factory=dict)
    logits: Mapping[int, float] = field(default_factory=dict)  # of those that were judged

    @classmethod
    def of(cls, numbers: Numbers, scores: Scores) -> "Ranked":
        order = np.lexsort((numbers, -scores))
        return cls(numbers[order], scores[order])


def rank(look: Look, method: Method) -> Ranked:
    """Of the passages that have one text in several sources, only the best is kept, or else the latest."""
    numbers, snapshot = look.candidates(), look.scope.snapshot
    signals = signals_of(look, numbers)
    if method.observe:
        method.observe("first", numbers, signals, [])
    scores = weighed(signals, method.weights["first"]) + promised(look, numbers)
    scores += in_section(look, numbers, scores, LEADING_THE_SECTION)
    shown: dict[int, int] = {}
    order = np.lexsort((numbers, -snapshot.time[numbers].astype(float), -scores.round(1))).tolist()
    wording, revision = snapshot.wording[numbers].tolist(), snapshot.revision[numbers].tolist()
    kept = [at for at in order if shown.setdefault(wording[at], revision[at]) == revision[at]]
    return Ranked.of(numbers[kept], scores[kept])


def in_section(look: Look, numbers: Numbers, scores: Scores, leading: int) -> Scores:
    """An addressed section's `leading` best come first, and its others soon. With nothing else asked, all in order."""
    inside, added = np.flatnonzero(look.addressed[numbers]), np.zeros(len(numbers))
    if len(inside):
        order = np.argsort(numbers[inside] if look.is_only_address else -scores[inside], kind="stable")
        lead = np.ptp(scores) + _WITHIN_SECTION
        if look.is_only_address:
            added[inside[order]] = scores.max() - scores[inside[order]] + lead - STEP * np.arange(len(inside))
        else:
            added[inside] = _WITHIN_SECTION
            added[inside[order[: max(leading, 0)]]] += lead
    return added
