"""Running a job in the caller's own process, on the persistent instance."""

from collections.abc import Callable

from dagster import JobDefinition

from vysol_assets.defs.instance import open_instance
from vysol_assets.defs.partitions import PARTITIONS_NAME
from vysol_assets.defs.resources import watcher
from vysol_assets.defs.secrets import audit_run
from vysol_assets.world.catalog import Catalog

# Events are stored whatever this says; it only keeps them off the terminal.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_attempt(catalog: Catalog, job: JobDefinition, key: str, watch: Callable[[str, int, int], None]) -> bool:
    """Register the attempt as a partition, run it and audit the run. Returns whether the run succeeded."""
    token = watcher.set(watch)
    try:
        with open_instance(catalog.home) as instance:
            instance.add_dynamic_partitions(PARTITIONS_NAME, [key])
            result = job.execute_in_process(_QUIET, instance=instance, partition_key=key, raise_on_error=False)
            audit_run(catalog, instance, result.run_id, key)
    finally:
        watcher.reset(token)
    return result.success
