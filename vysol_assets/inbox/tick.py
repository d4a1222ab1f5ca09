"""One look at every watched folder."""

import hashlib
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import VysolError
from vysol_assets.faults import classify
from vysol_assets.inbox.aside import reconsider
from vysol_assets.inbox.folders import look_at, watched_folders
from vysol_assets.inbox.intake import record_looks, stage_batch, waiting_files
from vysol_assets.inbox.launches import Launch, Runs, follow_up

STAGING_SECONDS = 15


@dataclass(slots=True)
class Tick:
    launches: list[Launch]
    register_only: bool
    files: int = 0
    waiting: int = 0  # to settle, or for their turn
    links: list[Path] = field(default_factory=list)  # passed over, as they lead out of their folders
    faults: dict[str, VysolError] = field(default_factory=dict)  # by world; one does not hold up the others


def run_tick(catalog: Catalog, runs: Runs, now: datetime | None = None) -> Tick:
    """Follow up earlier attempts, and stage at most one new batch for each world."""
    home, config = catalog.home, catalog.home.config()
    with catalog.lock("inbox"):  # a tick that Dagster has timed out may still be at work
        now, deadline = now or datetime.now(UTC), time.monotonic() + STAGING_SECONDS
        due, busy = follow_up(catalog, runs, config.sensor, now)
        tick = Tick(due, config.sensor.register_only)
        for world, folders in watched_folders(home, config).items():
            looks = look_at(home, world, folders, tick.links.append)
            digest = hashlib.sha256(config.world(world).model_dump_json(exclude={"folders"}).encode()).hexdigest()[:16]
            record_looks(catalog, world, folders, looks, now)
            reconsider(catalog, world, digest, now)
            ready, unsettled = waiting_files(catalog, world, looks, config.sensor, now)
            tick.files += len(looks)
            tick.waiting += unsettled + len(ready)
            if not ready or world in busy or (tick.launches and time.monotonic() > deadline):
                continue
            try:
                if key := stage_batch(catalog, world, ready, config.sensor.batch_files, digest, now, deadline):
                    tick.launches.append(Launch(key, world))
            except (VysolError, OSError) as error:
                tick.faults[world] = classify(error)
    return tick
