"""Holding the registry against the world, and the graph against the registry.

Work that is merely not done yet is no fault: the next run does it.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched, zip_longest

from vysol_assets.attempt.later_steps import committed_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import (
    Episode,
    count_states,
    episode_groups,
    of_sources,
    queue_stray,
    queued_withdrawals,
    select_episodes,
    update_episodes,
)
from vysol_assets.catalog.sources import (
    EVERY,
    FORGOTTEN,
    PLANNED,
    UNPLANNED,
    among,
    select_sources,
    sighted_by,
    source_ids,
    update_sources,
)
from vysol_assets.catalog.worlds import World, read_world, update_world
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.graph.sagas import read_links, saga_order
from vysol_assets.graph.store import Change, GraphStore
from vysol_assets.graph.writer import EPISODE, keyed, placement, stored_digests
from vysol_assets.world.integrity import Finding

_MESSAGES = {
    "registry_gap": "%d sources are not covered exactly once by their episodes",
    "episode_missing": "%d episodes that the registry calls loaded are not in the graph",
    "episode_unknown": "%d episodes of this world are in the graph but not in the registry",
    "episode_doubled": "%d episodes are in the graph more than once",
    "episode_altered": "%d episodes have other text in the graph than in the world",
    "episode_misplaced": "%d episodes have other metadata or saga links in the graph than in the registry",
    "facts_missing": "%d episodes have lost facts that they support",
    "entities_missing": "%d episodes have lost entities that they mention",
}

type Fault = tuple[str, str, str]  # its code, the group, and the id of the episode or source


def summarize(faults: Sequence[Fault]) -> list[Finding]:
    counts = Counter(code for code, _, _ in faults)
    return [Finding(code, _MESSAGES[code] % count, repairable=True) for code, count in counts.items()]


def mend(catalog: Catalog, store: GraphStore, world: World, faults: Sequence[Fault]) -> None:
    """Leave it to the next load to put the faults right, from what is on record. Hold the world's graph lock."""
    broken: dict[str, list[str]] = defaultdict(list)
    with catalog.write() as db:
        for code, group, which in faults:
            if code == "registry_gap":
                update_sources(db, world.name, among(which), planned=False)
            elif code == "episode_misplaced":
                update_episodes(db, [which], placed=False)
            elif code == "episode_unknown":
                queue_stray(db, world.name, which, group)
            else:
                update_episodes(db, [which], state="pending", placed=False)
                broken[group] += [which] if code in ("episode_doubled", "episode_altered") else []
        update_world(db, world.name, store_mark=None)
    for group, uuids in broken.items():
        change = Change()
        change.for_each(keyed(uuids), f"{EPISODE} DETACH DELETE p")
        change.apply(store, group)


def completeness(catalog: Catalog, key: str) -> dict[str, int]:
    """What keeps an attempt's sources from being whole in the graph, by kind: nothing, if they are."""
    name = committed_attempt(catalog, key).world

    import_graph(catalog, name)
    with open_store(catalog.home) as store, catalog.lock(f"graph:{name}"):
        gaps = Counter(code for code, _, _ in graph_faults(catalog, store, read_world(catalog, name), key))
        states = count_states(catalog, name, of_sources(sighted_by(key)))
        unplanned = source_ids(catalog, name, sighted_by(key) & UNPLANNED & ~FORGOTTEN)
    gaps.update(episodes_pending=states["pending"], episodes_failed=states["failed"], sources_unplanned=len(unplanned))
    return dict(+gaps)


def graph_faults(catalog: Catalog, store: GraphStore, world: World, only: str | None = None) -> Iterator[Fault]:
    """Hold the world's graph lock. `only` is an attempt, to whose sources the search is narrowed."""
    chosen = sighted_by(only) if only else EVERY
    with catalog.read() as db:
        planned = select_sources(db, world.name, PLANNED, chosen)
        rows = select_episodes(db, of_sources(chosen), world=world.name)
    doomed, groups = {row.uuid for row in queued_withdrawals(catalog, world.name)}, episode_groups(catalog, world.name)

    by_source: dict[str, list[Episode]] = defaultdict(list)
    by_saga: dict[str, list[Episode]] = defaultdict(list)
    by_group: dict[str, list[Episode]] = defaultdict(list)
    for episode in rows:
        by_source[episode.source].append(episode)
        if episode.state == "loaded":
            by_saga[episode.saga].append(episode)
            by_group[episode.group_id].append(episode)
    for source in planned:
        held = by_source[source.id]
        covered = [*(e.start_offset for e in held), source.length] == [0, *(e.end_offset for e in held)]
        if not (covered and all(e.revision == source.revision for e in held)):
            yield "registry_gap", "", source.id

    absent = set()
    for group in groups:
        if not only:
            expected = doomed | {episode.uuid for episode in rows if episode.group_id == group}
            yield from (
                ("episode_unknown", group, uuid) for uuid in stored_digests(store, group, world.owner).keys() - expected
            )
        for batch in batched(by_group[group], 200):
            for fault in _episode_faults(store, world, batch):
                absent.add(fault[2])
                yield fault
    for members in by_saga.values() if not only else ():
        if all(episode.placed and episode.uuid not in absent for episode in members):
            yield from _saga_faults(store, members)


def _episode_faults(store: GraphStore, world: World, batch: Sequence[Episode]) -> Iterator[Fault]:
    group, uuids = batch[0].group_id, [episode.uuid for episode in batch]
    nodes = defaultdict(list)
    each = "UNWIND $uuids AS uuid MATCH (p:Episodic {uuid: uuid, group_id: $group})"
    for row in store.read(group, f"{each} RETURN uuid, properties(p) AS node", uuids=uuids):
        nodes[row["uuid"]].append(row["node"])
    query = f"""{each} UNWIND p.entity_edges AS fact
        WITH uuid, fact MATCH ()-[e:RELATES_TO {{uuid: fact}}]->() WHERE uuid IN e.episodes
        RETURN uuid, count(e) AS facts"""
    supported = {row["uuid"]: row["facts"] for row in store.read(group, query, uuids=uuids)}
    query = f"{each}-[m:MENTIONS]->() RETURN uuid, count(m) AS mentions"
    mentions = {row["uuid"]: row["mentions"] for row in store.read(group, query, uuids=uuids)}
    for episode in batch:
        found = nodes[episode.uuid]
        if len(found) != 1:
            yield "episode_doubled" if found else "episode_missing", group, episode.uuid
        elif hashlib.sha256(str(found[0].get("content")).encode()).hexdigest() != episode.content_hash:
            yield "episode_altered", group, episode.uuid
        elif supported.get(episode.uuid, 0) != len(found[0].get("entity_edges", ())):
            yield "facts_missing", group, episode.uuid
        elif mentions.get(episode.uuid, 0) != found[0].get("vysol_mentions"):
            yield "entities_missing", group, episode.uuid
        elif episode.placed and not placement(episode, world.owner).items() <= found[0].items():
            yield "episode_misplaced", group, episode.uuid


def _saga_faults(store: GraphStore, members: Sequence[Episode]) -> Iterator[Fault]:
    group, uuids = members[0].group_id, [episode.uuid for episode in saga_order(members)]
    links = read_links(store, group, uuids)
    for uuid, following in zip_longest(uuids, uuids[1:]):
        if links[uuid]["sagas"] != [members[0].saga] or links[uuid]["following"] != ([following] if following else []):
            yield "episode_misplaced", group, uuid
