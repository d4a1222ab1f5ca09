"""`vysol watch`: the sensors and schedules, with no web server."""

import argparse

from vysol_assets.cli.daemon import as_daemon
from vysol_assets.cli.terminal import Terminal
from vysol_assets.settings.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none: vysol.toml says what is watched."""


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    from vysol_assets.runtime.watch import watch

    home = Home.from_environment()
    with as_daemon(home, terminal) as instance:
        watch(home, instance, terminal.note, lambda: terminal.note("Watching. Ctrl-C stops it."))
    return 0
