"""`vysol chunks`: the world's current chunks."""

import argparse

from vysol_assets.cli.arguments import add_filter, add_json, add_world
from vysol_assets.cli.split import show_chunk
from vysol_assets.cli.terminal import Terminal
from vysol_assets.registry.selection import select
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    add_filter(
        parser, "--source", "SOURCE", "Only this source: its path, file name, folder, session id or book number."
    )


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with open_world(Home.from_environment(), arguments.world) as reader:
        sources = select(reader.world, reader.sources(), arguments.source)
        for source in sources:
            for chunk in reader.chunks(source):
                show_chunk(
                    terminal,
                    source.name,
                    chunk,
                    path=source.path,
                    book_number=source.book_number,
                    revision=source.revision,
                )
    if not sources:
        terminal.note(f"World {reader.world} holds no source.")
    return 0
