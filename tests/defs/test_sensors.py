"""The sensors and stage_files on a real instance, with the test in the daemon's place."""

import errno

import dagster as dg
import pytest

from tests.defs.launching import evaluate, execute
from tests.pipeline import prose, stage, texts
from tests.ui import webhook_server
from vysol_assets.attempt import preparation
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.defs import audit, sensors
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import RUN_DIED, failure_of

SETTINGS = "[worlds.w.graph]\nextractor = 'none'\n[sensor]\nsettle_seconds = 0\nretry_seconds = 0\n"


@pytest.fixture
def dropped(catalog, home):
    (home.root / "vysol.toml").write_text(SETTINGS)
    (home.inbox / "w").mkdir(parents=True)
    (home.inbox / "w" / "a.txt").write_text("Text.")


def failing(error):
    def fail(*_):
        raise error

    return fail


def test_a_full_disk_is_tried_again_under_a_new_run_key(catalog, dropped, instance, monkeypatch):
    (first,) = evaluate(instance, "inbox").run_requests
    with monkeypatch.context() as patch:
        patch.setattr(preparation, "split_source", failing(OSError(errno.ENOSPC, "No space left on device")))
        assert not execute(instance, "ingest", first).success
    (second,) = evaluate(instance, "inbox").run_requests
    assert (second.partition_key, second.run_key != first.run_key) == (first.partition_key, True)
    assert execute(instance, "ingest", second).success
    assert evaluate(instance, "inbox").skip_message.startswith("Files watched: 1.")
    assert texts(catalog) == {1: "Text."}


@pytest.mark.parametrize(
    ("step", "fault", "code"),
    [
        ("split_source", failing(ValueError()), "unexpected"),
        ("checks.ordering_faults", lambda _: {"gaps": 1}, "check_failed"),
    ],
)
def test_a_lasting_failure_is_not_tried_again_and_status_shows_its_files(
    dropped, instance, monkeypatch, vysol, step, fault, code
):
    monkeypatch.setattr(f"vysol_assets.attempt.preparation.{step}", fault)
    result = execute(instance, "ingest", evaluate(instance, "inbox").run_requests[0])
    assert failure_of(instance, result.dagster_run).problem.code == code
    assert not evaluate(instance, "inbox").run_requests
    assert [file["code"] for file in vysol("status", "--json").row["set_aside"]] == [code]


def test_register_only_makes_a_partition_and_no_run(dropped, home, instance):
    (home.root / "vysol.toml").write_text(SETTINGS + "register_only = true")
    assert not evaluate(instance, "inbox").run_requests
    assert not evaluate(instance, "inbox").dynamic_partitions_requests
    assert len(instance.get_dynamic_partitions(Names().partitions)) == 1


def test_bad_settings_fail_the_tick_with_a_code_and_status_names_them(dropped, home, instance, vysol):
    (home.root / "vysol.toml").write_text("[sensor]\nxqzcanary = 1")
    with pytest.raises(dg.Failure, match="bad_setting") as raised:
        evaluate(instance, "inbox")
    assert "xqzcanary" not in f"{raised.value.description} {raised.value.metadata}"
    assert "xqzcanary" in vysol("status").err


def test_the_logs_of_a_run_over_large_files_are_searched_by_a_job(catalog, instance, monkeypatch, write):
    monkeypatch.setattr(sensors, "LARGEST_AUDIT_IN_A_TICK", 100)
    tags = {"dagster/partition": stage(catalog, write("a.txt", prose(1)))}
    failed = instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED, tags=tags))
    instance.report_engine_event(prose(1), failed)
    instance.report_run_failed(failed, RUN_DIED.cause)
    tick = evaluate(instance, "ended_runs")
    assert execute(instance, "audit_run_logs", *tick.run_requests).success
    key = dg.AssetCheckKey(dg.AssetKey("split_chunks"), "no_text_in_run_logs")
    (check,) = instance.event_log_storage.get_asset_check_execution_history(key, limit=2)
    assert (check.run_id, check.evaluation.passed) == (failed.run_id, False)
    assert not evaluate(instance, "ended_runs", tick.cursor).run_requests


def stage_files(instance, **config):
    return execute(instance, "stage_files", run_config={"ops": {"stage_attempt": {"config": config}}})


def test_stage_files_takes_a_configured_folder_by_its_number(catalog, home, instance, write):
    folders = [str(write(f"{name}/{name}.txt", name).parent) for name in ("one", "two")]
    (home.root / "vysol.toml").write_text(f"[worlds.w]\nfolders = {folders}")
    assert stage_files(instance, source="folders", world="w").success
    assert stage_files(instance, source="folders", world="w", folder=2).success
    staged = [read_manifest(catalog, key) for key in instance.get_dynamic_partitions(Names().partitions)]
    assert [[row.path.name for row in rows] for rows in staged] == [["one.txt", "two.txt"], ["two.txt"]]


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ({"source": "folders"}, "no_such_folder"),
        ({"world": "../x"}, "bad_world_name"),
        ({"extractor": "x"}, "bad_setting"),
    ],
)
def test_stage_files_refuses_bad_config_and_registers_nothing(instance, config, code):
    assert failure_of(instance, stage_files(instance, **config).dagster_run).problem.code == code
    assert instance.get_dynamic_partitions(Names().partitions) == []


def test_stage_files_takes_no_path(instance):
    with pytest.raises(dg.DagsterInvalidConfigError):
        stage_files(instance, source="/some/folder")


@pytest.mark.parametrize(("statuses", "tries", "fails"), [((503,), 2, False), ((403,), 1, True), ((500, 500), 2, True)])
def test_the_webhook_is_tried_twice_and_its_address_is_in_no_error(
    instance, monkeypatch, capfd, statuses, tries, fails
):
    with webhook_server(*statuses) as (address, calls):
        monkeypatch.setenv("VYSOL_WEBHOOK_URL", f"{address}/xqzsecret")
        cursor = evaluate(instance, "failure_webhook").cursor
        run_id = execute(instance, "ingest", partition_key="Typed by hand").run_id
        (reaction,) = evaluate(instance, "failure_webhook", cursor).dagster_run_reactions
    assert [(body["code"], body["attempt"]) for _, body in calls] == [("attempt_not_staged", None)] * tries
    assert ("webhook_failed" in str(reaction.error)) == fails
    instance.report_engine_event(f'Sensor "theirs" acted on run status FAILURE of run {run_id}.', reaction.dagster_run)
    assert audit.find_leaks(instance, [run_id], audit.Secrets(["acted", "theirs"])) == []
    assert "xqzsecret" not in f"{reaction.error} {capfd.readouterr()}"
