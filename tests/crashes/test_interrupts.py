"""Ctrl-C, sent as a terminal sends it: to the command's process group."""

import os
import re
import signal
import subprocess
import sys
import threading
from itertools import islice

import pytest

from tests.crashes import remains
from tests.crashes.scenes import SEED, share_of_kills
from tests.economies import LONG
from tests.pipeline import WORLD
from tests.ui import PATIENCE, eventually

pytestmark = pytest.mark.xdist_group("crashes")

ROUND = [
    ("edit", "committing"),
    ("gc", "collecting"),
    ("edit", "bookkeeping"),
    ("edit", "staging"),
    ("edit", "loading"),
    ("first", "creating"),
    ("edit", "splitting"),
    ("edit", "indexing"),
    ("edit", "summarizing"),
    ("forget", "forgetting"),
]


def assert_stopped(home, status, output):
    said = [line for line in output.splitlines() if not re.fullmatch(r"\w+: \d+ of \d+", line)]
    assert (status, said) == (130, ["Stopped. Finished work is kept: run the same command to go on."])
    assert (remains.processes(home), remains.unfinished_runs(home)) == ([], [])


@pytest.mark.parametrize(("number", "name", "step"), share_of_kills(4, ROUND))
def test_ctrl_c_stops_with_one_line_and_the_same_command_goes_on(stage, home, vysol, note_place, number, name, step):
    scene = stage.scene(name)
    command, point = scene.hold(home, islice(scene.points(step, f"{SEED} interrupt"), number // len(ROUND), None))
    note_place(point)
    os.killpg(command.process.pid, signal.SIGINT)
    if command.finish() != 0 or step != "bookkeeping":  # after the last step there is nothing left to stop
        assert_stopped(home, command.status, command.output)
    scene.assert_recovers(home, vysol)


@pytest.mark.parametrize("kind", ["ExtractedEdges", "Summary"] if LONG else ["ExtractedEdges"])
def test_ctrl_c_does_not_wait_for_a_slow_model(stage, home, vysol, monkeypatch, kind):
    """In a process that starts and exits as a user's does."""
    scene, asked, over = stage.scene("edit"), threading.Event(), threading.Event()

    def stall(call):
        if call.kind == kind:
            asked.set()
            over.wait()

    scene.set_up(home)
    monkeypatch.setattr(stage.server, "intercept", stall)
    with subprocess.Popen(
        [sys.executable, "-m", "vysol_assets", *scene.words, "--world", WORLD],
        env=os.environ | stage.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as command:
        try:
            eventually(lambda: asked.is_set() or command.poll() is not None)
            assert asked.is_set(), command.stdout.read()
            os.killpg(command.pid, signal.SIGINT)
            output = command.communicate(timeout=PATIENCE)[0]
        finally:
            command.kill()
            over.set()
    assert_stopped(home, command.returncode, output)
    scene.assert_recovers(home, vysol)
