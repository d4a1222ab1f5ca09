"""Making some episodes, with their entities and facts, what they should be in the store: in one atomic write.

They are Graphiti's own nodes and edges. What is ours is told from the episodes, which no other client rewrites.

| on | property | holds |
|---|---|---|
| Episodic | vysol_owner, vysol_world | the world that wrote it, and its name, which another home's may have too |
| Episodic | vysol_digest | of what the tables wanted of it when it was written; empty if they are yet to be asked |
| Episodic | vysol_written | when that was, which tells a store that was restored from an older backup |
| Episodic | vysol_mentions, vysol_ends | how many entities it mentions, and the facts whose end it brought |
| Entity | vysol_kind, vysol_base_summary | the label that is ours, and the summary of the client that made the node |
| Entity, RELATES_TO | vysol_attributes | the names of the properties that are attributes of the user's types |
| RELATES_TO | vysol_repeats | another edge has the same sentence, and only that one has its embedding |
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from itertools import batched
from typing import Any, NamedTuple

from vysol_assets.catalog.episodes import Episode
from vysol_assets.errors import VysolError
from vysol_assets.graph.nodes import NodeChanges
from vysol_assets.graph.ownership import UNLESS_FOREIGN, refuse_foreign
from vysol_assets.graph.retellings import drop_communities, release_sagas
from vysol_assets.graph.store import GRAPH_REFUSED, Change, GraphStore, attribute_changes, properties_from, stamp
from vysol_assets.graph.wanted import UNSETTLED, Edge, Links, Wanted
from vysol_assets.records import stable_uuid
from vysol_assets.registry.contents import Content

EPISODE = "MATCH (p:Episodic {uuid: row.uuid, group_id: $group})"
FACT = "MATCH ()-[e:RELATES_TO {uuid: row.uuid}]->()"

_HELD_EPISODES = f"""UNWIND $rows AS row {EPISODE}
    OPTIONAL MATCH (p)-[:MENTIONS]->(n:Entity) WITH p, collect(n.uuid) AS entities
    OPTIONAL MATCH (p)<-[:HAS_EPISODE]-(s:Saga)
    RETURN p.uuid AS uuid, p.vysol_digest AS digest, entities, coalesce(p.entity_edges, []) AS facts,
        p.vysol_ends AS ends, collect(s.uuid) AS sagas"""
_HELD_FACTS = f"""UNWIND $rows AS row {FACT}
    RETURN e.uuid AS uuid, coalesce(e.episodes, []) AS episodes, startNode(e).uuid AS subject,
        endNode(e).uuid AS object, e.fact AS text, e.fact_embedding IS NOT NULL AS embedded,
        e.vysol_attributes AS attributes"""


def stored_digests(store: GraphStore, group: str, owner: str) -> dict[str, str | None]:
    """Of each of the world's episodes. Those that format 1 wrote have none."""
    query = """MATCH (p:Episodic {group_id: $group}) WHERE p.vysol_owner = $owner
        RETURN collect([p.uuid, p.vysol_digest]) AS held"""
    return {uuid: digest for row in store.read(group, query, owner=owner) for uuid, digest in row["held"]}


def held_episodes(store: GraphStore, group: str, uuids: Collection[str]) -> dict[str, Any]:
    """Each one's `digest`, `entities`, `facts`, `ends` and `sagas`."""
    batches = (store.read(group, _HELD_EPISODES, rows=keyed(some)) for some in batched(uuids, 1000))
    return {row["uuid"]: row for rows in batches for row in rows}


class Census(NamedTuple):
    """Of a world's episodes."""

    held: int
    unsettled: int
    latest: str


def census(store: GraphStore, groups: Collection[str], owner: str) -> Census:
    query = f"""MATCH (p:Episodic {{group_id: $group}}) WHERE p.vysol_owner = $owner
        RETURN count(p) AS held, max(p.vysol_written) AS latest,
        count(CASE WHEN coalesce(p.vysol_digest, '') = '{UNSETTLED}' THEN 1 END) AS due"""
    rows = [row for group in groups for row in store.read(group, query, owner=owner)]
    latest = max((row["latest"] or "" for row in rows), default="")
    return Census(sum(row["held"] for row in rows), sum(row["due"] for row in rows), latest)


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


