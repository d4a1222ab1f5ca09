"""Named locks that die with their holder: file locks on one machine, Postgres advisory locks across several."""

import fcntl
import hashlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from vysol_assets.errors import Kind, Problem, VysolError

LOCK_LOST = Problem(
    "lock_lost",
    "The connection that held a lock on the catalog's server was lost, so the work was stopped.",
    "Run again; finished work is kept.",
    Kind.TRANSIENT,
)


_OF_ATTEMPTS = ("attempt", "extract")


@contextmanager
def file_lock(folder: Path, name: str, *, wait: bool = True) -> Iterator[None]:
    """Waiters queue at a turnstile first, so a holder who lets go and asks again goes behind them."""
    folder.mkdir(parents=True, exist_ok=True)
    # Names share 4,096 files by their hash within a kind, or every attempt would leave one behind.
    kind = name.partition(":")[0]
    stem = f"{kind}-{hashlib.sha256(name.encode()).hexdigest()[: 3 if kind in _OF_ATTEMPTS else 16]}"
    with (folder / f"{stem}.lock").open("ab") as lock:
        with (folder / f"{stem}.queue").open("ab") as turnstile:
            for file in (turnstile, lock):
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


class _Sessions(threading.local):
    def __init__(self) -> None:
        self.by_engine: dict[sa.Engine, sa.Connection] = {}


_SESSIONS = _Sessions()


def locking_session(engine: sa.Engine) -> sa.Connection | None:
    """The connection that holds this thread's advisory locks. What is written through it cannot outlive them."""
    session = _SESSIONS.by_engine.get(engine)
    if session is not None and session.invalidated:  # its next use would connect afresh, with no lock
        raise VysolError(LOCK_LOST)
    return session


def confirm_locks() -> None:
    """Raises unless this thread still holds its locks. Call it just before changing anything outside the catalog."""
    for session in _SESSIONS.by_engine.values():
        _ask(session, sa.true())


@contextmanager
def advisory_lock(engine: sa.Engine, name: str, *, wait: bool = True) -> Iterator[None]:
    """Postgres serves waiters in turn. Without `wait`, a lock that is taken raises BlockingIOError."""
    number = lock_number(name)
    with _session(engine) as session:
        if not _ask(session, sa.func.pg_try_advisory_lock(number)):
            if not wait:
                raise BlockingIOError
            _wait_for(session, number)
        try:
            yield
        except BaseException:
            with suppress(VysolError):  # the first failure is the one to report
                _ask(session, sa.func.pg_advisory_unlock(number))
            raise
        if not _ask(session, sa.func.pg_advisory_unlock(number)):
            raise VysolError(LOCK_LOST)


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"vysol:{name}".encode()).digest()[:8], signed=True)


@contextmanager
def _session(engine: sa.Engine) -> Iterator[sa.Connection]:
    if (session := locking_session(engine)) is not None:
        yield session
        return
    sessions = _SESSIONS.by_engine
    with engine.connect() as session:
        sessions[engine] = session
        try:
            yield session
        except BaseException:
            session.invalidate()  # an interrupt may have left it a lock, which must not go back to the pool
            raise
        finally:
            del sessions[engine]


def _ask(session: sa.Connection, question: sa.ColumnElement[bool]) -> bool:
    if session.invalidated:
        raise VysolError(LOCK_LOST)
    try:
        if session.in_transaction():
            return bool(session.scalar(sa.select(question)))
        with session.begin():
            return bool(session.scalar(sa.select(question)))
    except sa.exc.DBAPIError:
        raise VysolError(LOCK_LOST) from None


def _wait_for(session: sa.Connection, number: int) -> None:
    """In a thread, because the driver does not heed Ctrl-C while it waits."""
    driver = session.connection.dbapi_connection
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(_ask, session, sa.func.pg_advisory_lock(number))
        try:
            waiting.result()
        finally:
            while not waiting.done():
                with suppress(Exception):
                    driver.cancel()  # type: ignore[union-attr]
                    waiting.exception(timeout=1)
