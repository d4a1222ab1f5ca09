"""`vysol ui`: Dagster's web server and daemon, on loopback and on the instance that `ingest` uses."""

import argparse
import os
import signal
import socket
import sys
from typing import NoReturn

from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.bundled import bundled
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD
from vysol_assets.world.catalog import Catalog

PORT_TAKEN = Problem("port_unavailable", "The port cannot be used.", "Choose another with --port.", Kind.INPUT)

_HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=3000, metavar="N", help="The port on 127.0.0.1. Default 3000.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> NoReturn:
    from vysol_assets.defs.instance import open_instance

    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError):
        raise VysolError(PORT_TAKEN, f"Port {arguments.port}") from None
    home = Home.from_environment()
    config = home.config()
    with Catalog(home), open_instance(home):
        for world in (DEFAULT_WORLD, *config.worlds):
            (home.inbox / world).mkdir(parents=True, exist_ok=True)
    terminal.note(f"The Dagster UI starts at http://{_HOST}:{arguments.port}. Ctrl-C stops it.")
    # Started in the background, a process ignores SIGINT, and Dagster then ignores SIGTERM as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(home.dagster)  # Dagster reads a .env file, and warns of a dagster.yaml, in the folder where it starts
    command = ["-m", "dagster", "dev", "-w", str(bundled("workspace.yaml")), "-h", _HOST, "-p", str(arguments.port)]
    environment = os.environ | {"VYSOL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    os.execve(sys.executable, [sys.executable, *command], environment)
