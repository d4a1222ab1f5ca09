"""From the paths that a user names to an ordered list of files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_TEMPORARY = re.compile(r"^[.#]|^~\$|~$|\.(tmp|temp|swp|swx|part|partial|crdownload|lock)$|^(thumbs\.db|desktop\.ini)$")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10. The split puts text at even places and numbers at odd ones, so keys always compare."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def is_ignored(name: str) -> bool:
    """Hidden and temporary files, which a folder's owner does not mean."""
    return _TEMPORARY.search(name.lower()) is not None


def walk(paths: Iterable[Path], excluded: Callable[[Path], bool]) -> Iterator[Path]:
    """Each file once, resolved: named files as given, folders in natural order.

    What cannot be listed or does not exist is passed on too, so that staging reports it with its cause.
    """
    seen: set[Path] = set()

    def visit(path: Path) -> Iterator[Path]:
        if path in seen:
            return
        seen.add(path)
        try:
            with os.scandir(path) as listing:
                children = [(entry.name, entry.is_symlink()) for entry in listing if not is_ignored(entry.name)]
        except OSError:
            yield path
            return
        for name, linked in sorted(children, key=lambda child: natural_key(child[0])):
            child = Path(os.path.realpath(path / name)) if linked else path / name
            if not excluded(child):
                yield from visit(child)

    for named in paths:
        yield from visit(Path(os.path.realpath(named)))
