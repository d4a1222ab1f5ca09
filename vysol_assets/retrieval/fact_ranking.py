"""Ranking facts, and choosing those that earn a place beside passages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vysol_assets.retrieval.index.terms import terms
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.ranking import Judge, Ranked
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Scope

_FAIR_LOGIT = 0.0  # from here up, the cross-encoder holds that a text answers the question
_MOST_BESIDE_PASSAGES = 5
_LEADING = 5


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


def beyond_passages(scope: Scope, ranked: Ranked, facts: Sequence[Result]) -> list[Result]:
    """The few that answer the question, on the passages' scale: each just behind the passage of its own rank.

    A quoted sentence never takes the place of a leading passage that holds it, nor of a turn.
    """
    leading = set(ranked.numbers[:_LEADING].tolist())
    kept: list[Result] = []
    for fact in facts:
        over = scope.passages_over(scope.books[fact.book_number], fact.start, fact.end)
        repeats = fact.end - fact.start == len(fact.text) and any(
            n in leading or scope.snapshot.is_turn[n] for n in over
        )
        if fact.score > _FAIR_LOGIT and not repeats and len(kept) < _MOST_BESIDE_PASSAGES:
            beside = ranked.scores[: 2 * len(kept) + 1]
            kept.append(replace(fact, score=round(float(beside[-1]), 4) - 1e-4) if len(beside) else fact)
    return kept
