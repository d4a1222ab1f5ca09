"""The Dagster instance under VYSOL_HOME, which the command line and the UI share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagster import DagsterInstance, DagsterRunStatus, RunsFilter

from vysol_assets.defs.dead_runs import fail_dead_runs
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.settings.bundled import bundled
from vysol_assets.settings.home import Home
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.locks import file_lock

_ENDED = (DagsterRunStatus.SUCCESS, DagsterRunStatus.FAILURE, DagsterRunStatus.CANCELED)
UNFINISHED = [status for status in DagsterRunStatus if status not in _ENDED]

_ON_POSTGRES = """
# Runs and events go to Postgres: at VYSOL_DAGSTER_URL if that is set, else at VYSOL_CATALOG_URL.
storage:
  custom:
    module: vysol_assets.defs.storage
    class: ServerStorage
"""


@contextmanager
def open_instance(home: Home) -> Iterator[DagsterInstance]:
    with file_lock(home.locks, "instance"):  # Dagster's first set-up of its databases is not safe in parallel
        if not home.dagster.exists():
            # Nor is it atomic, and it takes what a kill leaves of it for the work of an old release.
            draft = home.dagster.with_name(".dagster.draft")
            shutil.rmtree(draft, ignore_errors=True)
            _opened(home, draft).dispose()
            draft.rename(home.dagster)
        instance = _opened(home, home.dagster)
    with instance:
        yield instance


def _opened(home: Home, folder: Path) -> DagsterInstance:
    settings = folder / "dagster.yaml"
    if not settings.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = settings.with_suffix(".draft")
        draft.write_text(bundled("dagster.yaml").read_text() + (_ON_POSTGRES if home.catalog_url else ""))
        draft.replace(settings)
    instance = DagsterInstance.from_config(str(folder))
    _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage  # it opens each on first use
    return instance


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
