"""Bringing a world's graph, summaries and index up to its commits, with no attempt: a retry, or the end of a repair."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import sqlalchemy as sa

from vysol_assets.graph.choosing import chosen_world
from vysol_assets.graph.loading import load_world
from vysol_assets.llm.meter import metered
from vysol_assets.retrieval.index import update_index
from vysol_assets.settings.world import GraphChoice
from vysol_assets.summaries.updating import update_summaries
from vysol_assets.world import holds
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes, sources
from vysol_assets.world.worlds import read_world, require_world

type Show = Callable[[str, int, int], None]
"""Called with a step's name, the number done and their total."""


def catch_up(
    catalog: Catalog,
    name: str,
    show: Show = lambda step, done, total: None,
    max_calls: int | None = None,
    asked: GraphChoice | None = None,
    *,
    held: bool = True,
    failed: bool = True,
    redo: Collection[str] = (),
) -> dict[str, dict[str, Any]]:
    """Each step's report, and what all have `spent`. `held` and `failed` say whether such work is wanted too."""
    require_world(catalog, name)
    asked = asked or GraphChoice()
    paid = chosen_world(catalog, name, asked, rebuild=False).is_paid
    payable = (holds.NOT_PRIVATE if held else holds.UNHELD) if paid else sa.true()
    with metered(catalog, name, max_calls, paid=paid) as meter:
        with catalog.lock(f"graph:{name}"), catalog.write() as db:
            if paid and held:
                holds.release(db, name, payable, limited=meter.is_limited)
            if failed:
                again = episodes.c.source.in_(sa.select(sources.c.id).where(sources.c.world == name, payable))
                db.execute(episodes.update().where(again, episodes.c.state == "failed").values(state="pending"))
        graph = load_world(catalog, name, meter, payable, asked, partial(show, "graphiti_episodes"), redo)
        world = read_world(catalog, name)
        summaries = update_summaries(catalog, world, partial(show, "summaries"), meter, payable)
        update_index(catalog, world, partial(show, "passage_index"), meter, payable)
    return {"graph": graph, "summaries": summaries, "spent": meter.usage() | {"stopped": meter.stopped}}
