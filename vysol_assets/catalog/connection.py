"""The catalog: its connection, transactions, locks and format version."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from itertools import batched
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from vysol_assets.catalog.homes import make_home, mark_home
from vysol_assets.catalog.journal import journal_mode, leave_wal
from vysol_assets.catalog.locks import advisory_lock, confirm_locks, file_lock, lock_number, locking_session
from vysol_assets.catalog.postgres import create_schema, server_engine
from vysol_assets.errors import (
    BAD_SETTING,
    PATH_TOO_LONG,
    READ_ONLY,
    UNEXPECTED,
    Kind,
    Problem,
    VysolError,
    as_text,
    classify,
    is_read_only,
)
from vysol_assets.settings.home import MARK, Home

type Transaction = sa.Connection
type Row = sa.Row[*tuple[Any, ...]]
type Condition = sa.ColumnElement[bool]
"""Chooses rows for a query. Conditions on one table combine with `&`, `|` and `~`."""

AT_ONCE = 2000  # rows or parameters in one statement


FORMAT_VERSION = 2
VERSION_TABLE = "vysol_version"  # not Alembic's default, which Dagster may be using in the same database
# SQLite opens no path of over 504 bytes, and Dagster's databases lie up to 68 below the home.
_LONGEST_HOME = 430
_LONGEST_NAME = 255

NEWER_FORMAT = Problem(
    "newer_format", "The store was written by a newer VySol, and is left untouched.", "Upgrade VySol.", Kind.INPUT
)
CATALOG_UNREACHABLE = Problem(
    "catalog_unreachable",
    "The catalog cannot be opened.",
    "Check VYSOL_HOME, or VYSOL_CATALOG_URL and its server. Restore a damaged catalog from a backup.",
    Kind.TRANSIENT,
)
OTHER_CATALOG = Problem(
    "catalog_mismatch",
    "VYSOL_HOME and the catalog do not belong together, and are left untouched.",
    "Give every machine the same VYSOL_CATALOG_URL and the same shared volume. A new catalog needs a new home.",
    Kind.INPUT,
)
CATALOG_LOST = Problem(
    "catalog_lost",
    "The home holds worlds, but its catalog is gone or empty. Nothing was changed.",
    "Put catalog.sqlite back from the newest backup. With none, vysol verify --recover saves the text as files.",
    Kind.INPUT,
)


class Catalog:
    """An open catalog, migrated to the current format.

    With `create=False`, a home that has no catalog reads as an empty one, and nothing is written to it. A
    read-only home opens only that way.
    """

    def __init__(self, home: Home, *, create: bool = True) -> None:
        _check_path(home.root)
        self.home = home
        self._read_only = is_read_only(home.root)
        if create:
            self._require_writable()
        # Asked before the catalog is: another process makes the two in the opposite order.
        has_worlds = bool(home.stored_worlds())
        if has_worlds and not (home.catalog_url or home.catalog.exists() or home.catalog_sign.exists()):
            raise VysolError(CATALOG_LOST)
        self.exists = create or (home.catalog_sign if home.catalog_url else home.catalog).exists()
        self._absent = not (self.exists or home.catalog_url)
        self._engine = server_engine(home.catalog_url) if home.catalog_url else self._sqlite_engine()
        try:
            self._pair_with_home()
            if self.exists:
                self._settle_in(has_worlds)
            self._migrate()
            if self.embedded and self.exists and not self._read_only and journal_mode(home.root) != "WAL":
                self._engine.dispose()  # its own connection would be in the way
                leave_wal(home.catalog)
        except BaseException as error:
            self.close()
            if isinstance(error, sa.exc.DBAPIError | sqlite3.Error) and classify(error).problem is UNEXPECTED:
                raise VysolError(CATALOG_UNREACHABLE) from None
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    @property
    def embedded(self) -> bool:
        return self._engine.dialect.name == "sqlite"

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view. On a network file system it holds up every commit, so keep it short."""
        with self._reachable(), self._engine.connect() as db:
            if self.embedded:
                db.exec_driver_sql("BEGIN")
            else:
                confirm_locks()  # what is read under a lock decides what is written
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One durable transaction, with no other writer beside it."""
        self._require_writable()
        with self._reachable(), ExitStack() as stack:
            db = locking_session(self._engine) or stack.enter_context(self._engine.connect())
            with db.begin():
                if self.embedded:
                    db.exec_driver_sql("BEGIN IMMEDIATE")  # a deferred one would fail, not wait, behind another writer
                else:
                    db.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number("write"))))
                yield db

    def rows(self, query: sa.Select[*tuple[Any, ...]]) -> list[Row]:
        with self.read() as db:
            return list(db.execute(query))

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Take them in this order: `attempt:`, `model:`, `extract:`, `graph:`, `group:`, `commit:`. None is re-entrant.

        Without `wait`, a lock that is taken raises BlockingIOError.
        """
        if self.embedded and self._read_only:
            yield  # whoever holds it can change nothing
        elif self.embedded:
            with file_lock(self.home.locks, name, wait=wait):
                yield
        else:
            with self._reachable(), advisory_lock(self._engine, name, wait=wait):
                yield

    @contextmanager
    def alone_in(self, world: str) -> Iterator[None]:
        """With neither a write to its graph nor a commit beside the caller."""
        with self.lock(f"graph:{world}"), self.lock(f"commit:{world}"):
            yield

    def scrub(self) -> None:
        """Drop deleted rows from the write-ahead log; the main file overwrites them by itself."""
        self._require_writable()
        if self.embedded:
            with self._engine.connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _require_writable(self) -> None:
        if self._read_only:
            raise VysolError(READ_ONLY, as_text(self.home.root))

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            # The server gives a code with each refusal of its own, and there is none if it cannot be heard.
            unheard = isinstance(error, sa.exc.OperationalError) and getattr(error.orig, "pgcode", "") is None
            if unheard or error.connection_invalidated:
                locking_session(self._engine)  # which raises the better error, if a lock went with it
                raise VysolError(CATALOG_UNREACHABLE) from None
            raise

    def _pair_with_home(self) -> None:
        """A catalog decides which files are kept, so it must never be given another's home."""
        home = self.home
        signed = os.path.exists(home.catalog_sign)
        if signed if self.embedded else os.path.exists(home.catalog):
            raise VysolError(OTHER_CATALOG, f"This home's catalog is {'on a server' if self.embedded else 'embedded'}")
        if not self.embedded:
            # Each is asked in the order opposite to that in which another machine would make them.
            if signed and home.stored_worlds() and not self._has_attempts():
                raise VysolError(OTHER_CATALOG, "The home holds worlds, but the database is empty")
            if not signed and self._has_attempts() and not home.catalog_sign.exists():
                raise VysolError(OTHER_CATALOG, f"The database is in use, but not with {home.root}")

    def _settle_in(self, has_worlds: bool) -> None:
        home = self.home
        in_use = self._version() if (home.catalog if self.embedded else home.catalog_sign).exists() else 0
        if has_worlds and not in_use:
            raise VysolError(CATALOG_LOST)
        try:
            if (home.root / MARK).exists():
                pass
            elif in_use:
                with suppress(OSError, VysolError):  # one that is read-only, or another user's, still opens
                    mark_home(home)
            else:
                make_home(home)
            if not (self.embedded or home.catalog_sign.exists()):
                home.catalog_sign.touch()
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise VysolError(BAD_SETTING, f"VYSOL_HOME {home.root}: {error.strerror}") from None

    def _has_attempts(self) -> bool:
        return bool(self._version() and self.rows(sa.select(sa.true()).select_from(sa.table("attempts")).limit(1)))

    def _sqlite_engine(self) -> sa.Engine:
        def connect() -> Any:
            connection = sqlite3.connect(
                self._address(), uri=True, timeout=600, isolation_level=None, check_same_thread=False
            )
            # EXTRA is FULL, except that it also syncs the deletion of a rollback journal, which is the commit.
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            return connection

        # A connection that takes the file for immutable must not be kept: another user may yet write to it.
        fleeting = self._read_only and not self._absent
        pool = sa.NullPool(connect) if fleeting else sa.QueuePool(connect, pool_size=1, max_overflow=-1)
        engine = sa.create_engine("sqlite://", pool=pool, hide_parameters=True)
        engine.dialect, compiled = _compiler()
        engine.update_execution_options(compiled_cache=compiled)
        return engine

    def _address(self) -> str:
        if self._absent:
            return ":memory:"
        file = self.home.catalog.absolute()
        if not self._read_only:
            return file.as_uri()
        # To read a database with a write-ahead log, SQLite would otherwise have to make that log.
        in_use = any(os.path.exists(f"{file}-{suffix}") for suffix in ("wal", "journal"))
        return f"{file.as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"

    def _migrate(self) -> None:
        if self._absent:
            from vysol_assets.catalog.schema import metadata

            metadata.create_all(self._engine)
        elif self._version() < FORMAT_VERSION:
            from alembic import command, config

            if self._read_only:
                raise VysolError(READ_ONLY, f"{as_text(self.home.root)} has to be migrated before it can be read")
            with self.lock("migration"):
                if self.embedded:
                    with self._engine.connect() as db:
                        db.exec_driver_sql(f"PRAGMA journal_mode = {journal_mode(self.home.root)}")
                with self.write() as db:
                    if not self.embedded:
                        create_schema(db)
                    settings = config.Config(attributes={"connection": db})
                    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
                    command.upgrade(settings, "head")

    def _version(self) -> int:
        with self.read() as db:
            if not sa.inspect(db).has_table(VERSION_TABLE):
                return 0
            version = int(db.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))) or 0)
        if version > FORMAT_VERSION:
            raise VysolError(NEWER_FORMAT, found=version, supported=FORMAT_VERSION)
        return version


