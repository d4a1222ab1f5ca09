"""Runs that are long, cancelled, killed, or many at once."""

import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import time

import dagster as dg
from dagster._grpc.server import DagsterApiServer
from dagster._utils import get_run_crash_explanation

from tests.defs.launching import evaluate
from tests.pipeline import prose, registered, stage, texts
from tests.ui import PATIENCE, eventually
from vysol_assets.attempt.record import list_attempts, read_attempt
from vysol_assets.defs import audit, progress
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.runtime.instance import live_attempts

RUN_THESE = """
import sys
from vysol_assets.definitions import defs
from vysol_assets.runtime.launch import run_attempt
from vysol_assets.settings.home import Home
from vysol_assets.catalog.connection import Catalog

with Catalog(Home.from_environment()) as catalog:
    sys.exit(not all([run_attempt(catalog, defs.resolve_job_def("ingest"), key, print) for key in sys.argv[1:]]))
"""


def test_a_load_reports_its_progress_and_terminate_in_the_ui_keeps_finished_episodes(
    catalog, instance, monkeypatch, vysol, write
):
    real, calls = Extractor.extract, []

    def extract(*arguments):
        calls.append(None)
        if len(calls) == 3:
            instance.report_run_canceling(instance.get_runs()[0])
            time.sleep(PATIENCE)
        return real(*arguments)

    monkeypatch.setattr(Extractor, "extract", extract)
    monkeypatch.setattr(Extractor, "reads_graph", True)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    command = ("ingest", write("a.txt", prose(1)), "--world", "w", "--extractor", "none", "--chunk-size", 700)
    vysol(*command, status=130)
    (run,) = instance.get_runs()
    states = [episode.state for episode in registered(catalog)]
    assert (run.status, states[:3]) == (dg.DagsterRunStatus.CANCELED, ["loaded", "loaded", "pending"])
    logged = "\n".join(entry.user_message for entry in instance.all_logs(run.run_id))
    assert re.search(rf"2 done, {len(states) - 2} remaining, about \d+ s left", logged)
    assert vysol(*command, "--json").row["episodes_loaded"] == len(states) - 2


def test_the_run_of_a_killed_ingest_is_marked_failed_by_the_next_and_not_before(catalog, home, instance, vysol, write):
    command = ["ingest", str(write("a.txt", "Text.")), "--extractor", "none"]
    with catalog.lock("graph:default"), subprocess.Popen([sys.executable, "-m", "vysol_assets", *command]) as process:
        try:
            (attempt,) = eventually(lambda: [each for each in list_attempts(catalog) if each.committed])
            assert live_attempts(home) == {attempt.key}
        finally:
            process.kill()
    assert instance.get_runs()[0].status is dg.DagsterRunStatus.STARTED
    vysol(*command)
    assert [run.status.name for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]
    assert read_attempt(catalog, attempt.key).error["code"] == "run_died"


def test_the_daemon_fails_a_launched_run_once_its_code_server_has_gone(instance):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/code.sock")
        server.listen()
        tags = {".dagster/grpc_info": json.dumps({"socket": server.getsockname()})}
        instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED, tags=tags))
        evaluate(instance, "ended_runs")
        assert not instance.get_runs()[0].is_finished
        server.close()
        evaluate(instance, "ended_runs")
    assert instance.get_runs()[0].is_failure


def test_dagsters_report_of_a_crashed_worker_raises_no_alarm_for_a_source_called_memory(instance):
    run = instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED))
    for status in (-9, -11, 1):
        report = get_run_crash_explanation(f"Run execution process for {run.run_id}", status)
        instance.report_engine_event(report, run, cls=DagsterApiServer)
    secrets = audit.Secrets(["memory", "process"])
    assert audit.find_leaks(instance, [run.run_id], secrets) == []
    instance.report_engine_event("Reading memory", run, cls=DagsterApiServer)
    assert len(audit.find_leaks(instance, [run.run_id], secrets)) == 1


def test_attempts_run_at_once_and_in_any_order_and_the_last_staged_revision_stands(catalog, vysol, write):
    keys = [
        stage(catalog, write("a.txt", prose(n)), write(f"{n}.txt", prose(50 + n)), graph={"extractor": "none"})
        for n in range(6)
    ]
    older = random.Random(1).sample(keys[:-1], 5)
    shares = ([keys[-1], older[0]], older[1:3], older[3:])
    workers = [
        subprocess.Popen([sys.executable, "-c", RUN_THESE, *share], stdout=subprocess.DEVNULL) for share in shares
    ]
    assert [worker.wait(PATIENCE) for worker in workers] == [0, 0, 0]
    assert sorted(texts(catalog).values()) == sorted([prose(5), *(prose(50 + n) for n in range(6))])
    verdict = vysol("verify", "--json").row
    assert (verdict["ok"], verdict["episodes_loaded"], verdict["episodes_pending"]) == (True, 7, 0)
