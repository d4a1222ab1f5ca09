"""From the paths that a user names to an ordered list of files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_TEMPORARY = re.compile(r"^[.#]|^~\$|~$|\.(tmp|temp|swp|swx|part|partial|crdownload|lock)$|^(thumbs\.db|desktop\.ini)$")
_NUMBER = re.compile(r"([0-9]+)")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10. The split puts text at even places and numbers at odd ones, so keys always compare."""
    pieces = _NUMBER.split(name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def is_ignored(name: str) -> bool:
    """Hidden and temporary files, which a folder's owner does not mean."""
    return _TEMPORARY.search(name.lower()) is not None


def walk(paths: Iterable[Path], excluded: Callable[[Path], bool], most: int | None = None) -> Iterator[Path]:
    """Each file once, resolved: named files as given, folders in natural order.

    What cannot be listed or does not exist is passed on too, so that staging reports it with its cause. A caller who
    refuses more than `most` files can say so: a folder that alone holds more is then not listed to its end.
    """
    seen: set[str] = set()

    def visit(path: Path, is_file: bool = False) -> Iterator[Path]:
        if str(path) in seen:
            return
        seen.add(str(path))
        children = None if is_file else _children(path, excluded, most)
        if children is None:
            yield path
        for _, child, is_plain in children or ():
            yield from visit(child, is_plain)

    for named in paths:
        yield from visit(Path(os.path.realpath(named)))


def _children(folder: Path, excluded: Callable[[Path], bool], most: int | None) -> list[tuple[str, Path, bool]] | None:
    """Each one's name, resolved path and whether it is a plain file; None if there is no folder to list."""
    children, files = [], 0
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if is_ignored(entry.name):
                    continue
                child = Path(os.path.realpath(entry.path)) if entry.is_symlink() else folder / entry.name
                if not excluded(child):
                    is_plain = entry.is_file(follow_symlinks=False)
                    children.append((entry.name, child, is_plain))
                    files += is_plain
                    if most is not None and files > most:
                        return children
    except OSError:
        return None
    return sorted(children, key=lambda child: natural_key(child[0]))
