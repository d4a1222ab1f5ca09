"""The example project, with a second copy of the component and definitions that are named like ours."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
from dagster.components.core.package_entry import discover_entry_point_package_objects

import vysol_assets
from tests.pipeline import prose, stage
from vysol_assets.definitions import GraphStore, ModelServer, VysolHome, build_definitions
from vysol_assets.defs.names import Names
from vysol_assets.defs.runs import is_ours
from vysol_assets.settings.config import record_worlds
from vysol_assets.settings.home import Home

EXAMPLE = Path(__file__).parents[2] / "examples" / "spec_library"
CANARY = "xqzcanary"
SECOND_COPY = f"""
type: vysol_assets.VysolComponent
attributes:
  home: {CANARY}-notes
  key_prefix: team/notes
  group_name: ours
  model_server: {{api_key: {CANARY}-key}}
"""
NAMESAKES = """
import dagster as dg

@dg.asset
def parsed_sources(): ...

ingest = dg.define_asset_job("ingest", "parsed_sources")
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = shutil.copytree(
        EXAMPLE, tmp_path / f"{CANARY}-project", ignore=shutil.ignore_patterns("vysol_home", "downloads")
    )
    (root / "spec_library/defs/notes").mkdir()
    (root / "spec_library/defs/notes/defs.yaml").write_text(SECOND_COPY)
    (root / "spec_library/defs/namesakes.py").write_text(NAMESAKES)
    monkeypatch.syspath_prepend(root)
    yield root
    for name in [name for name in sys.modules if name.startswith("spec_library")]:
        del sys.modules[name]


def load():
    return importlib.import_module("spec_library.definitions").defs()


def test_two_copies_load_stopped_beside_a_project_with_our_names(project):
    defs = load()
    dg.Definitions.validate_loadable(defs)
    repository, graph = defs.get_repository_def(), defs.resolve_asset_graph()
    assert {"ingest", "specs_ingest", "team_notes_ingest"} < set(repository.job_names)
    automation = [*defs.sensors, *defs.schedules]
    assert [each.default_status.name for each in automation] == ["STOPPED"] * 10
    first, second = (graph.get(dg.AssetKey([*prefix, "parsed_sources"])) for prefix in (["specs"], ["team", "notes"]))
    assert (first.parent_keys, first.owners) == ({dg.AssetKey("downloaded_specs")}, ["team:standards"])
    assert (first.tags["domain"], first.group_name, second.group_name) == ("standards", "specs_vysol", "ours")
    assert (first.partitions_def.name, second.partitions_def.name) == ("specs_attempts", "team_notes_attempts")
    assert sorted(path.name for path in project.iterdir()) == [".gitignore", "pyproject.toml", "spec_library"]


def test_a_download_reaches_the_world_and_the_asset_that_follows_it(project, tmp_path, monkeypatch, vysol, write):
    defs, home = load(), project / "vysol_home"
    repository, report = defs.get_repository_def(), dg.AssetKey("spec_report")
    home.mkdir()
    (home / "vysol.toml").write_text("[sensor]\nsettle_seconds = 0")
    (history := tmp_path / "dagster").mkdir()

    def materialize(key, config=None):
        job = defs.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(config, instance=instance, asset_selection=[key])

    with dg.DagsterInstance.local_temp(str(history), overrides={"telemetry": {"enabled": False}}) as instance:
        idle = dg.evaluate_automation_conditions(defs, instance)
        with dg.DagsterInstance.ephemeral() as elsewhere:  # its config holds the file's name
            config = {"ops": {"downloaded_specs": {"config": {"urls": [write(f"{CANARY}.md", prose(1)).as_uri()]}}}}
            downloads = defs.resolve_assets_def("downloaded_specs")
            dg.materialize([downloads], run_config=config, instance=elsewhere)
        with dg.build_sensor_context(
            instance_ref=instance.get_ref(), repository_def=repository, resources=defs.resources
        ) as context:
            tick = repository.get_sensor_def("specs_inbox").evaluate_tick(context)
        (request,), (added,) = tick.run_requests, tick.dynamic_partitions_requests
        instance.add_dynamic_partitions(added.partitions_def_name, added.partition_keys)
        result = repository.get_job("specs_ingest").execute_in_process(
            instance=instance, partition_key=request.partition_key
        )
        assert [each.passed for each in result.get_asset_check_evaluations()] == [True] * 5

        changed = dg.evaluate_automation_conditions(defs, instance, cursor=idle.cursor)
        assert (idle.get_num_requested(report), changed.get_num_requested(report)) == (0, 1)
        (counted,) = materialize(report).asset_materializations_for_node("spec_report")
        assert (counted.metadata["sources"].value, counted.metadata["characters"].value) == (1, len(prose(1)))
        snapshots = "".join(repr(instance.get_job_snapshot(run.job_snapshot_id)) for run in instance.get_runs())
    stored = b"".join(path.read_bytes() for path in history.rglob("*") if path.is_file())
    assert b"specs_vysol_home" in stored
    assert CANARY.encode() not in stored + snapshots.encode()

    assert Home(home).config().world("specs").folders == [str(project / "downloads")]
    monkeypatch.setenv("VYSOL_HOME", str(home))
    assert vysol("verify", "--world", "specs", "--json").row["episodes_loaded"] == 1
    assert not (project / f"{CANARY}-notes").exists()


