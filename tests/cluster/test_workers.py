"""Two Celery workers beside `vysol ui`, with Postgres, a broker and a FalkorDB server. The tests run in order."""

import os
import signal
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import dagster as dg
import pytest
import redis

from tests.cluster.backends import administer
from tests.cluster.deployment import ask, launch_backfill, servers
from tests.cluster.services import program, worker
from tests.graphs import joined_sagas
from tests.pipeline import GROUP, WORLD, prose, registered, stage, texts
from tests.ui import eventually, running_ui
from vysol_assets.catalog.locks import lock_number
from vysol_assets.catalog.postgres import SCHEMA
from vysol_assets.defs.broker import LEASES
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import RUN_DIED, failure_of
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import Home

pytestmark = pytest.mark.xdist_group("cluster_workers")

CANARY = "Xqzcanary"
BOOKS = [f"# {CANARY} {number}\n\n{prose(number, 80)}" for number in range(2)]
SETTINGS = {"splitter": {"chunk_size": 300}, "graph": {"extractor": "none"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def variables(folder):
    with servers() as urls:
        yield urls | {"VYSOL_HOME": str(folder / "home")}


@pytest.fixture(autouse=True)
def home(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return Home.from_environment()


@pytest.fixture(scope="module")
def workers(folder, variables):
    with ExitStack() as stack:
        yield [stack.enter_context(worker(folder / f"{CANARY}-host-{n}.log", variables, "-c", "1")) for n in (1, 2)]


@pytest.fixture(scope="module")
def ui(folder, variables, workers):
    with running_ui(folder / "home", **variables) as running:
        yield running


@pytest.fixture
def instance(home, ui):
    with open_instance(home) as opened:
        yield opened


def begin_backfill(ui, catalog, instance, paths):
    keys = [stage(catalog, path, **SETTINGS) for path in paths]
    instance.add_dynamic_partitions(Names().partitions, keys)
    return dg.RunsFilter.for_backfill(launch_backfill(ui, keys))


def wait_for_a_held_up_load(home, instance):
    def held_up():
        failed = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
        assert not failed, [entry.message for entry in instance.all_logs(failed[0].run_id)]
        low_half = lock_number(f"group:{GROUP}") & 0xFFFFFFFF
        return administer(home.catalog_url, f"SELECT 1 FROM pg_locks WHERE objid = {low_half} AND NOT granted")

    eventually(held_up)


def loads(instance, run):
    """The process that took each try at the run's graph step."""
    starts = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_START)
    return [entry.dagster_event.pid for entry in starts if entry.step_key == "graphiti_episodes"]


def test_a_backfill_is_finished_by_the_other_worker_when_one_is_killed_half_way_through_a_load(
    catalog, home, instance, store, ui, vysol, workers, write
):
    paths = [write(f"{CANARY}-{number}.md", book) for number, book in enumerate(BOOKS)]
    # The group's lock is handed to and fro, so that the load stands still after its first write.
    with ExitStack() as brake:
        brake.enter_context(catalog.lock(f"group:{GROUP}"))
        backfill = begin_backfill(ui, catalog, instance, paths)
        wait_for_a_held_up_load(home, instance)
        brake.close()
        brake.enter_context(catalog.lock(f"group:{GROUP}"))
        wait_for_a_held_up_load(home, instance)
        assert {episode.state for episode in registered(catalog)} == {"loaded", "pending"}
        with redis.Redis.from_url(home.broker_url) as broker:  # a live worker keeps its step, however long it takes
            delivery, since = broker.zrange(LEASES, 0, 0, withscores=True)[0]
            eventually(lambda: (broker.zscore(LEASES, delivery) or float("inf")) > since)
        first = instance.get_runs(backfill, ascending=True)[0]
        (pid,) = loads(instance, first)
        (victim,) = [each for each in workers if each.pid == os.getpgid(pid)]
        os.killpg(victim.pid, signal.SIGKILL)

    eventually(lambda: [run.is_finished for run in instance.get_runs(backfill)] == [True] * len(BOOKS))
    assert all(run.is_success for run in instance.get_runs(backfill))
    assert os.getpgid(loads(instance, first)[1]) in {each.pid for each in workers} - {victim.pid}
    assert len(loads(instance, first)) == 2
    assert texts(catalog) == dict(enumerate(BOOKS, 1))
    assert joined_sagas(store) == BOOKS
    verdict = vysol("verify", "--world", WORLD, "--json").row
    assert (verdict["ok"], verdict["episodes_loaded"]) == (True, len(registered(catalog)))


def test_terminate_stops_a_step_that_a_worker_is_running(catalog, home, instance, ui, write):
    with catalog.lock(f"group:{GROUP}"):
        backfill = begin_backfill(ui, catalog, instance, [write(f"{CANARY}-3.md", prose(3, 2))])
        wait_for_a_held_up_load(home, instance)
        (run,) = instance.get_runs(backfill)
        ask(ui, "mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run.run_id)
        eventually(lambda: instance.get_run_by_id(run.run_id).is_finished)
    assert instance.get_run_by_id(run.run_id).status is dg.DagsterRunStatus.CANCELED


def test_a_step_that_keeps_killing_its_process_fails_the_run_after_three_tries(catalog, home, instance, ui, write):
    with catalog.lock(f"group:{GROUP}"):
        backfill = begin_backfill(ui, catalog, instance, [write(f"{CANARY}-5.md", prose(5, 2))])
        (run,) = eventually(lambda: instance.get_runs(backfill))
        for earlier in range(3):
            os.kill(eventually(lambda earlier=earlier: loads(instance, run)[earlier:])[0], signal.SIGKILL)
        eventually(lambda: instance.get_run_by_id(run.run_id).is_finished)
    assert len(loads(instance, run)) == 3
    assert instance.get_run_by_id(run.run_id).is_failure
    assert failure_of(instance, run).problem is RUN_DIED


def test_ingest_needs_no_worker_and_a_second_ui_is_refused(ui, vysol, workers, write):
    for each in workers:
        if each.poll() is None:
            os.killpg(each.pid, signal.SIGKILL)
    report = vysol("ingest", write(f"{CANARY}-4.md", prose(4, 1)), "--world", WORLD, "--json").row
    assert (report["sources_added"], report["episodes_failed"]) == (1, 0)
    assert vysol("verify", "--world", WORLD, "--json").row["ok"]
    assert "ui_already_running" in vysol("ui", status=2).err


def test_no_password_text_or_name_of_a_machine_is_in_any_log_or_in_dagsters_tables(folder, home, instance, variables):
    check = dg.AssetCheckKey(dg.AssetKey("split_chunks"), "no_text_in_run_logs")
    history = instance.event_log_storage.get_asset_check_execution_history(check, limit=100)
    assert {each.evaluation.passed for each in history if each.evaluation} == {True}

    def dump(schema):
        command = [program("pg_dump"), "--data-only", "--schema", schema, home.catalog_url]
        return subprocess.run(command, check=True, capture_output=True).stdout

    with redis.Redis.from_url(home.broker_url) as broker:
        results = [broker.get(key) for key in broker.keys("celery-task-meta-*")]
    # Dagster compresses its snapshots of jobs and plans.
    snapshots = [repr(instance.get_job_snapshot(run.job_snapshot_id)).encode() for run in instance.get_runs()]
    files = [path.read_bytes() for path in [*folder.glob("*.log"), *home.dagster.rglob("*")] if path.is_file()]
    tables = dump("public")
    assert b"in celery worker" in tables and CANARY.encode() in dump(SCHEMA)
    stored = b"".join([tables, *results, *snapshots])
    assert (stored.count(CANARY.encode()), tables.count(b"site-packages")) == (0, 0)
    # Celery greets with the worker's own name.
    printed = b"".join(files).replace(f"{CANARY}-host".encode(), b"")
    private = [CANARY, BOOKS[0][40:80], *filter(None, (urlsplit(url).password for url in variables.values()))]
    assert len(private) == 5
    assert [secret for secret in private if secret.encode() in stored + printed] == []
