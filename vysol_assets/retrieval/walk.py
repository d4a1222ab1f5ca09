"""The walk: results are picked one at a time, and each of the first opens routes to more.

A question of two hops needs a passage that looks little like it, which no first look would find.
"""

import numpy as np

from vysol_assets.errors import as_text
from vysol_assets.index.words import Numbers, Scores
from vysol_assets.retrieval.hops import Hop, hops_from, onward
from vysol_assets.retrieval.judge import UNRELATED, Judge, as_reported
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.names import Names
from vysol_assets.retrieval.ranker import LEADING_THE_SECTION, STEP, Method, Ranked, in_section
from vysol_assets.retrieval.signals import Signals, promised, signals_of, weighed

_POOL = 120
_CHARACTERS_JUDGED = 14_000  # some 85 turns, or 30 paragraphs
_HOPS_JUDGED = (5, 3, 2, 1)  # from each pick that is followed
_HOPS_KEPT = 30


class Walk:
    """A route is a way to a passage: straight from the question, or by a hop from a pick. Their odds add up."""

    def __init__(self, look: Look, names: Names, judge: Judge | None, method: Method) -> None:
        self._look, self._names, self._judge, self._method = look, names, judge, method
        self._snapshot = look.scope.snapshot
        self._logits: dict[int, float] = {}
        self._firsts: dict[int, float] = {}
        self._picks: list[int] = []
        self._top = 0.0  # the best score of the first look
        # These have an element for each route.
        self._numbers, self._via = np.zeros(0, np.int64), list[str]()
        self._signals: Signals = {}

    def run(self, first: Ranked) -> Ranked:
        look, pool = self._look, first.numbers[:_POOL]
        if self._judge:
            lengths = np.maximum(self._snapshot.end[pool] - self._snapshot.start[pool], 150)
            judged = pool[np.cumsum(lengths) <= _CHARACTERS_JUDGED]
            logits = self._judge(look.question.text, as_reported(look.scope, look.question, judged))
            self._logits = dict(zip(judged.tolist(), logits.tolist(), strict=True))
        self._top = self._first(pool).max()
        judgement = self._judged(pool)
        first_look = self._first(pool) - self._top
        self._add(
            pool, [""] * len(pool), first=first_look, judged=judgement, is_judged=np.isin(pool, list(self._logits))
        )
        picked, via = [], dict[int, str]()
        while True:
            numbers, scores, routes = self._standing()
            via |= {n: self._via[route] for n, route in zip(numbers.tolist(), routes.tolist(), strict=True)}
            if len(self._picks) == len(_HOPS_JUDGED) or not len(numbers):
                break
            self._picks.append(int(numbers[0]))
            picked.append(scores[0])
            # What a named speaker said is found by the speaker: on such questions, hops only cost recall.
            if self._method.hops and not (look.question.spoken and self._snapshot.is_turn[numbers[0]]):
                self._hop(float(scores[0] - np.logaddexp.reduce(scores)))
        rest = ~np.isin(first.numbers, self._numbers)
        tail = first.scores[rest] - first.scores[rest].max(initial=0) + min([*picked, *scores])
        falling = np.minimum.accumulate(np.concatenate([picked, scores, tail]))
        every = np.concatenate([np.array(self._picks, np.int64), numbers, first.numbers[rest]])
        return Ranked(every, falling - STEP * np.arange(len(every)), via, self._logits)

    def _first(self, numbers: Numbers) -> Scores:
        if new := sorted(set(numbers.tolist()) - self._firsts.keys()):
            scores = weighed(signals_of(self._look, np.array(new)), self._method.weights["first"])
            self._firsts |= zip(new, scores.tolist(), strict=True)
        return np.array([self._firsts[number] for number in numbers.tolist()])

    def _judged(self, numbers: Numbers) -> Scores:
        return _scaled([self._logits.get(number, UNRELATED) for number in numbers.tolist()])

    def _add(self, numbers: Numbers, via: list[str], **signals: np.ndarray) -> None:
        before, added = np.zeros(len(self._numbers)), np.zeros(len(numbers))
        self._signals = {
            name: np.concatenate([self._signals.get(name, before), signals.get(name, added)])
            for name in self._signals | signals
        }
        self._numbers = np.concatenate([self._numbers, numbers])
        self._via += via

    def _standing(self) -> tuple[Numbers, Scores, Numbers]:
        """The passages that are left, best first, with their scores and the best route to each."""
        numbers, revision, table = self._numbers, self._snapshot.revision, "walk" if self._judge else "unjudged walk"
        signals = self._signals | {"same_source": 1.0 * np.isin(revision[numbers], revision[self._picks])}
        left = np.flatnonzero(~np.isin(numbers, self._picks))
        if self._method.observe:
            self._method.observe(table, numbers[left], {n: s[left] for n, s in signals.items()}, self._picks[:])
        scores = weighed(signals, self._method.weights[table]) + promised(self._look, numbers)
        left = left[np.argsort(-scores[left], kind="stable")]
        distinct, best, places = np.unique(numbers[left], return_index=True, return_inverse=True)
        total = np.full(len(distinct), -np.inf)
        np.logaddexp.at(total, places, scores[left])
        total += in_section(self._look, distinct, total, LEADING_THE_SECTION - len(self._picks))
        order = np.argsort(-total, kind="stable")
        return distinct[order], total[order], left[best[order]]

    def _hop(self, odds: float) -> None:
        """From the last pick. The judge is asked the question that is left, so a hop need not look like the whole."""
        look, snapshot, seed = self._look, self._snapshot, self._picks[-1]
        (passage,), wanted = snapshot.passages([seed]), ~look.held(np.array([seed]))[0]
        if not (hops := self._uncopied(hops_from(look, self._names, seed, passage, wanted))):
            return
        numbers, left = np.array([hop.target for hop in hops]), float(look.worth @ wanted)
        is_home = np.array([hop.how != "name" for hop in hops])
        is_cited = np.array([hop.how in ("reference", "definition") for hop in hops])
        signals = {
            "hop": np.ones(len(hops)),
            "hop_first": self._first(numbers) - self._top,
            "seed": np.full(len(hops), odds),
            "rarity": np.array([hop.rarity for hop in hops]),
            "home": 1.0 * is_home,
            "bearing": np.array([hop.bearing for hop in hops]) / max(1 - left, 0.1),
            "rest": look.held(numbers) @ (look.worth * wanted) / max(left, 0.1),
            "inward": 1.0 * ((snapshot.revision[numbers] == snapshot.revision[seed]) | is_cited),
        }
        signals["inward_name"] = signals["inward"] * ~is_home
        order = np.argsort(-weighed(signals, self._method.weights["unjudged walk"]), kind="stable")
        kept = order[np.sort(np.unique(numbers[order], return_index=True)[1])][:_HOPS_KEPT]
        signals, hops = {name: values[kept] for name, values in signals.items()}, [hops[at] for at in kept]
        if self._judge:
            texts = as_reported(look.scope, look.question, numbers[kept[: _HOPS_JUDGED[len(self._picks) - 1]]])
            asked = zip(hops, texts, strict=False)
            logits = [self._judge(onward(look, wanted, hop), [text])[0] for hop, text in asked]
            signals["onward"] = np.pad(_scaled(logits), (0, len(hops) - len(logits)))
            signals["inward_onward"] = signals["onward"] * signals["inward"]
        origin = passage.section.rpartition(" > ")[2] or as_text(look.scope.source_of(seed).path.name)
        self._add(numbers[kept], [f'{hop.how} "{hop.name}", from {origin}' for hop in hops], **signals)

    def _uncopied(self, hops: list[Hop]) -> list[Hop]:
        """Without those to a text that there is a route to in another source."""
        wording, revision = self._snapshot.wording, self._snapshot.revision
        shown = dict(zip(wording[self._numbers].tolist(), revision[self._numbers].tolist(), strict=True))
        return [
            hop for hop in hops if shown.setdefault(wording[hop.target], revision[hop.target]) == revision[hop.target]
        ]


def _scaled(logits: list[float]) -> Scores:
    """From 0, as for what was not judged, to about 2."""
    return np.asarray((np.array(logits) - UNRELATED) / 10)
