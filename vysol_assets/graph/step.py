"""The graph step of an attempt, and the loading of whatever a world still lacks."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from contextlib import closing

from vysol_assets.attempt.later_steps import Report, committed_attempt, is_rebuild, metered_step
from vysol_assets.catalog.attempts import record_result
from vysol_assets.catalog.connection import Catalog, Condition, Row
from vysol_assets.catalog.episodes import episode_states, of_sources, retry_failed, withdraw_sources
from vysol_assets.catalog.holds import NOT_PRIVATE, asked_by, release
from vysol_assets.catalog.sources import EVERY, sighted_by, unseen_after
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import Problem
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.graph.choice import chosen_world, make_extractor, remember
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.loader import Loader, Tally
from vysol_assets.models.llm.meter import Meter
from vysol_assets.records import Progress, no_progress
from vysol_assets.settings.world import GraphChoice
from vysol_assets.world.reader import WorldReader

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
    """Bring the world's graph up to date, but for what others have held back, and report on the attempt's sources.

    The attempt's settings take effect once, so that materializing it again neither undoes later choices nor reloads.
    """
    attempt = committed_attempt(catalog, key)
    name, asked, is_first = attempt.world, asked or GraphChoice(), "adopted" not in attempt.results
    overruled = asked.extractor == "llm"  # in the Launchpad, whatever was chosen when the attempt was staged
    if is_first:
        asked = asked.over(attempt.settings.graph)
        force, rebuild = force or attempt.settings.force, rebuild or attempt.settings.rebuild
    own, whole = sighted_by(key), rebuild or is_rebuild(attempt)

    def keep(report: Report) -> None:
        with catalog.write() as db:
            record_result(db, key, "graph", report)

    world = chosen_world(catalog, name, asked, rebuild=rebuild)
    with (
        metered_step(catalog, attempt, run, max_calls, paid=world.is_paid) as meter,
        closing(make_extractor(catalog, world, meter)) as extractor,
    ):
        if force or rebuild:
            extractor.prepare()
        with catalog.lock(f"graph:{name}"):
            before, chosen = read_world(catalog, name), chosen_world(catalog, name, asked, rebuild=rebuild)
            with catalog.write() as db:
                remember(db, before, chosen, rebuild=rebuild)
                if force:
                    withdraw_sources(db, name, own)
                if world.is_paid:
                    # A later attempt may have brought a text that is not for the model.
                    named = own & unseen_after(attempt.sequence) & (EVERY if overruled else NOT_PRIVATE)
                    release(db, name, EVERY if rebuild else named, limited=meter.is_limited)
                retry_failed(db, name, own)
                record_result(db, key, "adopted", {"rebuild": whole})
        payable = asked_by(key, rebuild=whole) if world.is_paid else EVERY
        return _load(catalog, name, extractor, meter, progress, payable, (), own, keep)


def load_world(
    catalog: Catalog,
    name: str,
    meter: Meter,
    payable: Condition,
    asked: GraphChoice,
    progress: Progress = no_progress,
    redo: Collection[str] = (),
) -> Report:
    """Load the pending episodes of the `payable` sources, and those in `redo` whatever their source's hold."""
    with catalog.lock(f"graph:{name}"):
        world, chosen = read_world(catalog, name), chosen_world(catalog, name, asked, rebuild=False)
        with catalog.write() as db:
            remember(db, world, chosen, rebuild=False)
    with closing(make_extractor(catalog, chosen, meter)) as extractor:
        return _load(catalog, name, extractor, meter, progress, payable, redo, EVERY, lambda report: None)


def _load(
    catalog: Catalog,
    name: str,
    extractor: Extractor,
    meter: Meter,
    progress: Progress,
    payable: Condition,
    redo: Collection[str],
    own: Condition,
    keep: Callable[[Report], None],
) -> Report:
    """`keep` gets the report even if the load stops half-way."""
    tally = Tally()
    try:
        with WorldReader(catalog, name) as reader, open_store(catalog.home) as store:
            try:
                Loader(reader, store, extractor, tally, payable, redo).run(progress)
            except Exception:  # but Ctrl-C does not wait
                extractor.settle()
                raise
            extractor.settle()
            store.compact(thorough=False)
    finally:
        report = _report(episode_states(catalog, of_sources(own), world=name), tally, extractor) | meter.usage()
        keep(report)
    return report


def _report(rows: Sequence[Row], tally: Tally, extractor: Extractor) -> Report:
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
        "sources_damaged": len(tally.damaged),
        "stopped": tally.stopped,
    }
