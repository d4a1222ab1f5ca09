"""Running a job in the caller's own process, on the persistent instance."""

import uuid
from contextlib import suppress

from dagster import JobDefinition

from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.audit import audit_run
from vysol_assets.defs.history import trim_history
from vysol_assets.defs.internals import kept_open, unmirrored
from vysol_assets.defs.names import Names
from vysol_assets.defs.progress import watcher
from vysol_assets.defs.runs import RUN_DIED, RunFailure, cancellable, fail_dead_runs, failure_of, vouching
from vysol_assets.errors import VysolError
from vysol_assets.records import Show
from vysol_assets.runtime.instance import open_instance

# Events are stored whatever this says; it only keeps them off the terminal.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_attempt(catalog: Catalog, job: JobDefinition, key: str, watch: Show) -> bool:
    """Register the attempt as a partition, run it and audit the run. Returns whether the run succeeded."""
    token, run_id, names = watcher.set(watch), str(uuid.uuid4()), Names()
    try:
        with open_instance(catalog.home) as instance, kept_open():
            fail_dead_runs(catalog, instance, names)
            instance.add_dynamic_partitions(names.partitions, [key])
            try:
                with vouching(catalog.home, run_id), cancellable(instance, run_id), unmirrored():
                    result = job.execute_in_process(
                        _QUIET, instance=instance, partition_key=key, raise_on_error=False, run_id=run_id
                    )
            except BaseException:
                with suppress(Exception):  # then the next command does it
                    fail_dead_runs(catalog, instance, names)
                raise
            if not (result.success or read_attempt(catalog, key).error):
                _keep_failure(catalog, failure_of(instance, result.dagster_run), key)
            audit_run(catalog, instance, names, run_id, key)
            with suppress(Exception):  # the run's result stands, and the next one tries again
                trim_history(catalog, instance, names)
    finally:
        watcher.reset(token)
    return result.success


def _keep_failure(catalog: Catalog, failure: RunFailure, key: str) -> None:
    """The step could not record it, or it was Dagster's own. An interrupt is no error of the attempt's."""
    if failure.problem is not RUN_DIED:
        record_error(catalog, key, VysolError(failure.problem))
