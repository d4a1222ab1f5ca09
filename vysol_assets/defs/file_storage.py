"""Dagster's own SQLite storage, made safe for a folder of any name and on any file system.

An instance's reference names this class, so each of its processes imports the patches below before it opens a file.
"""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData

from vysol_assets.catalog.journal import journal_mode, leave_wal

# The first is switched last, so that it speaks for all.
_SHARED = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")


class FileStorage(DagsterSqliteStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> Self:
        return cls.from_local(config_value["base_dir"], inst_data)


def suit_the_disk(folder: Path) -> None:
    """Switch the journals of an instance that was made on another disk, or by Dagster's own class."""
    runs = folder / _SHARED[0]
    if journal_mode(folder) != "WAL" and runs.exists() and _ask(runs, "PRAGMA journal_mode") == "wal":
        for database in sorted(folder.glob("[hs]*/**/*.db"), key=lambda path: path == runs):
            leave_wal(database)


def is_damaged(folder: Path) -> bool:
    try:
        return any(_ask(folder / name, "PRAGMA quick_check(1)") != "ok" for name in _SHARED if (folder / name).exists())
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _ask(database: Path, question: str) -> object:
    with closing(sqlite3.connect(database, timeout=30)) as db:
        return db.execute(question).fetchone()[0]


def _address(base_dir: str, db_name: str) -> str:
    """Dagster pastes the path into a URL as it is, where `?` ends it and `%20` is a space."""
    file = Path(base_dir, f"{db_name}.db").absolute().as_uri()
    return sa.URL.create("sqlite", database=file, query={"uri": "true"}).render_as_string()


@sa.event.listens_for(sa.Engine, "before_cursor_execute", retval=True)
def _suitable_journal(_: object, cursor: Any, statement: str, parameters: Any, *__: object) -> tuple[str, Any]:
    """Dagster asks for a write-ahead log in each file that it makes."""
    if statement == "PRAGMA journal_mode=WAL;" and (file := cursor.execute("PRAGMA database_list").fetchone()[2]):
        statement = f"PRAGMA journal_mode = {journal_mode(Path(os.path.dirname(file)))}"
    return statement, parameters


for _module in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
    vars(_module)["create_db_conn_string"] = _address
