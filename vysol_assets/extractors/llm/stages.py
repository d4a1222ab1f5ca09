"""Graphiti's steps for one episode, as `add_episode` takes them, in three stages that can run at different times.

Extracting reads no graph. Matching reads its entities. Finishing reads its facts, and gives what is to be written.
"""

from asyncio import gather
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from graphiti_core import Graphiti
from graphiti_core.edges import EntityEdge
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode
from graphiti_core.utils.bulk_utils import resolve_edge_pointers
from graphiti_core.utils.maintenance.edge_operations import extract_edges, resolve_extracted_edges
from graphiti_core.utils.maintenance.node_operations import (
    extract_attributes_from_nodes,
    extract_nodes,
    resolve_extracted_nodes,
)

from vysol_assets.extractors.extractor import Entity, Extraction, Fact, Invalidation, Row
from vysol_assets.extractors.llm.driver import NoReranker, ReadingDriver, entity_uuid, normalized
from vysol_assets.extractors.llm.ontology import Ontology
from vysol_assets.extractors.llm.prompter import Prompter
from vysol_assets.extractors.llm.prompts import EDGE_ATTRIBUTES, NODE_ATTRIBUTES, Context
from vysol_assets.records import stable_uuid
from vysol_assets.registry.contents import Content


class Scene(NamedTuple):
    """An episode, with all that is shown beside it."""

    episode: EpisodicNode
    previous: list[EpisodicNode]
    instructions: str
    is_cut: bool  # whether those had to be shortened

    @property
    def shown(self) -> tuple[object, ...]:
        return self.instructions, *(
            (each.uuid, each.group_id, each.valid_at) for each in (*self.previous, self.episode)
        )


def episodic_node(content: Content) -> EpisodicNode:
    episode = content.episode
    return EpisodicNode(
        uuid=episode.uuid,
        name=episode.name,
        group_id=episode.group_id,
        source=EpisodeType.message if content.conversation else EpisodeType.text,
        source_description=episode.source_description,
        content=content.text,
        valid_at=episode.reference_time,
    )