def where_in(
    db: Transaction,
    statement: sa.Select[*tuple[Any, ...]] | sa.Update | sa.Delete,
    column: sa.ColumnElement[Any],
    values: Iterable[object],
) -> list[Row]:
    """Runs the statement where the column has one of the values, however many they are. Gives a query's rows."""
    results = (db.execute(statement.where(column.in_(some))) for some in batched(values, AT_ONCE))
    return [row for result in results if result.returns_rows for row in result]


def insert_rows(db: Transaction, table: sa.Table, rows: Iterable[Mapping[str, Any]], **shared: Any) -> None:
    for some in batched(rows, AT_ONCE):
        db.execute(table.insert().values(**shared), some)


def upsert_rows(db: Transaction, table: sa.Table, rows: Iterable[Mapping[str, Any]], **shared: Any) -> None:
    """Each takes the place of the row with its key."""
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table).values(**shared)
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    for some in batched(rows, AT_ONCE):
        db.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others), some)


@cache
def _compiler() -> tuple[sa.Dialect, Any]:
    """Each step opens a catalog of its own, and would compile every statement again. The dialect is in their keys."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as db:
        return db.dialect, sa.util.LRUCache(1000)


def _check_path(root: Path) -> None:
    path = os.fsencode(root)
    if len(path) > _LONGEST_HOME or any(len(name) > _LONGEST_NAME for name in path.split(b"/")):
        raise VysolError(PATH_TOO_LONG, f"VYSOL_HOME may have {_LONGEST_HOME} bytes, and a name in it {_LONGEST_NAME}")
    if as_text(root) != str(root):  # neither Arrow nor DuckDB can open such a path
        raise VysolError(BAD_SETTING, f"VYSOL_HOME {as_text(root)} is not valid UTF-8")


_MIGRATIONS = Path(__file__).with_name("migrations")
