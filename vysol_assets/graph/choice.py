"""Settling how a world is loaded: what was asked, against what the world remembers."""

from dataclasses import asdict, replace

from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.episodes import count_states, withdraw_sources
from vysol_assets.catalog.sources import EVERY, update_sources
from vysol_assets.catalog.worlds import World, read_world, update_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.models.llm.meter import Meter
from vysol_assets.registry.groups import world_group
from vysol_assets.settings.world import GraphChoice

NEEDS_REBUILD = Problem(
    "needs_rebuild",
    "The world's graph was loaded with another extractor, another model or other groups.",
    "Leave the setting out, or pass --rebuild to load the whole world again with it.",
    Kind.INPUT,
)


def chosen_world(catalog: Catalog, name: str, asked: GraphChoice, *, rebuild: bool) -> World:
    """The world as it would be with these settings. Those that would split its graph in two take a rebuild."""
    world = read_world(catalog, name)
    default = GraphChoice(extractor="llm" if catalog.home.llm().model else "local")

    config, graph = catalog.home.config().world(name), asked.over(world.graph).over(default)
    chosen = replace(world, graph=graph, grouping=config.grouping.as_grouping(), corrections=config.corrections)
    changes = _changes(world, chosen)
    if changes and not rebuild and count_states(catalog, name)["loaded"]:
        raise VysolError(NEEDS_REBUILD, "; ".join(changes), world=name)
    return chosen


def world_of(catalog: Catalog, attempt: Attempt) -> World:
    """The attempt's world, with the attempt's own settings if its load has not yet made them the world's."""
    if "adopted" in attempt.results:
        return chosen_world(catalog, attempt.world, GraphChoice(), rebuild=False)
    return chosen_world(catalog, attempt.world, attempt.settings.graph, rebuild=attempt.settings.rebuild)


def remember(db: Transaction, world: World, chosen: World, *, rebuild: bool) -> None:
    """Record the choice, and mark what it makes out of date. Hold the world's graph lock."""
    afresh = rebuild or bool(_changes(world, chosen))
    if afresh:
        withdraw_sources(db, world.name)
    elif chosen.grouping != world.grouping:
        update_sources(db, world.name, EVERY, planned=False)
    embedder = None if afresh else world.embedder
    settings = {"graph": chosen.graph.given(), "grouping": asdict(chosen.grouping)}
    update_world(db, world.name, **settings, corrections=chosen.corrections.given(), embedder=embedder)


def make_extractor(catalog: Catalog, world: World, meter: Meter) -> Extractor:
    if world.graph.extractor == "local":
        from vysol_assets.extractors.local import LocalExtractor

        return LocalExtractor(world.graph)
    if world.graph.extractor == "llm":
        from vysol_assets.extractors.remote import LlmExtractor

        return LlmExtractor(catalog, meter, world)
    return Extractor()


def _changes(world: World, chosen: World) -> list[str]:
    pairs = {
        "extractor": (world.graph.extractor, chosen.graph.extractor),
        "ner_model": (world.graph.ner_model, chosen.graph.ner_model),
        "embedder": (world.graph.embedder, chosen.graph.embedder),
        "fast": (bool(world.graph.fast), bool(chosen.graph.fast)),
        "group_id": (world_group(world), world_group(chosen)),
        "group_per_path": (bool(world.graph.group_per_path), bool(chosen.graph.group_per_path)),
    }
    return [
        f"{name} is {'unset' if old is None else old} in world {world.name}, not {new}"
        for name, (old, new) in pairs.items()
        if old != new
    ]
