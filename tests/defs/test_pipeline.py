"""The real assets, checks and gate on a real Dagster instance."""

import dagster as dg
import duckdb
import pytest

from tests.pipeline import prose, stage, texts
from vysol_assets.attempt.record import read_attempt
from vysol_assets.definitions import defs
from vysol_assets.defs import assets, checks
from vysol_assets.defs.names import ASSETS, Names

TEXT = prose(1)
BEFORE_COMMIT = ["parsed_sources", "split_chunks"]


@pytest.fixture
def key(catalog, write):
    return stage(catalog, write("a.txt", TEXT), graph={"extractor": "none"})


@pytest.fixture
def materialize(instance, key):
    def run(names=None, *, with_checks=True, partition=key, config=None):
        instance.add_dynamic_partitions(Names().partitions, [partition])
        job = defs.resolve_job_def("ingest")
        if names:
            job = job.get_subset(
                asset_selection=set(map(dg.AssetKey, names)), asset_check_selection=None if with_checks else set()
            )
        return job.execute_in_process(config, instance=instance, partition_key=partition, raise_on_error=False)

    return run


def failure_code(result):
    (failure,) = result.get_step_failure_events()
    return failure.step_failure_data.user_failure_data.metadata["code"].value


def damage(catalog, key):
    with duckdb.connect(read_attempt(catalog, key).workspace.table) as db:
        db.execute("UPDATE split_chunks SET chunk_text = upper(chunk_text)")


def test_the_asset_graph_has_its_shape():
    graph = defs.resolve_asset_graph()
    chain = [*BEFORE_COMMIT, "committed_world", "extracted_names", "resolved_graph"]
    assert [{parent.path[0] for parent in graph.get(dg.AssetKey(name)).parent_keys} for name in chain] == [
        set(),
        *({name} for name in chain[:-1]),
    ]
    parents = {parent.path[0] for parent in graph.get(dg.AssetKey("graphiti_episodes")).parent_keys}
    assert parents == {"committed_world", "resolved_graph"}
    followers = {child.path[0] for child in graph.get(dg.AssetKey("graphiti_episodes")).child_keys}
    assert followers == {"passage_index", "source_summaries"}
    blocking = {check.name for check in graph.asset_check_keys if graph.get_check_spec(check).blocking}
    assert blocking == {"chunk_ordering", "offset_continuity", "no_text_in_logs"}
    dg.Definitions.validate_loadable(defs)


def test_materializations_carry_counts_versions_and_schemas_and_a_second_run_changes_nothing(catalog, materialize):
    def recorded(result):
        assert result.success
        assert all(evaluation.passed for evaluation in result.get_asset_check_evaluations())
        events = [event.materialization for event in result.get_asset_materialization_events()]
        assert all(event.metadata["dagster/column_schema"].value.columns for event in events)
        return {
            e.asset_key.path[0]: (e.metadata["dagster/partition_row_count"].value, e.tags["dagster/data_version"])
            for e in events
        }

    first = recorded(materialize())
    assert [first[name][0] for name in (*BEFORE_COMMIT, "committed_world", "graphiti_episodes")] == [1, 1, 1, 1]
    again = materialize()
    assert recorded(again) == first
    assert {
        e.metadata["recorded"].value for e in again.get_asset_check_evaluations() if e.check_name == "chunk_ordering"
    } == {True}
    assert texts(catalog) == {1: TEXT}


@pytest.mark.parametrize("left_out", [(), ("extracted_names", "resolved_graph")])
def test_the_config_of_the_load_decides_for_each_stage_and_any_may_be_left_out(catalog, materialize, write, left_out):
    key = stage(catalog, write("b.txt", "Marta Quill met Tobias Wren."), graph={"extractor": "none"})
    config = {"ops": {"graphiti_episodes": {"config": {"extractor": "local", "rebuild": True}}}}
    result = materialize([name for name in ASSETS[:6] if name not in left_out], partition=key, config=config)
    events = (event.materialization for event in result.get_asset_materialization_events())
    counts = {(e.asset_key.path[0], name): entry.value for e in events for name, entry in e.metadata.items()}
    assert [counts["graphiti_episodes", name] for name in ("world_entities", "world_facts", "episodes_withdrawn")] == [
        2,
        1,
        0,
    ]
    if not left_out:
        assert [counts["extracted_names", "names"], *(counts["resolved_graph", n] for n in ("mentions", "facts"))] == [
            2,
            2,
            1,
        ]


