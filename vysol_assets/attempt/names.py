"""What a file's name alone says: where it sorts, and whether it is meant at all."""

import re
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


def reading_order(path: Path) -> list[tuple[list[str | int], str]]:
    return [natural_key(name) for name in path.parts]
