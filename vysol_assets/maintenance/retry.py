"""Bringing a world's graph, summaries and index up to its commits, with no attempt."""

import hashlib
from functools import partial
from typing import Any

from vysol_assets.attempt.later_steps import metered
from vysol_assets.attempt.record import list_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_states, in_states, of_sources, retry_failed, with_work_left
from vysol_assets.catalog.holds import NOT_PRIVATE, UNHELD, release
from vysol_assets.catalog.sources import EVERY, UNPLANNED, attempts_of, source_ids
from vysol_assets.catalog.worlds import read_world, require_world
from vysol_assets.errors import Kind
from vysol_assets.graph.choice import chosen_world
from vysol_assets.graph.step import load_world
from vysol_assets.index.step import update_index
from vysol_assets.maintenance.changes import Change
from vysol_assets.records import Show, no_progress
from vysol_assets.settings.world import GraphChoice
from vysol_assets.summaries.upkeep import update_summaries

_RECENT_ATTEMPTS = 50


def catch_up(
    catalog: Catalog,
    name: str,
    show: Show = no_progress,
    max_calls: int | None = None,
    asked: GraphChoice | None = None,
    *,
    held: bool = True,
    failed: bool = True,
) -> dict[str, Any]:
    """Each step's report, the `change`, and what all have `spent`.

    `held` and `failed` say whether such work is wanted too."""
    require_world(catalog, name)
    asked = asked or GraphChoice()
    paid = chosen_world(catalog, name, asked, rebuild=False).is_paid
    payable = (NOT_PRIVATE if held else UNHELD) if paid else EVERY
    before = unfinished_attempts(catalog, name)
    with metered(catalog, name, max_calls, paid=paid) as meter:
        with catalog.lock(f"graph:{name}"), catalog.write() as db:
            if paid and held:
                release(db, name, payable, limited=meter.is_limited)
            if failed:
                retry_failed(db, name, payable)
        graph = load_world(catalog, name, meter, payable, asked, partial(show, "graphiti_episodes"))
        world = read_world(catalog, name)
        summaries = update_summaries(catalog, world, partial(show, "summaries"), meter, payable)
        index = update_index(catalog, world, partial(show, "passage_index"), meter, payable)
    counts = {name: graph[name] for name in ("episodes_loaded", "episodes_withdrawn")}
    counts |= {"summaries_made": summaries["summaries_made"], "passages_embedded": index["passages_embedded"]}
    change = Change(name, "retry", before - unfinished_attempts(catalog, name), counts)
    return {
        "change": change,
        "graph": graph,
        "summaries": summaries,
        "spent": meter.usage() | {"stopped": meter.stopped},
    }


def unfinished_attempts(catalog: Catalog, world: str) -> set[str]:
    return attempts_of(catalog, world, with_work_left(world, failed=True))


def unfinished_work(catalog: Catalog, world: str) -> str | None:
    """A digest of the episodes that a retry would load; None if there are none, or it would do more than is wanted.

    What is held back from a model server it leaves alone. Any other pending episode it would load too, so it goes on
    with those only where an outage stopped a run of the sensor, and not after --no-graph or a cancel.
    """
    free = UNHELD if read_world(catalog, world).is_paid else EVERY
    rows = episode_states(catalog, of_sources(free), in_states(["failed", "pending"]), world=world)
    if not rows or source_ids(catalog, world, free & UNPLANNED):
        return None
    recent = list_attempts(catalog, _RECENT_ATTEMPTS, world=world, state="committed")
    last = max((each for each in recent if "graph" in each.results), key=lambda each: each.touched_at, default=None)
    if last is None:
        return None
    outage = last.origin == "sensor" and last.error is not None and last.error["kind"] == Kind.TRANSIENT
    left = last.results["graph"]["episodes_pending"] if outage else 0
    if sum(row.state == "pending" for row in rows) not in (0, left):  # any other number is someone else's doing
        return None
    return hashlib.sha256(" ".join(row.uuid for row in rows).encode()).hexdigest()[:16]
