import itertools
import os

import pytest

from tests.pipeline import WORLD, add, commit, prepare, prose, stage, texts
from vysol_assets.attempt import commit as committing
from vysol_assets.attempt.record import read_attempt
from vysol_assets.errors import VysolError
from vysol_assets.world.integrity import check_files
from vysol_assets.world.reader import WorldReader

A, B, C = prose(1), prose(2), prose(3)


def stored_files(home):
    return sorted(path for path in home.world(WORLD).rglob("*") if path.is_file())


def test_books_are_numbered_in_staged_order_across_attempts(catalog, write):
    add(catalog, write("z.txt", A), write("a.txt", B))
    add(catalog, write("z.txt", A), write("m.txt", C))
    assert texts(catalog) == {1: A, 2: B, 3: C}


def test_an_unchanged_source_is_skipped_and_stores_nothing(catalog, home, write):
    add(catalog, write("a.txt", A))
    before = stored_files(home)
    result = add(catalog, write("a.txt", A.replace("\n", "\r\n")))
    assert (result["unchanged"], result["added"], result["chunks"]) == (1, 0, 0)
    assert stored_files(home) == before


def test_a_changed_source_keeps_its_book_number(catalog, write):
    add(catalog, write("a.txt", A), write("b.txt", B))
    assert add(catalog, write("a.txt", C))["revised"] == 1
    assert texts(catalog) == {1: C, 2: B}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_then_b_then_a_ends_at_a_in_whatever_order_the_attempts_run(catalog, write, order):
    keys = [stage(catalog, write("a.txt", text)) for text in (A, B, A)]
    for number in order:
        commit(catalog, keys[number])
    assert texts(catalog) == {1: A}


def test_two_files_of_one_name_are_two_sources(catalog, write):
    add(catalog, write("one/a.txt", A), write("two/a.txt", B))
    with WorldReader(catalog, WORLD) as reader:
        assert len({reader.chunk(source, 1).key for source in reader.sources()}) == 2


def test_a_new_path_with_the_bytes_of_a_current_source_is_a_duplicate(catalog, write):
    assert add(catalog, write("a.txt", A), write("copy.txt", A))["duplicate"] == 1
    assert add(catalog, write("moved.txt", A))["duplicate"] == 1
    assert texts(catalog) == {1: A}


def test_bytes_that_their_source_gives_up_in_the_same_attempt_are_no_duplicate(catalog, write):
    add(catalog, write("a.txt", A))
    add(catalog, write("old.txt", A), write("a.txt", B))
    assert texts(catalog) == {1: B, 2: A}


def test_a_file_changed_or_deleted_after_staging_is_committed_as_it_was_staged(catalog, write):
    first, second = write("a.txt", A), write("b.txt", B)
    key = stage(catalog, first, second)
    first.write_text(C)
    second.unlink()
    commit(catalog, key)
    assert texts(catalog) == {1: A, 2: B}


def test_a_swept_attempt_is_staged_again_from_its_manifest(catalog, write):
    key = stage(catalog, write("a.txt", A))
    read_attempt(catalog, key).workspace.remove()
    commit(catalog, key)
    assert texts(catalog) == {1: A}


def test_settings_left_out_are_the_locked_ones_and_others_are_refused_with_both_values(catalog, write):
    add(catalog, write("a.txt", A), splitter={"chunk_size": 500})
    assert add(catalog, write("b.txt", B))["chunks"] > len(B) / 500
    with pytest.raises(VysolError, match="locked_chunk_size=500, asked_chunk_size=900"):
        stage(catalog, write("c.txt", C), splitter={"chunk_size": 900})


def test_an_attempt_split_before_another_locked_the_world_is_refused(catalog, write):
    key = stage(catalog, write("a.txt", A), splitter={"chunk_size": 900})
    version = prepare(catalog, key)
    add(catalog, write("b.txt", B), splitter={"chunk_size": 500})
    with pytest.raises(VysolError, match="settings_locked"):
        committing.commit_attempt(catalog, key, lambda: version)
    assert texts(catalog) == {1: B}


def test_an_empty_attempt_locks_nothing(catalog, write):
    add(catalog, splitter={"chunk_size": 500})
    assert add(catalog, write("a.txt", A), splitter={"chunk_size": 4000})["chunks"] == 1


def test_a_commit_that_fails_at_its_last_statement_leaves_no_trace(catalog, home, write, monkeypatch):
    add(catalog, write("a.txt", A))
    before = stored_files(home)
    key = stage(catalog, write("a.txt", B), write("c.txt", C))
    version = prepare(catalog, key)
    with monkeypatch.context() as patched:
        patched.setattr(committing, "record_result", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            committing.commit_attempt(catalog, key, lambda: version)
    assert (texts(catalog), stored_files(home)) == ({1: A}, before)
    commit(catalog, key)
    assert texts(catalog) == {1: B, 2: C}


def test_committing_again_changes_nothing_even_when_superseded(catalog, home, write):
    key = stage(catalog, write("a.txt", A))
    commit(catalog, key)
    add(catalog, write("a.txt", B))
    assert commit(catalog, key)["recorded"]
    assert texts(catalog) == {1: B}
    assert list(home.attempts.iterdir()) == []


def test_a_reader_keeps_the_revision_that_it_began_with(catalog, write):
    add(catalog, write("a.txt", A))
    with WorldReader(catalog, WORLD) as reader:
        (source,) = reader.sources()
        add(catalog, write("a.txt", B))
        assert reader.text(source) == A


def test_a_file_name_that_is_not_unicode_is_one_source_every_time(catalog, write):
    path = write(os.fsdecode(b"caf\xe9 'x'.txt"), A)
    add(catalog, path)
    assert add(catalog, path)["unchanged"] == 1


def test_headings_are_kept_with_the_commit(catalog, write):
    add(catalog, write("a.md", f"# One\n\n{A}## Two\n\n{B}"))
    with WorldReader(catalog, WORLD) as reader:
        assert [(span.label, span.level) for span in reader.spans(*reader.sources())] == [("One", 1), ("Two", 2)]


@pytest.mark.parametrize(
    ("damage", "code"), [(os.unlink, "file_missing"), (lambda p: os.truncate(p, 9), "file_altered")]
)
@pytest.mark.parametrize("folder", ["chunks", "copies"])
def test_verification_finds_a_missing_or_altered_file(catalog, home, write, damage, code, folder):
    add(catalog, write("a.txt", A))
    with WorldReader(catalog, WORLD) as reader:
        assert list(check_files(reader)) == []
    damage(next((home.world(WORLD) / folder).iterdir()))
    with WorldReader(catalog, WORLD) as reader:
        assert code in {finding.code for finding in check_files(reader)}


def test_worlds_whose_names_differ_only_in_case_cannot_both_exist(catalog, write):
    add(catalog, write("a.txt", A))
    with pytest.raises(VysolError, match="world_name_taken"):
        stage(catalog, write("a.txt", A), world=WORLD.upper())


def test_book_numbers_run_on_from_one_batch_of_rows_to_the_next(catalog, write, monkeypatch):
    monkeypatch.setattr("vysol_assets.catalog.connection.AT_ONCE", 2)
    add(catalog, write("2.txt", prose(2)))
    add(catalog, *(write(f"{n}.txt", prose(n)) for n in range(1, 6)))
    assert texts(catalog) == dict(enumerate(map(prose, (2, 1, 3, 4, 5)), 1))
