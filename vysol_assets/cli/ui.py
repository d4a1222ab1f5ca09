"""`vysol ui`: Dagster's web server and daemon, on loopback and on the instance that `ingest` uses."""

import argparse
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD

PORT_TAKEN = Problem("port_unavailable", "The port cannot be used.", "Choose another with --port.", Kind.INPUT)
ALREADY_RUNNING = Problem(
    "ui_already_running", "A UI is already running on this VYSOL_HOME.", "Use that one, or stop it first.", Kind.INPUT
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=3000, metavar="N", help="The port on 127.0.0.1. Default 3000.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    from vysol_assets.defs.names import Names
    from vysol_assets.defs.runs import fail_dead_runs
    from vysol_assets.runtime.instance import open_instance
    from vysol_assets.runtime.ui import HOST, running_ui

    home = Home.from_environment()
    config = home.config()
    with Catalog(home) as catalog, _alone(catalog), open_instance(home) as instance:
        port = _free_port(HOST, arguments.port)
        for world in (DEFAULT_WORLD, *config.worlds):
            (home.inbox / world).mkdir(parents=True, exist_ok=True)
        fail_dead_runs(catalog, instance, Names(), only_ui=True)
        terminal.note(f"Starting Dagster. Files put in {home.inbox / DEFAULT_WORLD} are ingested by themselves.")
        try:
            with (
                suppress(KeyboardInterrupt),
                _stop_signals(),
                running_ui(home, instance, port, terminal.note) as services,
            ):
                services.wait_until(lambda: _answers(HOST, port))
                terminal.note(f"The UI is at http://{HOST}:{port}. Ctrl-C stops it.")
                services.wait_until(_never, every=1)
        finally:
            fail_dead_runs(catalog, instance, Names(), only_ui=True)
    terminal.note("Stopped. Finished work is kept.")
    return 0


@contextmanager
def _alone(catalog: Catalog) -> Iterator[None]:
    """Two daemons on one instance would each launch its runs."""
    with ExitStack() as stack:
        try:
            stack.enter_context(catalog.lock("ui", wait=False))
        except BlockingIOError:
            raise VysolError(ALREADY_RUNNING) from None
        yield


def _never() -> bool:
    confirm_locks()  # or a second UI could start beside this one
    return False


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


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        raise VysolError(PORT_TAKEN, f"Port {port}") from None


def _answers(host: str, port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex((host, port)) == 0
