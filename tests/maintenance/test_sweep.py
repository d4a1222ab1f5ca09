"""Abandoned workspaces, and what a kill leaves behind."""

import os
import threading
from datetime import timedelta

from tests.pipeline import WORLD, commit, prepare, stage, texts
from vysol_assets.attempt import stage as staging
from vysol_assets.attempt.record import list_attempts, open_attempt, read_attempt
from vysol_assets.attempt.workspace import Workspace
from vysol_assets.maintenance.sweep import sweep_workspaces
from vysol_assets.settings.world import AttemptSettings

AT_ONCE = timedelta(0)


def nothing_is_live(key):
    return False


def test_only_an_idle_attempt_with_no_run_is_swept_and_it_can_still_be_run(catalog, home, write):
    idle, live = stage(catalog, write("a.txt", "Idle.")), stage(catalog, write("b.txt", "Live."))
    prepare(catalog, idle)
    assert sweep_workspaces(catalog, nothing_is_live) == 0
    assert [sweep_workspaces(catalog, {live}.__contains__, AT_ONCE) for _ in range(2)] == [1, 0]
    assert (os.listdir(home.attempts), read_attempt(catalog, idle).state) == ([live], "abandoned")
    commit(catalog, idle)
    assert texts(catalog) == {1: "Idle."}


def test_a_workspace_left_just_after_its_commit_goes_at_once(catalog, home, write, monkeypatch):
    key = stage(catalog, write("a.txt", "Text."))
    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "remove", lambda _: None)
        commit(catalog, key)
    assert sweep_workspaces(catalog, nothing_is_live) == 1
    assert (os.listdir(home.attempts), read_attempt(catalog, key).committed) == ([], True)


def test_an_attempt_that_died_while_staging_goes_but_not_one_that_is_about_to_begin(catalog, home):
    open_attempt(catalog, WORLD, "cli", AttemptSettings()).workspace.root.mkdir(parents=True)
    beginning = open_attempt(catalog, WORLD, "cli", AttemptSettings())
    assert sweep_workspaces(catalog, nothing_is_live) == 1
    assert ([attempt.key for attempt in list_attempts(catalog)], os.listdir(home.attempts)) == ([beginning.key], [])


def test_a_sweep_during_staging_leaves_the_attempt_whole(catalog, write):
    swept = []
    sweeper = threading.Thread(target=lambda: swept.append(sweep_workspaces(catalog, nothing_is_live)))

    def meanwhile(*_):
        sweeper.start()
        sweeper.join(0.3)

    attempt = staging.stage(catalog, WORLD, [write("a.txt", "Text.")], AttemptSettings(), "cli", meanwhile)
    sweeper.join()
    assert (swept, attempt.workspace.staged(1).read_text()) == ([0], "Text.")
