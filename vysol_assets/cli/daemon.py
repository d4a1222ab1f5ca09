"""What `vysol ui` and `vysol watch` share: one daemon for a home, which any stop signal ends cleanly."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from vysol_assets.catalog.connection import Catalog
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD

if TYPE_CHECKING:
    from dagster import DagsterInstance

ALREADY_RUNNING = Problem(
    "ui_already_running",
    "vysol ui or vysol watch is already running on this VYSOL_HOME.",
    "Use that one, or stop it first.",
    Kind.INPUT,
)


@contextmanager
def as_daemon(home: Home, terminal: Terminal) -> Iterator["DagsterInstance"]:
    from vysol_assets.defs.names import Names
    from vysol_assets.defs.runs import fail_dead_runs
    from vysol_assets.runtime.instance import open_instance

    config = home.config()
    with Catalog(home) as catalog, _alone(catalog), open_instance(home) as instance:
        for world in (DEFAULT_WORLD, *config.worlds):
            (home.inbox / world).mkdir(parents=True, exist_ok=True)
        fail_dead_runs(catalog, instance, Names(), only_ui=True)
        terminal.note(f"Starting Dagster. Files put in {home.inbox / DEFAULT_WORLD} are ingested by themselves.")
        try:
            with suppress(KeyboardInterrupt), _stop_signals():
                yield instance
        finally:
            fail_dead_runs(catalog, instance, Names(), only_ui=True)
    terminal.note("Stopped. Finished work is kept.")


@contextmanager
def _alone(catalog: Catalog) -> Iterator[None]:
    """Two daemons on one instance would each launch its runs."""
    with ExitStack() as stack:
        try:
            stack.enter_context(catalog.lock("ui", wait=False))
        except BlockingIOError:
            raise VysolError(ALREADY_RUNNING) from None
        yield


@contextmanager
def _stop_signals() -> Iterator[None]:
    """SIGINT is among them because a background job starts with it ignored, and Dagster then ignores SIGTERM too."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
