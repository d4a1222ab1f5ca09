"""The graph and the embedder as Graphiti's steps see them, for reading only.

Graphiti finds candidates by scanning the graph. The searches here use indices, so their cost does not grow with it.
"""

import asyncio
import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.driver.driver import GraphDriver, GraphProvider
from graphiti_core.driver.graph_operations.graph_operations import GraphOperationsInterface
from graphiti_core.driver.search_interface.search_interface import SearchInterface
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.helpers import parse_db_date
from graphiti_core.nodes import EntityNode
from graphiti_core.utils.datetime_utils import utc_now

from vysol_assets.extractors.extractor import GraphView, Row, short
from vysol_assets.models.llm.threads import in_background
from vysol_assets.records import stable_uuid

_ENTITY = "found.uuid AS uuid, found.name AS name, found.summary AS summary, labels(found) AS labels"
_FACT = """found.uuid AS uuid, found.name AS name, found.fact AS fact, found.valid_at AS valid_at,
    found.invalid_at AS invalid_at, found.expired_at AS expired_at,
    startNode(found).uuid AS source_node_uuid, endNode(found).uuid AS target_node_uuid"""
_BEST = "WITH found, score ORDER BY score DESC, found.uuid LIMIT $limit"
# What the rules found has no vector, and is not shown to the model, which would take references for claims.
_EMBEDDED = "found.fact_embedding IS NOT NULL"
_BETWEEN = f"""MATCH (a:Entity {{uuid: $a}}) WITH a MATCH (b:Entity {{uuid: $b}}) WITH a, b
    MATCH (a)-[found:RELATES_TO]-(b) WHERE {_EMBEDDED} WITH DISTINCT found"""
_COMMON = 100  # a word in so many facts says little of any, and reading them all would be a scan
_MOST_WORDS = 32
_SEARCHES_BETWEEN_COUNTS = 8


type Embed = Callable[[Sequence[str]], list[list[float]]]


class Candidates:
    def __init__(self, store: GraphView, group: str) -> None:
        self._store, self.group = store, group
        self._common: set[str] = set()  # words that are known to weigh nothing, so that they are not looked up
        self._searches = 0
        self._indexing = threading.Lock()

    def entities(self, uuids: Sequence[str]) -> list[Row]:
        query = "UNWIND $uuids AS uuid MATCH (found:Entity {uuid: uuid}) WHERE found.name_embedding IS NOT NULL"
        return self._read(f"{query} RETURN {_ENTITY}", uuids=uuids)

    def entities_near(self, vector: Sequence[float], limit: int, least: float) -> list[Row]:
        return self._near("Entity", f"{_ENTITY}, score", vector, limit, least)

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
        matching = f"""{self._store.facts_matching("word")} WHERE found.group_id = $group AND {_EMBEDDED}
            WITH found LIMIT {_COMMON} RETURN collect(found) AS facts"""
        holding = f"UNWIND $words AS word {self._store.subquery('word', matching)}"
        self._searches += 1
        if words and not self._searches % _SEARCHES_BETWEEN_COUNTS:
            counted = self._read(f"{holding} RETURN word, size(facts) AS held", words=words)
            self._common.update(row["word"] for row in counted if row["held"] >= _COMMON)
        query = f"""{holding}
            WITH facts, size(facts) AS held WHERE held < {_COMMON} UNWIND facts AS found
            WITH found, sum(toInteger(1000 * log({_COMMON}.0 / held))) AS score {_BEST} RETURN {_FACT}"""
        return self._read(query, words=words, limit=limit) if words else []

    def _near(self, label: str, columns: str, vector: Sequence[float], limit: int, least: float) -> list[Row]:
        with self._indexing:
            self._store.index_vectors(self.group, len(vector))
        query = f"{self._store.nearest(label)} WHERE score > $least AND found.group_id = $group {_BEST}"
        return self._read(f"{query} RETURN {columns}", vector=short(vector), limit=limit, least=least)

    def _read(self, query: str, **parameters: Any) -> list[Row]:
        return self._store.read(self.group, query, **parameters)


def normalized(text: str) -> str:
    """As Graphiti compares names and facts."""
    return " ".join(text.lower().split())


def entity_uuid(group: str, name: str) -> str:
    return stable_uuid("entity", group, normalized(name))


