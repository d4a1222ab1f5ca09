"""Each test shows why a part of `defs/internals.py` is there. When one fails after an upgrade, that part can go."""

import inspect
import re
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.execution import compute_logs
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.sql import check_alembic_revision
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._grpc.server import DagsterApiServer
from dagster_webserver.cli import dagster_webserver
from dagster_webserver.webserver import DagsterWebserver
from sqlalchemy import make_url

import vysol_assets
from vysol_assets.definitions import defs
from vysol_assets.defs import internals

PRIVATE = re.compile(r"^\s*(?:from|import) dagster(?:\._|_shared|_celery|_webserver|_postgres\.)|[\"']dagster\._", re.M)


def test_no_other_file_reaches_into_dagster():
    files = Path(vysol_assets.__file__).parent.rglob("*.py")
    assert [file for file in files if PRIVATE.search(file.read_text())] == [Path(internals.__file__)]


@pytest.mark.parametrize(
    "name",
    [
        "PartitionKeyFilter",
        "AssetCheckExecutionRecord",
        "AssetCheckEvaluationTargetMaterializationData",
        "capture_interrupts",
    ],
)
def test_a_name_is_still_private(name):
    assert hasattr(internals, name) and not hasattr(dg, name)


def test_the_code_that_logs_is_still_where_we_read_it():
    assert len(internals.logging_code()) >= len(internals._LOGGING_CODE)


def test_an_error_is_stored_with_its_stack_unless_it_is_marked():
    def stack(mark):
        @dg.asset
        def fails():
            raise mark(dg.Failure("No."))

        return dg.materialize([fails], raise_on_error=False).failure_data_for_node("fails").error.stack

    assert stack(lambda error: error) and not stack(lambda error: internals.without_stack(error, "id"))


def test_captured_output_is_still_mirrored_whatever_is_asked():
    assert "tail_to_stream(" in inspect.getsource(compute_logs.mirror_stream_to_file)
    assert list(inspect.signature(compute_logs.mirror_stream_to_file).parameters) == ["stream", "filepath"]


def test_sqlite_storage_still_misreads_a_question_mark_and_insists_on_a_write_ahead_log(tmp_path):
    assert make_url(create_db_conn_string("/a?b", "runs")).database == "/a"
    dg.DagsterInstance.local_temp(str(tmp_path)).run_storage.dispose()
    with closing(sqlite3.connect(tmp_path / "history" / "runs.db")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_sqlite_storage_still_makes_an_engine_for_each_query_and_reads_its_migrations_for_each_file():
    assert "create_engine(" in inspect.getsource(SqliteEventLogStorage._connect)
    assert "ScriptDirectory.from_config(" in inspect.getsource(check_alembic_revision)


def test_the_code_server_still_spawns_each_run():
    assert re.search(r'self\._mp_ctx = multiprocessing\.get_context\("spawn"\)', inspect.getsource(DagsterApiServer))


def test_the_web_server_still_has_no_guard_and_takes_none():
    assert "Host" not in inspect.getsource(DagsterWebserver.build_middleware)
    assert [each.name for each in dagster_webserver.params if re.search("middleware|origin|allowed", each.name)] == []


def test_postgres_storage_still_keeps_no_connection():
    storage = pytest.importorskip("dagster_postgres.run_storage").PostgresRunStorage
    assert re.search(r"self\._engine = .*?NullPool", inspect.getsource(storage.__init__), re.DOTALL)


def test_celery_still_takes_its_broker_as_config_waits_a_second_and_picks_its_own_task_class():
    celery = pytest.importorskip("dagster_celery")
    assert "broker" in celery.celery_executor.config_schema.config_type.fields
    assert "\nTICK_SECONDS = 1\n" in Path(celery.__file__).with_name("core_execution_loop.py").read_text()
    assert "create_task(app)" in Path(celery.__file__).with_name("app.py").read_text()


def test_dagster_still_warns_of_a_parameter_that_it_passes_by_itself():
    inbox = defs.resolve_sensor_def("inbox")
    with warnings.catch_warnings(action="error"), pytest.raises(dg.BetaWarning, match="owners"):
        inbox.with_updated_jobs(inbox.jobs)


def test_a_resources_fields_would_still_be_stored_with_each_run():
    class Listed(dg.ConfigurableResource):
        key: str

    asset = dg.asset(name="a", required_resource_keys={"r"})(lambda: None)
    job = dg.Definitions([asset], resources={"r": Listed(key="xqzsecret")}).resolve_implicit_global_asset_job_def()
    assert "xqzsecret" in repr(job.get_job_snapshot())


def test_deleting_a_run_still_leaves_its_file_and_its_snapshots(tmp_path):
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        run = dg.materialize([dg.asset(lambda: None, name="a")], instance=instance).dagster_run
        instance.delete_run(run.run_id)
        assert list(tmp_path.rglob(f"{run.run_id}.db")) and instance.has_snapshot(run.job_snapshot_id)
