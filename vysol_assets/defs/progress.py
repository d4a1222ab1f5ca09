"""The progress of a long step, for the run's log and for whoever runs the job in their own process."""

import time
from contextvars import ContextVar

from dagster import AssetExecutionContext, OpExecutionContext

from vysol_assets.records import Progress, Show

watcher: ContextVar[Show | None] = ContextVar("watcher", default=None)

_SECONDS_BETWEEN_REPORTS = 15


def progress_of(context: AssetExecutionContext | OpExecutionContext, step: str | None = None) -> Progress:
    """The watcher is told of `step`, or else of the context's asset."""
    watch, name = watcher.get(), step or context.asset_key.path[-1]
    began = reported = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal reported
        if watch:
            watch(name, done, total)
        if done and (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS:
            reported, left = now, (now - began) * (total - done) / done
            context.log.info(f"{done} done, {total - done} remaining, about {left:.0f} s left.")

    return report
