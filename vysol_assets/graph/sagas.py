"""Chaining episodes in sagas. The caller holds the world's graph lock."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, groupby, pairwise

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import (
    Episode,
    of_sagas,
    select_episodes,
    unplaced_sagas,
    update_episodes,
)
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.extractor import Row
from vysol_assets.graph.ownership import refuse_foreign
from vysol_assets.graph.retellings import release_sagas
from vysol_assets.graph.store import Change, GraphStore, stamp
from vysol_assets.graph.writer import placement
from vysol_assets.records import stable_uuid

_SAGAS_AT_ONCE = 50


def saga_order(members: Sequence[Episode]) -> list[Episode]:
    """In time order, except that each source keeps its own order: its times may run backwards."""
    in_story_order = sorted(members, key=lambda episode: (episode.book_number, episode.start_offset))
    by_source = [list(own) for _, own in groupby(in_story_order, key=lambda episode: episode.source)]
    return list(heapq.merge(*by_source, key=lambda episode: episode.reference_time))


def read_links(store: GraphStore, group: str, uuids: Sequence[str]) -> dict[str, Row]:
    """For each episode, the sagas that hold it and the episodes that follow it."""
    query = """UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})
        OPTIONAL MATCH (p)<-[:HAS_EPISODE]-(s:Saga) WITH p, collect(s.uuid) AS sagas
        OPTIONAL MATCH (p)-[:NEXT_EPISODE]->(q) WITH p, sagas, collect(q.uuid) AS following
        RETURN collect({uuid: p.uuid, sagas: sagas, following: following}) AS links"""
    return {link["uuid"]: link for row in store.read(group, query, uuids=list(uuids)) for link in row["links"]}


def place_sagas(store: GraphStore, owner: str, group: str, sagas: Sequence[Sequence[Episode]]) -> None:
    """Make the graph agree with the loaded episodes of some sagas, changing only the links that differ."""
    orders = [saga_order(members) for members in sagas]
    episodes = {episode.uuid: episode for ordered in orders for episode in ordered}
    common = {first.saga: {"group_id": group, "created_at": stamp(first.reference_time)} for first, *_ in orders}
    following = {one.uuid: other.uuid for ordered in orders for one, other in pairwise(ordered)}
    refuse_foreign(store, group, owner, episodes)
    links = read_links(store, group, list(episodes))

    def edge(kind: str, a: str, b: str) -> Row:
        return {"a": a, "b": b, "edge": common[episodes[b].saga] | {"uuid": stable_uuid(kind, a, b)}}

    change = Change()
    moved = [{"uuid": uuid, "node": placement(each, owner)} for uuid, each in episodes.items() if not each.placed]
    change.for_each(moved, "MATCH (p:Episodic {uuid: row.uuid, group_id: $group}) SET p += row.node")
    nodes = [
        {"uuid": first.saga, "name": first.session, "first_episode_uuid": first.uuid, "last_episode_uuid": last.uuid}
        | common[first.saga]
        for first, last in ((ordered[0], ordered[-1]) for ordered in orders)
    ]
    change.for_each(nodes, "MERGE (s:Saga {uuid: row.uuid}) SET s += row")

    unheld = [uuid for uuid, link in links.items() if link["sagas"] != [episodes[uuid].saga]]
    change.for_each(
        [{"uuid": uuid} for uuid in unheld if links[uuid]["sagas"]],
        "MATCH (:Episodic {uuid: row.uuid, group_id: $group})<-[h:HAS_EPISODE]-() DELETE h",
    )
    change.for_each(
        [edge("has", episodes[uuid].saga, uuid) for uuid in unheld],
        """MATCH (a:Saga {uuid: row.a}) WITH row, a MATCH (b:Episodic {uuid: row.b, group_id: $group})
        CREATE (a)-[h:HAS_EPISODE]->(b) SET h = row.edge""",
    )
    release_sagas(change, {old for uuid in unheld for old in links[uuid]["sagas"] if old != episodes[uuid].saga})

    astray = [
        uuid for uuid, link in links.items() if link["following"] != ([following[uuid]] if uuid in following else [])
    ]
    change.for_each(
        [{"uuid": uuid} for uuid in astray if links[uuid]["following"]],
        "MATCH (:Episodic {uuid: row.uuid, group_id: $group})-[x:NEXT_EPISODE]->() DELETE x",
    )
    change.for_each(
        [edge("next", uuid, following[uuid]) for uuid in astray if uuid in following],
        """MATCH (a:Episodic {uuid: row.a, group_id: $group}) WITH row, a
        MATCH (b:Episodic {uuid: row.b, group_id: $group}) CREATE (a)-[x:NEXT_EPISODE]->(b) SET x = row.edge""",
    )
    change.apply(store, group)


def place_loaded(catalog: Catalog, store: GraphStore, world: World) -> None:
    """Bring up to date every saga that has gained, lost or moved an episode."""
    for some in batched(unplaced_sagas(catalog, world.name), _SAGAS_AT_ONCE):
        with catalog.read() as db:
            members = select_episodes(db, of_sagas(some), state="loaded")
        by_group: dict[str, dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
        for episode in members:
            by_group[episode.group_id][episode.saga].append(episode)
        for group, sagas in by_group.items():
            with catalog.lock(f"group:{group}"):
                place_sagas(store, world.owner, group, list(sagas.values()))
        with catalog.write() as db:
            update_episodes(db, [episode.uuid for episode in members if not episode.placed], placed=True)
