"""What Dagster is told: pools, columns, and the changes that commands make outside a run."""

import shutil

import dagster as dg

from tests.pipeline import WORLD
from vysol_assets.definitions import defs
from vysol_assets.runtime.instance import open_instance


def test_each_asset_declares_its_columns_and_what_to_do_first_and_the_heavy_ones_a_pool():
    assert all(spec.metadata["dagster/column_schema"].columns for spec in defs.resolve_all_asset_specs())
    assert all("stage_files" in spec.description for spec in defs.resolve_all_asset_specs())
    pools = {asset.key.path[0]: asset.op.pool for asset in defs.assets}
    assert (pools["committed_world"], pools["extracted_names"], pools["graphiti_episodes"]) == (
        None,
        "vysol_cores",
        "vysol_graph",
    )


def test_retry_repair_and_forget_leave_events_only_when_they_change_something(home, vysol, write):
    def deeds(asset):
        with open_instance(home) as instance:
            records = instance.fetch_materializations(dg.AssetKey(asset), limit=20, ascending=True).records
            assert "xqz" not in str(records)
        events = (record.asset_materialization for record in records)
        return [(event.metadata["deed"].value, event.partition) for event in events if "deed" in event.metadata]

    key = vysol(
        "ingest", write("xqz.txt", "Text."), "--world", WORLD, "--no-graph", "--extractor", "none", "--json"
    ).row["attempt"]
    vysol("retry", "--world", WORLD), vysol("retry", "--world", WORLD), vysol("verify", "--repair")
    shutil.rmtree(home.graph)
    vysol("verify", "--repair"), vysol("forget", "xqz.txt", "--world", WORLD, "--yes")
    assert deeds("graphiti_episodes") == [("retry", key), ("repair", key), ("forget", key)]
    assert deeds("committed_world") == [("repair", key), ("forget", key)]
