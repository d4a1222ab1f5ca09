"""Homes and machines that are out of the ordinary: each works, or gives its own cause."""

import os
import platform
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest
import redis
from dagster._core.storage.sqlite import create_db_conn_string
from sqlalchemy import make_url

from tests.disks import read_only
from tests.pipeline import prose
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store

NONE = ("--extractor", "none")
GROWS_THE_GRAPH = """
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home
with open_store(Home.from_environment()) as store:
    store.write("g", ["CREATE (:Kept {text: $text})"], {"text": "x" * 200_000})
"""


def limited(size, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return subprocess.run(
        [sys.executable, "-B", *map(str, arguments)], preexec_fn=limit, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ["a?b=c", "a%20b #1", 'it\'s "[x]*" {a,b} é', "a\\b $HOME;:~"])
def test_a_home_of_any_name_works_and_nothing_is_written_beside_it(monkeypatch, name, tmp_path, vysol, write):
    monkeypatch.setenv("VYSOL_HOME", str(tmp_path / "homes" / name))
    book = write("a.txt", prose(1))
    assert vysol("ingest", book, *NONE, "--json").row["episodes_loaded"] == 1
    assert vysol("search", "river", "--json").rows
    assert vysol("sql", "SELECT count(*) AS n FROM chunks", "--json").row == {"n": 1}
    vysol("verify")
    vysol("forget", book, "--yes")
    vysol("gc")
    assert os.listdir(tmp_path / "homes") == [name]


def test_dagster_and_duckdb_still_misread_a_question_mark_in_a_path(tmp_path):
    """When either half fails, its remedy in `file_storage` or `attaching` can go."""
    folder = tmp_path / "a?b"
    folder.mkdir()
    assert make_url(create_db_conn_string(str(folder), "runs")).database == str(tmp_path / "a")
    with duckdb.connect(folder / "table") as db, pytest.raises(duckdb.Error, match=r"a\.wal\?b"):
        db.execute("CREATE TABLE t AS SELECT 1")


@pytest.mark.parametrize(
    ("name", "code"),
    [("x" * 256, "path_too_long"), ("/".join(["x" * 99] * 5), "path_too_long"), ("\udcff", "bad_setting")],
    ids=["long name", "long path", "not UTF-8"],
)
def test_a_home_that_cannot_work_is_refused_before_it_is_made(code, monkeypatch, name, tmp_path, vysol, write):
    monkeypatch.setenv("VYSOL_HOME", str(tmp_path / "homes" / name))
    assert vysol("ingest", write("a.txt", "Text."), *NONE, "--json", status=2).row["code"] == code
    assert not (tmp_path / "homes").exists()


def test_the_longest_home_that_is_accepted_works(monkeypatch, tmp_path, vysol, write):
    monkeypatch.setenv("VYSOL_HOME", f"{tmp_path}/{'/'.join(['x' * 99] * 5)}"[:429] + "x")
    assert vysol("ingest", write("a.txt", "Text."), *NONE, "--json").row["episodes_loaded"] == 1


def test_a_read_only_home_is_read_and_refuses_writers_with_that_cause(home, vysol, write):
    book = write("a.txt", prose(1))
    vysol("ingest", book, *NONE)
    with read_only(home.root):
        for words in (["status"], ["chunks"], ["episodes"], ["sql", "FROM chunks"], ["ingest", book, "--dry-run"]):
            assert vysol(*words, "--json").rows
        assert vysol("search", "river", "--json").rows
        assert vysol("verify", "--json").row["ok"]
        with open_store(home) as store:
            assert store.read("vysol_default", "MATCH (p:Episodic) RETURN p.content AS text") == [{"text": prose(1)}]
        for words in (["ingest", book], ["retry"], ["forget", book, "--yes"], ["gc"], ["ui"]):
            assert "[read_only]" in vysol(*words, status=2).err


@pytest.mark.parametrize("kilobytes", [8, 400, 1000], ids=["the catalog", "a copy", "the split table"])
def test_a_limit_on_file_size_is_named(kilobytes, write):
    done = limited(kilobytes << 10, "-m", "vysol_assets", "ingest", write("a.txt", prose(1, 3000)), *NONE)
    assert (done.returncode, "[file_size_limit]" in done.stderr) == (1, True), done.stderr


def test_a_limit_on_file_size_that_ends_the_graph_server_is_named():
    assert "[file_size_limit]" in limited(100_000, "-c", GROWS_THE_GRAPH).stderr


@pytest.mark.parametrize("damage", ["its head", "the table of runs"])
def test_a_damaged_runs_db_is_named_and_the_remedy_works(damage, home, tmp_path, vysol, write):
    words, file = ("ingest", write("a.txt", "Text."), *NONE, "--no-graph"), home.dagster / "history" / "runs.db"
    vysol(*words)
    with closing(sqlite3.connect(file)) as db:
        query = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'runs'"
        (offset,) = db.execute(query).fetchone()
    with file.open("r+b") as opened:
        opened.seek(0 if damage == "its head" else offset)
        opened.write(b"garbage" * 100)
    assert "[dagster_damaged]" in vysol(*words, status=1).err
    shutil.move(home.dagster, tmp_path / "away")
    vysol(*words)


def test_the_release_of_redis_that_cannot_use_a_socket_is_named(home, monkeypatch):
    monkeypatch.setattr(redis, "__version__", "8.0.0")
    with pytest.raises(VysolError, match="redis_unusable"), open_store(home):
        pass


@pytest.mark.skipif(sys.platform == "darwin", reason="the real machine would show through")
def test_an_intel_mac_is_told_to_use_a_graph_server(home, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(VysolError, match=r"graph_unsupported.*VYSOL_GRAPH_URL"):
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(platform, "machine", lambda: "x86_64")
        with open_store(home):
            pass
