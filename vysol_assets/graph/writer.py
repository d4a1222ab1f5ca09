"""Writing one episode, with all that was found in it, as Graphiti's own nodes and edges."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from vysol_assets.catalog.episodes import Episode
from vysol_assets.errors import VysolError
from vysol_assets.extractors.extractor import Extraction, short
from vysol_assets.graph.ownership import UNLESS_FOREIGN, refuse_foreign
from vysol_assets.graph.provenance import FACT, Change, Ending, endings, read_facts, set_endings, set_kinds, stamp
from vysol_assets.graph.store import GRAPH_REFUSED, GraphStore
from vysol_assets.records import stable_uuid
from vysol_assets.registry.contents import Content


def has_episode(store: GraphStore, episode: Episode) -> bool:
    query = """MATCH (p:Episodic {uuid: $uuid, group_id: $group}) WHERE p.vysol_extractor IS NOT NULL
        RETURN p.uuid AS uuid"""
    return bool(store.read(episode.group_id, query, uuid=episode.uuid))


def owned_episodes(store: GraphStore, group: str, owner: str) -> set[str]:
    query = "MATCH (p:Episodic {group_id: $group}) WHERE p.vysol_owner = $owner RETURN collect(p.uuid) AS uuids"
    return {uuid for row in store.read(group, query, owner=owner) for uuid in row["uuids"]}


def placement(episode: Episode, owner: str) -> dict[str, Any]:
    """The properties of an episode's node that may change without its being extracted again."""
    return {
        "name": episode.name,
        "source_description": episode.source_description,
        "valid_at": stamp(episode.reference_time),
        "group_path": episode.group_path,
        "session": episode.session,
        "phase": episode.phase,
        "role": episode.role,
        "key": episode.key,
        "book_number": episode.book_number,
        "chunk_number": episode.chunk_number,
        "start_offset": episode.start_offset,
        "end_offset": episode.end_offset,
        "vysol_owner": owner,
    }


def write_episode(store: GraphStore, owner: str, content: Content, found: Extraction) -> None:
    """One atomic write: the episode is either in the graph with all of its effects, or not there at all."""
    episode, now = content.episode, stamp(datetime.now(UTC))
    common = {"group_id": episode.group_id, "created_at": now}
    node = placement(episode, owner) | {
        **common,
        "uuid": episode.uuid,
        "source": "message" if content.conversation else "text",
        "content": content.text,
        "context": content.context,
        "entity_edges": [fact.uuid for fact in found.facts],
        "vysol_evidence": json.dumps({fact.uuid: fact.evidence for fact in found.facts}),
        "vysol_mentions": len(found.entities),
        "vysol_extractor": episode.extractor,
        "vysol_world": episode.world,
    }
    if found.cumulative:
        node["vysol_wordings"] = json.dumps({fact.uuid: [fact.name, fact.text] for fact in found.facts})
    change = Change()
    change.for_each([{"uuid": episode.uuid, "owner": owner}], UNLESS_FOREIGN)  # homes share no lock
    change.for_each([node], "CREATE (p:Episodic) SET p = row")
    _add_entities(change, store, episode, found, common)
    _add_facts(change, store, episode, found, common)
    try:
        change.apply(store, episode.group_id)
    except VysolError as error:
        if error.problem is GRAPH_REFUSED:
            refuse_foreign(store, episode.group_id, owner, [episode.uuid])
        raise


