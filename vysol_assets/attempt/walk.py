"""From the paths that a user names, or has watched, to an ordered list of files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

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


def walk(
    paths: Sequence[Path], home: Home, world: str, on_link: Callable[[Path], None], most: int | None = None
) -> Iterator[Path]:
    """Each file once, resolved: named files as given, folders in natural order.

    Only a link that is named is followed. What any other leads to is either found where it lies, or was not meant:
    `on_link` gets those of the second kind. No home's stores are entered, and no inbox but this world's own.

    What cannot be listed or does not exist is passed on too, so that staging reports it with its cause. A caller who
    refuses more than `most` files can say so: a folder that alone holds more is then not listed to its end.
    """
    roots = [Path(os.path.realpath(path)) for path in paths]
    seen: set[Path] = set()
    links: list[Path] = []

    def visit(path: Path, is_file: bool) -> Iterator[Path]:
        if path in seen:
            return
        seen.add(path)
        children = None if is_file else _children(path, most)
        if children is None:
            yield path
            return
        in_home = path == home.root or is_home(path)
        in_inbox = path.name == home.inbox.name and (path == home.inbox or is_home(path.parent))
        for entry in children:
            child = path / entry.name
            if (in_home and is_store(entry.name)) or (in_inbox and child != home.inbox / world):
                continue
            if entry.is_symlink():
                links.append(child)
            else:
                yield from visit(child, entry.is_file())

    for root in roots:
        yield from visit(root, False)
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
