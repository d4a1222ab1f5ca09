"""`vysol forget`: take sources, or a whole world, out of the catalog, the graph and the disk."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from itertools import batched

from vysol_assets.catalog.connection import AT_ONCE, Catalog
from vysol_assets.catalog.sources import among, attempts_of, source_counts
from vysol_assets.catalog.worlds import require_home, require_world, used_world_names
from vysol_assets.cli.arguments import add_json, add_world
from vysol_assets.cli.events import announce
from vysol_assets.cli.gc import is_live
from vysol_assets.cli.terminal import Terminal, counted, shown
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError, as_text, minding_the_disk
from vysol_assets.maintenance.changes import Change
from vysol_assets.maintenance.forget import forget, sources_named
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.removal import remove_world
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import DEFAULT_WORLD

NOT_CONFIRMED = Problem("not_confirmed", "Nothing was forgotten.", "Pass --yes to confirm.", Kind.INPUT)

_MOST_NAMED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "A file's path or name, a folder's path, a session id, or a book number, which takes its duplicates too."
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help=meaning)
    add_world(parser)
    parser.set_defaults(world=None)
    add_json(parser)
    parser.add_argument("--all", action="store_true", help="Remove the whole world. Among several, it needs --world.")
    parser.add_argument("--yes", action="store_true", help="Do not ask first.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    if bool(arguments.sources) == arguments.all:
        raise VysolError(BAD_SETTING, "Name at least one source, or else pass --all")
    home = Home.from_environment()
    with minding_the_disk(home.root), Catalog(home, create=False) as catalog:
        if arguments.all:
            _remove(catalog, _world_to_remove(catalog, arguments.world), terminal, confirmed=arguments.yes)
        else:
            world = require_world(catalog, DEFAULT_WORLD if arguments.world is None else arguments.world).name
            _forget(catalog, world, arguments.sources, terminal, confirmed=arguments.yes)
    if home.recovered.exists():
        terminal.note(f"What vysol verify --recover saved in {shown(home.recovered)} is yours to remove.")
    return 0


def _forget(catalog: Catalog, world: str, names: Sequence[str], terminal: Terminal, *, confirmed: bool) -> None:
    files, found = sources_named(catalog, world, *names)
    going = {
        source.name.replace(as_text(source.path), as_text(file), 1): source.book_number
        for source in found
        for file in sorted(files.get(source.id, [source.path]))
    }
    named = ", ".join(f"{name} (book {book})" for name, book in list(going.items())[:_MOST_NAMED])
    named += f" and {len(going) - _MOST_NAMED:,} more" if len(going) > _MOST_NAMED else ""
    if not confirmed:
        _confirm(terminal, f"forget {named} in world {world}")
    ids = [source.id for source in found]
    attempts = {key for some in batched(ids, AT_ONCE) for key in attempts_of(catalog, world, among(*some))}
    withdrawn, kept = forget(catalog, world, ids, files)
    counts = {"sources_forgotten": len(ids), "episodes_withdrawn": withdrawn}
    announce(catalog.home, Change(world, "forget", attempts, counts, is_loaded=bool(withdrawn)), terminal)
    try:
        collect(catalog, [world], partial(is_live, catalog.home), only_forgotten=True)
    except VysolError:
        terminal.note(f"Forgot {named}, but some of the text is still on the disk. vysol gc goes on with that.")
        raise
    lines = [f"Forgot {named}: {counted(withdrawn, 'episode')} withdrawn."]
    lines += [
        f"The same text stays, as {name} holds it too. Forget that as well to be rid of it."
        for name in kept[:_MOST_NAMED]
    ]
    terminal.result(
        {"world": world, "sources": list(going), "episodes_withdrawn": withdrawn, "kept_as": kept}, "\n".join(lines)
    )


def _world_to_remove(catalog: Catalog, asked: str | None) -> str:
    """One with no commit counts too, since its attempts hold text."""
    require_home(catalog)
    used, world = used_world_names(catalog), DEFAULT_WORLD if asked is None else asked
    if asked is None and set(used) - {world}:
        raise VysolError(BAD_SETTING, f"Say with --world which world to remove: {', '.join(used)}")
    return world if world in used else require_world(catalog, world).name


def _remove(catalog: Catalog, world: str, terminal: Terminal, *, confirmed: bool) -> None:
    from vysol_assets.runtime.instance import Partitions

    count = source_counts(catalog, world)["sources"]
    named = f"world {world}, with {counted(count, 'source')}, from {shown(catalog.home.root)}"
    if not confirmed:
        _confirm(terminal, f"remove {named}")
    removed = remove_world(catalog, world, Partitions(catalog.home))
    announce(catalog.home, Change(world, "forget", (), {"sources_forgotten": count}), terminal)
    text = f"Removed {named}: {counted(removed.episodes_withdrawn, 'episode')} withdrawn."
    if removed.files_watched:
        text += (
            f"\nIts inbox and folders still hold {counted(removed.files_watched, 'file')}, which the sensor leaves out."
            " One that is added or changed there starts the world again."
        )
    terminal.result({"world": world, "sources_removed": count, **removed._asdict()}, text)


def _confirm(terminal: Terminal, deed: str) -> None:
    if sys.stdin and sys.stdin.isatty():
        terminal.note(f"{deed[0].upper()}{deed[1:]}? [y/N]")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise VysolError(NOT_CONFIRMED, f"This would {deed}")
