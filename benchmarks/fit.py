"""Fits the ranking's weights, and writes them to vysol_assets/retrieval/weights.json.

    python -m benchmarks.fit GOLD CORPUS [--home DIR] [--rounds N] [--ablate]

It uses every other question of HotpotQA and MuSiQue, and every fourth of FairytaleQA. For what no public set here has,
it adds half of our conversations, in a world with the stories, and half of our questions on the two RFCs in CORPUS.
Each set counts the same. The loss is that of picking each piece of evidence that is still missing ahead of all that is
no evidence. What a walk sees depends on its weights, so each round searches with those of the last, and
the fit is to what all rounds saw.
With --ablate it writes nothing, and prints how the loss on the other questions grows without each signal.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.question_sets import PUBLIC, Case, load, remember_logits
from vysol_assets.catalog.connection import Catalog
from vysol_assets.retrieval import ranker
from vysol_assets.retrieval.ranker import Method
from vysol_assets.retrieval.search import Searcher
from vysol_assets.settings.home import Home

SETS = (*PUBLIC, "mixed", "quic")
SHRINKAGE = 1e-3
FADING = 0.7  # how much less each later pick counts


class Choice(NamedTuple):
    """Rows, of which some lead to one piece of evidence and the others to none."""

    signals: dict[str, np.ndarray]
    right: np.ndarray
    weight: float


def choices(catalog: Catalog, world: str, cases: Sequence[Case], weights: dict) -> Iterator[tuple[str, Choice]]:
    seen: list[tuple] = []
    with Searcher(catalog, world, method=Method(weights, observe=lambda *shown: seen.append(shown))) as searcher:
        for case in cases:
            seen.clear()
            searcher.search(case.question)
            with patch.object(searcher, "judge", return_value=None):
                searcher.search(case.question)
            scope = searcher.look.scope
            homes = [scope.passages_over(scope.books[book], start, end) for book, start, end in case.evidence]
            for table, numbers, signals, picks in seen[1:]:  # both searches begin with the same first look
                rows = np.array([np.isin(numbers, home) for home in homes])
                for home, right in zip(homes, rows, strict=True):
                    if right.any() and not any(pick in home for pick in picks):
                        kept = right | ~rows.any(axis=0)
                        shown = {name: values[kept].astype(np.float32) for name, values in signals.items()}
                        yield table, Choice(shown, right[kept], FADING ** len(picks) / len(homes) / len(cases))


class Problem:
    def __init__(self, found: Sequence[Choice], names: Sequence[str]) -> None:
        self.rows = np.column_stack(
            [np.concatenate([each.signals.get(name, 0.0 * each.right) for each in found]) for name in names]
        )
        self.right = np.concatenate([each.right for each in found])
        self.group = np.repeat(np.arange(len(found)), [len(each.right) for each in found])
        self.weight = np.array([each.weight for each in found])

    def shares(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, and each row's share of the odds of its choice: among all rows, and among the right ones."""
        odds = np.exp((self.rows @ weights).clip(-60, 60))
        total, right = np.bincount(self.group, odds), np.bincount(self.group, odds * self.right)
        loss = self.weight @ np.log(total / right) / self.weight.sum()
        return loss, odds / total[self.group], odds * self.right / right[self.group]

    def solve(self, used: np.ndarray) -> np.ndarray:
        """By Newton's method, with the weights of the signals that are not `used` held at 0."""
        weights, pull = np.zeros(len(used)), (self.weight / self.weight.sum())[self.group]
        starts, rows = np.flatnonzero(np.diff(self.group, prepend=-1)), self.rows * used

        def cost(at: np.ndarray) -> float:
            return self.shares(at)[0] + SHRINKAGE / 2 * at @ at

        for _ in range(30):
            _, among_all, among_right = self.shares(weights)
            means = np.add.reduceat(rows * among_all[:, None], starts)
            curvature = (rows.T * (pull * among_all)) @ rows - (means.T * pull[starts]) @ means
            slope = rows.T @ (pull * (among_all - among_right)) + SHRINKAGE * weights
            step = np.linalg.solve(curvature + SHRINKAGE * np.eye(len(used)), slope)
            before = cost(weights)
            while cost(weights - step) > before and np.abs(step).max() > 1e-4:
                step /= 2
            weights -= step
            if np.abs(step).max() < 0.005:
                break
        return weights


def gather(catalog: Catalog, sets: dict, weights: dict, *, fitted: bool) -> dict[str, dict[str, list[Choice]]]:
    found: dict[str, dict[str, list[Choice]]] = defaultdict(lambda: defaultdict(list))
    for name, (world, cases) in sets.items():
        chosen = [case for case in cases if case.fitted == fitted]
        for table, choice in choices(catalog, world, chosen[:: 1 + len(chosen) // 300], weights):
            found[table][name].append(choice)
    return found


def pooled(by_set: dict[str, list[Choice]]) -> tuple[Problem, list[str]]:
    every = [choice for found in by_set.values() for choice in found]
    names = sorted({name for choice in every for name in choice.signals})
    return Problem(every, names), names


def ablate(fitting: dict, held_out: dict) -> None:
    print("| Table | Without |", *(f"{name} |" for name in SETS))
    for table, by_set in fitting.items():
        problem, names = pooled(by_set)
        tests = [Problem(held_out[table][name], names) for name in SETS]
        losses = []
        for without in (None, *names):
            weights = problem.solve(np.array([name != without for name in names]))
            losses.append(np.array([test.shares(weights)[0] for test in tests]))
            cells = (f"{loss:+.3f} |" for loss in losses[-1] - (losses[0] if without else 0))
            print(f"| {table} | {without or 'nothing: the loss itself'} |", *cells, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path, metavar="GOLD")
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--home", type=Path, help="Keep the worlds here, for another run.")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    weights = dict(Method().weights)
    remember_logits()
    with tempfile.TemporaryDirectory() as scratch, Catalog(Home(arguments.home or Path(scratch))) as catalog:
        sets = {name: load(catalog, name, arguments.gold, arguments.corpus) for name in SETS}
        if arguments.ablate:
            ablate(*(gather(catalog, sets, weights, fitted=fitted) for fitted in (True, False)))
            return
        seen: dict[str, dict[str, list[Choice]]] = defaultdict(dict)
        for number in range(arguments.rounds):
            for table, by_set in gather(catalog, sets, weights, fitted=True).items():
                seen[table] |= {f"{name} {number}": found for name, found in by_set.items()}
                problem, names = pooled(seen[table])
                weights[table] = dict(zip(names, problem.solve(np.ones(len(names))).round(2).tolist(), strict=True))
                weights[table] = {name: weight for name, weight in weights[table].items() if weight}
    Path(ranker.__file__).with_name("weights.json").write_text(json.dumps(weights, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
