"""SIGKILL for the command, its graph server or the server's keeper.

VYSOL_TEST_KILLS is the number of kills, and VYSOL_TEST_SEED decides where they fall. `-rP` lists the places.
"""

import random
import time
from contextlib import suppress
from itertools import count, islice

import psutil
import pytest

from tests.crashes.scenes import SEED, share_of_kills

pytestmark = pytest.mark.xdist_group("crashes")

# The scene, the step and who is killed. In the step "anywhere", the kill comes at a random time after an operation.
ROUND = [
    ("first", "staging", "command"),
    ("edit", "splitting", "command"),
    ("edit", "committing", "command"),
    ("edit", "loading", "command"),
    ("forget", "forgetting", "command"),
    ("gc", "collecting", "command"),
    ("forget", "forgetting", "server"),
    ("gc", "anywhere", "everyone"),
    ("first", "creating", "command"),
    ("edit", "indexing", "command"),
    ("edit", "summarizing", "command"),
    ("first", "anywhere", "command"),
    ("edit", "loading", "server"),
    ("forget", "forgetting", "keeper"),
    ("local", "loading", "command"),
    ("gc", "collecting", "server"),
    ("first", "committing", "command"),
    ("first", "loading", "everyone"),
    ("edit", "parsing", "command"),
    ("edit", "bookkeeping", "command"),
    ("edit", "anywhere", "command"),
    ("forget", "anywhere", "command"),
    ("rebuild", "loading", "command"),
    ("first", "indexing", "command"),
    ("first", "loading", "keeper"),
    ("local", "extracting", "command"),
    ("local", "resolving", "command"),
]
WITH_A_SERVER = r"graph\.query|bgrewriteaof|answer| in graph\.(loader|projection|sagas)"


@pytest.mark.parametrize(("number", "name", "step", "victim"), share_of_kills(1, ROUND))
def test_the_same_command_finishes_what_a_kill_cut_short(stage, home, vysol, note_place, number, name, step, victim):
    scene, rng = stage.scene(name), random.Random(f"{SEED} {number}")
    what = "" if victim in ("command", "everyone") else WITH_A_SERVER
    points = islice(scene.points(step, f"{SEED} {name} {victim}", what), number // len(ROUND), None)
    for tries in count(1):
        command, point = scene.hold(home, points)
        if step == "anywhere":
            command.go_on()
            time.sleep(rng.uniform(0, 0.2 / tries))
        killed = kill(command, victim)
        status = command.finish()
        if killed and (status is None or victim in ("server", "keeper")):
            break
        assert status == 0 and tries < 9, command.output
        scene.clear(home)
    note_place(point)
    if status is not None:
        assert status == 0 or (status == 1 and "[graph_" in command.output), command.output
    scene.assert_recovers(home, vysol, look_first=rng.random() < 0.5)


def kill(command, victim):
    """Whether there was such a process. The keeper is the command's child, and the server is the keeper's."""
    with suppress(psutil.NoSuchProcess):
        keepers = command.process.children()
        servers = [server for keeper in keepers for server in keeper.children()]
        everyone = [command.process, *command.process.children(recursive=True)]
        chosen = {"command": [command.process], "keeper": keepers, "server": servers, "everyone": everyone}[victim]
        for process in chosen:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return bool(chosen)
    return False
