import signal
import subprocess
import sys
from functools import partial

import pytest

from tests.pipeline import WORLD, commit, ingest, stage


@pytest.fixture
def sql(vysol, catalog):
    commit(catalog, stage(catalog, world="default"))
    return lambda query, *more, **expected: vysol("sql", query, *more, **expected)


def test_rows_come_as_a_table_or_as_json(catalog, write, sql):
    ingest(catalog, write("a.txt", "吾輩\nis a cat."), write("b.txt", "Long. " * 20))
    query = "SELECT text, book_number AS n FROM episodes ORDER BY n"
    assert sql(query, "--world", WORLD, "--json").rows[0] == {"text": "吾輩\nis a cat.", "n": 1}
    shown = sql(query, "--world", WORLD)
    assert shown.out.splitlines()[2:] == [f"吾輩 is a cat.{' ' * 48}1", f"{('Long. ' * 10)[:59]}…  2"]
    assert shown.err == "2 rows; --json gives long values whole.\n"


def test_a_table_reads_no_markup_and_is_not_cut_to_the_terminal(sql, monkeypatch):
    for name, value in (("COLUMNS", "20"), ("TERM", "dumb"), ("FORCE_COLOR", "1")):
        monkeypatch.setenv(name, value)
    cell = "[red]a[/] :smile: " + "x" * 40
    lines = sql(f"SELECT '{cell}' AS \"[b]\", '{cell}' AS b").out.splitlines()
    assert lines == [f"{'[b]':58}  b", f"{'-' * 59} {'-' * 58}", f"{cell}  {cell}"]


def test_json_is_valid_and_loses_no_column(sql):
    query = "SELECT 1 a, 2 a, 3 a_1, 1.5 d, ['nan'::DOUBLE] n, 'A'::BLOB b, TIMESTAMPTZ '2024-01-01 01:00+01' t"
    assert sql(query, "--json").row == {
        "a": 1,
        "a_2": 2,
        "a_1": 3,
        "d": 1.5,
        "n": [None],
        "b": "41",
        "t": "2024-01-01T00:00:00+00:00",
    }


@pytest.mark.parametrize(
    "query",
    ["DESCRIBE chunks", "SUMMARIZE sources", "EXPLAIN FROM chunks", "PIVOT (SELECT 'x' a) ON a", "SHOW TABLES;"],
)
def test_every_kind_of_question_is_answered(sql, query):
    assert sql(query).out


@pytest.mark.parametrize(
    "query",
    [
        *("", "DROP VIEW chunks", "DELETE FROM sources; SELECT 1", "COPY chunks TO 'out.csv'", "ATTACH 'out.db'"),
        *("EXPLAIN ANALYZE COPY chunks TO 'out.csv'", "SET enable_external_access = true; SELECT 1", "SELECT '\udcff'"),
    ],
)
def test_what_is_no_question_is_refused_and_writes_nothing(sql, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sql(query, status=2).out == ""
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_neither_values_nor_errors_act_on_the_terminal(sql):
    assert "\\u001b[2J" in sql("SELECT chr(27) || '[2J'").out
    failed = sql("SELECT (chr(27) || '[2J')::INT", status=2)
    assert "Conversion Error" in failed.err and "\x1b" not in failed.err


def test_ctrl_c_stops_a_query_that_would_run_for_hours(sql):
    query = "FROM range(1_000_000_000_000_000) WHERE range < 200_000 OR random() < 0"
    command = [sys.executable, "-u", "-m", "vysol_assets", "sql", "--json", query]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen(command, preexec_fn=heed, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        try:
            assert running.stdout.readline() == b'{"range": 0}\n'
            running.send_signal(signal.SIGINT)
            running.communicate(timeout=60)
        finally:
            running.kill()
    assert running.returncode == 130
