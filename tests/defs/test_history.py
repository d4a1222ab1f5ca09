"""The home's own instance keeps its latest runs, and those that are still needed."""

import sqlite3
from contextlib import closing

import dagster as dg
import pytest

from tests.defs.launching import evaluate, execute
from tests.pipeline import stage
from vysol_assets.catalog.watched import owe_launch
from vysol_assets.defs import history
from vysol_assets.defs.names import Names
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import bundled


@pytest.fixture(autouse=True)
def keeping_one(catalog, monkeypatch):
    (catalog.home.root / "vysol.toml").write_text("[history]\nkeep_runs = 1")
    monkeypatch.setattr(history, "GRACE_SECONDS", 0)


def runs(instance):
    return {run.run_id for run in instance.get_runs()}


def test_an_old_run_leaves_nothing_behind_and_takes_its_partition_along(home, vysol, write):
    file = write("a.txt", "Some words.")
    vysol("ingest", file, "--no-graph")
    with open_instance(home) as instance:
        (old,) = instance.get_runs()
    latest = vysol("ingest", file, "--extractor", "none", "--json").row["attempt"]
    with open_instance(home) as instance:
        assert instance.get_dynamic_partitions(Names().partitions) == [latest]
        (kept,) = instance.get_runs()
        assert instance.has_snapshot(kept.job_snapshot_id) and instance.has_snapshot(kept.execution_plan_snapshot_id)
        assert not instance.has_snapshot(old.execution_plan_snapshot_id)
    assert not list(home.dagster.rglob(f"*{old.run_id}*"))
    for file in home.dagster.rglob("*.db"):
        with closing(sqlite3.connect(file)) as db:
            assert old.run_id not in "\n".join(db.iterdump()), file.name


def test_the_runs_that_the_gate_or_the_sensor_will_read_stay_and_so_do_those_of_others(catalog, instance, write):
    split, owed = (stage(catalog, write(name, name)) for name in ("a.txt", "b.txt"))
    steps = [Names().asset(name) for name in ("parsed_sources", "split_chunks", "committed_world")]
    needed = {
        execute(instance, "commit_only", partition_key=split, asset_selection=steps[:1]).run_id,
        execute(instance, "commit_only", partition_key=owed).run_id,
        dg.materialize([dg.asset(lambda: None, name="theirs")], instance=instance).run_id,
    }
    with catalog.write() as db:
        owe_launch(db, owed)
    _, latest = (execute(instance, "sweep_workspaces").run_id for _ in range(2))
    evaluate(instance, "ended_runs")
    assert runs(instance) == needed | {latest}


def test_the_instance_of_another_project_keeps_all(catalog, tmp_path):
    with dg.DagsterInstance.local_temp(str(tmp_path)) as theirs:
        made = {execute(theirs, "sweep_workspaces").run_id for _ in range(2)}
        history.trim_history(catalog, theirs, Names())
        assert runs(theirs) == made


@pytest.mark.parametrize("edit", ["", "      success: 90\n"])
def test_the_settings_of_format_1_get_a_limit_on_ticks_unless_they_were_edited(home, instance, edit):
    current, file = bundled("dagster.yaml").read_text(), home.dagster / "dagster.yaml"
    before, after = current.split("      skipped: 1\n")
    older = f"{before}      skipped: 1\n{edit}{after[after.index('\nrun_monitoring') :]}"
    file.write_text(older)
    for _ in range(2):
        with open_instance(home):
            assert file.read_text() == (older if edit else current)
