"""`vysol mcp`: the world for agents, read-only, on standard input and output."""

import argparse
import signal

from vysol_assets.cli.arguments import add_limit, add_until, add_world, read_limit
from vysol_assets.cli.terminal import Terminal
from vysol_assets.mcp.server import open_server
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_until(parser, "No tool shows anything from later in the story.")
    add_limit(parser)


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home = Home.from_environment()
    with open_world(home, arguments.world) as reader:
        world, bound = reader.world, read_bound(reader, arguments.until)
    # On Ctrl-C the SDK would wait for one more line of input. There is nothing to save, so the process just ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_server(home, world, bound, read_limit(arguments)) as server:
        server.run("stdio")
    return 0