class ReadingDriver(GraphDriver):
    provider = GraphProvider.FALKORDB

    def __init__(self, candidates: Candidates, embed: Embed) -> None:
        self._database = candidates.group
        self.candidates = candidates
        self.unwritten: Mapping[str, Row] = {}  # entities that are about to be written, and outrank the graph's
        self.embeddings = Embeddings(embed)
        self._names_found: set[str] = set()  # normalized
        self.entities_read: set[str] = set()
        self.facts_read: dict[str, EntityEdge] = {}  # as the graph has them
        self.search_interface, self.graph_operations_interface = _Searches(), _LookUps()

    def named(self, names: Sequence[str]) -> list[EntityNode]:
        """Entities that others wrote have other ids. The search by embedding finds those."""
        uuids = [entity_uuid(self._database, name) for name in names]
        rows = {row["uuid"]: row for row in self.candidates.entities(uuids)}
        rows |= {uuid: self.unwritten[uuid] for uuid in uuids if uuid in self.unwritten}
        self._names_found.update(normalized(row["name"]) for row in rows.values())
        return self._nodes(rows.values())

    def near(self, vector: Sequence[float], limit: int, least: float) -> list[EntityNode]:
        if normalized(self.embeddings.text_of(vector)) in self._names_found:
            return []  # Graphiti takes the entity of that very name, whatever else is near
        rows = {row["uuid"]: row for row in self.candidates.entities_near(vector, limit, least)}
        theirs = self.embeddings.embed([row["name"] for row in self.unwritten.values()])
        for (uuid, row), other in zip(self.unwritten.items(), theirs, strict=True):
            rows[uuid] = {"score": (1 + float(np.dot(vector, other))) / 2} | rows.get(uuid, {}) | row
        best = sorted(rows.values(), key=lambda row: (-row["score"], row["uuid"]))[:limit]
        return self._nodes([row for row in best if row["score"] > least])

    def _nodes(self, rows: Collection[Row]) -> list[EntityNode]:
        self.entities_read.update(row["uuid"] for row in rows)
        return [
            EntityNode.model_validate(row | {"summary": row["summary"] or "", "group_id": self._database})
            for row in rows
        ]

    def edges(self, rows: Sequence[Row]) -> list[EntityEdge]:
        """With no supporters, so that those which Graphiti adds stand out."""
        edges = []
        for row in rows:
            times = {name: parse_db_date(row[name]) for name in ("valid_at", "invalid_at", "expired_at")}
            edge = EntityEdge.model_validate(row | times | {"group_id": self._database, "created_at": utc_now()})
            self.facts_read.setdefault(edge.uuid, edge)
            edges.append(edge.model_copy(update={"episodes": []}))
        return edges

    def execute_query(self, cypher_query_: str = "", **_: Any) -> NoReturn:
        raise RuntimeError("Graphiti asked the graph something that VySol does not know of")

    def close(self) -> None:
        """The store is its opener's."""

    session = delete_all_indexes = build_indices_and_constraints = execute_query  # type: ignore[assignment]


class _LookUps(GraphOperationsInterface):
    async def node_get_by_names(self, _cls: Any, driver: Any, names: list[str], group_ids: list[str]) -> list[Any]:
        return list(driver.named(names))


class _Searches(SearchInterface):
    async def node_similarity_search(
        self,
        driver: Any,
        search_vector: list[float],
        search_filter: Any,
        group_ids: list[str] | None = None,
        limit: int = 100,
        min_score: float = 0.7,
    ) -> list[Any]:
        return list(driver.near(search_vector, limit, min_score))

    async def edge_similarity_search(
        self,
        driver: Any,
        search_vector: list[float],
        source_node_uuid: str | None,
        target_node_uuid: str | None,
        search_filter: Any,
        group_ids: list[str] | None = None,
        limit: int = 100,
        min_score: float = 0.7,
    ) -> list[Any]:
        if ends := search_filter.edge_source_node_uuids:
            known = driver.entities_read.issuperset(ends)
            return list(driver.edges(driver.candidates.facts_between(ends, search_vector, limit))) if known else []
        return list(driver.edges(driver.candidates.facts_near(search_vector, limit, min_score)))

    async def edge_fulltext_search(
        self, driver: Any, query: str, search_filter: Any, group_ids: list[str] | None = None, limit: int = 100
    ) -> list[Any]:
        if search_filter.edge_source_node_uuids:
            return []  # the search by embedding has all that lie between the two
        return list(driver.edges(driver.candidates.facts_worded_like(query, limit)))


class Embeddings(EmbedderClient):
    def __init__(self, embed: Embed) -> None:
        self.embed = embed
        self._texts: dict[tuple[float, ...], str] = {}

    def text_of(self, vector: Sequence[float]) -> str:
        return self._texts.get(tuple(vector), "")

    async def create(self, input_data: Any) -> list[float]:
        return (await self.create_batch([input_data] if isinstance(input_data, str) else input_data))[0]

    async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
        vectors = await asyncio.wrap_future(in_background(lambda: self.embed(input_data_list)))
        for text, vector in zip(input_data_list, vectors, strict=True):
            if self._texts.setdefault(tuple(vector), text) != text:
                self._texts[tuple(vector)] = ""  # it stands for several texts
        return vectors


class NoReranker(CrossEncoderClient):
    """Nothing is reranked, but without one Graphiti demands an OpenAI key."""

    async def rank(self, query: str, passages: list[str]) -> NoReturn:
        raise RuntimeError("Graphiti asked for a reranker")
