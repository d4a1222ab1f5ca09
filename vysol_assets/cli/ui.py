"""`vysol ui`: Dagster's web server and daemon, on loopback and on the instance that `ingest` uses."""

import argparse
import socket
import time

from vysol_assets.catalog.locks import confirm_locks
from vysol_assets.cli.daemon import as_daemon
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home

PORT_TAKEN = Problem("port_unavailable", "The port cannot be used.", "Choose another with --port.", Kind.INPUT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=3000, metavar="N", help="The port on 127.0.0.1. Default 3000.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    from vysol_assets.runtime.ui import HOST, is_ready, running_ui

    home, began, port = Home.from_environment(), time.time(), _free_port(HOST, arguments.port)
    with as_daemon(home, terminal) as instance, running_ui(home, instance, port, terminal.note) as services:
        services.wait_until(lambda: is_ready(instance, port, began), every=0.3)
        terminal.note(f"The UI is at http://{HOST}:{port}. Ctrl-C stops it.")
        services.wait_until(_never, every=1)
    return 0


def _never() -> bool:
    confirm_locks()  # or a second UI could start beside this one
    return False


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        raise VysolError(PORT_TAKEN, f"Port {port}") from None
