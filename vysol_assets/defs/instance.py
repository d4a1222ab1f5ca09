"""The Dagster instance under VYSOL_HOME, which the command line and the UI share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagster import DagsterInstance, DagsterRunStatus, RunsFilter
from dagster._core.instance.ref import InstanceRef
from dagster._serdes import ConfigurableClassData

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.locks import file_lock
from vysol_assets.defs.dead_runs import fail_dead_runs
from vysol_assets.defs.partitions import attempt_of
from vysol_assets.errors import Problem, VysolError
from vysol_assets.faults import READ_ONLY, is_read_only
from vysol_assets.settings.home import Home, bundled

HISTORY_DAMAGED = Problem(
    "dagster_damaged",
    "A database of Dagster's own, such as runs.db, is damaged. The worlds are not.",
    "Move VYSOL_HOME/dagster/ away and run again. Only the history of runs, and edits to its dagster.yaml, go with it.",
)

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
    # Not at the top: a project that merges the definitions must not get its patches.
    from vysol_assets.defs.file_storage import is_damaged, suit_the_disk

    if is_read_only(home.root):
        raise VysolError(READ_ONLY)
    try:
        with file_lock(home.locks, "instance"):  # Dagster's first set-up of its databases is not safe in parallel
            if not home.dagster.exists():
                # Nor is it atomic, and it takes what a kill leaves of it for the work of an old release.
                draft = home.dagster.with_name(".dagster.draft")
                shutil.rmtree(draft, ignore_errors=True)
                _opened(home, draft).dispose()
                draft.rename(home.dagster)
            suit_the_disk(home.dagster)
            instance = _opened(home, home.dagster)
        with instance:
            yield instance
    except Exception as error:
        if not isinstance(error, VysolError) and is_damaged(home.dagster):
            raise VysolError(HISTORY_DAMAGED) from None
        raise


def _opened(home: Home, folder: Path) -> DagsterInstance:
    settings = folder / "dagster.yaml"
    if not settings.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = settings.with_suffix(".draft")
        draft.write_text(bundled("dagster.yaml").read_text() + (_ON_POSTGRES if home.catalog_url else ""))
        draft.replace(settings)
    ref = InstanceRef.from_dir(str(folder))
    if ref.storage_data and ref.storage_data.class_name == "DagsterSqliteStorage":
        ours = ConfigurableClassData("vysol_assets.defs.file_storage", "FileStorage", ref.storage_data.config_yaml)
        ref = ref._replace(storage_data=ours)
    instance = DagsterInstance.from_ref(ref)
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