def test_a_bad_setting_stops_the_project_from_loading(project):
    (project / "spec_library/defs/notes/defs.yaml").write_text(SECOND_COPY + "  worlds: {w: {splitter: {size: 1}}}")
    with pytest.raises(Exception, match="notes") as raised:
        load()
    assert "size: Extra inputs are not permitted" in str(raised.value.__cause__)


def test_recorded_worlds_outrank_the_file_setting_by_setting_until_they_are_taken_back(catalog, home):
    (home.root / "vysol.toml").write_text("[worlds.w.splitter]\nchunk_size = 900\nlookback = 100")
    for worlds, size in (({"w": {"splitter": {"chunk_size": 500}}}, 500), ({}, 900)):
        record_worlds(home.recorded_worlds, worlds)
        assert home.config().world("w").splitter.given() == {"chunk_size": size, "lookback": 100}


def test_resources_read_their_variables_when_used_and_have_no_config(home, monkeypatch, tmp_path):
    resource = VysolHome(
        root=dg.EnvVar("THEIR_HOME"),
        graph_store=GraphStore(url=f"falkor://:{CANARY}@127.0.0.1"),
        model_server=ModelServer(model="m", api_key=dg.EnvVar("THEIR_KEY")),
    )
    job = build_definitions(resource, "a").resolve_job_def("a_ingest")
    assert CANARY not in repr(job.get_job_snapshot()) + repr(resource)
    with pytest.raises(dg.Failure, match=r"variable_unset.*THEIR_HOME"), resource.catalog():
        pass
    monkeypatch.setenv("THEIR_HOME", str(tmp_path / "theirs"))
    monkeypatch.setenv("THEIR_KEY", "theirs")
    monkeypatch.setenv("VYSOL_LLM_API_KEY", "usual")
    with resource.catalog() as catalog:
        assert (catalog.home.root.name, catalog.home.llm().api_key) == ("theirs", "theirs")
        assert CANARY in catalog.home.graph_url


def test_a_check_of_theirs_on_our_asset_leaves_the_run_ours(catalog, write):

    theirs = dg.asset_check(asset="committed_world", name="theirs")(lambda: dg.AssetCheckResult(passed=True))
    defs = dg.Definitions.merge(build_definitions(VysolHome()), dg.Definitions(asset_checks=[theirs]))
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("attempts", [key := stage(catalog, write("a.txt", "Text."))])
        run = instance.create_run_for_job(defs.resolve_job_def("ingest"), tags={"dagster/partition": key})
        assert (is_ours(instance, Names(), run), is_ours(instance, Names(("other",)), run)) == (True, False)


def test_dg_finds_the_component_and_importing_the_package_loads_no_dagster():
    found = {key.to_typename(): value for key, value in discover_entry_point_package_objects().items()}
    assert found["vysol_assets.VysolComponent"] is vysol_assets.VysolComponent
    subprocess.run([sys.executable, "-c", "import sys, vysol_assets; sys.exit('dagster' in sys.modules)"], check=True)
