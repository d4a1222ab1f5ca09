"""Which worlds may be retried with nobody asking."""

import hashlib

import sqlalchemy as sa

from vysol_assets.errors import Kind
from vysol_assets.world.attempts import list_attempts
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.holds import EVERY, UNHELD
from vysol_assets.world.schema import attempts, episodes, sources
from vysol_assets.world.worlds import read_world

_RECENT_ATTEMPTS = 50


def unfinished_work(catalog: Catalog, world: str) -> str | None:
    """A digest of the episodes that a retry would load; None if there are none, or it would do more than is wanted.

    What is held back from a model server it leaves alone. Any other pending episode it would load too, so it goes on
    with those only where an outage stopped a run of the sensor, and not after --no-graph or a cancel.
    """
    free = (sources.c.world == world, UNHELD if read_world(catalog, world).is_paid else EVERY)
    waiting = sa.select(episodes.c.uuid, episodes.c.state).where(
        episodes.c.source.in_(sa.select(sources.c.id).where(*free)), episodes.c.state.in_(["failed", "pending"])
    )
    rows = catalog.rows(waiting.order_by(episodes.c.uuid))
    if not rows or catalog.rows(sa.select(sources.c.id).where(*free, ~sources.c.planned).limit(1)):
        return None
    recent = list_attempts(catalog, attempts.c.world == world, attempts.c.state == "committed", last=_RECENT_ATTEMPTS)
    last = max((each for each in recent if "graph" in each.results), key=lambda each: each.touched_at, default=None)
    if last is None:
        return None
    outage = last.origin == "sensor" and last.error is not None and last.error["kind"] == Kind.TRANSIENT
    left = last.results["graph"]["episodes_pending"] if outage else 0
    if sum(row.state == "pending" for row in rows) not in (0, left):  # any other number is someone else's doing
        return None
    return hashlib.sha256(" ".join(row.uuid for row in rows).encode()).hexdigest()[:16]
