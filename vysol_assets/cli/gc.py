"""`vysol gc`: remove what is abandoned, superseded or forgotten from the disk."""

import argparse
from functools import partial

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import require_home, require_world, world_names
from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import minding_the_disk
from vysol_assets.maintenance.gc import collect
from vysol_assets.settings.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser, every=True)
    add_json(parser)


def is_live(home: Home, attempt: str) -> bool:
    from vysol_assets.runtime.instance import live_attempts

    return attempt in live_attempts(home)  # asked afresh, as a run may begin at any time


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home = Home.from_environment()
    with minding_the_disk(home.root), Catalog(home, create=False) as catalog:
        require_home(catalog)
        worlds = [require_world(catalog, arguments.world).name] if arguments.world else world_names(catalog)
        counts = collect(catalog, worlds, partial(is_live, home))
    done = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
    terminal.result({"worlds": worlds, **counts}, f"{done or 'Nothing to remove'}.")
    return 0
