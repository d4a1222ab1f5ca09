"""Ranking passages: a weighted sum of signals, and then the walk, which picks each result in the light of the last.

A score is about the logarithm of the odds that a passage is wanted. benchmarks/fit.py makes weights.json.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from vysol_assets.index.words import Mask, Numbers, Scores
from vysol_assets.retrieval.hops import Hop, hops_from, onward
from vysol_assets.retrieval.judge import UNRELATED, Judge, as_reported
from vysol_assets.retrieval.names import Names
from vysol_assets.retrieval.signals import Look, Signals, Weights, weighed

_POOL = 100
_CHARACTERS_JUDGED = 13_000  # some 65 turns, or 26 paragraphs
_SEEDS, _HOPS_KEPT, _HOPS_JUDGED = 4, 30, (6, 4, 2, 2)
_PICKS = 8
_WITHIN_SECTION, _LEADING_THE_SECTION = 5.0, 3
_STEP = 1e-3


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
    signals = look.signals(numbers)
    if method.observe:
        method.observe("first", numbers, signals, [])
    scores = weighed(signals, method.weights["first"]) + look.promised(numbers)
    scores += _in_section(look, numbers, scores)
    shown: dict[int, int] = {}
    order = np.lexsort((numbers, -snapshot.time[numbers].astype(float), -scores.round(1))).tolist()
    wording, revision = snapshot.wording[numbers].tolist(), snapshot.revision[numbers].tolist()
    kept = [at for at in order if shown.setdefault(wording[at], revision[at]) == revision[at]]
    return Ranked.of(numbers[kept], scores[kept])


def _in_section(look: Look, numbers: Numbers, scores: Scores) -> Scores:
    """An addressed section's best passages lead, and its others follow closely. With nothing else asked, in order."""
    inside, added = np.flatnonzero(look.addressed[numbers]), np.zeros(len(numbers))
    if len(inside):
        order = np.argsort(numbers[inside] if look.is_only_address else -scores[inside], kind="stable")
        lead = np.ptp(scores) + _WITHIN_SECTION
        if look.is_only_address:
            added[inside[order]] = scores.max() - scores[inside[order]] + lead - _STEP * np.arange(len(inside))
        else:
            added[inside] = _WITHIN_SECTION
            added[inside[order[:_LEADING_THE_SECTION]]] += lead
    return added


