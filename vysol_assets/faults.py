"""Any exception as a `VysolError`, without its message: libraries quote their input in those."""

import errno
import shutil
import sqlite3
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vysol_assets.errors import Kind, Problem, VysolError

DISK_FULL = Problem("disk_full", "The disk is full.", "Free some space and run again.", Kind.TRANSIENT)
OUT_OF_MEMORY = Problem(
    "out_of_memory", "Memory ran out.", "Free some, or take fewer files at once, and run again.", Kind.TRANSIENT
)
UNEXPECTED = Problem(
    "unexpected", "An unexpected error occurred.", "Run again; if it recurs, report it with this message."
)

_NO_SPACE = ("no space left on device", "disk quota exceeded", "not enough space on the disk")
# These give no errno. Other classes of theirs echo values, and a source may well speak of a full disk.
_STORAGE_ERRORS = {"IOException", "TransactionException", "FatalException", "DiskFull"}
_NEXT_TO_NOTHING = 1 << 20  # bytes; a write that fails gives back what it had taken


def classify(error: BaseException) -> VysolError:
    """The error itself if it is ours; else a problem with the exception's class and our innermost frame."""
    while isinstance(error, BaseExceptionGroup):
        error = next((each for each in error.exceptions if isinstance(each, VysolError)), error.exceptions[0])
    if isinstance(error, VysolError):
        return error
    problem = UNEXPECTED
    if any(_is_disk_full(link) for link in _chain(error)):
        problem = DISK_FULL
    elif isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException":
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


@contextmanager
def minding_the_disk(folder: Path) -> Iterator[None]:
    """Blames a failure on the disk if that is full: SQLite then reports an I/O error, and the graph server exits."""
    try:
        yield
    except Exception as error:
        if classify(error).problem.kind is not Kind.INPUT and is_full(folder):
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


def _is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    if isinstance(error, OSError) or type(error).__name__ in _STORAGE_ERRORS:
        message = str(error).lower()
        return any(phrase in message for phrase in _NO_SPACE)
    return False
