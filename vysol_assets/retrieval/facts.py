"""The graph's facts that bear on a question, and those of them that earn a place beside passages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vysol_assets.index.citations import Citations
from vysol_assets.index.terms import terms
from vysol_assets.index.words import Numbers
from vysol_assets.knowledge.known import Knowledge, KnownFact
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.ranker import Judge, Ranked
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Scope

_NEAREST = 30


_FAIR_LOGIT = 0.0  # from here up, the cross-encoder holds that a text answers the question
_FAIR_PROMISE = 0.7
_MOST_BESIDE_PASSAGES = 3
_BEST_PASSAGES = 10
_JUDGED = 15
_MOST_OF_A_PASSAGE = 0.8


def find_facts(
    knowledge: Knowledge, citations: Citations, scope: Scope, seeds: Sequence[int], vector: Sequence[float] | None
) -> list[Result]:
    """Those in the chunks of the `seeds` passages and, with a vector, the nearest of all. They have no scores yet."""
    facts = knowledge.facts_in([(scope.source_of(n).book_number, int(scope.snapshot.chunk[n])) for n in seeds])
    if vector is not None:
        facts += knowledge.facts_near(vector, _NEAREST)
    found: dict[tuple[str, int, int], Result] = {}
    names: dict[tuple[str, int, int], dict[str, None]] = {}
    for fact in facts:
        if result := _cited(citations, scope, fact):
            # One sentence may link several pairs.
            key = (result.text, result.book_number, result.start)
            found.setdefault(key, result)
            names.setdefault(key, {}).update(dict.fromkeys(result.entities))
    return [replace(result, entities=tuple(names[key])) for key, result in found.items()]


def _cited(citations: Citations, scope: Scope, fact: KnownFact) -> Result | None:
    """Where the scope first supports it."""
    for source, chunk, start, end in fact.places:
        # An episode has the time of its first message, so its later ones may be beyond the date.
        if scope.admits_span(source, start, end):
            place, name = citations.place(source, start), scope.sources[source.revision].name
            where = (name, source.book_number, chunk, start, end, place.section, place.page)
            time = place.time if fact.verbatim else fact.valid_at
            return Result("fact", fact.text, 0.0, *where, time, fact.invalid_at, (fact.subject, fact.object))
    return None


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


def best_prose(scope: Scope, ranked: Ranked) -> Numbers:
    """The passages whose sentences may stand as facts. A turn is short enough to be shown whole."""
    best = ranked.numbers[:_BEST_PASSAGES]
    return best[~scope.snapshot.is_turn[best]]


def beside_passages(
    scope: Scope, question: Question, ranked: Ranked, facts: Sequence[Result], judge: Judge | None
) -> list[Result]:
    """The few that answer the question, on the passages' scale: one after every other passage."""

    def adds_nothing(fact: Result) -> bool:
        """It quotes a turn, or most of a passage."""
        snapshot, length = scope.snapshot, fact.end - fact.start
        over = scope.passages_over(scope.books[fact.book_number], fact.start, fact.end)
        return length == len(fact.text) and any(
            snapshot.is_turn[n] or length > _MOST_OF_A_PASSAGE * (snapshot.end[n] - snapshot.start[n]) for n in over
        )

    judged = rank_facts(scope, question, ranked, [fact for fact in facts if not adds_nothing(fact)], judge, _JUDGED)
    fair = [fact for fact in judged if fact.score > (_FAIR_LOGIT if judge else _FAIR_PROMISE)][:_MOST_BESIDE_PASSAGES]
    behind = [*ranked.scores[: 2 * len(fair) : 2].tolist(), *ranked.scores[-1:].tolist() * len(fair)]
    return [replace(fact, score=round(score - 1e-4, 4)) for fact, score in zip(fair, behind, strict=False)]
