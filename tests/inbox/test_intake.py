"""Which files the sensor takes, and when."""

import builtins
import io
import os
from contextlib import closing

from tests import sessions
from tests.pipeline import WORLD, texts
from vysol_assets.attempt.record import list_attempts
from vysol_assets.inbox import tick
from vysol_assets.world.reader import WorldReader


def test_a_file_is_taken_once_it_has_settled_and_only_once(catalog, sensor):
    sensor.put("a.txt", "Begun")
    assert sensor.work() == []
    sensor.put("a.txt", " and finished.")
    assert sensor.work() + sensor.work(after=4) == []
    assert sensor.work(after=1) == ["a.txt"]
    assert sensor.settle() == []
    assert texts(catalog) == {1: "Begun and finished."}
    (attempt,) = list_attempts(catalog)
    assert (attempt.origin, attempt.settings.skip_bad, attempt.settings.revive) == ("sensor", True, False)


def test_old_times_hide_neither_a_new_file_nor_a_change_of_the_same_size(catalog, sensor):
    sensor.put("new.txt", "New.")
    sensor.settle()
    old = sensor.put("old.txt", "First.")
    os.utime(old, (1000, 1000))
    assert sensor.settle() == ["old.txt"]
    old.write_text("Later.")
    os.utime(old, (1000, 1000))
    assert sensor.settle() == ["old.txt"]
    assert texts(catalog)[2] == "Later."


def test_hidden_temporary_and_special_files_are_passed_over(sensor):
    for name in (".hidden.txt", ".git/a.txt", "a.txt~", "~$a.docx", "a.pdf.crdownload", "a.tmp", "deep/er/a.txt"):
        path = sensor.put(name, "Text.")
    os.mkfifo(path.with_name("pipe.txt"))
    path.with_name("loop").symlink_to(path.parents[1])
    path.with_name("dangling.txt").symlink_to("nowhere")
    assert sensor.settle() == ["a.txt"]


def test_a_touched_file_makes_no_attempt(sensor):
    path = sensor.put("a.txt", "Text.")
    sensor.settle()
    os.utime(path, (5, 5))
    assert sensor.settle() == []
    assert (sensor.tick(), sensor.last.waiting) == ([], 0)


def test_a_tick_over_unchanged_files_opens_none_of_them(home, sensor, monkeypatch):
    for number in range(30):
        sensor.put(f"{number}.txt", f"Text {number}.")
    opened = []
    for module in (builtins, io, os):
        real = module.open
        monkeypatch.setattr(module, "open", lambda path, *a, real=real, **k: opened.append(path) or real(path, *a, **k))
    sensor.settle()
    assert any(str(home.inbox) in str(path) for path in opened)
    opened.clear()
    assert (sensor.settle(), sensor.last.files) == ([], 30)
    assert not any(str(home.inbox) in str(path) for path in opened)


def test_a_file_that_keeps_growing_gives_its_finished_lines_every_ten_minutes(catalog, sensor):
    taken_at = []
    for step in range(130):
        sensor.put("log.txt", f" end.\nLine {step}")
        if sensor.work():
            taken_at.append(step)
            assert texts(catalog)[1].endswith(f"Line {step - 1} end.\n")
    assert taken_at == [60, 120]
    assert sensor.settle() + sensor.work(after=600) == ["log.txt"]
    assert texts(catalog)[1].endswith("Line 129")


def test_the_last_line_follows_if_the_file_stops_just_as_it_is_taken(catalog, sensor):
    sensor.configure("[sensor]\ngrowing_seconds = 0")
    sensor.put("a.txt", "Whole.\nLast")
    assert sensor.work() == ["a.txt"]
    assert texts(catalog) == {1: "Whole.\n"}
    assert sensor.work() == ["a.txt"]
    assert texts(catalog) == {1: "Whole.\nLast"}


def test_a_book_that_is_still_being_copied_is_never_taken(sensor):
    for _ in range(5):
        sensor.put("book.pdf", "more\n")
        assert sensor.tick(after=300) == []


