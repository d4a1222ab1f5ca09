import dagster as dg
import pytest

from tests.defs.toy_pipeline import CHECKS, CHECKS_ONLY, NAMES, definitions, new_attempt, only, open_instance, run
from vysol_assets.defs import audit, gate
from vysol_assets.errors import VysolError

TO_THE_CHECKS = only("parsed_sources", "split_chunks") | CHECKS_ONLY


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    with open_instance(tmp_path_factory.mktemp("dagster"), capture=False) as instance:
        yield instance


@pytest.fixture
def attempt(instance):
    return new_attempt(instance)


def refusal(instance, attempt):
    with pytest.raises(VysolError) as caught:
        gate.passed_version(instance, NAMES, attempt)
    return caught.value.code, caught.value.ids.get("check") or caught.value.ids.get("asset")


def versioned(version):
    return lambda _: dg.MaterializeResult(data_version=dg.DataVersion(version))


def test_each_missing_step_is_named_until_the_attempt_passes(instance, attempt):
    assert refusal(instance, attempt) == ("gate_asset_missing", "parsed_sources")
    run(instance, attempt, only("parsed_sources"))
    assert refusal(instance, attempt) == ("gate_asset_missing", "split_chunks")

    # Another attempt gets in between, so Dagster's pointer to the input names the wrong partition's event.
    other = new_attempt(instance)
    other_run = run(instance, other, TO_THE_CHECKS, split_chunks=versioned("other")).run_id
    run(instance, attempt, only("split_chunks") | dg.AssetSelection.checks(*CHECKS[:2]), split_chunks=versioned("v1"))
    tags = gate.latest_materialization(instance, NAMES.asset("split_chunks"), attempt).asset_materialization.tags
    pointed_at = gate.latest_materialization(instance, NAMES.asset("parsed_sources"), other).storage_id
    assert tags["dagster/input_event_pointer/parsed_sources"] == str(pointed_at)
    assert refusal(instance, attempt) == ("gate_check_missing", "no_text_in_logs")

    run(instance, attempt, dg.AssetSelection.checks(CHECKS[2]))
    assert (gate.passed_version(instance, NAMES, attempt), gate.passed_version(instance, NAMES, other)) == (
        "v1",
        "other",
    )
    assert gate.runs_of(instance, NAMES, other) == [other_run]
    assert len(gate.runs_of(instance, NAMES, attempt)) == 2


def test_a_failed_check_stops_a_commit_materialized_alone(instance, attempt):
    run(instance, attempt, TO_THE_CHECKS, offset_continuity=lambda _: dg.AssetCheckResult(passed=False))
    assert refusal(instance, attempt) == ("gate_check_failed", "offset_continuity")

    result = run(
        instance,
        attempt,
        only("committed_world"),
        committed_world=lambda _: gate.passed_version(instance, NAMES, attempt),
    )
    assert "gate_check_failed" in result.failure_data_for_node("committed_world").error.cause.message


def test_a_crashed_check_is_no_pass(instance, attempt):
    run(instance, attempt, TO_THE_CHECKS, chunk_ordering=lambda _: 1 / 0)
    assert refusal(instance, attempt) == ("gate_check_crashed", "chunk_ordering")


def test_materializing_again_makes_what_follows_stale_even_with_equal_versions(instance, attempt):
    run(instance, attempt, TO_THE_CHECKS)
    run(instance, attempt, only("parsed_sources"))
    assert refusal(instance, attempt) == ("gate_split_stale", None)
    run(instance, attempt, only("split_chunks"))
    assert refusal(instance, attempt) == ("gate_check_stale", "chunk_ordering")


def test_a_parse_that_lands_during_the_split_makes_it_stale(instance, attempt):
    def parse_meanwhile(_):
        run(instance, attempt, only("parsed_sources"), parsed_sources=versioned("newer"))

    run(instance, attempt, only("parsed_sources", "split_chunks"), split_chunks=parse_meanwhile)
    assert refusal(instance, attempt) == ("gate_split_stale", None)


def test_only_runs_that_started_count(instance, attempt):
    run_id = run(instance, attempt, TO_THE_CHECKS, split_chunks=versioned("v1")).run_id
    audit.report_run(instance, NAMES, run_id, attempt, audit.Secrets())
    waiting = instance.create_run_for_job(definitions().resolve_job_def("ingest"), tags={"dagster/partition": attempt})
    assert (
        instance.event_log_storage.get_latest_asset_check_execution_by_key(CHECKS)[CHECKS[0]].run_id == waiting.run_id
    )
    assert gate.passed_version(instance, NAMES, attempt) == "v1"

    instance.report_runless_asset_event(dg.AssetCheckEvaluation(*CHECKS[1], passed=True, partition=attempt))
    assert refusal(instance, attempt) == ("gate_check_stale", "offset_continuity")
    instance.report_runless_asset_event(dg.AssetMaterialization("split_chunks", partition=attempt))
    assert refusal(instance, attempt) == ("gate_asset_runless", "split_chunks")
    assert gate.runs_of(instance, NAMES, attempt) == [run_id]


def test_without_the_history_of_checks_as_on_dagster_plus_only_a_waiting_run_shuts_it(instance, attempt, monkeypatch):
    def withheld(*_, **__):
        raise NotImplementedError

    run(instance, attempt, TO_THE_CHECKS, split_chunks=versioned("v1"))
    monkeypatch.setattr(type(instance.event_log_storage), "get_asset_check_execution_history", withheld)
    assert gate.passed_version(instance, NAMES, attempt) == "v1"
    instance.create_run_for_job(definitions().resolve_job_def("ingest"), tags={"dagster/partition": attempt})
    assert refusal(instance, attempt) == ("gate_check_queued", "chunk_ordering")
