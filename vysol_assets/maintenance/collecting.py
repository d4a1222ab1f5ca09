"""`gc`: leaving nothing on the disk that the worlds no longer hold."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import sqlalchemy as sa

from vysol_assets.attempt.scratch import sweep_scratch
from vysol_assets.errors import VysolError
from vysol_assets.graph.store import open_store
from vysol_assets.maintenance.forgetting import finish_withdrawals
from vysol_assets.retrieval.index import purge_index
from vysol_assets.world import attempts, schema
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.compaction import drop_unneeded, forgotten_entries
from vysol_assets.world.files import finish_change, require_known_files
from vysol_assets.world.schema import answers, entries, episodes, sources, summaries
from vysol_assets.world.segments import DAMAGED_WORLD
from vysol_assets.world.sweeping import sweep_workspaces
from vysol_assets.world.worlds import world_names

COUNTS = ("workspaces_swept", "episodes_withdrawn", "revisions_dropped", "files_removed", "answers_dropped")


def collect(
    catalog: Catalog, worlds: Sequence[str], is_live: Callable[[str], bool], *, only_forgotten: bool = False
) -> dict[str, int]:
    """`is_live` tells whether an attempt has a run that is under way or queued."""
    for world in worlds:
        require_known_files(catalog, world)
    counts = Counter(workspaces_swept=sweep_workspaces(catalog, is_live), files_removed=_sweep_unborn(catalog))
    for world in worlds:
        counts["workspaces_swept"] += _sweep_early(catalog, world, is_live)
        counts["episodes_withdrawn"] += finish_withdrawals(catalog, world)
        with catalog.lock(f"graph:{world}"), catalog.lock(f"commit:{world}"):
            counts.update(drop_unneeded(catalog, world, only_forgotten=only_forgotten))
            counts["answers_dropped"] += _drop_answers(catalog, world)
        purge_index(catalog, world)
    sweep_scratch()
    catalog.scrub()
    if catalog.home.graph.exists() and not catalog.home.graph_url:
        with open_store(catalog.home) as store:
            store.compact(thorough=True)
    if counts["segments_damaged"]:
        raise VysolError(DAMAGED_WORLD, "Text that is no longer needed lies in a file that cannot be written again")
    return {name: counts[name] for name in COUNTS}


def _sweep_unborn(catalog: Catalog) -> int:
    """A world whose first commit was killed has files, but no row."""
    named = {row.world for row in catalog.rows(sa.select(schema.attempts.c.world).distinct())}
    removed = 0
    for world in sorted(named - set(world_names(catalog))):
        with catalog.lock(f"commit:{world}"):
            removed += finish_change(catalog, world)
    return removed


def _sweep_early(catalog: Catalog, world: str, is_live: Callable[[str], bool]) -> int:
    """Workspaces that need not idle for a day: those that hold a forgotten file, and those that have been outrun.

    They keep their manifests, as if abandoned.
    """
    marks = {mark for row in catalog.rows(forgotten_entries(world)) for mark in row}
    waiting = (schema.attempts.c.world == world, schema.attempts.c.state == "staged")
    swept = 0
    for attempt in attempts.list_attempts(catalog, *waiting):
        held = {(entry.path, entry.sha256) for entry in attempts.read_entries(catalog, attempt.key)}
        due = any(marks.intersection(file) for file in held) or _is_outrun(catalog, attempt, held)
        if due and attempt.workspace.root.exists() and not is_live(attempt.key):
            with catalog.lock(f"attempt:{attempt.key}"):
                if is_live(attempt.key):  # a run that began meanwhile is between two steps
                    continue
                attempt.workspace.remove()
                with catalog.write() as db:
                    unmoved = (schema.attempts.c.key == attempt.key) & waiting[1]
                    attempts.update_attempt(db, unmoved, state="abandoned")
            swept += 1
    return swept


def _is_outrun(catalog: Catalog, attempt: attempts.Attempt, held: set[tuple[Path, str]]) -> bool:
    """Whether later attempts have committed the very same files, as running a stopped command again does."""
    later = sa.select(schema.attempts.c.key).filter_by(world=attempt.world, state="committed")
    query = sa.select(entries.c.path, entries.c.sha256).where(
        entries.c.attempt.in_(later.where(schema.attempts.c.sequence > attempt.sequence)),
        entries.c.error_code.is_(None),
    )
    return attempt.origin == "cli" and bool(held) and held <= set(map(tuple, catalog.rows(query)))


def _drop_answers(catalog: Catalog, world: str) -> int:
    """Those of a source with work outstanding stay: the next run will ask for them."""
    roots = sa.select(summaries.c.revision).filter_by(world=world, position=0)
    settled = sa.select(sources.c.id).where(
        sources.c.world == world,
        sources.c.revision.is_(None) | (sources.c.planned & sources.c.revision.in_(roots)),
        ~sa.exists().where(episodes.c.source == sources.c.id, episodes.c.state == "pending"),
    )
    unowned = (
        answers.c.source.in_(settled)
        & ~sa.exists().where(episodes.c.uuid == answers.c.owner)
        & answers.c.owner.not_in(sa.select(summaries.c.digest).filter_by(world=world))
    )
    with catalog.write() as db:
        going = answers.delete().where(answers.c.world == world, (answers.c.standing == "suspect") | unowned)
        return db.execute(going).rowcount
