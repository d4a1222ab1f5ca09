"""Every private import from Dagster and every patch to it. `tests/defs/test_internals.py` says when each can go.

Importing this patches nothing: a project that loads our definitions keeps its Dagster as it is.
"""

import multiprocessing
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, lru_cache
from importlib.util import find_spec
from multiprocessing import forkserver
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, cast

import dagster
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from dagster import AssetCheckKey, DagsterEvent, DagsterInstance, DagsterRun, EventLogRecord, Executor
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.event_api import PartitionKeyFilter
from dagster._core.execution import compute_logs
from dagster._core.instance.ref import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._core.storage import sql
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecord
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.schema import SnapshotsTable
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData
from dagster._utils.error import USER_FACING_ERROR_ID_ATTR_NAME
from dagster._utils.interrupts import capture_interrupts

from vysol_assets.catalog.journal import journal_mode

LOCATION = "vysol"  # Dagster keeps a sensor's state under it

__all__ = ["AssetCheckExecutionRecord", "LaunchRunContext", "RunLauncher", "capture_interrupts"]

_LOGGING_CODE = (
    *("_core/errors.py", "_core/events", "_core/execution", "_core/executor", "_core/instance", "_core/launcher"),
    *("_core/run_coordinator", "_core/definitions/run_status_sensor_definition.py", "_daemon", "_grpc"),
    *("_utils/__init__.py", "_utils/error.py"),
)
# Dagster puts these together from pieces, or words them elsewhere. Standing here makes them known to the audit.
ASSEMBLED_WORDING = (
    "Error occurred while executing op",
    "blocking asset check failed with ERROR severity",
    "blocking asset checks failed with ERROR severity",
    "Stack Trace",
    "SIGKILL, SIGTERM, SIGSEGV, SIGABRT, SIGBUS",
    "The above exception was caused by the following exception",
    "The above exception occurred during handling of the following exception",
)


def logging_code() -> list[Path]:
    """The code that words what Dagster writes to a run's log. A gap can raise a false alarm, but hides no leak."""
    celery = find_spec("dagster_celery")
    ours = (Path(dagster.__file__).parent / name for name in _LOGGING_CODE)
    return [*filter(Path.exists, ours), *([Path(celery.origin).parent] if celery and celery.origin else [])]


def check_history(
    instance: DagsterInstance, check: AssetCheckKey, partition: str
) -> Iterator[AssetCheckExecutionRecord]:
    """Latest first. Dagster+ gives only that one, and raises `NotImplementedError` for the next."""
    storage, only = instance.event_log_storage, PartitionKeyFilter(key=partition)
    page = list(storage.get_latest_asset_check_execution_by_key([check], partition_filter=only).values())
    while page:
        yield page[0]
        page = [*storage.get_asset_check_execution_history(check, limit=1, cursor=page[0].id, partition_filter=only)]


def check_target(record: EventLogRecord) -> AssetCheckEvaluationTargetMaterializationData:
    return AssetCheckEvaluationTargetMaterializationData(
        storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
    )


def erase_run(instance: DagsterInstance, run: DagsterRun, snapshots: Collection[str]) -> None:
    """Dagster's `delete_run` leaves the run's file, its output, its checks' results and its snapshots.

    The run's own row goes late, so that what a kill leaves is found again.
    """
    events: Any = instance.event_log_storage
    runs: Any = instance.run_storage
    logs = instance.compute_log_manager
    logs.delete_logs(prefix=[run.run_id])
    with events.index_connection() as db:
        db.execute(AssetCheckExecutionsTable.delete().filter_by(run_id=run.run_id))
        events.delete_events_for_run(db, run.run_id)
    if events.is_run_sharded:
        for suffix in ("", "-wal", "-shm"):
            Path(events.path_for_shard(run.run_id) + suffix).unlink(missing_ok=True)
    runs.delete_run(run.run_id)
    with runs.connect() as db:
        db.execute(SnapshotsTable.delete().where(SnapshotsTable.c.snapshot_id.in_(snapshots)))


def without_stack(error: BaseException, error_id: str) -> BaseException:
    """Dagster stores no stack for an error with this mark. A stack would spell out where everything is installed."""
    setattr(error, USER_FACING_ERROR_ID_ATTR_NAME, error_id)
    return error


class _KeptPool(sa.QueuePool):
    """Dagster disposes of its engine after each query."""

    def dispose(self) -> None:
        pass

    def recreate(self) -> Self:
        return self


_kept_engines: list[dict[str, sa.Engine]] = []


