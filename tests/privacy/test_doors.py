"""What gets out through the command line and the Python API."""

import json
import logging
import shutil
import subprocess
import sys

import pytest

import vysol_assets
from tests.pipeline import commit, stage
from tests.scripted_llm import completion
from vysol_assets import api
from vysol_assets.catalog.connection import Catalog

REPLY = "Xqzcanary\x1b]0;title\x07"


@pytest.mark.parametrize("command", [["retry"], ["verify", "--repair"]], ids=" ".join)
def test_graphitis_complaint_of_a_reply_stays_off_the_terminal(command, home, server, vysol, write):
    edge = {"source_entity_name": "Anna", "target_entity_name": "Bert", "relation_type": "KNOWS", "fact": "They met."}
    answer = completion(json.dumps({"edges": [edge | {"invalid_at": REPLY}]}))
    vysol("ingest", write("a.txt", "Anna met Bert."), "--no-summaries")
    with Catalog(home) as catalog, catalog.write() as db:
        for table in ("answers", "findings"):
            db.exec_driver_sql(f"DELETE FROM {table}")
        db.exec_driver_sql("UPDATE episodes SET extracted = false")
    shutil.rmtree(home.graph)
    server.calls.clear()
    server.intercept = lambda call: answer if call.kind == "ExtractedEdges" else None
    # In a process of its own, since pytest takes over logging.
    done = subprocess.run([sys.executable, "-m", "vysol_assets", *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert server.of_kind("ExtractedEdges")
    assert "Xqzcanary" not in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize("before", [["status"], ["ingest", "--chunk-size"], []], ids=str)
def test_a_file_name_in_a_usage_error_stays_one_line_of_text(vysol, before):
    said = vysol(*before, "a\x1b[2J\nforged.md", status=2).err
    assert "\x1b" not in said
    assert "[2J" in said.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "code"),
    [(["chunks", "--world", "absent"], "no_such_world"), (["chunks", "--no-such"], "bad_usage"), (["x"], "bad_usage")],
)
def test_under_json_an_error_is_also_a_record(catalog, vysol, words, code):
    record = vysol(*words, "--json", status=2).row
    assert (record["code"], record["kind"]) == (code, "input")
    assert vysol(*words, status=2).out == ""


def test_a_file_called_like_the_flag_asks_for_no_json(vysol):
    assert vysol("split", "--", "--json", status=2).out == ""


@pytest.mark.parametrize(
    "name", ["connect", "sources", "chunks", "episodes", "search", "ask", "entities", "mentions", "facts", "diff"]
)
def test_the_python_api_neither_logs_nor_raises_a_librarys_words(caplog, catalog, monkeypatch, name, write):
    def fail(*_):
        logging.getLogger("some.library").error(REPLY)
        raise ValueError(REPLY)

    commit(catalog, stage(catalog, write("a.txt", "Text."), world="default"))
    monkeypatch.setattr(api, "open_sql", fail)
    monkeypatch.setattr(api, "compared", fail)
    monkeypatch.setattr(api, "open_knowledge", fail)
    monkeypatch.setattr("vysol_assets.retrieval.search.Searcher", fail)
    with pytest.raises(vysol_assets.VysolError) as caught:
        getattr(vysol_assets, name)("default")
    assert (caught.value.__cause__, caught.value.__context__) == (None, None)
    assert "Xqzcanary" not in caught.value.explain() + caplog.text
