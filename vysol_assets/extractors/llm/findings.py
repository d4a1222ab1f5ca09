"""From what `add_episode` returned to an `Extraction`, with ids that are the same on every run."""

from asyncio import gather
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

from graphiti_core.edges import EntityEdge
from graphiti_core.graphiti import AddEpisodeResults
from graphiti_core.nodes import EpisodicNode

from vysol_assets.extractors.extractor import Entity, Extraction, Fact, Invalidation
from vysol_assets.extractors.llm.driver import ReadingDriver, entity_uuid, normalized
from vysol_assets.extractors.llm.ontology import Ontology
from vysol_assets.extractors.llm.prompter import Notes, Prompter
from vysol_assets.extractors.llm.prompts import EDGE_ATTRIBUTES, NODE_ATTRIBUTES, Context
from vysol_assets.records import stable_uuid


def findings(results: AddEpisodeResults, driver: ReadingDriver, notes: Notes, kinds: Collection[str]) -> Extraction:
    episode, stored = results.episode, driver.facts_read
    ids = {
        node.uuid: node.uuid if node.uuid in driver.entities_read else entity_uuid(episode.group_id, node.name)
        for node in results.nodes
    }
    entities = {
        ids[node.uuid]: Entity(
            ids[node.uuid],
            _as_here(node.name, notes.aliases, notes.names),
            node.name_embedding,
            node.summary,
            min(set(node.labels).intersection(kinds), default=None),
        )
        for node in results.nodes
    }

    def fact_id(edge: EntityEdge) -> str:
        if edge.uuid in stored:
            return edge.uuid
        return stable_uuid("fact", ids[edge.source_node_uuid], ids[edge.target_node_uuid], normalized(edge.fact))

    supported = [edge for edge in results.edges if episode.uuid in edge.episodes]
    facts: dict[str, Fact] = {}
    invalidations: dict[tuple[str, str], Invalidation] = {}
    for edge in results.edges:
        uuid, own_end = fact_id(edge), edge.invalid_at
        if edge.invalid_at and (edge.uuid not in stored or edge.invalid_at != stored[edge.uuid].invalid_at):
            for cause in _causes(edge, (*supported, *stored.values()), notes):
                invalidations[uuid, fact_id(cause)] = Invalidation(uuid, fact_id(cause), edge.invalid_at)
                own_end = None
                break
        if episode.uuid in edge.episodes and uuid not in facts:
            text = _as_here(edge.fact, notes.wordings, notes.relations)
            ends = (ids.get(end, end) for end in (edge.source_node_uuid, edge.target_node_uuid))
            facts[uuid] = Fact(
                uuid,
                next(ends),
                next(ends),
                notes.relations.get(text, edge.name) if edge.uuid in stored else edge.name,
                text,
                edge.fact_embedding,
                (0, len(episode.content)),
                edge.valid_at,
                own_end,
            )
    return Extraction(list(entities.values()), list(facts.values()), list(invalidations.values()))


async def with_attributes(
    found: Extraction, episode: EpisodicNode, ontology: Ontology, prompter: Prompter
) -> Extraction:
    """Each value comes from this episode's own text alone, so it goes when the episode does."""

    async def described[T: (Entity, Fact)](each: T) -> T:
        context: Context
        if isinstance(each, Entity):
            name, answer = NODE_ATTRIBUTES, ontology.entity_attributes.get(each.kind or "")
            node = {"name": each.name, "entity_types": ["Entity", each.kind]}
            context = {"node": node, "episode_content": episode.content}
        else:
            name, answer = EDGE_ATTRIBUTES, ontology.edge_attributes.get(each.name)
            context = {"fact": each.text, "reference_time": episode.valid_at, "existing_attributes": {}}
        values = await prompter.complete(name, context | {"answer": answer}) if answer else {}
        return replace(each, attributes={key: value for key, value in values.items() if value is not None})

    entities, facts = await gather(gather(*map(described, found.entities)), gather(*map(described, found.facts)))
    return replace(found, entities=entities, facts=facts)


def _causes(ended: EntityEdge, others: Iterable[EntityEdge], notes: Notes) -> Iterable[EntityEdge]:
    """Graphiti ends a fact at the time when one that contradicts it begins."""
    return (
        other
        for other in others
        if other.uuid != ended.uuid
        and other.valid_at == ended.invalid_at
        and frozenset((other.fact, ended.fact)) in notes.conflicts
    )


def _as_here(text: str, judged: Mapping[str, str], here: Collection[str]) -> str:
    """A name or fact of the graph in this episode's own words, which remain if the others' episodes are withdrawn."""
    if text in here:
        return text
    same = (own for own in here if normalized(own) == normalized(text))
    return next(same, None) or judged.get(text) or next(iter(get_close_matches(text, here, 1, 0)), text)
