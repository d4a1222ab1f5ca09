"""`vysol mcp`: the world for agents, on standard input and output."""

import argparse
import signal

from vysol_assets.cli.arguments import add_limit, add_until, add_world, read_limit
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.mcp.server import open_server
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import check_world_name
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_until(parser, "No tool shows anything from later in the story.")
    add_limit(parser)
    parser.add_argument("--writable", action="store_true", help="Add the tool remember, which stores notes.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home = Home.from_environment()
    world, bound = check_world_name(arguments.world), None
    if arguments.writable and arguments.until is not None:
        raise VysolError(BAD_SETTING, "A note would lie beyond --until, so that does not go with --writable")
    if not arguments.writable:  # the first note may begin the world
        with open_world(home, world) as reader:
            bound = read_bound(reader, arguments.until)
    # On Ctrl-C the SDK would wait for one more line of input. A note's run goes on by itself, so the process just ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_server(home, world, bound, read_limit(arguments), writable=arguments.writable) as server:
        server.run("stdio")
    return 0
