"""Ranking facts, and choosing those that earn a place beside passages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vysol_assets.retrieval.assembling import READING
from vysol_assets.retrieval.index.terms import terms
from vysol_assets.retrieval.index.words import Numbers
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.ranking import Judge, Ranked
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Scope

_FAIR_LOGIT = 0.0  # from here up, the cross-encoder holds that a text answers the question
_FAIR_PROMISE = 0.7
_MOST_BESIDE_PASSAGES = 5
_RUNNERS_UP = 10
_JUDGED = 15


def rank_facts(
    scope: Scope, question: Question, ranked: Ranked, facts: Sequence[Result], judge: Judge | None, most: int
) -> list[Result]:
    """Best first: by the words that they share with the question and the rank of their evidence, then by the judge."""
    places = {number: place for place, number in enumerate(ranked.numbers.tolist())}
    total = sum(question.words.values()) or 1.0

    def promise(fact: Result) -> float:
        held = set(terms(fact.text))
        shared = sum(weight for forms, weight in question.words.items() if not held.isdisjoint(forms))
        over = scope.passages_over(scope.books[fact.book_number], fact.start, fact.end)
        return shared / total + 2 / (4 + min((places.get(number, 1000) for number in over), default=1000))

    promising = sorted(((promise(fact), fact) for fact in facts), key=lambda pair: -pair[0])[:most]
    scores = np.array([score for score, _ in promising])
    if judge and promising:
        scores = scores + judge([fact.text for _, fact in promising])
    scored = (replace(fact, score=round(score, 4)) for score, (_, fact) in zip(scores.tolist(), promising, strict=True))
    return sorted(scored, key=lambda fact: -fact.score)


def runners_up(scope: Scope, ranked: Ranked) -> Numbers:
    """The best passages of prose that the first reading has no room for. A sentence of one may still earn a place."""
    rest = ranked.numbers[len(_first_reading(scope, ranked)) :][:_RUNNERS_UP]
    return rest[~scope.snapshot.is_turn[rest]]


def beside_passages(
    scope: Scope, question: Question, ranked: Ranked, facts: Sequence[Result], judge: Judge | None
) -> list[Result]:
    """The few that answer the question, on the passages' scale: one after every other passage.

    A quoted sentence never takes the place of a turn, nor of a passage of the first reading.
    """
    leading = set(_first_reading(scope, ranked).tolist())

    def repeats(fact: Result) -> bool:
        over = scope.passages_over(scope.books[fact.book_number], fact.start, fact.end)
        return fact.end - fact.start == len(fact.text) and any(n in leading or scope.snapshot.is_turn[n] for n in over)

    judged = rank_facts(scope, question, ranked, [fact for fact in facts if not repeats(fact)], judge, _JUDGED)
    fair = [fact for fact in judged if fact.score > (_FAIR_LOGIT if judge else _FAIR_PROMISE)][:_MOST_BESIDE_PASSAGES]
    behind = [*ranked.scores[: 2 * len(fair) : 2].tolist(), *ranked.scores[-1:].tolist() * len(fair)]
    return [replace(fact, score=round(score - 1e-4, 4)) for fact, score in zip(fair, behind, strict=False)]


def _first_reading(scope: Scope, ranked: Ranked) -> Numbers:
    lengths = scope.snapshot.end[ranked.numbers] - scope.snapshot.start[ranked.numbers]
    return ranked.numbers[: int(np.searchsorted(np.cumsum(lengths), READING)) + 1]