def keyed(uuids: Collection[str]) -> list[dict[str, str]]:
    return [{"uuid": uuid} for uuid in uuids]


class Writer:
    """Hold the group's lock. `ours` gives those of some uuids that are the world's episodes."""

    def __init__(
        self,
        store: GraphStore,
        group: str,
        owner: str,
        wanted: Wanted,
        ours: Callable[[set[str]], set[str]] = lambda uuids: set(),
    ) -> None:
        self._store, self._group, self._owner, self._wanted, self._ours = store, group, owner, wanted, ours
        self._common = {"group_id": group, "created_at": stamp(datetime.now(UTC))}

    def write(self, uuids: Sequence[str], contents: Mapping[str, Content]) -> None:
        """`contents` are of those that the store may lack."""
        held = held_episodes(self._store, self._group, uuids)
        links = self._wanted.links(uuids)
        links = {uuid: links.get(uuid, Links()) for uuid in uuids if uuid in held or uuid in contents}
        change = Change()
        change.for_each([{"uuid": uuid, "owner": self._owner} for uuid in links], UNLESS_FOREIGN)  # homes share no lock
        change.for_each([self._node(contents[u]) for u in links if u not in held], "CREATE (p:Episodic) SET p = row")
        change.for_each(keyed(held), f"{EPISODE}-[m:MENTIONS]->() DELETE m")
        nodes = NodeChanges(self._store, self._group, self._owner, self._wanted, held, links)
        is_whole = nodes.add_wanted(change, self._common)
        change.for_each(
            [
                {"uuid": uuid, "created_at": self._common["created_at"], "mentions": _mentions(uuid, each.entities)}
                for uuid, each in links.items()
            ],
            f"""{EPISODE} UNWIND row.mentions AS pair MATCH (n:Entity {{uuid: pair[0]}})
            CREATE (p)-[:MENTIONS {{uuid: pair[1], group_id: $group, created_at: row.created_at}}]->(n)""",
        )
        is_whole &= self._change_facts(change, held, links)
        nodes.release_others(change)
        change.for_each(
            [
                each._asdict()
                | {"uuid": uuid, "entities": len(each.entities), "written": self._common["created_at"]}
                | ({} if is_whole else {"digest": UNSETTLED})
                for uuid, each in links.items()
            ],
            f"""{EPISODE} SET p.vysol_digest = row.digest, p.vysol_mentions = row.entities, p.entity_edges = row.facts,
            p.vysol_ends = row.ends, p.vysol_written = row.written, p.vysol_evidence = null, p.vysol_wordings = null""",
        )
        try:
            change.apply(self._store, self._group)
        except VysolError as error:
            if error.problem is GRAPH_REFUSED:
                refuse_foreign(self._store, self._group, self._owner, uuids)
            raise

    def withdraw(self, uuids: Collection[str]) -> int:
        """With just what rested on them alone. Returns how many of them the store had."""
        held, change = held_episodes(self._store, self._group, uuids), Change()
        nodes = NodeChanges(self._store, self._group, self._owner, self._wanted, held, {})
        drop_communities(change, {entity for row in held.values() for entity in row["entities"]})
        change.for_each(keyed(held), f"{EPISODE} DETACH DELETE p")
        nodes.add_wanted(change, self._common)
        self._change_facts(change, held, {})
        nodes.release_others(change)
        release_sagas(change, {saga for row in held.values() for saga in row["sagas"]})
        change.apply(self._store, self._group)
        return len(held)

    def _held_facts(self, uuids: Collection[str]) -> dict[str, Any]:
        rows = self._store.read(self._group, _HELD_FACTS, rows=keyed(uuids)) if uuids else []
        return {row["uuid"]: row for row in rows}

    def _node(self, content: Content) -> dict[str, Any]:
        episode = content.episode
        return placement(episode, self._owner) | {
            **self._common,
            "uuid": episode.uuid,
            "source": "message" if content.conversation else "text",
            "content": content.text,
            "context": content.context,
            "vysol_extractor": episode.extractor,
            "vysol_world": episode.world,
        }

    def _change_facts(self, change: Change, held: Mapping[str, Any], links: Mapping[str, Links]) -> bool:
        """Returns whether every edge has the vector that it should."""
        supporters: dict[str, list[str]] = defaultdict(
            list, {fact: [] for row in held.values() for fact in row["facts"]}
        )
        for uuid, each in links.items():
            for fact in each.facts:
                supporters[fact].append(uuid)
        stored, edges = self._held_facts(supporters), self._wanted.edges(supporters)
        ours = self._ours({*links, *(one for old in stored.values() for one in old["episodes"][: len(held) + 1])})
        gone, new, kept, described, unembedded = [], [], list[dict[str, Any]](), [], {}
        for uuid, joining in supporters.items():
            old, edge = stored.get(uuid), edges.get(uuid)
            staying = [one for one in old["episodes"] if one in joining or one not in held] if old else []
            values: dict[str, Any] = {"episodes": list(dict.fromkeys([*staying, *joining]))}
            if not values["episodes"]:
                gone += [uuid] if old else []
                continue
            # An edge keeps the words of another client that made it.
            if edge and not (old and (self._wanted.adds_only or values["episodes"][0] not in ours)):
                values |= _properties(edge) | ({"fact_embedding": None} if edge.repeats else {})
                if old and joining and (old["subject"], old["object"]) != edge[:2]:
                    gone, old = [*gone, uuid], None
                if not (edge.repeats or (old and old["embedded"] and old["text"] == edge.text)):
                    unembedded[uuid] = edge.text
            if not self._wanted.adds_only:
                attributes = attribute_changes(old and old["attributes"], edge.attributes if edge else None)
                described += [{"uuid": uuid, "edge": attributes}] if attributes else []
            if old:
                kept.append({"uuid": uuid, "edge": values})
            elif edge:
                ends = {"source_node_uuid": edge.subject, "target_node_uuid": edge.object}
                new.append(values | ends | self._common | {"uuid": uuid})
        vectors, embedding = self._wanted.vectors(unembedded), self._store.vector("row.vector")
        is_whole = len(vectors) == len(unembedded) or not self._wanted.needs_vectors
        change.for_each(keyed(gone), f"{FACT} DELETE e")
        change.for_each(kept, f"{FACT} SET e += row.edge SET e.vysol_endings = null, e.vysol_ends = null")
        made = properties_from(new[0] if new else (), fact_embedding=embedding)
        change.for_each(
            [row | {"vector": vectors.pop(str(row["uuid"]), None)} for row in new],
            f"""MATCH (a:Entity {{uuid: row.source_node_uuid}}) WITH row, a
            MATCH (b:Entity {{uuid: row.target_node_uuid}}) CREATE (a)-[:RELATES_TO {made}]->(b)""",
        )
        rows = [{"uuid": uuid, "vector": vector} for uuid, vector in vectors.items()]
        change.for_each(rows, f"{FACT} SET e.fact_embedding = {embedding}")
        change.for_each(described, f"{FACT} SET e += row.edge")
        self._change_ends(change, held, links)
        return is_whole

    def _change_ends(self, change: Change, held: Mapping[str, Any], links: Mapping[str, Links]) -> None:
        """An end that another client has set is left alone."""
        ended = {fact for row in held.values() for fact in (row["facts"] if row["ends"] is None else row["ends"])}
        ended.update(fact for each in links.values() for fact in each.ends)
        ends, now = self._wanted.ends(ended), self._common["created_at"]
        change.for_each(
            [{"uuid": uuid, "invalid_at": stamp(time), "expired_at": now} for uuid, time in ends.items()],
            f"{FACT} SET e.invalid_at = row.invalid_at, e.expired_at = coalesce(e.expired_at, row.expired_at)",
        )
        change.for_each(keyed(ended - ends.keys()), f"{FACT} SET e.invalid_at = null, e.expired_at = null")


def _mentions(episode: str, entities: Sequence[str]) -> list[list[str]]:
    return [[entity, stable_uuid("mention", episode, entity)] for entity in entities]


def _properties(edge: Edge) -> dict[str, Any]:
    times = {"valid_at": stamp(edge.valid_at), "reference_time": stamp(edge.reference_time)}
    return {"name": edge.relation, "fact": edge.text, "vysol_repeats": edge.repeats or None, **times}
