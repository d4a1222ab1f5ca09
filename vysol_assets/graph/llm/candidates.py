"""The entities and facts that an episode's findings may repeat or contradict.

Graphiti finds them by scanning the graph. These searches use indices, so that their cost does not grow with it.
"""

import re
from collections.abc import Sequence
from typing import Any

from vysol_assets.graph.store import GraphStore, Row
from vysol_assets.graph.writing import short

_ENTITY = "found.uuid AS uuid, found.name AS name, found.summary AS summary, labels(found) AS labels"
_FACT = """found.uuid AS uuid, found.name AS name, found.fact AS fact, found.valid_at AS valid_at,
    found.invalid_at AS invalid_at, found.expired_at AS expired_at,
    startNode(found).uuid AS source_node_uuid, endNode(found).uuid AS target_node_uuid"""
_BEST = "WITH found, score ORDER BY score DESC, found.uuid LIMIT $limit"
_BETWEEN = """MATCH (a:Entity {uuid: $a}) WITH a MATCH (b:Entity {uuid: $b}) WITH a, b
    MATCH (a)-[found:RELATES_TO]-(b) WITH DISTINCT found"""
_COMMON = 100  # a word in so many facts says little of any, and reading them all would be a scan
_MOST_WORDS = 32
_SEARCHES_BETWEEN_COUNTS = 8


class Candidates:
    def __init__(self, store: GraphStore, group: str) -> None:
        self._store, self.group = store, group
        self._common: set[str] = set()  # words that are known to weigh nothing, so that they are not looked up
        self._searches = 0

    def entities(self, uuids: Sequence[str]) -> list[Row]:
        return self._read(f"UNWIND $uuids AS uuid MATCH (found:Entity {{uuid: uuid}}) RETURN {_ENTITY}", uuids=uuids)

    def entities_near(self, vector: Sequence[float], limit: int, least: float) -> list[Row]:
        return self._near("Entity", _ENTITY, vector, limit, least)

    def facts_near(self, vector: Sequence[float], limit: int, least: float) -> list[Row]:
        return self._near("RELATES_TO", _FACT, vector, limit, least)

    def facts_between(self, ends: Sequence[str], vector: Sequence[float], limit: int) -> list[Row]:
        """However unlike they are: facts about the same two entities share their names, so Graphiti finds them too."""
        query = f"{_BETWEEN} WITH found, {self._store.similarity('found.fact_embedding')} AS score {_BEST}"
        return self._read(f"{query} RETURN {_FACT}", a=ends[0], b=ends[1], vector=short(vector), limit=limit)

    def facts_worded_like(self, fact: str, limit: int) -> list[Row]:
        """Rarer words weigh more. The index's own scores count deleted facts, so a rebuild would ask other things."""
        words = list(dict.fromkeys(re.findall(r"[^\W_]+", fact.lower())))[:_MOST_WORDS]
        words = [word for word in words if word not in self._common]
        holding = f"""UNWIND $words AS word CALL {{
            WITH word {self._store.facts_matching("word")} WHERE found.group_id = $group
            WITH found LIMIT {_COMMON} RETURN collect(found) AS facts }}"""
        self._searches += 1
        if words and not self._searches % _SEARCHES_BETWEEN_COUNTS:
            counted = self._read(f"{holding} RETURN word, size(facts) AS held", words=words)
            self._common.update(row["word"] for row in counted if row["held"] >= _COMMON)
        query = f"""{holding}
            WITH facts, size(facts) AS held WHERE held < {_COMMON} UNWIND facts AS found
            WITH found, sum(toInteger(1000 * log({_COMMON}.0 / held))) AS score {_BEST} RETURN {_FACT}"""
        return self._read(query, words=words, limit=limit) if words else []

    def _near(self, label: str, columns: str, vector: Sequence[float], limit: int, least: float) -> list[Row]:
        self._store.index_vectors(self.group, len(vector))
        query = f"{self._store.nearest(label)} WHERE score > $least AND found.group_id = $group {_BEST}"
        return self._read(f"{query} RETURN {columns}", vector=short(vector), limit=limit, least=least)

    def _read(self, query: str, **parameters: Any) -> list[Row]:
        return self._store.read(self.group, query, **parameters)
