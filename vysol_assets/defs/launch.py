"""Running a job in the caller's own process, on the persistent instance."""

import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from dagster import DagsterInstance, DagsterRunStatus, JobDefinition
from dagster._core.execution import compute_logs

from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.alongside import alongside
from vysol_assets.defs.dead_runs import RUN_DIED, fail_dead_runs, vouching
from vysol_assets.defs.failures import RunFailure, failure_of
from vysol_assets.defs.instance import open_instance
from vysol_assets.defs.partitions import PARTITIONS_NAME
from vysol_assets.defs.resources import watcher
from vysol_assets.defs.secrets import audit_run
from vysol_assets.errors import VysolError

# Events are stored whatever this says; it only keeps them off the terminal.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_SECONDS_BETWEEN_LOOKS = 3


def run_attempt(catalog: Catalog, job: JobDefinition, key: str, watch: Callable[[str, int, int], None]) -> bool:
    """Register the attempt as a partition, run it and audit the run. Returns whether the run succeeded."""
    token, run_id = watcher.set(watch), str(uuid.uuid4())
    try:
        with open_instance(catalog.home) as instance:
            fail_dead_runs(catalog, instance)
            instance.add_dynamic_partitions(PARTITIONS_NAME, [key])
            try:
                with vouching(catalog.home, run_id), cancellable(instance, run_id), _unmirrored():
                    result = job.execute_in_process(
                        _QUIET, instance=instance, partition_key=key, raise_on_error=False, run_id=run_id
                    )
            except BaseException:
                with suppress(Exception):  # then the next command does it
                    fail_dead_runs(catalog, instance)
                raise
            if not (result.success or read_attempt(catalog, key).error):
                _keep_failure(catalog, failure_of(instance, result.dagster_run), key)
            audit_run(catalog, instance, run_id, key)
    finally:
        watcher.reset(token)
    return result.success


def _keep_failure(catalog: Catalog, failure: RunFailure, key: str) -> None:
    """The step could not record it, or it was Dagster's own. An interrupt is no error of the attempt's."""
    if failure.problem is not RUN_DIED:
        record_error(catalog, key, VysolError(failure.problem))


@contextmanager
def _unmirrored() -> Iterator[None]:
    """Dagster still keeps the run's output, but starts no `tail` and no watcher of it to show that on the terminal.

    Ctrl-C would end each watcher with a traceback, and a kill before a watcher has started would leave its `tail`.
    """
    mirror = compute_logs.tail_to_stream
    vars(compute_logs)["tail_to_stream"] = lambda *_: nullcontext()
    try:
        yield
    finally:
        compute_logs.tail_to_stream = mirror


@contextmanager
def cancellable(instance: DagsterInstance, run_id: str) -> Iterator[None]:
    """Makes Terminate in the UI act as Ctrl-C. By itself it only changes the status of a run that it did not launch."""

    def look(ended: threading.Event) -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(Exception):  # a busy database is asked again
                run = instance.get_run_by_id(run_id)
                if run and run.status in (DagsterRunStatus.CANCELING, DagsterRunStatus.CANCELED) and not ended.is_set():
                    os.kill(os.getpid(), signal.SIGINT)
                    return

    with alongside(look):
        yield
