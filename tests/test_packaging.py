"""VySol as it is installed outside the checkout.

Each install gets an environment of its own that borrows the dependencies of this one, so nothing is compiled again.
"""

import email
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distributions
from pathlib import Path

import dagster as dg
import httpx
import pytest

from tests.servers import free_port, running
from vysol_assets.definitions import mergeable_defs

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv", path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")


def run(*words, **options):
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True, **options).stdout


def as_wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (("init",), ("add", "."), ("commit", "--no-verify", "--no-gpg-sign", "-m", "Snapshot")):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.skipif(not (UV and (ROOT / ".git").exists()), reason="needs uv and a git checkout")
@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_an_installed_vysol_ingests_searches_and_serves_the_ui_in_an_empty_folder(tmp_path, monkeypatch, packaged):
    environment, empty = tmp_path / "environment", tmp_path / "empty"
    venv.create(environment, symlinks=True)
    run(
        UV, "pip", "install", "--python", environment, "--no-deps", "--compile-bytecode", packaged(tmp_path / "package")
    )
    (libraries,) = environment.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))  # its own .pth files are not followed
    vysol = environment / "bin" / "vysol"
    empty.mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.delenv("VYSOL_HOME")
    package = Path(run(environment / "bin" / "python", "-c", "import vysol_assets as v; print(v.__path__[0])").strip())
    assert package.parent == libraries

    run(vysol, "ingest", package / "bundled" / "data" / "samples", "--extractor", "none")
    assert "compass" in json.loads(run(vysol, "search", "compass", "--limit", 1, "--json"))["text"]
    assert Path(json.loads(run(vysol, "graph", "--json"))["path"]).stat().st_size > 100_000
    if packaged is as_git_url:
        return  # pip has built the same wheel from it
    port = free_port()
    with running([vysol, "ui", "--port", port], port, seconds=300) as ui:
        query = {"query": "{ assetNodes { assetKey { path } } }"}
        answer = httpx.post(f"http://127.0.0.1:{port}/graphql", json=query, timeout=120, trust_env=False)
        assert "graphiti_episodes" in answer.text
        ui.send_signal(signal.SIGINT)
        assert ui.wait(120) == 0
    assert sorted(path.name for path in empty.iterdir()) == ["data", "default.html"]


def test_another_project_merges_the_definitions_beside_its_own_assets_and_executor():
    own = dg.Definitions(assets=[dg.asset(lambda: 1, name="report")], executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(own, mergeable_defs())
    dg.Definitions.validate_loadable(merged)
    assert {dg.AssetKey("report"), dg.AssetKey("committed_world")} < merged.resolve_asset_graph().get_all_asset_keys()
    assert dg.AssetKey("report") not in merged.resolve_job_def("ingest").asset_layer.selected_asset_keys


@pytest.mark.parametrize("words", [["--help"], ["split", ROOT / "data" / "samples" / "1-the-salt-road.md"]])
def test_help_and_split_import_neither_dagster_nor_graphiti(words):
    command = [sys.executable, "-X", "importtime", "-m", "vysol_assets", *words]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "vysol_assets.cli.main" in imported
    assert "dagster" not in imported and "graphiti" not in imported


def test_status_imports_nothing_that_reads_text_and_sql_no_pandas(vysol, write):
    def imported(*words):
        command = [sys.executable, "-X", "importtime", "-m", "vysol_assets", *words]
        return set(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split())

    vysol("ingest", write("a.txt", "Some words."), "--no-graph")
    assert not imported("status") & {"numpy", "pyarrow", "duckdb", "dagster"}
    assert "pandas.core" not in imported("sql", "SELECT *, now() FROM chunks")


def test_nothing_installed_is_torch_or_under_the_agpl():
    for found in distributions():
        assert found.name != "torch" and not is_agpl(found.metadata), found.name


def is_agpl(metadata):
    """The field `License` may hold whole licences, and the GPL and the MPL mention the AGPL in theirs."""
    named = [
        text for field in ("License-Expression", "Classifier", "License-File") for text in metadata.get_all(field, [])
    ]
    named += (text[:300] for text in metadata.get_all("License", []))
    return any(re.search("AGPL|Affero", text, re.IGNORECASE) for text in named)


@pytest.mark.parametrize(
    "line",
    [
        "License: Dual Licensed - GNU AFFERO GPL 3.0 or a commercial licence",
        "License-Expression: AGPL-3.0-only",
        "License-File: LICENSE.agpl",
        "Classifier: License :: OSI Approved :: GNU Affero General Public License v3",
    ],
)
def test_the_agpl_is_found_in_any_licence_field(line):
    assert is_agpl(email.message_from_string(line))
