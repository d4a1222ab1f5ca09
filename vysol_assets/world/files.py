"""A world's files: written durably, made visible by the catalog, and swept when the catalog does not list them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import files

_FOLDERS = ("chunks", "spans", "copies")
_MARKER = "changing"


def copy_name(sha256: str) -> str:
    return f"copies/{sha256}"


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_copies(pairs: Iterable[tuple[Path, Path]]) -> None:
    """All are placed before any is synced, so that the file system's journal is flushed once for many."""
    targets = []
    for staged, target in pairs:
        target.unlink(missing_ok=True)
        try:
            os.link(staged, target)
        except OSError:  # some shared volumes have no hard links
            shutil.copyfile(staged, target)
        targets.append(target)
    for target in targets:
        sync(target)


def sync_folders(folder: Path) -> None:
    for path in (*(folder / name for name in _FOLDERS), folder, folder.parent, folder.parent.parent):
        sync(path)


def listed_files(catalog: Catalog, world: str) -> dict[str, str]:
    """The hash of each file that the catalog lists, by its name below the world's folder."""
    query = sa.select(files.c.name, files.c.sha256).where(files.c.world == world)
    return {row.name: row.sha256 for row in catalog.rows(query)}


def sweep_unlisted(catalog: Catalog, world: str) -> int:
    """Remove files that the catalog does not list, and count them. Hold the world's commit lock."""
    folder, listed = catalog.home.world(world), listed_files(catalog, world)
    strays = [path for name in _FOLDERS for path in folder.glob(f"{name}/*") if f"{name}/{path.name}" not in listed]
    for path in strays:
        path.unlink()
    return len(strays)


@contextmanager
def changing_files(catalog: Catalog, world: str) -> Iterator[Path]:
    """The world's folder, to add files to. Those of a change that fails, or was killed, are taken out again.

    Hold the world's commit lock.
    """
    folder = catalog.home.world(world)
    marker = folder / _MARKER
    for name in _FOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
    sweep_cut_short(catalog, world)
    marker.touch()
    try:
        yield folder
    except BaseException:
        sweep_unlisted(catalog, world)  # if this fails too, the marker stays for the next change
        marker.unlink()
        raise
    marker.unlink()


def sweep_cut_short(catalog: Catalog, world: str) -> int:
    """Remove the files of a change that was killed, if the last one was. Hold the world's commit lock."""
    return sweep_unlisted(catalog, world) if (catalog.home.world(world) / _MARKER).exists() else 0
