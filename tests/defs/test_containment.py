import errno
import logging
import os
import re
import sqlite3
import sys
import threading
import warnings
from pathlib import Path

import dagster as dg
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

from tests.defs.toy_pipeline import NAMES, everything_kept, new_attempt, only, open_instance, run
from vysol_assets.defs import audit, gate
from vysol_assets.defs.containment import contained
from vysol_assets.errors import BAD_SETTING, Kind, VysolError, classify

CANARY = "zanzibar" + "-canary"
HEARD = "Workspaces swept: 3."
ATTEMPT = "a000012-3f9c1a2b"
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def escaping(error, expected=dg.Failure, **arguments):
    with pytest.raises(expected) as caught, contained(**arguments):
        try:
            raise ValueError(CANARY)
        except ValueError as cause:
            raise error from cause
    assert (caught.value.__cause__, caught.value.__context__) == (None, None)
    assert CANARY not in repr(caught.value)
    return caught.value


def classified(action):
    try:
        action()
    except Exception as error:
        return classify(error)
    pytest.fail("nothing was raised")


def test_a_failure_holds_the_problem_and_ids_while_the_detail_goes_to_the_callback():
    seen = []
    failure = escaping(VysolError(BAD_SETTING, CANARY, source=3), attempt=ATTEMPT, on_error=seen.append)
    assert {key: value.value for key, value in failure.metadata.items()} == {
        "attempt": ATTEMPT,
        "source": 3,
        "code": "bad_setting",
        "cause": BAD_SETTING.cause,
        "remedy": BAD_SETTING.remedy,
        "kind": "input",
        "command": f"vysol status --attempt {ATTEMPT}",
    }
    assert f"vysol status --attempt {ATTEMPT}" in failure.description
    assert [error.detail for error in seen] == [CANARY]
    assert not failure.allow_retries


@pytest.mark.parametrize(
    "error", [KeyError(CANARY), SystemExit(CANARY), dg.Failure(CANARY), ExceptionGroup(CANARY, [OSError(CANARY)])]
)
def test_any_exception_loses_its_message_even_if_the_callback_fails(error):
    failure = escaping(error, on_error=lambda _: int(CANARY))
    assert failure.metadata["code"].value == "unexpected"
    assert "command" not in failure.metadata


def test_nested_blocks_keep_the_first_problem():
    with pytest.raises(dg.Failure) as caught, contained(attempt=ATTEMPT), contained(source=1):
        raise VysolError(BAD_SETTING)
    assert caught.value.description.startswith(str(VysolError(BAD_SETTING, attempt=ATTEMPT, source=1)))


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, dg.DagsterExecutionInterruptedError])
def test_an_interrupt_stays_an_interrupt(interrupt):
    seen = []
    escaping(interrupt(CANARY), interrupt, on_error=seen.append)
    assert seen == []


def test_libraries_are_silent_inside_and_only_there(caplog, capsys):
    library = logging.getLogger("imported.later")
    with warnings.catch_warnings(record=True, action="always") as warned:
        with contained():
            handler = logging.StreamHandler(sys.stderr)
            library.addHandler(handler)
            library.error(CANARY)
            warnings.simplefilter("always")
            warnings.warn(CANARY, stacklevel=1)
            thread = threading.Thread(target=int, args=[CANARY])
            thread.start()
            thread.join()
        assert not warned
    assert CANARY not in caplog.text + capsys.readouterr().err
    assert "A background task raised" in caplog.text
    library.error("heard again")
    library.removeHandler(handler)
    assert "heard again" in caplog.text


def test_a_failed_run_keeps_neither_the_canary_nor_a_path_of_the_machine(tmp_path):
    def body(context):
        with contained(attempt=context.partition_key):
            context.log.info(HEARD)
            logging.getLogger("graphiti_core.driver").error(CANARY)
            gate.runs_of(CANARY, NAMES, CANARY)

    with open_instance(tmp_path) as instance:
        result = run(instance, new_attempt(instance), only("parsed_sources"), parsed_sources=body)
        kept = everything_kept(instance, result.run_id)
        assert "exception=AttributeError, module=vysol_assets.defs.gate, line=" in kept
        assert f"- {HEARD}" in kept
        for private in (CANARY, sys.prefix, str(tmp_path), os.path.dirname(__file__)):
            assert private not in kept
        secrets = audit.Secrets(names=set(re.findall(r"\w+", kept)), texts=[kept, "1"])
        assert audit.find_leaks(instance, [result.run_id], secrets) == []
    assert not any(CANARY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_full_sqlite_file_is_a_full_disk_also_through_sqlalchemy():
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("pragma max_page_count = 1")
        error = classified(lambda: connection.exec_driver_sql("create table t (x)"))
    assert (error.code, error.problem.kind) == ("disk_full", Kind.TRANSIENT)


@needs_full_device
@pytest.mark.parametrize(
    "write",
    [
        lambda: Path("/dev/full").write_bytes(b"x"),
        lambda: pq.write_table(pa.table({"x": [1]}), pa.OSFile("/dev/full", "wb")),
    ],
)
def test_a_write_with_no_space_is_a_full_disk(write):
    assert classified(write).code == "disk_full"


def test_duckdb_reports_a_full_disk_in_words_which_an_echoed_value_cannot_fake():
    words = os.strerror(errno.ENOSPC)
    assert classify(duckdb.IOException(f'IO Error: Could not write file "x": {words}')).code == "disk_full"
    with duckdb.connect() as connection:
        assert classified(lambda: connection.execute("select ?::int", [words])).code == "unexpected"
    assert classify(FileNotFoundError(errno.ENOENT, "No such file", words)).code == "unexpected"
    assert classify(sqlite3.OperationalError(words)).code == "unexpected"