class Walk:
    """A route is a way to a passage: straight from the question, or by a hop from a pick. Their odds add up."""

    def __init__(self, look: Look, names: Names, judge: Judge | None, method: Method) -> None:
        self._look, self._names, self._judge, self._method = look, names, judge, method
        self._table = "walk" if judge else "unjudged walk"
        self._snapshot, self._weights = look.scope.snapshot, method.weights[self._table]
        self._logits: dict[int, float] = {}
        self._firsts: dict[int, float] = {}
        self._numbers, self._held = np.zeros(0, np.int64), np.zeros((0, len(look.sought)), bool)
        self._signals: Signals = {}
        self._via: list[str] = []
        self._picks: list[int] = []
        self._wanted = np.ones(len(look.sought), bool)

    def run(self, first: Ranked) -> Ranked:
        pool = first.numbers[:_POOL]
        lengths = self._snapshot.end[pool] - self._snapshot.start[pool]
        judged = pool[np.cumsum(np.maximum(lengths, 200)) <= _CHARACTERS_JUDGED]
        if self._judge:
            texts = as_reported(self._look.scope, self._look.question, judged)
            self._logits = dict(
                zip(judged.tolist(), self._judge(self._look.question.text, texts).tolist(), strict=True)
            )
        self._top = float(self._first(pool).max())
        self._add(pool, self._own(pool), self._look.held(pool), [""] * len(pool))
        picked, via = [], dict[int, str]()
        while True:
            numbers, scores, routes = self._standing()
            via |= {n: self._via[route] for n, route in zip(numbers.tolist(), routes.tolist(), strict=True)}
            if len(self._picks) == _PICKS or not len(numbers):
                break
            self._picks.append(int(numbers[0]))
            picked.append(scores[0])
            self._wanted = self._wanted & ~self._held[routes[0]]
            if self._method.hops and len(self._picks) <= _SEEDS:
                odds = float(scores[0] - np.logaddexp.reduce(scores))
                self._hop(int(numbers[0]), odds, self._held[routes[0]])
        rest = ~np.isin(first.numbers, self._numbers)
        tail = first.scores[rest] - first.scores[rest].max(initial=0) + min([*picked, *scores])
        falling = np.minimum.accumulate(np.concatenate([picked, scores, tail]))
        every = np.concatenate([np.array(self._picks, np.int64), numbers, first.numbers[rest]])
        return Ranked(every, falling - _STEP * np.arange(len(every)), via, self._logits)

    def _first(self, numbers: Numbers) -> Scores:
        if new := sorted(set(numbers.tolist()) - self._firsts.keys()):
            scores = weighed(self._look.signals(np.array(new)), self._method.weights["first"])
            self._firsts |= zip(new, scores.tolist(), strict=True)
        return np.array([self._firsts[number] for number in numbers.tolist()])

    def _own(self, numbers: Numbers) -> Signals:
        logits = np.array([self._logits.get(number, UNRELATED) for number in numbers.tolist()])
        judged = (logits - UNRELATED) / 10
        return {
            "first": self._first(numbers) - self._top,
            "judged": judged,
            "turn_judged": judged * self._snapshot.is_turn[numbers],
            "is_judged": 1.0 * np.isin(numbers, list(self._logits)),
        }

    def _add(self, numbers: Numbers, signals: Signals, held: Mask, via: list[str]) -> None:
        before, added = np.zeros(len(self._numbers)), np.zeros(len(numbers))
        self._signals = {
            name: np.concatenate([self._signals.get(name, before), signals.get(name, added)])
            for name in {**self._signals, **signals}
        }
        self._numbers, self._held = np.concatenate([self._numbers, numbers]), np.concatenate([self._held, held])
        self._via += via

    def _standing(self) -> tuple[Numbers, Scores, Numbers]:
        """The passages that are left, best first, with their scores and the best route to each."""
        snapshot, numbers, picks = self._snapshot, self._numbers, np.array(self._picks, np.int64)
        likeness = snapshot.directions(numbers) @ snapshot.directions(picks).T
        same = snapshot.revision[numbers, None] == snapshot.revision[picks]
        is_turn = snapshot.is_turn[numbers]
        beside = 1.0 * (same & (np.abs(numbers[:, None] - picks) == 1)).any(axis=1)
        like = likeness[:, :3].max(axis=1, initial=0)
        signals = self._signals | {
            "new_words": self._held @ (self._look.worth * self._wanted) * bool(len(picks)),
            "beside": beside,
            "turn_beside": beside * is_turn,
            "like": like,
            "turn_like": like * is_turn,
            "same_source": 1.0 * same.any(axis=1),
        }
        left = np.flatnonzero(~np.isin(numbers, picks))
        if self._method.observe:
            self._method.observe(self._table, numbers[left], {n: s[left] for n, s in signals.items()}, self._picks[:])
        scores = weighed(signals, self._weights) + self._look.promised(numbers)
        left = left[np.argsort(-scores[left], kind="stable")]
        distinct, best, places = np.unique(numbers[left], return_index=True, return_inverse=True)
        total = np.full(len(distinct), -np.inf)
        np.logaddexp.at(total, places, scores[left])
        total += (
            _in_section(self._look, distinct, total)
            if len(picks) < _LEADING_THE_SECTION
            else _WITHIN_SECTION * self._look.addressed[distinct]
        )
        order = np.argsort(-total, kind="stable")
        return distinct[order], total[order], left[best[order]]

    def _hop(self, seed: int, odds: float, held_by_seed: Mask) -> None:
        """The judge is asked the question that is left, so a second hop need not look like the whole of it."""
        look, snapshot = self._look, self._snapshot
        (passage,) = snapshot.passages([seed])
        wanted = ~held_by_seed
        copied = set(snapshot.wording[[*self._picks]].tolist())
        hops = [
            hop
            for hop in hops_from(look, self._names, seed, passage, wanted)
            if snapshot.wording[hop.target] not in copied
        ]
        if not hops:
            return
        numbers = np.array([hop.target for hop in hops])
        held, left = look.held(numbers), float(look.worth @ wanted)
        own = self._own(numbers)
        is_home = np.array([hop.how != "name" for hop in hops])
        rarity = np.array([hop.rarity for hop in hops])
        ones = np.ones(len(hops))
        signals = {
            "hop": ones,
            "hop_first": own["first"],
            "hop_judged": own["judged"],
            "seed_odds": odds * ones,
            "seed_rank": np.log(len(self._picks)) * ones,
            "seed_first": float(self._first(np.array([seed]))[0] - self._top) * ones,
            "seed_judged": (self._logits.get(seed, UNRELATED) - UNRELATED) / 10 * ones,
            "seed_left": left * ones,
            "rarity": rarity,
            "home": 1.0 * is_home,
            "home_opening": 1.0 * is_home * snapshot.opens[numbers],
            "bearing": np.array([hop.bearing for hop in hops]) / max(1 - left, 0.1),
            "rest": held @ (look.worth * wanted) / max(left, 0.1),
            "inward": 1.0 * (snapshot.revision[numbers] == snapshot.revision[seed]) * ~is_home,
        }
        order = np.argsort(-weighed(signals, self._method.weights["unjudged walk"]), kind="stable")
        kept = order[np.sort(np.unique(numbers[order], return_index=True)[1])][:_HOPS_KEPT]
        signals = {name: values[kept] for name, values in signals.items()}
        hops = [hops[at] for at in kept]
        if self._judge:
            judged = hops[: _HOPS_JUDGED[len(self._picks) - 1]]
            texts = as_reported(look.scope, look.question, numbers[kept[: len(judged)]])
            logits = [
                self._judge(onward(look, wanted, hop.name), [text])[0] for hop, text in zip(judged, texts, strict=True)
            ]
            signals["onward"] = np.pad((np.array(logits) - UNRELATED) / 10, (0, len(hops) - len(judged)))
            signals["is_onward"] = 1.0 * (np.arange(len(hops)) < len(judged))
        origin = passage.section.rpartition(" > ")[2] or look.scope.source_of(seed).path.name
        self._add(numbers[kept], signals, held[kept], [_told(hop, origin) for hop in hops])


def _told(hop: Hop, origin: str) -> str:
    return f'{hop.how} "{hop.name}", from {origin}'
