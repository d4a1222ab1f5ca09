"""Folders in object storage, or at any other fsspec address. Credentials are the file system's own affair.

A command downloads the whole folder, and the sensor only what has changed. So a session that lies in several files, as
OpenCode's folders and Codex's forks do, needs the command.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vysol_assets.attempt.parser import require_size
from vysol_assets.errors import DISK_FULL, Kind, Problem, VysolError, as_text, classify
from vysol_assets.parsing.fields import moment
from vysol_assets.parsing.problems import MISSING, UNREADABLE
from vysol_assets.parsing.sidecar import is_sidecar, sidecar_paths
from vysol_assets.settings.world import ParseSettings
from vysol_assets.transcripts import slack
from vysol_assets.transcripts.lineage import is_rollout

NO_FILE_SYSTEM = Problem(
    "no_file_system",
    "No fsspec file system is installed for that kind of address.",
    "Install vysol[s3] for s3://, vysol[gcs] for gs://, or else that file system's own package.",
    Kind.INPUT,
)
STORAGE_REFUSED = Problem(
    "storage_refused",
    "The storage server has refused access, or there are no credentials for it.",
    "Set them as its fsspec file system expects, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    Kind.INPUT,
)
STORAGE_FAILED = Problem(
    "storage_failed",
    "The storage server cannot be reached, or failed half-way. Nothing was taken from it.",
    "Check its address and credentials, and run again.",
    Kind.TRANSIENT,
)

_TIMES = ("LastModified", "updated", "mtime", "last_modified", "created")
_VERSIONS = ("ETag", "etag", "generation", "md5Hash")
_READ_BESIDE = (*slack.LISTS, "session.json")
_NEAR = 3  # folders above a file, in which a reader may look for what it belongs with
_AT_ONCE = 8


class Remote(NamedTuple):
    key: str  # as its file system names it
    size: int
    modified: float | None
    version: str


@contextmanager
def _asking(path: Path) -> Iterator[tuple[Any, str]]:
    """A library's message would quote the address, or a credential."""
    from fsspec.core import url_to_fs

    try:
        try:
            system, top = url_to_fs(as_text(Path(*path.parts[:3])))  # it would take a key's '::' for a chain
        except (ImportError, ValueError):
            raise VysolError(NO_FILE_SYSTEM) from None
        system.invalidate_cache()
        yield system, "/".join((top.rstrip("/"), *path.parts[3:])) or top
    except (VysolError, FileNotFoundError):
        raise
    except Exception as error:
        if classify(error).problem is DISK_FULL:
            raise
        is_refused = isinstance(error, PermissionError) or "Credential" in type(error).__name__
        raise VysolError(STORAGE_REFUSED if is_refused else STORAGE_FAILED) from None


def listing(root: Path, depth: int | None = None) -> dict[Path, Remote]:
    """The objects at or below an address; none if it is missing."""
    with suppress(FileNotFoundError), _asking(root) as (system, key):
        found, prefix = system.find(key, maxdepth=depth, detail=True), f"{key.rstrip('/')}/"
        names = {name: "" if name == key else name.removeprefix(prefix) for name in found if not name.endswith("/")}
        # A key may say anything, and must not lead out of its folder.
        kept = {
            name: Path(own) for name, own in names.items() if not own.startswith("/") and ".." not in Path(own).parts
        }
        return {root / own: _remote(name, found[name]) for name, own in kept.items() if "\0" not in name}
    return {}


def _remote(key: str, info: dict[str, Any]) -> Remote:
    times = (info[name] for name in _TIMES if info.get(name))
    time = moment(*(each.isoformat() if isinstance(each, datetime) else each for each in times))
    version = next((str(info[name]) for name in _VERSIONS if info.get(name)), "")
    return Remote(key, int(info.get("size") or 0), time.timestamp() if time else None, version.replace("|", ""))


def presence(path: Path) -> bool | None:
    """None if the server does not say."""
    try:
        with _asking(path) as (system, key):
            return bool(system.info(key))
    except FileNotFoundError:
        return False
    except VysolError:
        return None


class Mirror:
    """Local copies of objects, laid out with what lies around them, so that they are read as local files are."""

    def __init__(self, folder: Path, settings: ParseSettings) -> None:
        self._folder, self._settings = folder, settings
        self._around = cache(self._lay_out)
        self._fetched, self._probed = cache(self._download), cache(self._probe)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def fetch_all(self, paths: Iterable[Path]) -> None:
        """Side by side. A fault of one object alone comes up again when that is fetched."""

        def fetch(path: Path, remote: Remote | None) -> None:
            try:
                self._fetched(path, remote)
            except VysolError as error:
                if error.problem.kind is not Kind.INPUT:
                    raise

        known = {path: self._around(path.parent).get(path) for path in paths}
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            list(pool.map(fetch, known, known.values()))
        finally:
            pool.shutdown(cancel_futures=True)

    def fetch(self, path: Path) -> Path:
        near = path.parents[:-2][:_NEAR]
        own = (path.with_name(f"{path.name}-wal"), sidecar_paths(path)[0]) if near else ()
        for other in (*own, *(folder / name for folder in near for name in _READ_BESIDE)):
            if remote := self._around(other.parent).get(other):
                self._fetched(other, remote)
        for sidecar in sidecar_paths(path)[1:-2]:
            self._probed(sidecar)
        return self._fetched(path, self._around(path.parent).get(path) if near else None)

    def _probe(self, sidecar: Path) -> None:
        try:
            self._fetched(sidecar, None)
        except VysolError as error:
            if error.problem not in (MISSING, STORAGE_REFUSED):
                raise

    def _local(self, path: Path) -> Path:
        return self._folder / path.relative_to("/")

    def _lay_out(self, folder: Path) -> dict[Path, Remote]:
        """An empty file stands for each object, as some readers go by which others are there."""
        try:
            found = listing(folder, 1)
        except VysolError as error:  # the user may have been given just one prefix
            if error.problem is not STORAGE_REFUSED:
                raise
            return {}
        for path, remote in found.items():
            if not (is_sidecar(path) or is_rollout(path) or os.path.lexists(local := self._local(path))):
                with suppress(OSError):
                    local.parent.mkdir(parents=True, exist_ok=True)
                    local.touch()
                    _date(local, remote)
        return found

    def _download(self, path: Path, remote: Remote | None) -> Path:
        local = self._local(path)
        require_size(remote.size if remote else 0, path, self._settings)
        try:
            local.parent.mkdir(parents=True, exist_ok=True)
            local.touch()
        except (NotADirectoryError, FileExistsError) as error:
            raise VysolError(UNREADABLE, f"Its name cannot be a file's: {error.strerror}") from None
        try:
            with _asking(path) as (system, key):
                system.get_file(remote.key if remote else key, str(local))
        except (FileNotFoundError, VysolError) as error:
            local.unlink(missing_ok=True)
            raise error if isinstance(error, VysolError) else VysolError(MISSING) from None
        _date(local, remote)
        return local


def _date(local: Path, remote: Remote | None) -> None:
    if remote and remote.modified:
        os.utime(local, (remote.modified, remote.modified))
