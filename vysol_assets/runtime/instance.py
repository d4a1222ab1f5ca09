"""The Dagster instance under VYSOL_HOME, which the command line and the UI share."""

import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from dagster import DagsterInstance

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.journal import journal_mode, leave_wal
from vysol_assets.catalog.locks import file_lock
from vysol_assets.defs.events import materializations
from vysol_assets.defs.internals import instance_in, kept_open
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import attempts_with_runs, fail_dead_runs
from vysol_assets.errors import READ_ONLY, Problem, VysolError, is_read_only
from vysol_assets.maintenance.changes import Change
from vysol_assets.settings.home import Home, bundled

HISTORY_DAMAGED = Problem(
    "dagster_damaged",
    "A database of Dagster's own, such as runs.db, is damaged. The worlds are not.",
    "Move VYSOL_HOME/dagster/ away and run again. Only the history of runs, and edits to its dagster.yaml, go with it.",
)

# The first is switched last, so that it speaks for all.
_SHARED = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")
_ON_POSTGRES = """
# Runs and events go to Postgres: at VYSOL_DAGSTER_URL if that is set, else at VYSOL_CATALOG_URL.
storage:
  custom:
    module: vysol_assets.defs.storage
    class: ServerStorage
"""
# It kept most ticks for good. One that the user has edited does not match.
_RETENTION_OF_FORMAT_1 = re.compile(r"^retention:\n  sensor:\n    purge_after_days:\n      skipped: 1\n(?=\n*\w)", re.M)
# It held a backfill to one run at a time. Commits now keep their order by themselves.
_LIMIT_OF_FORMAT_1 = re.compile(
    r"^    # One run of a backfill.*\n    tag_concurrency_limits:\n      - key: dagster/backfill\n        value:\n"
    r"          applyLimitPerUniqueValue: true\n        limit: 1\n(?=\n*\w)",
    re.M,
)
_MORE_RETENTION = "      success: 7\n      failure: 7\n  schedule:\n    purge_after_days: 7\n"


@contextmanager
def open_instance(home: Home) -> Iterator[DagsterInstance]:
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
            _suit_the_disk(home.dagster)
            instance = _opened(home, home.dagster)
        with instance:
            yield instance
    except Exception as error:
        if not isinstance(error, VysolError) and _is_damaged(home.dagster):
            raise VysolError(HISTORY_DAMAGED) from None
        raise


def _opened(home: Home, folder: Path) -> DagsterInstance:
    settings = folder / "dagster.yaml"
    found = settings.read_text() if settings.exists() else None
    if found is None:
        wanted = bundled("dagster.yaml").read_text() + (_ON_POSTGRES if home.catalog_url else "")
    else:
        wanted = _RETENTION_OF_FORMAT_1.sub(rf"\g<0>{_MORE_RETENTION}", _LIMIT_OF_FORMAT_1.sub("", found))
    if wanted != found:
        folder.mkdir(parents=True, exist_ok=True)
        draft = settings.with_suffix(".draft")
        draft.write_text(wanted)
        draft.replace(settings)
    instance = instance_in(folder)
    _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage  # it opens each on first use
    return instance


def live_attempts(home: Home) -> set[str]:
    """The attempts that have a run, queued or under way. Dead runs are marked as such first."""
    if not home.dagster.exists():
        return set()
    with Catalog(home) as catalog, open_instance(home) as instance:
        fail_dead_runs(catalog, instance, Names())
        return attempts_with_runs(instance)


def report_change(home: Home, change: Change) -> None:
    with open_instance(home) as instance, kept_open():
        for event in materializations(Names(), change):
            instance.report_runless_asset_event(event)


def _suit_the_disk(folder: Path) -> None:
    """Switch the journals of an instance that was made on another disk, or by Dagster's own class."""
    runs = folder / _SHARED[0]
    if journal_mode(folder) != "WAL" and runs.exists() and _ask(runs, "PRAGMA journal_mode") == "wal":
        for database in sorted(folder.glob("[hs]*/**/*.db"), key=lambda path: path == runs):
            leave_wal(database)


def _is_damaged(folder: Path) -> bool:
    try:
        return any(_ask(folder / name, "PRAGMA quick_check(1)") != "ok" for name in _SHARED if (folder / name).exists())
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _ask(database: Path, question: str) -> object:
    with closing(sqlite3.connect(database, timeout=30)) as db:
        return db.execute(question).fetchone()[0]


@dataclass(frozen=True, slots=True)
class Partitions:
    """A home's attempts, as its own instance knows them."""

    home: Home

    def live(self) -> set[str]:
        return live_attempts(self.home)

    def unregister(self, attempts: Collection[str]) -> None:
        if attempts and self.home.dagster.exists():
            with open_instance(self.home) as instance:
                for key in attempts:
                    instance.delete_dynamic_partition(Names().partitions, key)
