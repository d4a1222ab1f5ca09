"""Errors that are safe to log: a code, fixed wording and ids, with anything private kept apart.

Any other exception becomes one without its message, since libraries quote their input in theirs.
"""

import errno
import os
import re
import resource
import shutil
import sqlite3
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

# These give no errno. Other classes of theirs echo values, and a source may well speak of a full disk.
_STORAGE_ERRORS = {"IOException", "TransactionException", "FatalException", "DiskFull"}
_SQLITE_CANNOT_GROW = (sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_TRUNCATE, sqlite3.SQLITE_IOERR_SHMSIZE)
_NEXT_TO_NOTHING = 1 << 20  # bytes; a write that fails gives back what it had taken


ADDRESS = re.compile(r"\A/([a-z][a-z0-9+.-]+):(?:/|\Z)")
"""What is no local file is kept as a path all the same: `s3://bucket/key` as `/s3:/bucket/key`."""


class Kind(StrEnum):
    """What the caller should do about a problem."""

    INPUT = "input"  # the user must change a file or a setting; exit 2
    TERMINAL = "terminal"  # the work failed, and will again until something is mended; exit 1
    TRANSIENT = "transient"  # the same work may succeed later; exit 1


@dataclass(frozen=True, slots=True)
class Problem:
    """One kind of failure. Its wording is constant, so that it may go to any log."""

    code: str
    cause: str
    remedy: str
    kind: Kind = Kind.TERMINAL

    def __post_init__(self) -> None:
        PROBLEMS.setdefault(self.code, self)


PROBLEMS: dict[str, Problem] = {}
"""By code, those of the modules that have been imported."""


class VysolError(Exception):
    """A problem with the ids and numbers that locate it.

    `str()` and `repr()` give only the problem and `ids`. `detail` is for the terminal and the catalog: it may name a
    file or a setting's value, but never quotes a source, a provider's reply or a secret.
    """

    def __init__(self, problem: Problem, detail: str = "", **ids: str | int) -> None:
        located = f" ({', '.join(f'{name}={value}' for name, value in ids.items())})" if ids else ""
        super().__init__(f"[{problem.code}] {problem.cause}{located} {problem.remedy}")
        self.problem = problem
        self.detail = detail
        self.ids = ids

    @property
    def code(self) -> str:
        return self.problem.code

    def explain(self) -> str:
        """The message for the terminal, detail included."""
        lead = f"{self.detail.rstrip('.')}. " if self.detail else ""
        return f"{lead}{self.problem.cause} {self.problem.remedy} [{self.code}]"

    def record(self) -> dict[str, str]:
        """What the catalog keeps of it, and the terminal shows."""
        return {"code": self.code, "kind": self.problem.kind.value, "message": self.explain()}

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.problem, self.detail, self.ids)


def _restore(problem: Problem, detail: str, ids: dict[str, str | int]) -> VysolError:
    return VysolError(problem, detail, **ids)


BAD_SETTING = Problem("bad_setting", "A setting is not valid.", "Correct it and run again.", Kind.INPUT)


def as_text(path: Path | str) -> str:
    """A path as valid Unicode, since file names may hold bytes that are not; and an address as it was given."""
    text = os.fsencode(path).decode("utf-8", "backslashreplace")
    return ADDRESS.sub(r"\1://", text) if isinstance(path, Path) else text


def about_file(error: VysolError, path: Path, **ids: int) -> VysolError:
    """The same error, naming the file for the terminal."""
    return VysolError(error.problem, as_text(path) + (f": {error.detail}" if error.detail else ""), **error.ids | ids)


DISK_FULL = Problem("disk_full", "The disk is full.", "Free some space and run again.", Kind.TRANSIENT)
OUT_OF_MEMORY = Problem(
    "out_of_memory", "Memory ran out.", "Free some, or take fewer files at once, and run again.", Kind.TRANSIENT
)
READ_ONLY = Problem(
    "read_only",
    "VYSOL_HOME is read-only, or this user may not write to it.",
    "Make it writable, or work on a copy of it. Commands that only read work as it is.",
    Kind.INPUT,
)
NOT_PERMITTED = Problem(
    "not_permitted",
    "A file or folder is read-only, or closed to this user.",
    "Check the owner and permissions of everything in VYSOL_HOME, and of the paths that you named.",
    Kind.TRANSIENT,
)
FILE_TOO_LARGE = Problem(
    "file_size_limit",
    "A file would grow beyond the size that this process or the file system allows.",
    "Raise the limit that ulimit -f shows, or use another file system, and run again.",
    Kind.TRANSIENT,
)
PATH_TOO_LONG = Problem(
    "path_too_long", "A path, or a name in it, is too long.", "Use a shorter one, as for VYSOL_HOME.", Kind.INPUT
)
UNEXPECTED = Problem(
    "unexpected", "An unexpected error occurred.", "Run again; if it recurs, report it with this message."
)

_BY_ERRNO = {
    errno.ENOSPC: DISK_FULL,
    errno.EDQUOT: DISK_FULL,
    errno.EFBIG: FILE_TOO_LARGE,
    errno.ENAMETOOLONG: PATH_TOO_LONG,
    errno.EROFS: NOT_PERMITTED,
    errno.EACCES: NOT_PERMITTED,
}


def classify(error: BaseException) -> VysolError:
    """The error itself if it is ours; else a problem with the exception's class and our innermost frame."""
    while isinstance(error, BaseExceptionGroup):
        error = next((each for each in error.exceptions if isinstance(each, VysolError)), error.exceptions[0])
    if isinstance(error, VysolError):
        return error
    problem = next(filter(None, map(_storage_problem, _chain(error))), UNEXPECTED)
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException":
        problem = OUT_OF_MEMORY

    name = type(error).__name__
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("vysol_assets."):
            return VysolError(problem, f"{name} in {module}, line {line}", exception=name, module=module, line=line)
    return VysolError(problem, name, exception=name)


def is_full(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free < _NEXT_TO_NOTHING
    except OSError:
        return False


def is_read_only(folder: Path) -> bool:
    """Whether nothing can be made in the folder or, if it is absent, where it would be made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    return nearest.is_dir() and not os.access(nearest, os.W_OK)


def size_limit() -> int | None:
    """The size in bytes beyond which this process and its children can write no file."""
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return None if limit == resource.RLIM_INFINITY else limit


@contextmanager
def minding_the_disk(folder: Path) -> Iterator[None]:
    """Blames a failure on the disk if that is full: SQLite then reports an I/O error, and the graph server exits.

    A refusal to write is blamed on the folder if all of that is read-only.
    """
    try:
        yield
    except Exception as error:
        problem = classify(error).problem
        if problem is NOT_PERMITTED and is_read_only(folder):
            raise VysolError(READ_ONLY) from error
        if problem.kind is not Kind.INPUT and is_full(folder):
            raise VysolError(DISK_FULL) from error
        raise


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and what led to it: a failed rollback often hides the write that failed first."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def _storage_problem(error: BaseException) -> Problem | None:
    if isinstance(error, OSError) and error.errno is not None:
        return _BY_ERRNO.get(error.errno)
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0)
        if code in _SQLITE_CANNOT_GROW and size_limit() is not None:  # SQLite keeps the errno to itself
            return FILE_TOO_LARGE
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
            return DISK_FULL
        return NOT_PERMITTED if code & 0xFF == sqlite3.SQLITE_READONLY else None
    if isinstance(error, OSError) or type(error).__name__ in _STORAGE_ERRORS:
        return next((problem for number, problem in _BY_ERRNO.items() if os.strerror(number) in str(error)), None)
    return None
