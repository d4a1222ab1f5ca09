"""What becomes of the sensor's attempts: crashes, retries, and files that are set aside."""

import os

import pytest

from tests.pipeline import WORLD, commit, ingest, texts
from vysol_assets.attempt.record import list_attempts
from vysol_assets.attempt.workspace import Workspace
from vysol_assets.inbox import intake
from vysol_assets.inbox.aside import set_aside
from vysol_assets.inbox.tick import Launch


@pytest.fixture
def key(sensor):
    """An attempt that has been asked for, and has no run yet."""
    sensor.put("a.txt", "Text.")
    sensor.tick()
    (launch,) = sensor.tick()
    return launch.attempt


def test_a_tick_that_died_after_staging_is_made_good_under_the_same_run_key(catalog, key, sensor):
    assert sensor.tick() == sensor.tick() == [Launch(key, WORLD)]
    sensor.end(key, "live")
    assert (sensor.tick(), len(list_attempts(catalog))) == ([], 1)


@pytest.mark.parametrize(("owner", "step"), [(Workspace, "stage"), (intake, "entry_row")])
def test_a_tick_that_dies_while_staging_loses_nothing(catalog, home, sensor, monkeypatch, owner, step):
    sensor.put("a.txt", "Text.")
    sensor.tick()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_, **__: 1 / 0)
        sensor.tick()
    assert (list_attempts(catalog), os.listdir(home.attempts)) == ([], [])
    assert sensor.settle() == ["a.txt"]


def test_a_passing_failure_is_tried_five_times_with_growing_waits(catalog, key, sensor):
    keys = {key}
    for wait in (30, 90, 270, 810):
        sensor.end(key, "failed_in_passing")
        assert sensor.tick(after=wait - 1) == []
        (launch,) = sensor.tick(after=1)
        keys.add(launch.key)
    sensor.end(key, "failed_in_passing")
    assert (sensor.tick(after=10**6), len(keys)) == ([], 5)
    assert [file.attempt for file in set_aside(catalog, WORLD)] == [key]


@pytest.mark.parametrize("outcome", ["failed", "cancelled"])
def test_a_lasting_failure_or_a_cancel_is_not_tried_again_until_the_file_is_touched(catalog, key, sensor, outcome):
    sensor.end(key, outcome)
    assert sensor.tick(after=10**6) == []
    (file,) = set_aside(catalog, WORLD)
    os.utime(file.path, (5, 5))
    assert (sensor.settle(), set_aside(catalog, WORLD)) == (["a.txt"], [])


def test_an_attempt_that_was_given_up_and_then_run_by_hand_is_no_longer_aside(catalog, key, sensor):
    sensor.end(key, "failed")
    sensor.tick()
    commit(catalog, key)
    assert set_aside(catalog, WORLD) == []


def test_the_next_batch_waits_for_the_commit_and_a_third_for_a_load(catalog, key, sensor):
    sensor.end(key, "live")
    sensor.put("b.txt", "Second.")
    assert sensor.tick() + sensor.tick() == []
    commit(catalog, key)
    (second,) = sensor.tick()
    sensor.end(second.attempt, "live")
    commit(catalog, second.attempt)
    sensor.put("c.txt", "Third.")
    assert sensor.tick() + sensor.tick() == []
    sensor.end(key, "succeeded")
    assert sensor.work() == ["c.txt"]


def test_register_only_keeps_a_snapshot_of_each_state_and_asks_once(catalog, sensor):
    sensor.configure("[sensor]\nregister_only = true\nsettle_seconds = 0")
    keys = []
    for text in ("One.", " Two."):
        sensor.put("a.txt", text)
        (launch,) = sensor.tick()
        sensor.registered.add(launch.attempt)
        keys.append(launch.attempt)
    assert (sensor.tick(), sensor.last.register_only) == ([], True)
    commit(catalog, keys[0])
    assert texts(catalog) == {1: "One."}


def test_a_bad_file_is_set_aside_until_its_content_changes_and_the_rest_goes_on(catalog, sensor, vysol):
    bad = sensor.put("bad.txt", "\0\1\2" * 100)
    sensor.put("good.txt", "Good.")
    assert sensor.settle() == ["bad.txt", "good.txt"]
    assert texts(catalog) == {1: "Good."}
    os.utime(bad, (5, 5))
    assert sensor.settle() == []
    assert f"set aside {bad}: " in vysol("status").out
    assert [file["code"] for file in vysol("status", "--json").row["set_aside"]] == ["binary_file"]
    bad.write_text("Mended.")
    assert (sensor.settle(), set_aside(catalog, WORLD), texts(catalog)[2]) == (["bad.txt"], [], "Mended.")


def test_new_settings_give_a_file_that_was_set_aside_another_try(catalog, sensor):
    sensor.configure(f"[worlds.{WORLD}.parsing]\nmax_document_bytes = 10\nmax_export_bytes = 10")
    sensor.put("long.txt", "More than ten bytes.")
    sensor.put("short.txt", "Short.")
    sensor.settle()
    assert [file.code for file in set_aside(catalog, WORLD)] == ["file_too_large"]
    sensor.configure("")
    assert (sensor.settle(), set_aside(catalog, WORLD)) == (["long.txt"], [])


def test_a_deleted_bad_file_is_no_longer_listed(catalog, sensor):
    empty = sensor.put("empty.txt", "")
    sensor.settle()
    assert [file.code for file in set_aside(catalog, WORLD)] == ["empty_file"]
    empty.unlink()
    sensor.tick()
    assert set_aside(catalog, WORLD) == []


def test_a_world_that_is_held_up_stops_no_other_and_status_says_why(catalog, home, sensor, vysol, write):
    ingest(catalog, write("first.txt", "First."))
    sensor.configure(f"[worlds.{WORLD}]\nfolders = ['gone']\nsplitter.chunk_size = 99")
    sensor.put("a.txt", "Held up.")
    sensor.put("b.txt", "Taken.", world="x")
    sensor.put("c.txt", "Not watched.", world="no world")
    (home.inbox / "stray.txt").write_text("Not watched.")
    assert sensor.settle() == ["b.txt"]
    assert sensor.last.faults[WORLD].code == "settings_locked"
    shown = vysol("status")
    assert all(part in shown.err for part in ("settings_locked", "no world is not watched", "stray.txt", "gone"))
    assert "1 file for the sensor" in shown.out
    sensor.configure("")
    assert sensor.work() == ["a.txt"]
