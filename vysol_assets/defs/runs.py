"""VySol's runs on an instance: which they are, why one failed, and those that died or were cancelled."""

import fcntl
import json
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dagster import DagsterEventType, DagsterInstance, DagsterRun, DagsterRunStatus, RunsFilter

from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.locks import file_lock
from vysol_assets.defs.names import Names
from vysol_assets.errors import UNEXPECTED, Kind, Problem, VysolError
from vysol_assets.settings.home import Home

RUN_DIED = Problem(
    "run_died",
    "The run's process was stopped before the run had ended.",
    "Run the attempt again: finished work is kept.",
    Kind.TRANSIENT,
)
CHECK_FAILED = Problem(
    "check_failed",
    "A check failed, so nothing was committed.",
    "Its result in the Dagster UI counts the faults. Materialize the attempt again from parsed_sources.",
)

PARTITION_TAG = "dagster/partition"
BACKFILL_TAG = "dagster/backfill"
WORLD_TAG = "vysol/world"
WORK_TAG = "vysol/episodes"  # a digest of those that a scheduled retry is for
UNFINISHED = [status for status in DagsterRunStatus if status.name not in ("SUCCESS", "FAILURE", "CANCELED")]

_UNDER_WAY = [DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
_BY_EXCEPTION = {
    "DagsterAssetCheckFailedError": CHECK_FAILED,
    "DagsterExecutionInterruptedError": RUN_DIED,
    "KeyboardInterrupt": RUN_DIED,
}
_SECONDS_BETWEEN_LOOKS = 3


class RunFailure(NamedTuple):
    problem: Problem
    step: str | None = None


def attempt_of(run: DagsterRun) -> str | None:
    """The run's partition key, which need not be that of a staged attempt."""
    return run.tags.get(PARTITION_TAG)


def attempts_with_runs(instance: DagsterInstance) -> set[str]:
    """Those with a run that is queued or under way, taking each run at its word."""
    return set(filter(None, map(attempt_of, instance.get_runs(RunsFilter(statuses=UNFINISHED)))))


def is_ours(instance: DagsterInstance, names: Names, run: DagsterRun) -> bool:
    """By its steps: another project may have a job of the same name, and a backfill runs our assets in no job."""
    plan = run.execution_plan_snapshot_id and instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    if not (plan and plan.step_keys_to_execute):
        return run.job_name in names.steps
    steps = set(plan.step_keys_to_execute)
    return bool(steps & names.steps.get(run.job_name, set())) or steps <= names.steps[names.of("ingest")]


def failure_of(instance: DagsterInstance, run: DagsterRun) -> RunFailure:
    """The first step to fail tells. A run that failed with no such step died, or never started."""
    for entry in instance.all_logs(run.run_id, of_type=DagsterEventType.STEP_FAILURE):
        data = entry.get_dagster_event().step_failure_data
        metadata = data.user_failure_data.metadata if data.user_failure_data else {}
        if {"code", "cause", "remedy", "kind"} <= metadata.keys():
            code, cause, remedy, kind = (str(metadata[name].value) for name in ("code", "cause", "remedy", "kind"))
            return RunFailure(Problem(code, cause, remedy, Kind(kind)), entry.step_key)
        exception = data.error.cls_name if data.error else None
        return RunFailure(_BY_EXCEPTION.get(exception or "", UNEXPECTED), entry.step_key)
    return RunFailure(RUN_DIED)


@contextmanager
def alongside(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs `work` in a thread. It gets an event that is set when the block ends, and is then waited for."""
    ended = threading.Event()
    thread = threading.Thread(target=work, args=(ended,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def cancellable(instance: DagsterInstance, run_id: str) -> AbstractContextManager[None]:
    """Makes Terminate in the UI act as Ctrl-C. By itself it only changes the status of a run that it did not launch."""

    def look(ended: threading.Event) -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(Exception):  # a busy database is asked again
                run = instance.get_run_by_id(run_id)
                if run and run.status in (DagsterRunStatus.CANCELING, DagsterRunStatus.CANCELED) and not ended.is_set():
                    os.kill(os.getpid(), signal.SIGINT)
                    return

    return alongside(look)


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


def fail_dead_runs(catalog: Catalog, instance: DagsterInstance, names: Names, *, only_ui: bool = False) -> int:
    """Mark VySol's own as failed, or as cancelled if that was asked for, and return how many there were.

    Dagster notices only a worker that dies under a code server that lives.
    On several machines, a code server's socket may be another's, unless the caller is the `only_ui`.
    """
    home, sockets_are_here = catalog.home, only_ui or not catalog.home.catalog_url
    with file_lock(home.locks, "runs"):
        # Listed before the runs are, or one that has just ended well would look dead.
        left = {path.name: path for path in _folder(home).glob("*") if _is_left_behind(home, path)}
        under_way = [run for run in instance.get_runs(RunsFilter(statuses=_UNDER_WAY)) if is_ours(instance, names, run)]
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
