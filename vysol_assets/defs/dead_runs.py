"""Runs whose process has gone. Dagster notices only a worker that dies under a code server that lives."""

import fcntl
import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dagster import DagsterInstance, DagsterRun, DagsterRunStatus, RunsFilter

from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.locks import file_lock
from vysol_assets.defs.own_runs import is_ours
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.settings.home import Home

RUN_DIED = Problem(
    "run_died",
    "The run's process was stopped before the run had ended.",
    "Run the attempt again: finished work is kept.",
    Kind.TRANSIENT,
)

_UNDER_WAY = [
    DagsterRunStatus.NOT_STARTED,
    DagsterRunStatus.STARTING,
    DagsterRunStatus.STARTED,
    DagsterRunStatus.CANCELING,
]


@contextmanager
def vouching(home: Home, run_id: str) -> Iterator[None]:
    """Holds a lock for a run in this process. If the process dies, the file stays and the lock does not."""
    path = _folder(home) / run_id
    with ExitStack() as stack:
        with file_lock(home.locks, "runs"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(socket.gethostname())
            fcntl.flock(stack.enter_context(path.open("ab")), fcntl.LOCK_EX)
        yield
        path.unlink()


def fail_dead_runs(catalog: Catalog, instance: DagsterInstance, *, only_ui: bool = False) -> int:
    """Mark VySol's own as failed, or as cancelled if that was asked for, and return how many there were.

    On several machines, a code server's socket may be another's, unless the caller is the `only_ui`.
    """
    home, sockets_are_here = catalog.home, only_ui or not catalog.home.catalog_url
    with file_lock(home.locks, "runs"):
        # Listed before the runs are, or one that has just ended well would look dead.
        left = {path.name: path for path in _folder(home).glob("*") if _is_left_behind(home, path)}
        under_way = [run for run in instance.get_runs(RunsFilter(statuses=_UNDER_WAY)) if is_ours(instance, run)]
        dead = [run for run in under_way if run.run_id in left or (sockets_are_here and _has_lost_its_server(run))]
        for run in dead:
            error = VysolError(RUN_DIED)
            if run.status is DagsterRunStatus.CANCELING:
                instance.report_run_canceled(run, str(error))
            else:
                instance.report_run_failed(run, str(error))
            if key := attempt_of(run):
                record_error(catalog, key, error)
        for path in left.values():
            path.unlink(missing_ok=True)
    return len(dead)


def _folder(home: Home) -> Path:
    return home.locks / "runs"


def _is_left_behind(home: Home, path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # Where several machines share the home, a file lock may not reach from one to another.
            return not home.catalog_url or file.read() == socket.gethostname()
    except (BlockingIOError, FileNotFoundError):
        return False


def _has_lost_its_server(run: DagsterRun) -> bool:
    """A code server outlives the runs that it launched, unless it was killed with them or the machine went down."""
    address = json.loads(run.tags.get(".dagster/grpc_info", "{}")).get("socket")
    if not address:
        return False
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        try:
            connection.connect(address)
        except OSError as error:
            return isinstance(error, FileNotFoundError | ConnectionRefusedError)
    return False
