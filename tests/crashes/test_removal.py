"""SIGKILL for `vysol forget --all`: in one place of each kind, or under the long-run switch in every place."""

import random

import pytest

from tests.crashes import remains
from tests.crashes.scenes import SECRET, SEED
from tests.economies import LONG
from tests.pipeline import WORLD
from tests.traces import holders

pytestmark = pytest.mark.xdist_group("crashes")

KINDS = ("remove in world.files", "in maintenance.removal._remove_folder", "graph.query", "")


def test_the_same_command_finishes_a_removal_that_a_kill_cut_short(stage, home, vysol, note_place):
    scene, words, rng = stage.scene("forget"), ("forget", "--all", "--yes"), random.Random(SEED)
    scene.set_up(home)
    operations = stage.run(home, *words).operations
    places = sorted(operations)
    for place in places if LONG else [rng.choice([p for p in places if kind in p[1]]) for kind in KINDS]:
        scene.clear(home)
        scene.set_up(home)
        command = stage.begin(home, *words, at=(point := (*place, rng.randint(1, operations[place]))))
        note_place(point)
        if command.reached():
            command.process.kill()
        command.finish()
        assert remains.committed(home) in (scene.old, {})
        assert remains.processes(home) == []
        if vysol("status", "--json").rows:  # or it was killed when all was done
            assert vysol("verify", "--json").row["problems"] == []
            vysol(*words, "--world", WORLD)
        assert (holders(home, SECRET), home.world(WORLD).exists(), vysol("status", "--json").rows) == ([], False, [])
