"""The watched folders, and a look at their files that reads no content."""

import os
import stat
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vysol_assets.attempt.names import is_ignored
from vysol_assets.attempt.remote import listing
from vysol_assets.attempt.rows import folder_labels
from vysol_assets.attempt.walk import Patterns, walk
from vysol_assets.errors import VysolError, as_text
from vysol_assets.locations import is_remote
from vysol_assets.parsing.sidecar import is_sidecar, sidecar_paths
from vysol_assets.settings.config import Config
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import check_world_name
from vysol_assets.transcripts.databases import is_database_name, is_log, log_stamp


class Look(NamedTuple):
    """What tells one state of a file from the next. Times are only ever compared for equality."""

    size: int
    stamp: str  # with the change time, which no copy can set back
    sidecars: str = ""

    def encode(self) -> str:
        return f"{self.size}|{self.stamp}|{self.sidecars}"

    @classmethod
    def decode(cls, text: str) -> "Look":
        size, stamp, sidecars = text.split("|")
        return cls(int(size), stamp, sidecars)


def watched_folders(home: Home, config: Config) -> dict[str, list[Path]]:
    """By world: its inbox, then its configured folders."""
    inboxes = [path.name for path in _in_inbox(home) if _is_world_folder(path)]
    return {world: [home.inbox / world, *home.folders(world)] for world in sorted({*inboxes, *config.worlds})}


def strays(home: Home) -> list[Path]:
    """What lies in the inbox, but in no world's folder."""
    return [path for path in _in_inbox(home) if not _is_world_folder(path)]


def look_at(
    home: Home,
    world: str,
    folders: Sequence[Path],
    on_link: Callable[[Path], None] = lambda link: None,
    on_fault: Callable[[Path, VysolError], object] = lambda folder, error: None,
) -> dict[str, Look]:
    """Each source file by its resolved path. A server that fails gives none of its folder's."""
    stamp_of = cache(_stamp_if_present)  # a folder's sidecar may lie above the watched folders
    looks, labels = {}, {as_text(str(folder)): own for folder, own in home.folders(world).items() if own}

    def beside(path: Path, stamp: Callable[[str], str | None]) -> str:
        own = folder_labels(labels, path) if labels else {}
        stamps = filter(None, map(stamp, map(str, sidecar_paths(path))))
        return " ".join(stamps) + (f" {zlib.crc32(repr(own).encode())}" if own else "")

    for path in walk([folder for folder in folders if os.path.isdir(folder)], home, world, on_link):
        with suppress(OSError):  # gone since the listing
            if not (is_sidecar(path) or is_log(path)) and stat.S_ISREG((status := path.lstat()).st_mode):
                logged = log_stamp(path) if is_database_name(path) else ""
                looks[str(path)] = Look(
                    status.st_size, _stamp(status) + (logged and f":{logged}"), beside(path, stamp_of)
                )
    for folder in filter(is_remote, folders):
        try:
            objects = listing(folder)
        except VysolError as error:
            on_fault(folder, error)
            continue
        stamps = {str(path): f"{remote.modified}:{remote.version}" for path, remote in objects.items()}
        for path in Patterns(home, world).choose(objects, folder):
            if not (is_sidecar(path) or is_log(path)):
                stamp = stamps[str(path)] + stamps.get(f"{path}-wal", "")
                looks[str(path)] = Look(objects[path].size, stamp, beside(path, stamps.get))
    return looks


def _in_inbox(home: Home) -> list[Path]:
    return sorted(path for path in home.inbox.glob("*") if not is_ignored(path.name))


def _is_world_folder(path: Path) -> bool:
    try:
        check_world_name(path.name)
    except VysolError:
        return False
    return os.path.isdir(path)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _stamp_if_present(path: str) -> str:
    try:
        return _stamp(os.stat(path))
    except OSError:
        return ""
