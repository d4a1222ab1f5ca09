"""The two ways to back up that docs/operations.md gives."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.graphs import entities, facts, sagas
from tests.scripted_llm import story
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home


def whole(home, backup):
    shutil.copytree(home.root, backup)
    return []


def while_running(home, backup):
    backup.mkdir()
    with open_store(home), closing(sqlite3.connect(home.catalog)) as live:
        with closing(sqlite3.connect(backup / home.catalog.name)) as copy:
            live.backup(copy)
        shutil.copytree(home.root / "worlds", backup / "worlds")
    return ["--repair"]


@pytest.mark.parametrize("back_up", [whole, while_running])
def test_a_backup_restores_the_world_in_another_place_at_no_cost(home, write, server, vysol, monkeypatch, back_up):
    def state():
        with open_store(Home.from_environment()) as store:
            graph = sagas(store), entities(store), facts(store)
        return graph, vysol("chunks", "--world", "w", "--json").rows, vysol("search", "river", "--world", "w").out

    words = ["ingest", write("a.txt", "".join(story(5, people=8))), "--world", "w", "--chunk-size", 250, "--json"]
    vysol(*words)
    before, calls, backup = state(), len(server.calls), home.root.with_name("backup")
    flags = back_up(home, backup)
    shutil.rmtree(home.root)
    monkeypatch.setenv("VYSOL_HOME", str(backup))
    assert vysol("verify", "--json", *flags).row["ok"]
    assert state() == before
    assert vysol(*words).row["episodes_loaded"] == 0
    assert len(server.calls) == calls
