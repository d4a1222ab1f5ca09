"""Settling how a world is loaded: what was asked, against what the world remembers."""

from dataclasses import asdict, replace

import sqlalchemy as sa

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph import registry
from vysol_assets.graph.extraction import Extractor
from vysol_assets.graph.grouping import world_group
from vysol_assets.llm.meter import Meter
from vysol_assets.settings.world import GraphChoice
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes, sources
from vysol_assets.world.worlds import World, read_world, update_world

NEEDS_REBUILD = Problem(
    "needs_rebuild",
    "The world's graph was loaded with another extractor or other groups.",
    "Leave the setting out, or pass --rebuild to load the whole world again with it.",
    Kind.INPUT,
)


def chosen_world(catalog: Catalog, name: str, asked: GraphChoice, *, rebuild: bool) -> World:
    """The world as it would be with these settings. Those that would split its graph in two take a rebuild."""
    world = read_world(catalog, name)
    default = GraphChoice(extractor="llm" if catalog.home.llm().model else "local")
    loaded = sa.select(episodes.c.uuid).where(episodes.c.world == name, episodes.c.state == "loaded").limit(1)
    grouping = catalog.home.config().world(name).grouping.as_grouping()
    chosen = replace(world, graph=asked.over(world.graph).over(default), grouping=grouping)
    changes = _changes(world, chosen)
    if changes and not rebuild and catalog.rows(loaded):
        raise VysolError(NEEDS_REBUILD, "; ".join(changes), world=name)
    return chosen


def world_of(catalog: Catalog, attempt: Attempt) -> World:
    """The attempt's world, with the attempt's own settings if its load has not yet made them the world's."""
    if "adopted" in attempt.results:
        return chosen_world(catalog, attempt.world, GraphChoice(), rebuild=False)
    return chosen_world(catalog, attempt.world, attempt.settings.graph, rebuild=attempt.settings.rebuild)


def remember(db: sa.Connection, world: World, chosen: World, *, rebuild: bool) -> None:
    """Record the choice, and mark what it makes out of date. Hold the world's graph lock."""
    afresh = rebuild or bool(_changes(world, chosen))
    if afresh:
        registry.withdraw_sources(db, world.name)
    elif chosen.grouping != world.grouping:
        db.execute(sources.update().where(sources.c.world == world.name).values(planned=False))
    embedder = None if afresh else world.embedder
    update_world(db, world.name, graph=chosen.graph.given(), grouping=asdict(chosen.grouping), embedder=embedder)


def make_extractor(catalog: Catalog, world: World, meter: Meter) -> Extractor:
    if world.graph.extractor == "local":
        from vysol_assets.graph.local import LocalExtractor

        return LocalExtractor()
    if world.graph.extractor == "llm":
        from vysol_assets.graph.remote import LlmExtractor

        return LlmExtractor(catalog, meter)
    return Extractor()


def _changes(world: World, chosen: World) -> list[str]:
    pairs = {
        "extractor": (world.graph.extractor, chosen.graph.extractor),
        "group_id": (world_group(world), world_group(chosen)),
        "group_per_path": (bool(world.graph.group_per_path), bool(chosen.graph.group_per_path)),
    }
    return [f"{name} is {old} in world {world.name}, not {new}" for name, (old, new) in pairs.items() if old != new]
