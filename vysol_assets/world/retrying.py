"""Which worlds may be retried with nobody asking."""

import hashlib

import sqlalchemy as sa

from vysol_assets.errors import Kind
from vysol_assets.world.attempts import Attempt, list_attempts
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import attempts, episodes
from vysol_assets.world.status import source_counts

_RECENT_ATTEMPTS = 50


def unfinished_work(catalog: Catalog, world: str) -> str | None:
    """A digest of the episodes that a retry would load; None if there are none, or it would do more than is wanted.

    A retry loads all that waits. So it keeps away from what a user held back with a limit on model calls, with
    --no-graph or by cancelling, and goes on with pending episodes only where an outage stopped a run of the sensor.
    """
    waiting = sa.select(episodes.c.uuid, episodes.c.state).where(
        episodes.c.world == world, episodes.c.state.in_(["failed", "pending"])
    )
    rows = catalog.rows(waiting.order_by(episodes.c.uuid))
    if not rows or source_counts(catalog, world)["sources_unplanned"]:
        return None
    recent = list_attempts(catalog, attempts.c.world == world, attempts.c.state == "committed", last=_RECENT_ATTEMPTS)
    last = max((each for each in recent if "graph" in each.results), key=lambda each: each.touched_at, default=None)
    if last is None or _was_capped(last):
        return None
    outage = last.origin == "sensor" and last.error is not None and last.error["kind"] == Kind.TRANSIENT
    left = last.results["graph"]["episodes_pending"] if outage else 0
    if sum(row.state == "pending" for row in rows) not in (0, left):  # any other number is someone else's doing
        return None
    return hashlib.sha256(" ".join(row.uuid for row in rows).encode()).hexdigest()[:16]


def _was_capped(attempt: Attempt) -> bool:
    """A limit that was not reached counts too: a retry would not know what is left of it."""
    report = attempt.results["graph"]
    return bool(report["stopped"]) or (attempt.settings.max_llm_calls, report.get("calls_left")) != (None, None)
