"""Running a job in the caller's own process, on the persistent instance."""

import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dagster import DagsterInstance, DagsterRunStatus, JobDefinition

from vysol_assets.defs.dead_runs import fail_dead_runs, vouching
from vysol_assets.defs.instance import open_instance
from vysol_assets.defs.partitions import PARTITIONS_NAME
from vysol_assets.defs.resources import watcher
from vysol_assets.defs.secrets import audit_run
from vysol_assets.world.catalog import Catalog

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
            with vouching(catalog.home, run_id), _cancellable(instance, run_id):
                result = job.execute_in_process(
                    _QUIET, instance=instance, partition_key=key, raise_on_error=False, run_id=run_id
                )
            audit_run(catalog, instance, run_id, key)
    finally:
        watcher.reset(token)
    return result.success


@contextmanager
def _cancellable(instance: DagsterInstance, run_id: str) -> Iterator[None]:
    """Makes Terminate in the UI act as Ctrl-C. By itself it only changes the status of a run that it did not launch."""
    ended = threading.Event()

    def look() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(Exception):  # a busy database is asked again
                run = instance.get_run_by_id(run_id)
                if run and run.status in (DagsterRunStatus.CANCELING, DagsterRunStatus.CANCELED) and not ended.is_set():
                    os.kill(os.getpid(), signal.SIGINT)
                    return

    thread = threading.Thread(target=look, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
