import pytest

from vysol_assets.attempt import workspace
from vysol_assets.attempt.workspace import Workspace
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import ParseSettings

MEBIBYTE = 1 << 20


def stage_while(change, path, tmp_path, monkeypatch):
    """Stages a file, calling `change` after the first block of each reading."""
    blocks = workspace._blocks

    def disturbed(source, size):
        for number, block in enumerate(blocks(source, size)):
            yield block
            if number == 0:
                change()

    monkeypatch.setattr(workspace, "_blocks", disturbed)
    space = Workspace(tmp_path / "attempt")
    space.stage(1, path, ParseSettings())
    return space.staged(1).read_bytes()


def test_a_file_rewritten_during_the_copy_is_taken_in_one_state(write, tmp_path, monkeypatch):
    path = write("a.txt", b"a" * 2 * MEBIBYTE)
    rewrites = [b"b" * 2 * MEBIBYTE]
    staged = stage_while(lambda: rewrites and path.write_bytes(rewrites.pop()), path, tmp_path, monkeypatch)
    assert set(staged) == set(b"b")


def test_a_file_that_only_grows_is_taken_as_it_stood(write, tmp_path, monkeypatch):
    path = write("a.txt", b"a" * 2 * MEBIBYTE)

    def append():
        with path.open("ab") as file:
            file.write(b"b")

    assert stage_while(append, path, tmp_path, monkeypatch) == b"a" * 2 * MEBIBYTE


def test_a_file_that_never_settles_is_refused(write, tmp_path, monkeypatch):
    path = write("a.txt", b"a" * 2 * MEBIBYTE)
    letters = iter(b"bcdefghij")
    with pytest.raises(VysolError, match="file_changing"):
        stage_while(lambda: path.write_bytes(bytes([next(letters)]) * 2 * MEBIBYTE), path, tmp_path, monkeypatch)
