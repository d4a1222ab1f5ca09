"""The graph step of an attempt, and the retrying of failed episodes."""

import hashlib
from collections.abc import Callable
from contextlib import closing, nullcontext

import sqlalchemy as sa

from vysol_assets.errors import Problem
from vysol_assets.graph import registry
from vysol_assets.graph.choosing import chosen_world, make_extractor, remember
from vysol_assets.graph.extraction import Extractor
from vysol_assets.graph.loader import Loader, Tally
from vysol_assets.graph.store import open_store
from vysol_assets.progress import Progress, no_progress
from vysol_assets.settings.world import GraphChoice
from vysol_assets.world import attempts
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.later_steps import Report, committed_attempt
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.schema import episodes, sources
from vysol_assets.world.worlds import read_world, require_world

EPISODES_FAILED = Problem(
    "episodes_failed",
    "Some episodes could not be extracted; the others are loaded.",
    "vysol status lists them, and vysol retry loads just those.",
)


def load_attempt(
    catalog: Catalog,
    key: str,
    asked: GraphChoice | None = None,
    *,
    force: bool = False,
    rebuild: bool = False,
    max_calls: int | None = None,
    run: str = "",
    progress: Progress = no_progress,
) -> Report:
    """Bring the whole world's graph up to date, and report on the attempt's own sources.

    The attempt's settings take effect once, so that materializing it again neither undoes later choices nor reloads.
    """
    attempt = committed_attempt(catalog, key)
    name, asked = attempt.world, asked or GraphChoice()
    if "adopted" not in attempt.results:
        asked = asked.over(attempt.settings.graph)
        force, rebuild = force or attempt.settings.force, rebuild or attempt.settings.rebuild
    max_calls = attempt.settings.max_llm_calls if max_calls is None else max_calls
    own = episodes.c.source.in_(registry.sighted_by(key))

    def keep(report: Report) -> None:
        with catalog.write() as db:
            attempts.record_result(db, key, "graph", report | {"run": run})

    with closing(make_extractor(catalog, chosen_world(catalog, name, asked, rebuild=rebuild), max_calls)) as extractor:
        if force or rebuild:
            extractor.prepare()
        with catalog.lock(f"graph:{name}"):
            world, chosen = read_world(catalog, name), chosen_world(catalog, name, asked, rebuild=rebuild)
            with catalog.write() as db:
                remember(db, world, chosen, rebuild=rebuild)
                if force:
                    registry.withdraw_sources(db, name, sources.c.id.in_(registry.sighted_by(key)))
                db.execute(episodes.update().where(own, episodes.c.state == "failed").values(state="pending"))
                attempts.record_result(db, key, "adopted", {})
        return _load(catalog, name, extractor, progress, own, keep)


def retry_failed(
    catalog: Catalog,
    name: str,
    progress: Progress = no_progress,
    max_calls: int | None = None,
    asked: GraphChoice | None = None,
) -> Report:
    """Load the episodes that failed, and those that a stopped run left pending."""
    require_world(catalog, name)
    whole = episodes.c.world == name
    with catalog.lock(f"graph:{name}"):
        world, chosen = read_world(catalog, name), chosen_world(catalog, name, asked or GraphChoice(), rebuild=False)
        with catalog.write() as db:
            remember(db, world, chosen, rebuild=False)
            db.execute(episodes.update().where(whole, episodes.c.state == "failed").values(state="pending"))
    with closing(make_extractor(catalog, chosen, max_calls)) as extractor:
        return _load(catalog, name, extractor, progress, whole, lambda report: None)


def _load(
    catalog: Catalog,
    name: str,
    extractor: Extractor,
    progress: Progress,
    own: registry.Condition,
    keep: Callable[[Report], None],
) -> Report:
    """`keep` gets the report even if the load stops half-way."""
    tally = Tally()
    try:
        with (
            catalog.lock(f"model:{name}") if extractor.paid else nullcontext(),
            WorldReader(catalog, name) as reader,
            open_store(catalog.home) as store,
        ):
            try:
                Loader(reader, store, extractor, tally).run(progress)
            except Exception:  # but Ctrl-C does not wait
                extractor.settle()
                raise
            extractor.settle()
            store.compact(thorough=False)
    finally:
        report = _report(catalog, own, tally, extractor)
        keep(report)
    return report


def _report(catalog: Catalog, own: registry.Condition, tally: Tally, extractor: Extractor) -> Report:
    rows = catalog.rows(sa.select(episodes.c.uuid, episodes.c.state).where(own))
    loaded = sorted(row.uuid for row in rows if row.state == "loaded")
    return {
        "version": hashlib.sha256(" ".join([extractor.name, *loaded]).encode()).hexdigest(),
        "extractor": extractor.name,
        "episodes": len(loaded),
        "episodes_loaded": len(tally.loaded),
        "episodes_skipped": len(set(loaded) - tally.loaded),
        "episodes_failed": len(tally.failed | {row.uuid for row in rows if row.state == "failed"}),
        "episodes_pending": sum(row.state == "pending" for row in rows),
        "episodes_withdrawn": tally.withdrawn,
        "stopped": tally.stopped,
        "calls_left": extractor.calls_left(),
        **extractor.usage(),
    }
