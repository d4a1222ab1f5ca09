"""One look at every watched folder, and at the runs that the sensor's attempts still need."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Protocol

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.watched import close_launch, open_launches
from vysol_assets.errors import VysolError, classify
from vysol_assets.inbox.aside import reconsider
from vysol_assets.inbox.folders import look_at, watched_folders
from vysol_assets.inbox.intake import gone_for_good, record_looks, stage_batch, waiting_files
from vysol_assets.settings.config import SensorSettings

type Outcome = Literal["live", "succeeded", "cancelled", "failed", "failed_in_passing"]
type _Step = Literal["launch", "running", "back_off", "done", "give_up"]

_BACK_OFF = 3


STAGING_SECONDS = 15
_EAGER = SensorSettings(settle_seconds=2)


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    outcome: Outcome
    updated_at: datetime


class Runs(Protocol):
    """What the orchestrator knows."""

    def is_registered(self, attempt: str) -> bool: ...

    def of(self, attempt: str) -> Sequence[Run]:
        """Oldest first."""


@dataclass(frozen=True, slots=True)
class Launch:
    """It is asked for on every tick until its run exists, and its key keeps that from making two."""

    attempt: str
    world: str
    after: str | None = None  # the run that failed

    @property
    def key(self) -> str:
        return f"{self.attempt}:{self.after}" if self.after else self.attempt


def follow_up(catalog: Catalog, runs: Runs, settings: SensorSettings, now: datetime) -> tuple[list[Launch], set[str]]:
    """What to launch or register, and the worlds whose next batch has to wait.

    A batch waits for the commit of the one before, which numbers books in staging order, and a world has at most two
    runs, which leaves the queue to others during a long load.
    """

    due: list[Launch] = []
    running: set[str] = set()
    busy: set[str] = set()
    for key, world, state in open_launches(catalog):
        past, committed = runs.of(key), state == "committed"
        if settings.register_only and not past:
            step: _Step = "done" if runs.is_registered(key) else "launch"
        else:
            step = _next_step(past, committed, settings, now)
        if step == "launch":
            due.append(Launch(key, world, past[-1].id if past else None))
        if step in ("launch", "running") and not settings.register_only:
            (busy if world in running or not committed else running).add(world)
        elif step in ("done", "give_up"):
            close_launch(catalog, key, given_up=step == "give_up" and not committed)
    return due, busy


def _next_step(past: Sequence[Run], committed: bool, settings: SensorSettings, now: datetime) -> _Step:
    if not past:
        return "launch"
    last = past[-1]
    if any(run.outcome == "live" for run in past):
        return "running"
    if last.outcome == "succeeded" and committed:
        return "done"
    if last.outcome in ("failed", "cancelled") or len(past) >= settings.max_tries or settings.register_only:
        return "give_up"
    waited = (now - last.updated_at).total_seconds()
    return "launch" if waited >= settings.retry_seconds * _BACK_OFF ** (len(past) - 1) else "back_off"


@dataclass(slots=True)
class Tick:
    launches: list[Launch]
    register_only: bool
    files: int = 0
    waiting: int = 0  # to settle, or for their turn
    links: list[Path] = field(default_factory=list)  # passed over, as they lead out of their folders
    faults: dict[str, VysolError] = field(default_factory=dict)  # by world; one does not hold up the others


def run_tick(catalog: Catalog, runs: Runs, now: datetime | None = None, *, eager: bool = False) -> Tick:
    """Follow up earlier attempts, and stage at most one new batch for each world."""
    home, config = catalog.home, catalog.home.config()
    if eager:
        config = config.model_copy(update={"sensor": config.sensor.over(_EAGER)})
    with catalog.lock("inbox"):  # a tick that Dagster has timed out may still be at work
        now, deadline = now or datetime.now(UTC), time.monotonic() + STAGING_SECONDS
        due, busy = follow_up(catalog, runs, config.sensor, now)
        tick = Tick(due, config.sensor.register_only)
        for world, folders in watched_folders(home, config).items():
            failed: dict[Path, VysolError] = {}
            looks = look_at(home, world, folders, tick.links.append, failed.setdefault)
            tick.faults.update((world, error) for error in failed.values())
            digest = hashlib.sha256(
                config.world(world).model_dump_json(exclude={"folders", "include", "exclude", "sync"}).encode()
            ).hexdigest()[:16]
            record_looks(catalog, world, folders, looks, now)
            reconsider(catalog, world, digest, now)
            ready, unsettled = waiting_files(catalog, world, looks, config.sensor, now)
            tick.files += len(looks)
            tick.waiting += unsettled + len(ready)
            missing = gone_for_good(catalog, world, folders, looks) if config.world(world).sync and not failed else []
            if not (ready or missing) or world in busy or (tick.launches and time.monotonic() > deadline):
                continue
            try:
                if key := stage_batch(catalog, world, ready, config.sensor.batch_files, digest, now, deadline, missing):
                    tick.launches.append(Launch(key, world))
            except (VysolError, OSError) as error:
                tick.faults[world] = classify(error)
    return tick
