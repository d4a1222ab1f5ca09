"""An attempt's folder, and the snapshot of each file that is taken into it."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vysol_assets.attempt.parser import require_size, survey
from vysol_assets.attempt.remote import Mirror
from vysol_assets.attempt.texts import Handed
from vysol_assets.errors import VysolError
from vysol_assets.locations import is_remote
from vysol_assets.parsing.problems import MISSING, STILL_CHANGING, UNREADABLE
from vysol_assets.records import Neighbours
from vysol_assets.settings.world import ParseSettings
from vysol_assets.transcripts.companions import lies_among_sessions
from vysol_assets.transcripts.gathering import gather
from vysol_assets.transcripts.lineage import is_rollout
from vysol_assets.world.files import blocks_sha256, file_sha256

_BLOCK = 1 << 20
_SNAPSHOT_TRIES = 3


class Entry(NamedTuple):
    """A staged file."""

    id: int  # its place in the attempt, from 1
    path: Path
    size: int
    modified: int  # seconds since the epoch
    sha256: str
    named: bool = False  # by the user, and not found in a folder
    neighbours: Neighbours | None = None


@dataclass(frozen=True, slots=True)
class Workspace:
    """Nothing here is synced to disk: each step checks what it reads against a hash, and can be run again."""

    root: Path

    @property
    def attempt(self) -> str:
        return self.root.name

    @property
    def table(self) -> Path:
        return self.root / "split_chunks.duckdb"

    @property
    def parsed(self) -> Path:
        return self.root / "parsed"

    def staged(self, entry: int) -> Path:
        return self.root / f"staged/{entry}"

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def holds(self, entry: Entry) -> bool:
        """Whether the entry's staged bytes are there and whole."""
        try:
            return file_sha256(self.staged(entry.id)) == entry.sha256
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False

    def mirror(self, settings: ParseSettings) -> closing[Mirror]:
        return closing(Mirror(self.root / "fetched", settings))

    def take(self, entry: int, text: Handed, settings: ParseSettings) -> Entry:
        require_size(len(text.content), text.path, settings)
        size, sha256 = _write(self.staged(entry), iter([text.content]))
        return Entry(entry, text.path, size, text.modified, sha256, True, text.neighbours)

    def stage(
        self, entry: int, path: Path, settings: ParseSettings, *, named: bool = False, mirror: Mirror | None = None
    ) -> Entry:
        """Copy one state of a file, and what its neighbours say, so that no later change can give a mixed result."""
        if is_remote(path):
            with nullcontext(mirror) if mirror else self.mirror(settings) as copies:
                staged = self.stage(entry, copy := copies.fetch(path), settings, named=named)
                around = (staged.neighbours or Neighbours())._replace(among_sessions=lies_among_sessions(copy))
                return staged._replace(path=path, neighbours=around)
        target = self.staged(entry)
        for _ in range(_SNAPSHOT_TRIES):
            with _open_source(path) as source:
                before = os.fstat(source.fileno())
                try:
                    if (blocks := gather(path, path, settings)) is not None:
                        own = blocks_sha256(_blocks(source, before.st_size)) if is_rollout(path) else ""
                        size, sha256 = _write(target, blocks)
                        neighbours = _neighbours(path)._replace(own_sha256=own)
                        return Entry(entry, path, size, int(before.st_mtime), sha256, named, neighbours)
                except VysolError as error:
                    if error.problem is STILL_CHANGING:
                        continue
                    raise
                require_size(before.st_size, path, settings)
                neighbours = _neighbours(path)
                size, sha256 = _write(target, _blocks(source, before.st_size))
                if size == before.st_size and _is_one_state(source, before, sha256):
                    neighbours = neighbours._replace(own_sha256=sha256 if is_rollout(path) else "")
                    return Entry(entry, path, size, int(before.st_mtime), sha256, named, neighbours)
        target.unlink(missing_ok=True)
        raise VysolError(STILL_CHANGING)


def _write(target: Path, blocks: Iterator[bytes]) -> tuple[int, str]:
    digest = hashlib.sha256()
    with _create(target) as copy:
        for block in blocks:
            digest.update(block)
            copy.write(block)
        return copy.tell(), digest.hexdigest()


def _create(path: Path) -> BinaryIO:
    """A new file. An old one of that name is never written to, as it may be linked into a world."""
    try:
        return path.open("xb")
    except (FileExistsError, FileNotFoundError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        return path.open("xb")


def _neighbours(path: Path) -> Neighbours:
    try:
        return survey(path)
    except OSError as error:
        raise VysolError(UNREADABLE, f"A folder around it: {error.strerror}") from None


def _open_source(path: Path) -> BinaryIO:
    try:
        if os.path.realpath(path) != str(path):
            raise VysolError(UNREADABLE, "a link has taken its place since it was listed")
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise VysolError(UNREADABLE, "not a regular file or a folder that can be listed")
        return path.open("rb", buffering=0)
    except (FileNotFoundError, NotADirectoryError):
        raise VysolError(MISSING) from None
    except OSError as error:
        raise VysolError(UNREADABLE, error.strerror or "") from None


def _blocks(source: BinaryIO, size: int) -> Iterator[bytes]:
    source.seek(0)
    try:
        while size and (block := source.read(min(size, _BLOCK))):
            size -= len(block)
            yield block
    except OSError as error:
        raise VysolError(UNREADABLE, error.strerror or "") from None


def _is_one_state(source: BinaryIO, before: os.stat_result, copied: str) -> bool:
    """True if the file was untouched during the copy, or was only appended to, as a live session is."""
    after = os.fstat(source.fileno())
    if (after.st_size, after.st_ctime_ns) == (before.st_size, before.st_ctime_ns):
        return True
    return blocks_sha256(_blocks(source, before.st_size)) == copied