def test_the_commit_alone_passes_the_gate_only_after_the_checks(catalog, materialize):
    assert failure_code(materialize(["committed_world"])) == "gate_asset_missing"
    assert materialize(BEFORE_COMMIT, with_checks=False).success
    assert failure_code(materialize(["committed_world"])) == "gate_check_missing"
    assert texts(catalog) == {}
    assert materialize(BEFORE_COMMIT).success
    assert materialize(["committed_world"]).success
    assert texts(catalog) == {1: TEXT}


def test_a_table_changed_after_its_checks_is_refused(catalog, home, key, materialize):
    materialize(BEFORE_COMMIT)
    damage(catalog, key)
    assert failure_code(materialize(["committed_world"])) == "table_changed"
    assert (texts(catalog), [path for path in home.world("w").rglob("*") if path.is_file()]) == ({}, [])


def test_a_failed_check_stops_the_run_and_then_the_commit_alone(catalog, key, materialize, monkeypatch):
    split = assets.split_attempt
    monkeypatch.setattr(assets, "split_attempt", lambda *arguments: (split(*arguments), damage(catalog, key))[0])
    result = materialize()
    assert [e.check_name for e in result.get_asset_check_evaluations() if not e.passed] == ["offset_continuity"]
    assert failure_code(materialize(["committed_world"])) == "gate_check_failed"
    assert texts(catalog) == {}


def test_a_crashed_check_keeps_the_gate_shut(materialize, monkeypatch):
    monkeypatch.setattr(checks, "check_attempt", lambda *_: 1 / 0)
    assert not materialize().success
    assert failure_code(materialize(["committed_world"])) == "gate_check_crashed"


@pytest.mark.parametrize(("selected", "made"), [(None, {"index", "summaries"}), (["graphiti_episodes"], set())])
def test_a_failed_load_leaves_the_index_and_summaries_made_if_they_were_asked_for(
    catalog, key, materialize, monkeypatch, selected, made
):
    monkeypatch.setattr(assets, "load_attempt", lambda *_, **__: 1 / 0)
    if selected:
        materialize([*BEFORE_COMMIT, "committed_world"])
    assert failure_code(materialize(selected)) == "unexpected"
    attempt = read_attempt(catalog, key)
    assert (attempt.results.keys() & {"index", "summaries"}, attempt.error["code"]) == (made, "unexpected")


def test_checks_of_an_earlier_split_are_stale(materialize):
    materialize(BEFORE_COMMIT)
    materialize(["split_chunks"], with_checks=False)
    assert failure_code(materialize(["committed_world"])) == "gate_check_stale"


def test_a_key_that_was_never_staged_fails_with_the_remedy(materialize):
    (failure,) = materialize(partition="typed-by-hand").get_step_failure_events()
    assert "stage_files" in failure.step_failure_data.user_failure_data.metadata["remedy"].value


def test_launchpad_settings_outrank_the_attempts_and_bad_ones_give_no_output(catalog, key, materialize):
    def sized(size):
        return materialize(BEFORE_COMMIT, config={"ops": {"split_chunks": {"config": {"chunk_size": size}}}})

    assert failure_code(sized(0)) == "bad_setting"
    assert not read_attempt(catalog, key).workspace.table.exists()
    assert sized(500).asset_materializations_for_node("split_chunks")[0].metadata["chunks"].value > 4


def test_a_setting_of_the_launchpad_that_is_refused_is_named_with_its_rule(materialize):
    result = materialize(config={"ops": {"split_chunks": {"config": {"chunk_size": 100, "lookback": 200}}}})
    shown = result.get_step_failure_events()[0].step_failure_data.user_failure_data
    assert shown.metadata["rule"].value == "lookback (200) must be below chunk_size (100)"
    assert "in no log" not in shown.description