@contextmanager
def kept_open() -> Iterator[None]:
    """Our instance's SQLite files stay open. Dagster would open one for each query, and write its log back."""
    _kept_engines.append(engines := dict[str, sa.Engine]())
    try:
        yield
    finally:
        _kept_engines.pop()
        for engine in engines.values():
            sa.QueuePool.dispose(cast(_KeptPool, engine.pool))


@contextmanager
def unmirrored() -> Iterator[None]:
    """Dagster still keeps a run's output, but starts no `tail` and no watcher of it to show that on the terminal.

    Ctrl-C would end each watcher with a traceback, and a kill before a watcher has started would leave its `tail`.
    """
    mirror = compute_logs.tail_to_stream
    vars(compute_logs)["tail_to_stream"] = lambda *_: nullcontext()
    try:
        yield
    finally:
        compute_logs.tail_to_stream = mirror


def instance_in(folder: Path) -> DagsterInstance:
    """Its reference names `FileStorage`, so every process that is given the reference gets that one's patches."""
    ref = InstanceRef.from_dir(str(folder))
    if ref.storage_data and ref.storage_data.class_name == DagsterSqliteStorage.__name__:
        ref = ref._replace(storage_data=ConfigurableClassData(__name__, "FileStorage", ref.storage_data.config_yaml))
    return DagsterInstance.from_ref(ref)


class FileStorage(DagsterSqliteStorage):
    """Dagster's SQLite storage, made safe for a folder of any name and on any file system."""

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> Self:
        _patch_sqlite()
        return cls.from_local(config_value["base_dir"], inst_data)


@cache
def _patch_sqlite() -> None:
    def address(base_dir: str, db_name: str) -> str:
        """Dagster pastes the path into a URL as it is, where `?` ends it and `%20` is a space."""
        file = Path(base_dir, f"{db_name}.db").absolute().as_uri()
        return sa.URL.create("sqlite", database=file, query={"uri": "true"}).render_as_string()

    def new_engine(url: str, connect_args: Mapping[str, float], **pool: Any) -> sa.Engine:
        made = sa.create_engine(url, connect_args=dict(connect_args), **pool)
        # Each run gets a file with some forty tables and indices, most of them an empty page.
        sa.event.listen(made, "connect", lambda connection, _: connection.execute("PRAGMA page_size = 512"))
        return made

    @lru_cache(maxsize=16)
    def fleeting(url: str, **connect_args: float) -> sa.Engine:
        return new_engine(url, connect_args, poolclass=sa.NullPool)

    def engine(url: str, poolclass: type, connect_args: Mapping[str, float] = {}) -> sa.Engine:
        """Dagster makes one for each query, and so compiles each anew."""
        for kept in _kept_engines[-1:]:
            if url not in kept:
                kept[url] = new_engine(url, connect_args, poolclass=_KeptPool, max_overflow=-1)
            return kept[url]
        return fleeting(url, **connect_args)

    for module in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
        vars(module)["create_db_conn_string"] = address
        vars(module)["create_engine"] = engine

    # It would also run all its migration scripts for each file that it opens, only to learn which is the last.
    scripts: dict[str, ScriptDirectory] = {}

    def from_config(config: Any) -> ScriptDirectory:
        return scripts.setdefault(config.get_main_option("script_location"), ScriptDirectory.from_config(config))

    vars(sql)["ScriptDirectory"] = SimpleNamespace(from_config=from_config)

    @sa.event.listens_for(sa.Engine, "before_cursor_execute", retval=True)
    def suitable_journal(_: object, cursor: Any, statement: str, parameters: Any, *__: object) -> tuple[str, Any]:
        """Dagster asks for a write-ahead log in each file that it makes."""
        if statement == "PRAGMA journal_mode=WAL;" and (file := cursor.execute("PRAGMA database_list").fetchone()[2]):
            statement = f"PRAGMA journal_mode = {journal_mode(Path(file).parent)}"
        return statement, parameters


def pool_connections(storage: Any, url: str, process: int) -> None:
    """Dagster's Postgres storage would log in anew for each query."""
    for part in (storage.run_storage, storage.event_log_storage, storage.schedule_storage):
        vars(part)["_engine"] = _pool(url, process)


@cache
def _pool(url: str, process: int) -> sa.Engine:
    """One for each process: a fork must not use its parent's connections, and a worker closes no instance."""
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=2, max_overflow=-1, pool_pre_ping=True)


def is_on_files(instance: DagsterInstance) -> bool:
    return isinstance(instance.run_storage, sqlite_run_storage.SqliteRunStorage)


