"""The graph's facts that bear on a question, and those of them that earn a place beside passages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import loaded_at
from vysol_assets.errors import VysolError
from vysol_assets.extractors.extractor import short
from vysol_assets.graph.knowledge import Knowledge
from vysol_assets.graph.store import GRAPH_REFUSED, GraphStore
from vysol_assets.index.citations import Citations
from vysol_assets.index.terms import terms
from vysol_assets.index.words import Numbers
from vysol_assets.knowledge.known import KnownFact
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.ranker import Judge, Ranked
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Scope
from vysol_assets.world.reader import WorldReader

_NEAREST = 30


_FAIR_LOGIT = 0.0  # from here up, the cross-encoder holds that a text answers the question
_FAIR_PROMISE = 0.7
_MOST_BESIDE_PASSAGES = 3
_BEST_PASSAGES = 10
_JUDGED = 15
_MOST_OF_A_PASSAGE = 0.8


def episodes_holding(catalog: Catalog, scope: Scope, numbers: Sequence[int]) -> list[str]:
    """The loaded episodes in which these passages begin."""
    return loaded_at(catalog, ((scope.source_of(number).id, int(scope.snapshot.start[number])) for number in numbers))


def find_facts(
    reader: WorldReader,
    citations: Citations,
    store: GraphStore,
    scope: Scope,
    seeds: Sequence[str],
    vector: Sequence[float] | None,
) -> list[Result]:
    """Those of the `seeds` episodes and, with a vector, the nearest of all. They have no scores yet."""
    knowledge = Knowledge(reader.catalog, store, reader.world, scope.filters.until, scope.filters.as_of)
    facts = knowledge.facts_of_episodes(seeds)
    if vector is not None:
        for group in knowledge.groups:
            facts += knowledge.facts(_nearest(store, group, vector), group)
    found: dict[tuple[str, int, int], Result] = {}
    names: dict[tuple[str, int, int], dict[str, None]] = {}
    for fact in facts:
        for result in _cited(reader, citations, scope, fact):
            # One sentence links every pair of the names in it.
            key = (result.text, result.book_number, result.start)
            found.setdefault(key, result)
            names.setdefault(key, {}).update(dict.fromkeys(result.entities))
    return [replace(result, entities=tuple(names[key])) for key, result in found.items()]


def _nearest(store: GraphStore, group: str, vector: Sequence[float]) -> list[str]:
    def ask(query: str) -> list[str]:
        rows = store.read(group, f"{query} RETURN found.uuid AS uuid", vector=short(vector), limit=_NEAREST)
        return [row["uuid"] for row in rows]

    try:
        return ask(store.nearest("RELATES_TO"))
    except VysolError as error:
        if error.problem != GRAPH_REFUSED:
            raise
    # The vector index may not be there yet, or be loading after a start. A scan needs none, and fails on all else.
    return ask(
        f"""MATCH ()-[found:RELATES_TO]->() WHERE found.group_id = $group AND found.fact_embedding IS NOT NULL
        WITH found, {store.similarity("found.fact_embedding")} AS score ORDER BY score DESC LIMIT $limit"""
    )


def _cited(reader: WorldReader, citations: Citations, scope: Scope, fact: KnownFact) -> Iterator[Result]:
    """At most once: where the scope first supports it."""
    for episode, source in fact.supporters:
        if source.revision not in scope.sources:
            continue
        start, end = fact.start, fact.end
        if episode.uuid != fact.episode.uuid:
            start, end = episode.start_offset, episode.end_offset
            if fact.verbatim:
                chunk = reader.chunk(source, episode.chunk_number)
                start = chunk.start + chunk.text.index(fact.text, start - chunk.start)
                end = start + len(fact.text)
        place = citations.place(source, start)
        # An episode has the time of its first message, so its later ones may be beyond the date.
        if scope.admits_span(source, start, end):
            where = (source.name, source.book_number, episode.chunk_number, start, end, place.section, place.page)
            time = place.time if fact.verbatim else fact.valid_at
            yield Result("fact", fact.text, 0.0, *where, time, fact.invalid_at, (fact.subject_name, fact.object_name))
            return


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
