"""The Dagster instance under VYSOL_HOME, which the command line and the UI share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from dagster import DagsterInstance, DagsterRunStatus, RunsFilter

from vysol_assets.defs.dead_runs import fail_dead_runs
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.settings.bundled import bundled
from vysol_assets.settings.home import Home
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.locks import file_lock

_ENDED = (DagsterRunStatus.SUCCESS, DagsterRunStatus.FAILURE, DagsterRunStatus.CANCELED)
UNFINISHED = [status for status in DagsterRunStatus if status not in _ENDED]


@contextmanager
def open_instance(home: Home) -> Iterator[DagsterInstance]:
    with file_lock(home.locks, "instance"):  # Dagster's first set-up of its databases is not safe in parallel
        settings = home.dagster / "dagster.yaml"
        if not settings.exists():
            home.dagster.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundled("dagster.yaml"), settings.with_suffix(".draft")).replace(settings)
        instance = DagsterInstance.from_config(str(home.dagster))
        # It opens each store on first use.
        _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
    with instance:
        yield instance


def live_attempts(home: Home) -> set[str]:
    """The attempts that have a run, queued or under way. Dead runs are marked as such first."""
    if not home.dagster.exists():
        return set()
    with Catalog(home) as catalog, open_instance(home) as instance:
        fail_dead_runs(catalog, instance)
        return attempts_with_runs(instance)


def attempts_with_runs(instance: DagsterInstance) -> set[str]:
    """As `live_attempts`, on an instance that is open, and taking each run at its word."""
    runs = instance.get_runs(RunsFilter(statuses=UNFINISHED))
    return set(filter(None, map(attempt_of, runs)))
