"""Chaining episodes in sagas. The caller holds the world's graph lock."""

import heapq
from collections.abc import Sequence
from itertools import groupby, pairwise

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import (
    Episode,
    select_episodes,
    unplaced_sagas,
    update_episodes,
)
from vysol_assets.catalog.worlds import World
from vysol_assets.extractors.extractor import Row
from vysol_assets.graph.ownership import refuse_foreign
from vysol_assets.graph.store import Change, GraphStore, stamp
from vysol_assets.graph.writer import drop_empty_sagas, placement
from vysol_assets.records import stable_uuid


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


def place_saga(store: GraphStore, owner: str, members: Sequence[Episode]) -> None:
    """Make the graph agree with the loaded episodes of one saga, changing only the links that differ."""
    ordered = saga_order(members)
    first, group, saga = ordered[0], ordered[0].group_id, ordered[0].saga
    common = {"group_id": group, "created_at": stamp(first.reference_time)}
    uuids = [episode.uuid for episode in ordered]
    refuse_foreign(store, group, owner, uuids)
    following = dict(pairwise(uuids))
    links = read_links(store, group, uuids)

    change = Change()
    moved = [{"uuid": episode.uuid, "node": placement(episode, owner)} for episode in ordered if not episode.placed]
    change.for_each(moved, "MATCH (p:Episodic {uuid: row.uuid, group_id: $group}) SET p += row.node")
    node = common | {"name": first.session, "first_episode_uuid": uuids[0], "last_episode_uuid": uuids[-1]}
    change.for_each([{"uuid": saga, "node": node}], "MERGE (s:Saga {uuid: row.uuid}) SET s += row.node")

    unheld = [uuid for uuid, link in links.items() if link["sagas"] != [saga]]
    change.for_each(
        [{"uuid": uuid} for uuid in unheld if links[uuid]["sagas"]],
        "MATCH (:Episodic {uuid: row.uuid, group_id: $group})<-[h:HAS_EPISODE]-() DELETE h",
    )
    change.for_each(
        [{"a": saga, "b": uuid, "edge": common | {"uuid": stable_uuid("has", saga, uuid)}} for uuid in unheld],
        """MATCH (a:Saga {uuid: row.a}) WITH row, a MATCH (b:Episodic {uuid: row.b, group_id: $group})
        CREATE (a)-[h:HAS_EPISODE]->(b) SET h = row.edge""",
    )
    drop_empty_sagas(change, {old for uuid in unheld for old in links[uuid]["sagas"]} - {saga})

    astray = [
        uuid for uuid, link in links.items() if link["following"] != ([following[uuid]] if uuid in following else [])
    ]
    change.for_each(
        [{"uuid": uuid} for uuid in astray if links[uuid]["following"]],
        "MATCH (:Episodic {uuid: row.uuid, group_id: $group})-[x:NEXT_EPISODE]->() DELETE x",
    )
    change.for_each(
        [
            {"a": uuid, "b": following[uuid], "edge": common | {"uuid": stable_uuid("next", uuid, following[uuid])}}
            for uuid in astray
            if uuid in following
        ],
        """MATCH (a:Episodic {uuid: row.a, group_id: $group}) WITH row, a
        MATCH (b:Episodic {uuid: row.b, group_id: $group}) CREATE (a)-[x:NEXT_EPISODE]->(b) SET x = row.edge""",
    )
    change.apply(store, group)


def place_loaded(catalog: Catalog, store: GraphStore, world: World) -> None:
    """Bring up to date every saga that has gained, lost or moved an episode."""

    placed: list[str] = []
    for saga in unplaced_sagas(catalog, world.name):
        with catalog.read() as db:
            members = select_episodes(db, saga=saga, state="loaded")
        with catalog.lock(f"group:{members[0].group_id}"):
            place_saga(store, world.owner, members)
        placed += [episode.uuid for episode in members if not episode.placed]
    if placed:
        with catalog.write() as db:
            update_episodes(db, placed, placed=True)
