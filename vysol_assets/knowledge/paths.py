"""The chain of facts that joins two entities."""

import math
from collections import defaultdict
from collections.abc import Collection
from heapq import heappop, heappush

from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.knowledge.known import Knowledge, KnownFact

_LINKS = f"""
    SELECT least(subject_id, object_id), greatest(subject_id, object_id),
        first(fact_id ORDER BY invalid_at IS NOT NULL, relation = '{MENTIONED_WITH}', book_number, start_offset,
            fact_id),
        bool_or(relation <> '{MENTIONED_WITH}')
    FROM facts GROUP BY ALL"""
_NAMED, _MENTIONED, _HUB = 1.0, 1.3, 0.2


def path_between(knowledge: Knowledge, starts: Collection[str], ends: Collection[str]) -> list[KnownFact]:
    """A short one, in order, or none. It prefers named relations, and avoids entities that touch everything."""
    links: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    for one, other, fact, is_named in knowledge.rows(_LINKS):
        links[one].append((other, fact, _NAMED if is_named else _MENTIONED))
        links[other].append((one, fact, _NAMED if is_named else _MENTIONED))
    queue: list[tuple[float, str, tuple[str, ...]]] = sorted((0.0, start, ()) for start in starts)
    reached = set()
    while queue:
        cost, entity, chain = heappop(queue)
        if entity in ends:
            return sorted(knowledge.facts(chain), key=lambda fact: chain.index(fact.uuid))
        if entity not in reached:
            reached.add(entity)
            toll = _HUB * math.log(len(links[entity])) if chain else 0
            for other, fact, length in links[entity]:
                if other not in reached:
                    heappush(queue, (cost + toll + length, other, (*chain, fact)))
    return []
