"""The graph's facts that bear on a question, and those of them that earn a place beside passages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vysol_assets.index.terms import plain
from vysol_assets.knowledge.known import Cited, Knowledge, KnownFact
from vysol_assets.retrieval.judge import Judge, glossed
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.ranker import Ranked
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Scope

_NEAREST = 30
_FAIR_LOGIT = 0.0  # from here up, the cross-encoder holds that a text answers the question
_FAIR_PROMISE = 0.7
_MOST_BESIDE_PASSAGES = 3
_JUDGED = 10
_EXACT = 30.0  # more than any two logits differ by


def find_facts(
    knowledge: Knowledge, scope: Scope, seeds: Sequence[int], vector: Sequence[float] | None
) -> list[Result]:
    """Those in the chunks of the `seeds` passages and, with a vector, the nearest of all. They have no scores yet."""
    facts = knowledge.facts_in([(scope.source_of(n).book_number, int(scope.snapshot.chunk[n])) for n in seeds])
    if vector is not None:
        facts += knowledge.facts_near(vector, _NEAREST)
    found: dict[tuple[str, int, int], Result] = {}
    names: dict[tuple[str, int, int], dict[str, None]] = {}
    for fact in facts:
        if result := _cited(scope, fact):
            # One sentence may link several pairs.
            key = (result.text, result.book_number, result.start)
            found.setdefault(key, result)
            names.setdefault(key, {}).update(dict.fromkeys(result.entities))
    return [replace(result, entities=tuple(names[key])) for key, result in found.items()]


def _cited(scope: Scope, fact: KnownFact) -> Result | None:
    """Where the scope first supports it."""
    for source, chunk, start, end in fact.places:
        # An episode has the time of its first message, so its later ones may be beyond the date.
        if scope.admits_span(source, start, end) and (over := scope.passages_over(source, start, end)):
            (place,) = scope.snapshot.passages(over[:1])
            cited = Cited(scope.sources[source.revision], chunk, start, end).record()
            cited |= {"section": place.section, "page": place.page, "invalid_at": fact.invalid_at}
            time = place.time if fact.verbatim else fact.valid_at
            return Result("fact", fact.text, 0.0, **cited, time=time, entities=(fact.subject, fact.object))
    return None


def rank_facts(look: Look, ranked: Ranked, facts: Sequence[Result], judge: Judge | None, most: int) -> list[Result]:
    """Best first: by the words that they share with the question and the rank of their evidence, then by the judge."""
    scope, question = look.scope, look.question
    places = {number: place for place, number in enumerate(ranked.numbers.tolist())}

    def promise(fact: Result) -> float:
        over = scope.passages_over(scope.books[fact.book_number], fact.start, fact.end)
        exact = sum(bool(asked.exactly.search(plain(fact.text))) for asked in question.words if asked.exactly)
        nearest = min((places.get(number, 1000) for number in over), default=1000)
        return (
            float(look.worth @ look.words_in(fact.text))
            + 2 / (4 + nearest)
            + _EXACT * (exact + bool(look.addressed[over].any()))
        )

    promising = sorted(((promise(fact), fact) for fact in facts), key=lambda pair: -pair[0])[:most]
    scores = np.array([score for score, _ in promising])
    if judge and promising:
        scores = scores + judge(question.text, [glossed(question, fact.text) for _, fact in promising])
    scored = (replace(fact, score=round(score, 4)) for score, (_, fact) in zip(scores.tolist(), promising, strict=True))
    return sorted(scored, key=lambda fact: -fact.score)


def beside_passages(look: Look, ranked: Ranked, facts: Sequence[Result], judge: Judge | None) -> list[Result]:
    """The few that answer the question in other words than the text's, each after every other passage."""
    judged = rank_facts(
        look, ranked, [fact for fact in facts if fact.end - fact.start != len(fact.text)], judge, _JUDGED
    )
    fair = [fact for fact in judged if fact.score > (_FAIR_LOGIT if judge else _FAIR_PROMISE)][:_MOST_BESIDE_PASSAGES]
    behind = [*ranked.scores[: 2 * len(fair) : 2].tolist(), *ranked.scores[-1:].tolist() * len(fair)]
    return [replace(fact, score=round(score - 1e-4, 4)) for fact, score in zip(fair, behind, strict=False)]
