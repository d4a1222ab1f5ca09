"""A home of each released format opens whole. These archives are never made again."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.graphs import column, entities
from vysol_assets.graph.store import open_store

RELEASED_FORMATS = [1]


@pytest.fixture(params=RELEASED_FORMATS)
def stored(request, home):
    with tarfile.open(Path(__file__).with_name(f"format_{request.param}.tar.gz")) as archive:
        archive.extractall(home.root, filter="data")
    return json.loads((home.root / "expected.json").read_text())


def test_it_holds_all_that_it_held(stored, home, vysol):
    assert vysol("verify", "--json").row["episodes_loaded"] == 4
    for words, expected in stored:
        rows = vysol(*words, "--json").rows
        assert [{name: row[name] for name in old} for row, old in zip(rows, expected, strict=True)] == expected
    assert "compass" in vysol("search", "compass", "--world", "stories", "--limit", 1, "--json").row["text"]
    with open_store(home) as store:
        assert "Marta Quill" in entities(store, "vysol_stories")
        assert entities(store, "vysol_notes") == ["Anna", "Assistant", "Boris", "Oslo", "Rome", "User"]


def test_it_takes_new_work(stored, home, write, server, vysol):
    ended = "MATCH ()-[e:RELATES_TO]->() WHERE e.invalid_at IS NOT NULL RETURN e.fact"
    with open_store(home) as store:
        assert column(store, ended, "vysol_notes") == ["Anna lives in Oslo since 2001."]
        vysol("forget", "chat.json", "--world", "notes", "--yes")
        assert column(store, ended, "vysol_notes") == []
    assert vysol("ingest", write("new.txt", "Anna met Erik."), "--world", "notes", "--json").row["episodes_loaded"] == 1
    assert [row["book_number"] for row in vysol("chunks", "--world", "notes", "--json").rows] == [1, 4]
    assert vysol("gc", "--json").row["revisions_dropped"] == 1
    assert vysol("verify", "--json").row["ok"]


def test_it_is_private_once_it_has_been_opened(stored, home, vysol):
    home.root.chmod(0o755)
    vysol("status")
    assert home.root.stat().st_mode & 0o777 == 0o700