def test_a_session_that_pauses_between_messages_slows_to_one_attempt_in_ten_minutes(catalog, sensor):
    lines = sessions.claude_code(sessions.turns(80)).splitlines(keepends=True)
    taken_at = []
    for step in range(3 * len(lines)):
        if step % 3 == 0:
            sensor.put("s.jsonl", lines[step // 3])
        if sensor.work():
            taken_at.append(step)
    assert taken_at[:2] == [1, 4]
    assert len(taken_at) < 9
    assert taken_at[-1] - taken_at[-2] >= 60
    sensor.work(after=600)
    assert "Turn 79 " in texts(catalog)[1]


def test_a_changed_sidecar_restages_its_files_and_is_no_source(home, sensor):
    sensor.put("x/a.txt", "One.")
    sensor.put("x/b.txt", "Two.")
    sensor.put("c.txt", "Three.")
    sensor.settle()
    own = sensor.put("x/a.txt.vysol.json", '{"role": "first"}')
    assert sensor.settle() == ["a.txt"]
    sensor.put("x/vysol.json", '{"phase": "deep"}')
    assert sensor.settle() == ["a.txt", "b.txt"]
    own.unlink()
    assert sensor.settle() == ["a.txt"]
    (home.root / "vysol.json").write_text('{"namespace": "above"}')
    assert sensor.settle() == ["c.txt", "a.txt", "b.txt"]


def test_batches_follow_in_reading_order(sensor):
    sensor.configure("[sensor]\nbatch_files = 2")
    for number in (10, 9, 1, 2, 3):
        sensor.put(f"{number}.txt", f"Book {number}.")
    assert [sensor.work() for _ in range(4)] == [[], ["1.txt", "2.txt"], ["3.txt", "9.txt"], ["10.txt"]]


def test_a_tick_that_is_out_of_time_still_takes_one_file(sensor, monkeypatch):
    monkeypatch.setattr(tick, "STAGING_SECONDS", -1)
    sensor.put("a.txt", "One.")
    sensor.put("b.txt", "Two.")
    assert [sensor.work() for _ in range(3)] == [[], ["a.txt"], ["b.txt"]]


def test_a_large_file_is_copied_by_the_tick_so_that_the_run_needs_no_folder(catalog, sensor):
    path = sensor.put("a.json", '[{"role": "user", "content": "Hi"}' + " " * (65 << 20) + "]")
    sensor.tick()
    assert sensor.tick()
    path.unlink()
    sensor.work()
    assert texts(catalog) == {1: "User: Hi\n\n"}


def test_configured_folders_are_watched_without_the_home_that_they_hold(catalog, home, sensor, write):
    sensor.configure(f"[worlds.{WORLD}]\nfolders = ['..', 'missing']")
    write("a.txt", "Mine.")
    sensor.put("b.txt", "Theirs.", world="other")
    sensor.settle()
    assert sensor.settle() == []
    assert (texts(catalog), texts(catalog, "other")) == ({1: "Mine."}, {1: "Theirs."})


def test_a_folder_that_was_away_is_not_read_again_and_withdraws_nothing(catalog, sensor):
    folder = sensor.put("a.txt", "Text.").parent
    sensor.configure(f"[worlds.{WORLD}]")
    sensor.settle()
    away = folder.rename(folder.with_name(".away"))
    sensor.settle()
    away.rename(folder)
    assert (sensor.settle(), texts(catalog)) == ([], {1: "Text."})


def test_a_name_that_is_not_unicode_is_taken_once(sensor):
    name = os.fsdecode(b"caf\xe9|\n.txt")
    sensor.put(name, "Text.")
    assert sensor.settle() + sensor.settle() == [name]


def test_a_database_is_taken_for_what_its_log_adds_to_its_sessions(sensor, catalog):
    path = catalog.home.inbox / WORLD / "openclaw-agent.sqlite"
    with closing(sessions.openclaw_database(path, s1="a")) as db:
        assert sensor.settle() == [path.name]
        assert sensor.settle() == []
        db.execute("INSERT INTO auth_profile_store VALUES ('renewed')")
        assert sensor.work() + sensor.work(3600) == []
        before, taken = path.read_bytes(), []
        for count in range(2, 5):  # it never settles
            sessions.openclaw_database(path, s1="abcd"[:count]).close()
            taken += sensor.work(3600)
        assert set(taken) == {path.name} and path.read_bytes() == before
        assert texts(catalog)[1].endswith("Assistant: d\n\n")


def test_with_sync_a_file_that_left_is_withdrawn_but_not_before_its_new_name_has_settled(catalog, sensor):
    sensor.configure("[worlds.w]\nsync = true")
    moved, gone = sensor.put("a.txt", "First."), sensor.put("b.txt", "Second.")
    sensor.settle()
    moved = moved.rename(moved.with_name("c.txt"))
    gone.unlink()
    assert (sensor.work(), texts(catalog)) == ([], {1: "First.", 2: "Second."})
    assert (sensor.work(), texts(catalog)) == (["c.txt"], {1: "First."})
    sensor.put("b.txt", "Second.")
    assert (sensor.settle(), texts(catalog)) == (["b.txt"], {1: "First.", 2: "Second."})
    gone.unlink()
    assert (sensor.settle(), texts(catalog)) == ([], {1: "First."})
    moved.unlink()  # the folder is now empty
    assert (sensor.settle(), texts(catalog), len(list_attempts(catalog))) == ([], {1: "First."}, 4)


def test_a_folders_new_labels_have_its_files_taken_again(catalog, sensor):
    sensor.put("a.txt", "First.")
    sensor.settle()
    sensor.configure('[worlds.w]\nfolders = [{path = "inbox/w", labels = {release = 18}}]')
    assert sensor.settle() == ["a.txt"]
    with WorldReader(catalog, WORLD) as reader:
        assert reader.sources()[0].labels == {"release": "18"}