def celery_executor(arguments: Mapping[str, Any], guard: Callable[[], AbstractContextManager[None]]) -> Executor:
    """Dagster's own, which would take the broker's URL as config and log its errors, with each call inside `guard`."""
    from dagster._core.execution.retries import RetryMode
    from dagster_celery import core_execution_loop
    from dagster_celery.executor import CeleryExecutor, _submit_task

    loop: Any = core_execution_loop
    loop.TICK_SECONDS = 0.2  # most steps take less than its whole second

    def submit(*step: Any) -> Any:
        with guard():
            return _submit_task(*step)  # type: ignore[no-untyped-call]

    class Guarded(CeleryExecutor):
        def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[DagsterEvent]:
            with guard():
                yield from loop.core_celery_execution_loop(plan_context, execution_plan, submit)

    return Guarded(RetryMode.ENABLED, **arguments)  # type: ignore[no-untyped-call]


def celery_app(arguments: Mapping[str, Any], task_class: type) -> Any:
    """Dagster's worker, whose task is here of our class."""
    from dagster_celery.config import dict_wrapper
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app({**arguments, "config_source": dict_wrapper(arguments["config_source"])})  # type: ignore[no-untyped-call]
    create_task(app, base=task_class, shared=False)  # type: ignore[no-untyped-call]
    return app


def run_of_task(arguments: Mapping[str, Any]) -> tuple[InstanceRef, str]:
    """The instance and the id of the run that a worker's task belongs to."""
    from dagster._grpc.types import ExecuteStepArgs
    from dagster_shared.serdes import unpack_value

    step = unpack_value(arguments["execute_step_args_packed"], ExecuteStepArgs)
    assert step.instance_ref
    return step.instance_ref, step.run_id


def serve_code(arguments: Sequence[str], preloaded: Sequence[str]) -> None:
    """The code server, forking each run from a process that has the imports done: they cost more than most runs."""
    from dagster._cli.api import grpc_command
    from dagster._grpc.server import DagsterApiServer

    set_up = DagsterApiServer.__init__

    def set_up_to_fork(server: DagsterApiServer, *positional: Any, **keywords: Any) -> None:
        set_up(server, *positional, **keywords)
        vars(server)["_mp_ctx"] = context = multiprocessing.get_context("forkserver")  # Dagster's is only for steps
        (first := context.Process(target=int)).start()  # or the first launch would wait for the imports, and time out
        first.join()

    if sys.platform == "linux":  # macOS's system libraries are not safe to fork
        multiprocessing.set_forkserver_preload([*preloaded, "dagster._grpc.impl"])
        forkserver.ensure_running()
        DagsterApiServer.__init__ = set_up_to_fork  # type: ignore[method-assign,assignment]
    grpc_command(arguments)


def run_daemon(arguments: Sequence[str]) -> None:
    from dagster._daemon.cli import run_command

    run_command(arguments)


@contextmanager
def daemon_here(
    instance: DagsterInstance, module: str, attribute: str, launcher: RunLauncher
) -> Iterator[Callable[[], None]]:
    """Dagster's daemon in threads of this process, with the definitions here too. Gives a check of its health."""
    from dagster._core.remote_origin import InProcessCodeLocationOrigin
    from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
    from dagster._core.workspace.load_target import WorkspaceLoadTarget
    from dagster._daemon import sensor
    from dagster._daemon.controller import daemon_controller_from_instance

    code = LoadableTargetOrigin(executable_path=sys.executable, module_name=module, attribute=attribute)
    origins = [InProcessCodeLocationOrigin(code, location_name=LOCATION)]
    launcher.register_instance(instance)
    vars(instance)["_run_launcher"] = launcher
    # Its loops rest for seconds, which would be most of the wait for a new message.
    vars(sensor)["MIN_INTERVAL_LOOP_TIME"] = vars(instance.run_coordinator)["_dequeue_interval_seconds"] = 0.5

    class Here(WorkspaceLoadTarget):
        def create_origins(self) -> Sequence[InProcessCodeLocationOrigin]:
            return origins

    with daemon_controller_from_instance(instance, Here(), log_level="warning") as controller:
        yield controller.check_daemon_threads


def execute_run(instance: DagsterInstance, run_id: str) -> None:
    """What the process of a launched run does."""
    from dagster._cli.api import _execute_run_command_body

    with capture_interrupts():
        _execute_run_command_body(run_id, instance, lambda event: None, set_exit_code_on_failure=False)


def serve_web(arguments: Sequence[str], middleware: Any) -> None:
    """The web server, which takes no middleware of another's, behind this one."""
    from dagster_webserver.cli import dagster_webserver
    from dagster_webserver.webserver import DagsterWebserver

    stock = DagsterWebserver.build_middleware
    DagsterWebserver.build_middleware = lambda self: [middleware, *stock(self)]  # type: ignore[method-assign]
    dagster_webserver(arguments)
