from contextlib import closing
from itertools import islice

import duckdb
import psutil
import pytest

from tests import pipeline
from vysol_assets.attempt import preparation
from vysol_assets.attempt.record import read_attempt
from vysol_assets.attempt.table import read_table
from vysol_assets.errors import VysolError


@pytest.fixture
def attempt(catalog, write):
    files = write("a.txt", pipeline.prose(1)), write("b.md", "# Zoë\n\n" + pipeline.prose(2))
    key = pipeline.stage(catalog, *files, splitter={"chunk_size": 500})
    pipeline.prepare(catalog, key)
    return read_attempt(catalog, key)


def faults(catalog, attempt):
    names = ("chunk_ordering", "offset_continuity")
    return {name: set(preparation.check_attempt(catalog, attempt.key, name)["faults"]) for name in names}


def test_a_sound_table_passes_both_checks(catalog, attempt):
    assert faults(catalog, attempt) == {"chunk_ordering": set(), "offset_continuity": set()}


SECOND = "WHERE source_order = 1 AND chunk_number = 2"


@pytest.mark.parametrize(
    ("damage", "check", "fault"),
    [
        (f"UPDATE split_chunks SET chunk_number = 7 {SECOND}", "chunk_ordering", "misplaced_rows"),
        (f"INSERT INTO split_chunks FROM split_chunks {SECOND}", "chunk_ordering", "misplaced_rows"),
        ("DELETE FROM split_chunks WHERE source_order = 2", "chunk_ordering", "sources_without_chunks"),
        (f"UPDATE split_chunks SET attempt_id = 'other' {SECOND}", "chunk_ordering", "foreign_rows"),
        (f"DELETE FROM split_chunks {SECOND}", "offset_continuity", "gaps_or_overlaps"),
        (f"UPDATE split_chunks SET end_offset = end_offset + 1 {SECOND}", "offset_continuity", "wrong_lengths"),
        (f"UPDATE split_chunks SET overlap_text = 'x' {SECOND}", "offset_continuity", "wrong_overlap_texts"),
        (f"UPDATE split_chunks SET chunk_text = upper(chunk_text) {SECOND}", "offset_continuity", "sources_altered"),
        (f"UPDATE split_chunks SET chunk_text = NULL {SECOND}", "offset_continuity", "unplaced_rows"),
        ("DELETE FROM split_chunks WHERE start_offset > 1500", "offset_continuity", "sources_not_covered"),
    ],
)
def test_damage_fails_its_check(catalog, attempt, damage, check, fault):
    with duckdb.connect(attempt.workspace.table) as db:
        db.execute(damage)
    assert fault in faults(catalog, attempt)[check]


def test_an_empty_attempt_gives_a_valid_empty_table(catalog):
    key = pipeline.stage(catalog)
    pipeline.prepare(catalog, key)
    with duckdb.connect(read_attempt(catalog, key).workspace.table) as db:
        assert db.sql("SELECT count(chunk_text) FROM split_chunks").fetchall() == [(0,)]


@pytest.mark.parametrize("content", [None, b"not a database"])
def test_a_missing_or_unreadable_table_is_an_error_and_not_an_empty_result(attempt, content):
    attempt.workspace.table.unlink()
    if content:
        attempt.workspace.table.write_bytes(content)
    with pytest.raises(VysolError, match="split_table_missing"):
        list(read_table(attempt.workspace, "split_chunks"))


def test_a_failed_split_leaves_no_file(catalog, attempt):
    def fail_on_the_second(done, total):
        if done == 2:
            raise RuntimeError

    with pytest.raises(RuntimeError):
        preparation.split_attempt(catalog, attempt.key, progress=fail_on_the_second)
    assert sorted(path.name for path in attempt.workspace.root.iterdir()) == ["parsed", "staged"]


def test_splitting_again_gives_the_same_data_version(catalog, attempt):
    assert pipeline.prepare(catalog, attempt.key) == attempt.results["split"]["version"]


@pytest.mark.parametrize("overlap", [0, 1, 7, 19])
def test_overlaps_are_checked_in_characters_of_any_width(catalog, write, overlap):
    text = "".join(f"{'aé語🙂'[n % 4] * (n % 9)}{' \n'[n % 2]}" for n in range(300))
    key = pipeline.stage(catalog, write("a.txt", text), splitter={"chunk_size": 20, "overlap": overlap})
    pipeline.prepare(catalog, key)
    attempt = read_attempt(catalog, key)
    assert faults(catalog, attempt)["offset_continuity"] == set()
    with duckdb.connect(attempt.workspace.table) as db:
        db.execute(f"UPDATE split_chunks SET overlap_text = if(overlap_text = '', ' ', overlap_text[2:]) {SECOND}")
    assert faults(catalog, attempt)["offset_continuity"] == {"wrong_overlap_texts"}


def test_rows_too_heavy_for_the_usual_memory_limit_are_written_and_read_whole(catalog, write):
    light = [write(f"{n}.txt", f"Note {n}.") for n in range(2100)]  # a row group that is read before memory runs out
    heavy = write("heavy.txt", pipeline.prose(1, 100) * 2500)
    key = pipeline.stage(catalog, *light, heavy, splitter={"chunk_size": 100_000})
    pipeline.prepare(catalog, key)
    assert faults(catalog, read_attempt(catalog, key)) == {"chunk_ordering": set(), "offset_continuity": set()}


@pytest.mark.parametrize("taken", [1, None], ids=["abandoned", "whole"])
def test_a_read_lets_go_of_the_file_and_the_next_sees_it_as_it_then_is(attempt, taken):
    with closing(read_table(attempt.workspace, "split_chunks")) as batches:
        assert list(islice(batches, taken))
    assert str(attempt.workspace.table) not in {file.path for file in psutil.Process().open_files()}
    with duckdb.connect(attempt.workspace.table) as db:
        db.execute("UPDATE split_chunks SET chunk_text = 'other'")
    (batch,) = read_table(attempt.workspace, "split_chunks", ["chunk_text"])
    assert set(batch["chunk_text"].to_pylist()) == {"other"}
