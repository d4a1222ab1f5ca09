"""The graph work that needs no extractor: healing the registry, withdrawing, and placing.

Each function expects the caller to hold the world's graph lock.
"""

from vysol_assets.catalog.answers import suspect_derived
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import (
    episode_states,
    finish_withdrawal,
    queued_withdrawals,
    select_episodes,
    unplaced_sagas,
    update_episodes,
)
from vysol_assets.catalog.worlds import World
from vysol_assets.graph.ownership import check_groups, foreign_episodes
from vysol_assets.graph.sagas import place_saga
from vysol_assets.graph.store import GraphStore
from vysol_assets.graph.withdrawal import withdraw_episodes
from vysol_assets.graph.writer import owned_episodes

_WITHDRAWN_AT_ONCE = 50


def heal(catalog: Catalog, store: GraphStore, world: World) -> None:
    """Correct the registry where the graph, which outranks it, says otherwise."""
    check_groups(catalog, store, world)
    rows = episode_states(catalog, world=world.name)
    doomed = {row.uuid for row in queued_withdrawals(catalog, world.name)}
    held = {group: owned_episodes(store, group, world.owner) - doomed for group in {row.group_id for row in rows}}
    lost = [row.uuid for row in rows if row.state == "loaded" and row.uuid not in held[row.group_id]]
    found = [row.uuid for row in rows if row.state != "loaded" and row.uuid in held[row.group_id]]
    if lost or found:
        with catalog.write() as db:
            update_episodes(db, lost, state="pending", placed=False)
            update_episodes(db, found, state="loaded", placed=False, error_code=None)


def withdraw_some(catalog: Catalog, store: GraphStore, world: World) -> int | None:
    """Withdraw the next few queued episodes and count those that the graph had; None if the queue is empty."""
    rows = queued_withdrawals(catalog, world.name, _WITHDRAWN_AT_ONCE)
    if not rows:
        return None
    group = rows[0].group_id
    uuids = [row.uuid for row in rows if row.group_id == group]
    with catalog.lock(f"group:{group}"):
        withdrawn = withdraw_episodes(store, group, set(uuids) - foreign_episodes(store, group, world.owner, uuids))
    with catalog.write() as db:
        for uuid in uuids:
            finish_withdrawal(db, uuid, group)
        suspect_derived(db, world.name)
    return withdrawn


def finish_withdrawals(catalog: Catalog, store: GraphStore, world: World) -> int:
    """Empty the queue, and link the sagas that are left. Returns how many episodes the graph lost."""
    withdrawn = sum(iter(lambda: withdraw_some(catalog, store, world), None))
    place_loaded(catalog, store, world)
    return withdrawn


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
