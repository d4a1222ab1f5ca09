"""`gc`: leaving nothing on the disk that the worlds no longer hold."""

from collections import Counter
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from vysol_assets.graph.store import open_store
from vysol_assets.maintenance.forgetting import finish_withdrawals
from vysol_assets.retrieval.index import purge_index
from vysol_assets.world import attempts, schema
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.compaction import drop_unneeded, forgotten_entries
from vysol_assets.world.schema import answers, episodes, sources, summaries
from vysol_assets.world.sweeping import sweep_workspaces

COUNTS = ("workspaces_swept", "episodes_withdrawn", "revisions_dropped", "files_removed", "answers_dropped")


def collect(catalog: Catalog, worlds: Sequence[str], is_live: Callable[[str], bool]) -> dict[str, int]:
    """`is_live` tells whether an attempt has a run that is under way or queued."""
    counts = Counter(workspaces_swept=sweep_workspaces(catalog, is_live))
    for world in worlds:
        counts["workspaces_swept"] += _sweep_forgotten(catalog, world, is_live)
        counts["episodes_withdrawn"] += finish_withdrawals(catalog, world)
        with catalog.lock(f"graph:{world}"), catalog.lock(f"commit:{world}"):
            counts.update(drop_unneeded(catalog, world))
            counts["answers_dropped"] += _drop_answers(catalog, world)
        purge_index(catalog, world)
    catalog.scrub()
    if catalog.home.graph.exists() and not catalog.home.graph_url:
        with open_store(catalog.home) as store:
            store.compact(thorough=True)
    return {name: counts[name] for name in COUNTS}


def _sweep_forgotten(catalog: Catalog, world: str, is_live: Callable[[str], bool]) -> int:
    """Attempts that were never committed may hold a forgotten file. They keep their manifests, as if abandoned."""
    marks = {mark for row in catalog.rows(forgotten_entries(world)) for mark in row}
    waiting = (schema.attempts.c.world == world, schema.attempts.c.state == "staged")
    swept = 0
    for attempt in attempts.list_attempts(catalog, *waiting) if marks else ():
        holds = any(marks & {entry.path, entry.sha256} for entry in attempts.read_entries(catalog, attempt.key))
        if holds and attempt.workspace.root.exists() and not is_live(attempt.key):
            with catalog.lock(f"attempt:{attempt.key}"), catalog.write() as db:
                attempt.workspace.remove()
                unmoved = (schema.attempts.c.key == attempt.key) & waiting[1]
                attempts.update_attempt(db, unmoved, state="abandoned")
            swept += 1
    return swept


def _drop_answers(catalog: Catalog, world: str) -> int:
    """Those of a source with work outstanding stay: the next run will ask for them."""
    roots = sa.select(summaries.c.revision).filter_by(world=world, position=0)
    settled = sa.select(sources.c.id).where(
        sources.c.world == world, sources.c.revision.is_(None) | (sources.c.planned & sources.c.revision.in_(roots))
    )
    unowned = (
        answers.c.source.in_(settled)
        & ~sa.exists().where(episodes.c.uuid == answers.c.owner)
        & answers.c.owner.not_in(sa.select(summaries.c.digest).filter_by(world=world))
    )
    with catalog.write() as db:
        going = answers.delete().where(answers.c.world == world, (answers.c.standing == "suspect") | unowned)
        return db.execute(going).rowcount
