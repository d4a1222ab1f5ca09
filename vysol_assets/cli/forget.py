"""`vysol forget`: take a source out of its world, its graph and the disk."""

import argparse
import sys
from functools import partial
from pathlib import Path

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import Named
from vysol_assets.catalog.worlds import require_world
from vysol_assets.cli.arguments import add_json, add_source, add_world
from vysol_assets.cli.gc import is_live
from vysol_assets.cli.terminal import Terminal, counted, shown
from vysol_assets.errors import Kind, Problem, VysolError, as_text, minding_the_disk
from vysol_assets.maintenance.forget import forget, sources_named
from vysol_assets.maintenance.gc import collect
from vysol_assets.settings.home import Home

NOT_CONFIRMED = Problem("not_confirmed", "Nothing was forgotten.", "Pass --yes to confirm.", Kind.INPUT)

_MOST_NAMED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_world(parser)
    add_json(parser)
    parser.add_argument("--yes", action="store_true", help="Do not ask first.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    home = Home.from_environment()
    with minding_the_disk(home.root), Catalog(home, create=False) as catalog:
        world = require_world(catalog, arguments.world).name
        file, found = sources_named(catalog, world, arguments.source)
        named = ", ".join(f"{_name(source, file)} (book {source.book_number})" for source in found[:_MOST_NAMED])
        named += f" and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
        if not (arguments.yes or _confirmed(terminal, f"Forget {named} in world {world}? [y/N]")):
            raise VysolError(NOT_CONFIRMED, f"This would forget {named}")
        withdrawn, kept = forget(catalog, world, [source.id for source in found], file)
        try:
            collect(catalog, [world], partial(is_live, home), only_forgotten=True)
        except VysolError:
            terminal.note(f"Forgot {named}, but some of the text is still on the disk. vysol gc goes on with that.")
            raise
    if home.recovered.exists():
        terminal.note(f"What vysol verify --recover saved in {shown(home.recovered)} is yours to remove.")
    lines = [f"Forgot {named}: {counted(withdrawn, 'episode')} withdrawn."]
    lines += [
        f"The same text stays, as {name} holds it too. Forget that as well to be rid of it."
        for name in kept[:_MOST_NAMED]
    ]
    names = [_name(source, file) for source in found]
    terminal.result(
        {"world": world, "sources": names, "episodes_withdrawn": withdrawn, "kept_as": kept}, "\n".join(lines)
    )
    return 0


def _name(source: Named, file: Path | None) -> str:
    return source.name.replace(as_text(source.path), as_text(file or source.path), 1)


def _confirmed(terminal: Terminal, question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    terminal.note(question)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
