"""`vysol graph`: the graph as one HTML file."""

import argparse
import os
from contextlib import suppress
from pathlib import Path

from vysol_assets.catalog.sources import is_source_file
from vysol_assets.cli.arguments import add_json, add_until, add_world
from vysol_assets.cli.output import BAD_OUTPUT, private_file
from vysol_assets.cli.terminal import Terminal, counted
from vysol_assets.errors import VysolError, as_text
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.viewer.page import MARK, read_story, render_page
from vysol_assets.world.reader import open_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world(parser)
    add_json(parser)
    parser.add_argument("--output", metavar="FILE", help="The file to write. Default: WORLD.html, in this folder.")
    add_until(parser, "Leave out of the file all that is learned later.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with open_world(Home.from_environment(), arguments.world) as reader:
        catalog, world = reader.catalog, reader.world
        path = Path(arguments.output or f"{world}.html").expanduser().absolute()
        is_source = is_source_file(catalog, path.resolve())
        story = read_story(reader, read_bound(reader, arguments.until))
    page = render_page(story)
    # A world is often named after its book, which may well be WORLD.html.
    if (is_source or not arguments.output) and os.path.exists(path) and not _is_picture(path):
        raise VysolError(BAD_OUTPUT, f"{as_text(path)} exists, and is not an earlier picture")
    with private_file(path) as file:
        file.write(page)
    entities, facts = len(story["entities"]), len(story["facts"])
    terminal.note(f"{counted(entities, 'entity', 'entities')} and {counted(facts, 'fact')}. Open it in a browser:")
    terminal.result(
        {"path": as_text(path), "entities": entities, "facts": facts, "until": story["until"]}, as_text(path)
    )
    return 0


def _is_picture(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return MARK in file.read(1024)
    return False
