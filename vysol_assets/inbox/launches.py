"""Seeing the sensor's attempts through: which need a run, which another, and which are done with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.watched import close_launch, open_launches
from vysol_assets.settings.config import SensorSettings

type Outcome = Literal["live", "succeeded", "cancelled", "failed", "failed_in_passing"]
type _Step = Literal["launch", "running", "back_off", "done", "give_up"]

_BACK_OFF = 3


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
