"""Inside a project that has jobs of its own on the same instance."""

import json

import dagster as dg
import pytest

from tests.defs.launching import REPOSITORY, evaluate, execute
from tests.pipeline import stage
from tests.ui import webhook_server
from vysol_assets.attempt.record import read_attempt
from vysol_assets.definitions import VysolHome, build_definitions
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import RUN_DIED

SERVER_GONE = {".dagster/grpc_info": json.dumps({"socket": "/nonexistent/code.sock"})}


def their_job(name):
    @dg.op(out=dg.Out(dg.Nothing))
    def sweep():
        pass

    return dg.GraphDefinition(name, node_defs=[sweep]).to_job()


def started(instance, job, tags):
    return instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, tags=tags)


@pytest.mark.parametrize("name", ["nightly", "ingest"])
def test_only_our_run_is_failed_when_its_code_server_cannot_be_found(instance, name):
    theirs = started(instance, their_job(name), SERVER_GONE)
    ours = started(instance, REPOSITORY.get_job("sweep_workspaces"), SERVER_GONE)
    evaluate(instance, "ended_runs")
    assert execute(instance, "sweep_workspaces").success
    assert [instance.get_run_by_id(run.run_id).status.name for run in (theirs, ours)] == ["STARTED", "FAILURE"]


def test_their_run_over_one_of_our_partitions_is_neither_audited_nor_posted(catalog, instance, monkeypatch, write):
    key = stage(catalog, write("xqzcanary.txt", "Text."))
    with webhook_server() as (address, calls):
        monkeypatch.setenv("VYSOL_WEBHOOK_URL", address)
        cursor = evaluate(instance, "failure_webhook").cursor
        run = started(instance, their_job("ingest"), {"dagster/partition": key})
        instance.report_engine_event("Reading xqzcanary.txt", run)
        instance.report_run_failed(run, RUN_DIED.cause)
        events = len(instance.all_logs(run.run_id))
        evaluate(instance, "ended_runs")
        assert len(instance.all_logs(run.run_id)) == events
        evaluate(instance, "failure_webhook", cursor)
    assert (calls, read_attempt(catalog, key).error) == ([], None)


@pytest.mark.parametrize("prefix", [(), ("team", "books")])
def test_every_job_and_step_of_the_definitions_is_known_as_ours(prefix):
    jobs = build_definitions(VysolHome(), prefix).resolve_all_job_defs()
    steps, names = {job.name: set(job.graph.node_names()) for job in jobs}, Names(prefix)
    assert steps.pop("__ASSET_JOB") == names.steps[names.of("ingest")]
    assert steps.keys() == names.steps.keys()
    assert all(steps[job] <= known for job, known in names.steps.items())