def _add_entities(
    change: Change, store: GraphStore, episode: Episode, found: Extraction, common: dict[str, Any]
) -> None:
    if not found.entities:
        return
    # With no kind to vote on, it is enough to know whether there is an earlier mention.
    enough = "LIMIT 1" if found.cumulative and not any(entity.kind for entity in found.entities) else ""
    query = f"""UNWIND $uuids AS uuid MATCH (n:Entity {{uuid: uuid}})
        CALL {{ WITH n OPTIONAL MATCH (n)<-[m:MENTIONS]-() WHERE m.vysol_at IS NOT NULL RETURN m {enough} }}
        RETURN uuid, m.vysol_kind AS kind, count(m) AS votes"""
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for row in store.read(episode.group_id, query, uuids=[entity.uuid for entity in found.entities]):
        votes[row["uuid"]][row["kind"]] = row["votes"]
    new = [
        {"node": {"uuid": e.uuid, "name": e.name, "summary": e.summary, **common}, "vector": short(e.embedding)}
        for e in found.entities
        if e.uuid not in votes
    ]
    change.for_each(new, f"CREATE (n:Entity) SET n = row.node SET n.name_embedding = {store.vector('row.vector')}")
    if found.cumulative:
        foreign = [{"uuid": uuid} for uuid, cast in votes.items() if not cast.total()]
        change.for_each(foreign, "MATCH (n:Entity {uuid: row.uuid}) SET n.vysol_base_summary = coalesce(n.summary, '')")
        known = [{"uuid": e.uuid, "summary": e.summary} for e in found.entities if e.uuid in votes]
        change.for_each(known, "MATCH (n:Entity {uuid: row.uuid}) SET n.summary = row.summary")
    mentions = []
    for entity in found.entities:
        votes[entity.uuid][entity.kind] += 1
        edge = {
            "uuid": stable_uuid("mention", episode.uuid, entity.uuid),
            "vysol_name": entity.name,
            "vysol_kind": entity.kind,
            "vysol_summary": entity.summary,
            "vysol_cumulative": found.cumulative,
        }
        mentions.append({"episode": episode.uuid, "entity": entity.uuid, "edge": edge | common})
    change.for_each(
        mentions,
        """MATCH (p:Episodic {uuid: row.episode, group_id: $group}) WITH row, p MATCH (n:Entity {uuid: row.entity})
        CREATE (p)-[m:MENTIONS]->(n) SET m = row.edge SET m.vysol_at = timestamp()""",
    )
    set_kinds(change, votes)


def _add_facts(change: Change, store: GraphStore, episode: Episode, found: Extraction, common: dict[str, Any]) -> None:
    touched = {fact.uuid for fact in found.facts} | {ending.fact for ending in found.invalidations}
    known = read_facts(store, episode.group_id, touched)
    supported = [{"uuid": fact.uuid, "episode": episode.uuid} for fact in found.facts if fact.uuid in known]
    change.for_each(
        supported, f"{FACT} WHERE NOT row.episode IN e.episodes SET e.episodes = e.episodes + [row.episode]"
    )
    new = {
        fact.uuid: {
            "edge": {
                **common,
                "uuid": fact.uuid,
                "source_node_uuid": fact.source,
                "target_node_uuid": fact.target,
                "name": fact.name,
                "fact": fact.text,
                "episodes": [episode.uuid],
                "valid_at": stamp(fact.valid_at),
                "invalid_at": stamp(fact.invalid_at),
                "expired_at": fact.invalid_at and common["created_at"],
                "reference_time": stamp(episode.reference_time),
            },
            "vector": short(fact.embedding),
        }
        for fact in found.facts
        if fact.uuid not in known
    }
    change.for_each(
        list(new.values()),
        f"""MATCH (a:Entity {{uuid: row.edge.source_node_uuid}}) WITH row, a
        MATCH (b:Entity {{uuid: row.edge.target_node_uuid}})
        CREATE (a)-[e:RELATES_TO]->(b) SET e = row.edge SET e.fact_embedding = {store.vector("row.vector")}""",
    )
    facts: dict[str, Any] = known | {uuid: row["edge"] for uuid, row in new.items()}
    histories: dict[str, list[Ending]] = {}
    ends: dict[str, list[str]] = defaultdict(list)
    for ending in found.invalidations:
        history = histories.setdefault(ending.fact, endings(facts[ending.fact]))
        history.append({"by": ending.by, "invalid_at": stamp(ending.invalid_at), "expired_at": common["created_at"]})
        ends[ending.by].append(ending.fact)
    set_endings(change, histories)
    enders = [{"uuid": uuid, "ends": ended} for uuid, ended in ends.items()]
    change.for_each(enders, f"{FACT} SET e.vysol_ends = coalesce(e.vysol_ends, []) + row.ends")
