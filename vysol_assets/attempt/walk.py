"""From the paths that a user names, or has watched, to an ordered list of files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from vysol_assets.parsing.sidecar import is_sidecar
from vysol_assets.settings.home import Home, is_home, is_store

_TEMPORARY = re.compile(r"^[.#]|^~\$|~$|\.(tmp|temp|swp|swx|part|partial|crdownload|lock)$|^(thumbs\.db|desktop\.ini)$")
_NUMBER = re.compile(r"([0-9]+)")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10. The split puts text at even places and numbers at odd ones, so keys always compare."""
    pieces = _NUMBER.split(name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def is_ignored(name: str) -> bool:
    """Hidden and temporary files, which a folder's owner does not mean."""
    return _TEMPORARY.search(name.lower()) is not None


def is_absent(path: Path) -> bool:
    """A file that cannot be looked at is not known to be gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_away(folder: Path) -> bool:
    """Whether it is missing or has no file, as when its disk is not mounted."""
    for _, folders, names in folder.walk():
        folders[:] = [name for name in folders if not is_ignored(name)]
        if not all(is_ignored(name) or is_sidecar(Path(name)) for name in names):
            return False
    return True


def walk(
    paths: Sequence[Path], home: Home, world: str, on_link: Callable[[Path], None], most: int | None = None
) -> Iterator[Path]:
    """Each file once, resolved: named files as given, folders in natural order.

    Only a link that is named is followed. What any other leads to is either found where it lies, or was not meant:
    `on_link` gets those of the second kind. No home's stores are entered, and no inbox but this world's own.
    The world's patterns choose among the files of a folder, by their paths below the nearest of its own folders.

    What cannot be listed or does not exist is passed on too, so that staging reports it with its cause. A caller who
    refuses more than `most` files can say so: a folder that alone holds more is then not listed to its end.
    """
    roots = [Path(os.path.realpath(path)) for path in paths]
    seen: set[Path] = set()
    links: list[Path] = []
    config, configured = home.config().world(world), [*home.folders(world), home.inbox / world]
    include, exclude = (GitIgnoreSpec.from_lines(patterns) for patterns in (config.include, config.exclude))

    def is_wanted(path: Path, base: Path, *, is_folder: bool) -> bool:
        name = path.relative_to(base).as_posix() + "/" * is_folder
        return not exclude.match_file(name) and (is_folder or not config.include or include.match_file(name))

    def visit(path: Path, is_file: bool, base: Path) -> Iterator[Path]:
        if path in seen:
            return
        seen.add(path)
        children = None if is_file else _children(path, most)
        if children is None:
            yield path
            return
        base = path if path in configured else base
        in_home = path == home.root or is_home(path)
        in_inbox = path.name == home.inbox.name and (path == home.inbox or is_home(path.parent))
        for entry in children:
            child = path / entry.name
            if (in_home and is_store(entry.name)) or (in_inbox and child != home.inbox / world):
                continue
            if (config.include or config.exclude) and not is_wanted(child, base, is_folder=entry.is_dir()):
                continue
            if entry.is_symlink():
                links.append(child)
            else:
                yield from visit(child, entry.is_file(), base)

    for root in roots:
        yield from visit(root, False, max(filter(root.is_relative_to, configured), default=root))
    for link in links:
        if Path(os.path.realpath(link)) not in seen:
            on_link(link)


def _children(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """None if there is no folder to list."""
    children, files = [], 0
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if not is_ignored(entry.name):
                    children.append(entry)
                    files += entry.is_file(follow_symlinks=False) and not is_store(entry.name)
                    if most is not None and files > most:
                        return children
    except OSError:
        return None
    return sorted(children, key=lambda entry: natural_key(entry.name))