class Stages:
    def __init__(self, scene: Scene, ontology: Ontology, driver: ReadingDriver, prompter: Prompter) -> None:
        self.scene, self._ontology, self._driver, self._prompter = scene, ontology, driver, prompter
        self._clients = Graphiti(
            graph_driver=driver, llm_runtime=prompter, embedder=driver.embeddings, cross_encoder=NoReranker()
        ).clients
        self._nodes: list[EntityNode] = []
        self._edges: list[EntityEdge] = []
        self._names: dict[str, str] = {}  # of each entity, as this episode has it
        self._matched: set[str] = set()  # those that were taken for entities of the graph

    async def extract(self) -> None:
        (episode, previous, instructions, _), clients, types = self.scene, self._clients, self._ontology
        self._nodes, _ = await extract_nodes(clients, episode, previous, types.entity_types, None, instructions)
        typed = (types.edge_type_map, episode.group_id, types.edge_types)
        # It adds to the nodes any end of an edge that is not among them.
        self._edges, _ = await extract_edges(clients, episode, self._nodes, previous, *typed, False, instructions)
        await clients.embedder.create_batch([*(node.name for node in self._nodes), *(e.fact for e in self._edges)])

    async def match(self, unwritten: Mapping[str, Row]) -> None:
        """`unwritten` are the entities of the episode before, if the graph may not have that yet."""
        (episode, previous, *_), driver = self.scene, self._driver
        driver.unwritten = unwritten
        resolved, _, _ = await resolve_extracted_nodes(
            self._clients, self._nodes, episode, previous, self._ontology.entity_types
        )
        self._matched = {node.uuid for node in resolved} & driver.entities_read
        nodes, ids = dict[str, EntityNode](), {}
        for own, node in zip(self._nodes, resolved, strict=True):
            uuid = ids[own.uuid] = node.uuid if node.uuid in self._matched else entity_uuid(episode.group_id, node.name)
            if uuid not in nodes or own.name == node.name:
                nodes[uuid], self._names[uuid] = node.model_copy(update={"uuid": uuid}), own.name
        self._nodes, self._edges = list(nodes.values()), resolve_edge_pointers(self._edges, ids)

    def catch_up(self) -> bool:
        """Take the entities as the graph now has them. Returns False if one that was matched is not there."""
        held = {row["uuid"]: row for row in self._driver.candidates.entities(list(self._names))}
        for node in self._nodes:
            if row := held.get(node.uuid):
                node.name, node.summary = row["name"], row["summary"] or ""
        self._driver.entities_read = set(held)
        return self._matched <= held.keys()

    def expected(self) -> dict[str, Row]:
        """Its entities as they will be written, unless a fact proves to be known or a summary has to be shortened."""
        rows = {}
        for node in self._nodes:
            facts = (edge.fact for edge in self._edges if node.uuid in (edge.source_node_uuid, edge.target_node_uuid))
            summary = "\n".join([node.summary, *facts]).strip()
            rows[node.uuid] = {"uuid": node.uuid, "name": node.name, "summary": summary, "labels": list(node.labels)}
        return rows

    async def finish(self) -> Extraction:
        (episode, previous, *_), clients, types = self.scene, self._clients, self._ontology
        self._prompter.undated = {e.fact: episode.valid_at for e in self._edges if not (e.valid_at or e.invalid_at)}
        resolved, ended, new = await resolve_extracted_edges(
            clients, self._edges, episode, self._nodes, types.edge_types, types.edge_type_map
        )
        if self._prompter.fault:
            raise self._prompter.fault
        await extract_attributes_from_nodes(clients, self._nodes, episode, previous, types.entity_types, edges=new)
        facts, invalidations = self._facts([*resolved, *ended])
        described = gather(*map(self._described, map(self._entity, self._nodes))), gather(*map(self._described, facts))
        return Extraction(*await gather(*described), invalidations)

    def _entity(self, node: EntityNode) -> Entity:
        kind = min(self._ontology.entity_types.keys() & node.labels, default=None)
        return Entity(node.uuid, self._names[node.uuid], node.name_embedding, node.summary, kind)

    def _facts(self, edges: list[EntityEdge]) -> tuple[list[Fact], list[Invalidation]]:
        """In this episode's own words, which remain if the other episodes that support them are withdrawn."""
        episode, stored = self.scene.episode, self._driver.facts_read
        own = {normalized(edge.fact): edge for edge in self._edges}

        def fact_id(edge: EntityEdge) -> str:
            ends = (edge.source_node_uuid, edge.target_node_uuid)
            return edge.uuid if edge.uuid in stored else stable_uuid("fact", *ends, normalized(edge.fact))

        supported = [edge for edge in edges if episode.uuid in edge.episodes]
        facts: dict[str, Fact] = {}
        invalidations: dict[tuple[str, str], Invalidation] = {}
        for edge in edges:
            uuid, own_end = fact_id(edge), edge.invalid_at
            is_ended_here = edge.uuid not in stored or own_end != stored[edge.uuid].invalid_at
            if own_end and is_ended_here and (cause := self._cause(edge, (*supported, *stored.values()))):
                invalidations[uuid, fact_id(cause)], own_end = Invalidation(uuid, fact_id(cause), own_end), None
            if episode.uuid in edge.episodes and uuid not in facts:
                said = edge
                if edge.uuid in stored:
                    said = own.get(normalized(edge.fact)) or own[normalized(self._prompter.wordings[edge.fact])]
                stated = (edge.source_node_uuid, edge.target_node_uuid, said.name, said.fact, edge.fact_embedding)
                facts[uuid] = Fact(uuid, *stated, (0, len(episode.content)), edge.valid_at, own_end)
        return list(facts.values()), list(invalidations.values())

    def _cause(self, ended: EntityEdge, others: Iterable[EntityEdge]) -> EntityEdge | None:
        """Graphiti ends a fact at the time when one that contradicts it begins."""
        beginning = (other for other in others if other.uuid != ended.uuid and other.valid_at == ended.invalid_at)
        return next(
            (each for each in beginning if frozenset((each.fact, ended.fact)) in self._prompter.conflicts), None
        )

    async def _described[T: (Entity, Fact)](self, each: T) -> T:
        """With attributes from this episode's own text alone, so that they go when the episode does."""
        episode = self.scene.episode
        context: Context
        if isinstance(each, Entity):
            name, answer = NODE_ATTRIBUTES, self._ontology.entity_attributes.get(each.kind or "")
            node = {"name": each.name, "entity_types": ["Entity", each.kind]}
            context = {"node": node, "episode_content": episode.content}
        else:
            name, answer = EDGE_ATTRIBUTES, self._ontology.edge_attributes.get(each.name)
            context = {"fact": each.text, "reference_time": episode.valid_at, "existing_attributes": {}}
        values = await self._prompter.complete(name, context | {"answer": answer}) if answer else {}
        return replace(each, attributes={key: value for key, value in values.items() if value is not None})
