"""A Parquet file that is missing or cut short."""

import json
import os
import shutil

import pytest

from tests.economies import LONG
from tests.graphs import sagas
from tests.pipeline import WORLD, commit, prose, stage, texts
from tests.sessions import chatgpt_conversation, turns
from vysol_assets.graph.drivers import open_store

A, B, C = f"# Tea\n\n{prose(1)}", prose(2), prose(3)
INGEST = ("--world", WORLD, "--extractor", "none", "--json")


@pytest.fixture
def folder(write, vysol):
    write("conversations.json", json.dumps([chatgpt_conversation(turns(n), f"s{n}") for n in (2, 3)]))
    folder = [write("a.md", A), write("b.txt", B)][0].parent
    vysol("ingest", folder, *INGEST)
    return folder


def damage(home, part="chunks", how=os.unlink):
    for path in list((home.world(WORLD) / part).iterdir()):
        how(path)


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def revisions(vysol):
    return vysol(
        "sql", "SELECT * FROM sources JOIN chunks USING (book_number) ORDER BY ALL", *INGEST[:2], "--json"
    ).rows


REPAIRS = [
    (*harm, left)
    for harm in (("chunks", os.unlink), ("chunks", cut_short), ("spans", cut_short))
    for left in ("copies", "originals")
]


@pytest.mark.parametrize(("part", "how", "left"), REPAIRS if LONG else [REPAIRS[0], *REPAIRS[3:5]])
def test_a_repair_restores_the_revisions_from_the_copies_or_the_originals(home, folder, vysol, part, how, left):
    before = revisions(vysol)
    damage(home, part, how)
    shutil.rmtree(folder) if left == "copies" else damage(home, "copies")
    assert "--repair mends this" in vysol("verify", status=1).out
    report = vysol("verify", "--repair", "--json").row
    assert (len(report["restored"]), report["read_anew"], revisions(vysol)) == (4, [], before)


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_ingesting_the_originals_restores_them(home, folder, vysol, flags):
    before = revisions(vysol)
    damage(home)
    assert "is not counted" in vysol("ingest", folder, "--dry-run", *INGEST).err
    report = vysol("ingest", folder, *flags, *INGEST).row
    assert (report["sources_restored"], report["sources_unchanged"], revisions(vysol)) == (4, 4, before)
    assert vysol("verify", "--json").row["ok"]


def test_a_text_that_is_not_to_be_had_gets_a_new_revision_and_that_is_said(catalog, home, folder, write, vysol):
    damage(home), damage(home, "copies")
    write("b.txt", C)
    assert f"{folder / 'b.txt'} has a new revision" in vysol("verify", "--repair").out
    assert (texts(catalog)[1], texts(catalog)[2]) == (A, C)
    write("b.txt", B)
    assert vysol("ingest", folder, *INGEST).row["sources_revised"] == 1
    vysol("gc")
    assert vysol("verify", "--json").row["ok"]


def test_a_source_that_cannot_be_mended_stops_no_other_and_keeps_its_episodes(catalog, home, folder, write, vysol):
    damage(home), damage(home, "copies")
    (folder / "b.txt").unlink()
    with open_store(home) as store:
        before = sagas(store)
        found = vysol("verify", "--repair", status=1).out
        assert sagas(store) == before
    assert f"{folder / 'b.txt'} do not join" in found and "or forget those sources" in found
    vysol("ingest", write("c.txt", C), "--rebuild", *INGEST)
    report = vysol("ingest", write("d.txt", prose(4)), *INGEST).row
    assert (report["episodes_loaded"], report["sources_damaged"]) == (1, 1)
    vysol("forget", "b.txt", "--yes", *INGEST[:2])
    assert vysol("verify", "--repair", "--json").row["ok"]


def test_a_world_that_has_no_graph_is_mended_too(catalog, home, write, vysol):
    commit(catalog, stage(catalog, write("a.md", A)))
    damage(home)
    vysol("verify", "--repair")
    assert texts(catalog) == {1: A}
