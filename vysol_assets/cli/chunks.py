"""`vysol chunks`: the world's current chunks."""

import argparse

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import require_world
from vysol_assets.cli.arguments import add_filter, add_json, add_world
from vysol_assets.cli.split import show_chunk
from vysol_assets.cli.terminal import Terminal
from vysol_assets.retrieval.scope import named_by_any
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import WorldReader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    add_filter(parser, "--source", "SOURCE", "Only this source: its path, file name, session id or book number.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with Catalog(Home.from_environment(), create=False) as catalog:
        world = require_world(catalog, arguments.world)
        with WorldReader(catalog, world.name) as reader:
            sources = reader.sources()
            if arguments.source:
                sources = named_by_any(arguments.source, world.name, sources)
            for source in sources:
                for chunk in reader.chunks(source):
                    show_chunk(terminal, source.name, chunk, path=source.path, book_number=source.book_number)
    if not sources:
        terminal.note(f"World {world.name} holds no source.")
    return 0
