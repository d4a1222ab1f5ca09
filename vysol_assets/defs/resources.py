"""The one resource: VYSOL_HOME, opened inside the wall that keeps text out of Dagster."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dagster import AssetExecutionContext, ConfigurableResource, OpExecutionContext

from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.audit import constant
from vysol_assets.defs.containment import contained
from vysol_assets.errors import VysolError
from vysol_assets.records import Progress
from vysol_assets.settings.home import Home

watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
"""Set by a caller that runs the job in its own process, and wants each asset's progress."""

_PROGRESS = constant("%d done, %d remaining, about %d s left.")
_SECONDS_BETWEEN_REPORTS = 15


class VysolHome(ConfigurableResource[None]):
    """The folder named by VYSOL_HOME. It has no config, because Dagster stores config and shows it."""

    @contextmanager
    def catalog(self, attempt: str | None = None) -> Iterator[Catalog]:
        """Any failure inside reaches Dagster as a code; its detail is kept with the attempt, for `vysol status`."""

        def keep(error: VysolError) -> None:
            if attempt:
                with Catalog(Home.from_environment()) as catalog:
                    record_error(catalog, attempt, error)

        with contained(keep, **{"attempt": attempt} if attempt else {}), Catalog(Home.from_environment()) as catalog:
            yield catalog


def progress_of(context: AssetExecutionContext) -> Progress:
    """Reports long work to the run's log, and all work to the watcher."""
    watch, asset, log = watcher.get(), context.asset_key.to_user_string(), logged_progress(context)

    def report(done: int, total: int) -> None:
        if watch:
            watch(asset, done, total)
        log(done, total)

    return report


def logged_progress(context: AssetExecutionContext | OpExecutionContext) -> Progress:
    began = reported = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal reported
        if done and (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS:
            reported = now
            context.log.info(_PROGRESS % (done, total - done, (now - began) * (total - done) / done))

    return report
