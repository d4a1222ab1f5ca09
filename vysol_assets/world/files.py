"""A world's files: written durably, and made visible by the catalog.

A change names in a journal each file that it is about to add or give up. Only such a file is ever removed, and only if
the catalog does not list it: a catalog from an older backup does not list the newest books either.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.revisions import are_listed, listed_files
from vysol_assets.errors import Kind, Problem, VysolError

_SOURCES = ("chunks", "spans", "copies")
_FOLDERS = (*_SOURCES, "tables")  # the last can be made again from the others and the catalog
_JOURNAL = "changing"
_OWN_NAME = re.compile(rf"({'|'.join(_FOLDERS)})/[^./][^/]*")  # a line of the journal may be cut short

CATALOG_BEHIND = Problem(
    "catalog_behind",
    "The world has files that the catalog does not know, so the catalog is older than they are. Nothing was changed.",
    "Put the newest catalog back. With none, vysol verify --recover saves their text as files and mends the world.",
    Kind.INPUT,
)


def copy_name(sha256: str) -> str:
    return f"copies/{sha256}"


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_copy(staged: Path, target: Path) -> None:
    """It is not synced: when many are placed first, the file system's journal is flushed once for all."""
    target.unlink(missing_ok=True)
    try:
        os.link(staged, target)
    except OSError:  # some shared volumes have no hard links
        shutil.copyfile(staged, target)


def sync_folders(folder: Path) -> None:
    for path in (*(folder / name for name in _FOLDERS), folder, folder.parent, folder.parent.parent):
        sync(path)


def stored_files(folder: Path, kinds: Iterable[str] = _FOLDERS) -> set[str]:
    """NFS gives a hidden name to a removed file that is still in use."""
    there = ((kind, os.listdir(folder / kind)) for kind in kinds if (folder / kind).is_dir())
    return {f"{kind}/{name}" for kind, names in there for name in names if not name.startswith(".")}


def unknown_files(catalog: Catalog, world: str) -> list[str]:
    """Those that neither the catalog nor a change accounts for, of those that hold sources. It takes no lock."""
    folder = catalog.home.world(world)
    unknown = stored_files(folder, _SOURCES)
    for _ in range(2):  # one change may end, and the next begin, between two looks
        unknown -= _announced(folder)
        unknown -= listed_files(catalog, world, unknown).keys()
    return sorted(name for name in unknown if (folder / name).exists())


def require_known_files(catalog: Catalog, world: str) -> None:
    """Any commit that the catalog has missed wrote chunks, so the many copies need no look."""
    if are_listed(catalog, world, stored_files(catalog.home.world(world), ["chunks"])):
        return
    if unknown := unknown_files(catalog, world):
        raise VysolError(CATALOG_BEHIND, f"World {world}", world=world, files=len(unknown))


class Change:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.removed = 0  # known once it has ended

    def announce(self, names: Iterable[str]) -> None:
        """Call it before the files are made, or the catalog lets go of them."""
        if lines := "".join(f"{name}\n" for name in names):
            with (self.folder / _JOURNAL).open("a") as journal:
                journal.write(lines)
            sync(self.folder / _JOURNAL)
            sync(self.folder)


@contextmanager
def changing_files(catalog: Catalog, world: str) -> Iterator[Change]:
    """Hold the world's commit lock. When it ends, well or badly, announced files that are not listed are removed."""
    change = Change(catalog.home.world(world))
    require_known_files(catalog, world)
    for name in _FOLDERS:
        (change.folder / name).mkdir(parents=True, exist_ok=True)
    removed = finish_change(catalog, world)
    try:
        yield change
    finally:
        change.removed = removed + finish_change(catalog, world)  # if this fails, it is left to the next change


def finish_change(catalog: Catalog, world: str) -> int:
    """Also that of a process which was killed. Returns how many files went. Hold the world's commit lock."""
    folder = catalog.home.world(world)
    going = _announced(folder)
    going -= listed_files(catalog, world, going).keys()
    going = {name for name in going if _OWN_NAME.fullmatch(name) and os.path.lexists(folder / name)}
    for name in going:
        (folder / name).unlink()
    for kind in {name.partition("/")[0] for name in going}:
        sync(folder / kind)  # or a file could come back after a power cut, with no journal to explain it
    (folder / _JOURNAL).unlink(missing_ok=True)
    return len(going)


def _announced(folder: Path) -> set[str]:
    try:
        return set((folder / _JOURNAL).read_text().split())
    except FileNotFoundError:
        return set()


def blocks_sha256(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def file_sha256(path: Path) -> str:
    with open(path, "rb", buffering=0) as file:  # `file_digest` clears a large buffer for every file, however small
        return blocks_sha256(iter(lambda: file.read(1 << 16), b""))
