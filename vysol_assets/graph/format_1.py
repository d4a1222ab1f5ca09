"""Reading into the catalog what format 1 kept only in the graph store. No model is called, and a kill loses nothing."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_states, queued_withdrawals, update_episodes
from vysol_assets.catalog.findings import Ending, episodes_with_findings, keep_endings, keep_findings, keep_vectors
from vysol_assets.catalog.sources import raise_editions
from vysol_assets.catalog.worlds import World, read_world, update_world
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.store import GraphStore
from vysol_assets.graph.writer import stored_digests
from vysol_assets.knowledge.findings import Findings, FoundEntity, FoundFact, instant, packed, vector_key

_EPISODES = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})
    OPTIONAL MATCH (p)-[m:MENTIONS]->(n:Entity)
    RETURN uuid, p.vysol_evidence AS evidence, p.vysol_wordings AS wordings, p.created_at AS created_at, collect(
        [n.uuid, coalesce(m.vysol_name, n.name), m.vysol_kind, m.vysol_summary, m.vysol_cumulative]) AS mentions"""
_ENTITIES = """UNWIND $uuids AS uuid MATCH (n:Entity {uuid: uuid})<-[m:MENTIONS]-(p:Episodic)
    RETURN uuid, n.name AS name, n.name_embedding AS vector, n.vysol_base_summary AS base,
        collect([p.uuid, p.vysol_owner, coalesce(m.vysol_at, 0)]) AS mentions"""
_FACTS = """UNWIND $uuids AS uuid MATCH ()-[e:RELATES_TO {uuid: uuid}]->()
    RETURN uuid, startNode(e).uuid AS subject, endNode(e).uuid AS object, e.name AS name, e.fact AS fact,
        e.created_at AS created_at, e.valid_at AS valid_at, e.invalid_at AS invalid_at, e.vysol_endings AS endings,
        e.fact_embedding AS vector"""
_WRITTEN = """MATCH (p:Episodic {group_id: $group})-[m:MENTIONS]->() WHERE p.vysol_owner = $owner
    WITH p.uuid AS uuid, min(m.vysol_at) AS at RETURN collect([uuid, at]) AS written"""


def import_graph(catalog: Catalog, name: str) -> None:
    """Call it before reading or changing a world's graph. Episodes that the store lacks become pending."""
    if not read_world(catalog, name).to_import:
        return
    with open_store(catalog.home) as store, catalog.lock(f"graph:{name}"):
        if not (world := read_world(catalog, name)).to_import:
            return
        registered = episode_states(catalog, world=name)
        sources: dict[str, dict[str, str]] = defaultdict(dict)
        for row in (*queued_withdrawals(catalog, name), *registered):
            sources[row.group_id][row.uuid] = row.source
        done, held = episodes_with_findings(catalog, name), set[tuple[str, str]]()
        for group, wanted in sources.items():
            there = sorted(stored_digests(store, group, world.owner).keys() & wanted.keys())
            held.update((group, uuid) for uuid in there)
            if world.graph.extractor != "none":
                written = dict(
                    pair for row in store.read(group, _WRITTEN, owner=world.owner) for pair in row["written"]
                )
                for batch in batched((uuid for uuid in there if uuid not in done), 50):
                    _import(catalog, store, world, group, [(u, wanted[u], written.get(u) or 0) for u in batch])
        held -= {(row.group_id, row.uuid) for row in queued_withdrawals(catalog, name)}
        with catalog.write() as db:
            present = {row.uuid for row in registered if (row.group_id, row.uuid) in held}
            lost = [row.uuid for row in registered if row.uuid not in present and row.state == "loaded"]
            late = [row.uuid for row in registered if row.uuid in present and row.state != "loaded"]
            update_episodes(db, lost, state="pending", placed=False, extracted=False)
            update_episodes(db, late, state="loaded", placed=False, extracted=True, error_code=None)
            raise_editions(db, {row.source for row in registered})
            update_world(db, name, to_import=False)


def _import(
    catalog: Catalog, store: GraphStore, world: World, group: str, batch: Sequence[tuple[str, str, int]]
) -> None:
    def read(query: str, uuids: set[str]) -> dict[str, Any]:
        return {row["uuid"]: row for row in store.read(group, query, uuids=list(uuids))}

    episodes = read(_EPISODES, {uuid for uuid, _, _ in batch})
    entities = read(_ENTITIES, {mention[0] for row in episodes.values() for mention in row["mentions"] if mention[0]})
    facts = read(_FACTS, {uuid for row in episodes.values() for uuid in json.loads(row["evidence"] or "{}")})
    found = {uuid: _findings(row, entities, facts, world.owner) for uuid, row in episodes.items()}
    texts = [(row, row["fact"]) for row in facts.values()] + [(row, row["name"]) for row in entities.values()]
    texts += [(entities[entity.uuid], entity.name) for each in found.values() for entity in each.entities]
    vectors = {
        vector_key(world, row["uuid"], text): packed(row["vector"], whole=True) for row, text in texts if row["vector"]
    }
    with catalog.write() as db:
        keep_findings(db, world.name, ((*episode, found[episode[0]]._asdict()) for episode in batch))
        keep_endings(
            db, world.name, {ending[:2]: ending for row in facts.values() for ending in _endings(row)}.values()
        )
        keep_vectors(db, world.name, world.embedder or "", vectors)


def _findings(episode: Any, entities: dict[str, Any], facts: dict[str, Any], owner: str) -> Findings:
    named = []
    for uuid, name, kind, summary, cumulative in (mention for mention in episode["mentions"] if mention[0]):
        mentions, basis = entities[uuid]["mentions"], None
        if cumulative:
            at = next(at for by, _, at in mentions if by == episode["uuid"])
            earlier = [whose for _, whose, then in mentions if then < at]
            basis = len(earlier)
            summary = None if entities[uuid]["base"] or set(earlier) - {owner} else summary
        named.append(FoundEntity(uuid, name, kind, summary, basis))
    stated, wordings = [], json.loads(episode["wordings"] or "{}")
    for uuid, (start, end) in json.loads(episode["evidence"] or "{}").items():
        if row := facts.get(uuid):
            relation, text = wordings.get(uuid, (row["name"], row["fact"]))
            own_end = json.loads(row["endings"])[0]["invalid_at"] if row["endings"] else row["invalid_at"]
            said = (uuid, row["subject"], row["object"], relation, text, start, end, row["valid_at"], own_end)
            stated.append(FoundFact(*said, uuid not in wordings, row["created_at"] == episode["created_at"]))
    return Findings(named, stated)


def _endings(fact: Any) -> Iterator[Ending]:
    for number, ending in enumerate(json.loads(fact["endings"] or "[]")):
        if ending["by"] and (time := instant(ending["invalid_at"])):
            yield fact["uuid"], ending["by"], time, number
