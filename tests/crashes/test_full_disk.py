"""A home on a small tmpfs, which another file fills to the last block while the command runs."""

import errno
import subprocess
from itertools import islice

import pytest

from tests.crashes import remains
from tests.crashes.scenes import SEED, share_of_kills

pytestmark = pytest.mark.xdist_group("crashes")

ROUND = [
    ("edit", "loading"),
    ("gc", "collecting"),
    ("edit", "committing"),
    ("first", "creating"),
    ("edit", "staging"),
    ("edit", "parsing"),
    ("edit", "splitting"),
    ("edit", "indexing"),
    ("edit", "summarizing"),
    ("edit", "bookkeeping"),
    ("forget", "forgetting"),
]


@pytest.fixture
def ballast(home):
    """The file that fills the disk."""
    home.root.mkdir()
    try:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home.root], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("A tmpfs cannot be mounted here.")
    yield home.root / "ballast"
    subprocess.run(["umount", "--lazy", home.root], check=True)


def fill(ballast):
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError) as full:
        while True:
            file.write(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC


@pytest.mark.parametrize(("number", "name", "step"), share_of_kills(4, ROUND))
def test_a_full_disk_is_named_and_the_same_command_finishes_once_there_is_room(
    stage, home, vysol, ballast, note_place, number, name, step
):
    scene = stage.scene(name)
    points = islice(scene.points(step, f"{SEED} disk"), number // len(ROUND), None)
    for _ in range(9):
        command, point = scene.hold(home, points)
        fill(ballast)
        if command.finish() != 0:
            break
        scene.clear(home)  # what was left to do needed no more room
    note_place(point)
    assert command.status == 1 and "[disk_full]" in command.output and "Traceback" not in command.output, command.output
    assert remains.processes(home) == []
    ballast.unlink()
    scene.assert_recovers(home, vysol, look_first=number % 2)
