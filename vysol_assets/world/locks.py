"""Named locks that die with their holder: file locks on one machine, Postgres advisory locks across several."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa


@contextmanager
def file_lock(folder: Path, name: str) -> Iterator[None]:
    """Waiters queue at a turnstile first, so a holder who lets go and asks again goes behind them."""
    folder.mkdir(parents=True, exist_ok=True)
    # Names share 4,096 files by their hash within a kind, or every attempt would leave one behind.
    kind = name.partition(":")[0]
    stem = f"{kind}-{hashlib.sha256(name.encode()).hexdigest()[: 3 if kind == 'attempt' else 16]}"
    with (folder / f"{stem}.lock").open("ab") as lock:
        with (folder / f"{stem}.queue").open("ab") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def advisory_lock(engine: sa.Engine, name: str) -> Iterator[None]:
    number = int.from_bytes(hashlib.sha256(f"vysol:{name}".encode()).digest()[:8], signed=True)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(sa.select(sa.func.pg_advisory_lock(number)))
        try:
            yield
        finally:
            connection.execute(sa.select(sa.func.pg_advisory_unlock(number)))
