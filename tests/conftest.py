"""Every test gets a home of its own, and none of the settings of whoever runs it."""

import json
import os
import shutil
from dataclasses import dataclass

import pytest
from hypothesis.internal.conjecture import providers

from tests.cluster.backends import named_servers
from tests.corpus import pytest_runtest_makereport  # noqa: F401 - a hook
from tests.economies import economize
from tests.scripted_llm import server  # noqa: F401 - a fixture
from vysol_assets.catalog.connection import Catalog
from vysol_assets.cli.main import main
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home


def pytest_collection_finish():
    economize()
    # Hypothesis would parse every loaded module for literals to try, so a seeded test would depend on those before it.
    providers._get_local_constants = providers.Constants


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    for name in list(os.environ):
        if name.startswith("VYSOL_") and not name.startswith(("VYSOL_MODEL_", "VYSOL_TEST_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VYSOL_HOME", str(tmp_path / "home"))
    with named_servers(request.node.nodeid) as variables:
        for name, url in variables.items():
            monkeypatch.setenv(name, url)
        yield Home.from_environment()


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """Copying it is quicker than migrating a catalog."""
    with Catalog(Home(tmp_path_factory.mktemp("new") / "home")) as made:
        return made.home


@pytest.fixture
def catalog(home, new_home):
    if not (home.catalog_url or home.root.exists()):
        shutil.copytree(new_home.root, home.root)
    with Catalog(home) as opened:
        yield opened


@pytest.fixture
def store(home):
    """The graph, kept running for the whole test."""
    with open_store(home) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    """Writes a source file outside the home, and returns its path."""

    def write_file(name, content):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def row(self):
        (only,) = self.rows
        return only


@pytest.fixture
def vysol(capfd):
    """Runs a command in this process, and requires the given exit status."""

    def run(*words, status=0):
        capfd.readouterr()
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        finished = Finished(code, *capfd.readouterr())
        assert finished.status == status, finished.err
        return finished

    return run
