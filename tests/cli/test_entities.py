"""`vysol entities` and `vysol export`."""

import json

import networkx
import pyarrow.parquet as pq
import pytest

import vysol_assets
from tests.pipeline import commit, resolve, stage, texts

FIRST = "# Ferry\n\nMarta Quill married Tobias Wren. Later Wren <b>&amp; \x1b[31m thanked Marta Quill in Oslo.\n"
SECOND = "Ines Calloway met Marta Quill.\n"


@pytest.fixture(autouse=True)
def world(catalog, write):
    resolve(catalog, write("a.md", FIRST), write("b.txt", SECOND), world="default")


def test_entities_are_listed_and_one_is_shown_by_any_of_its_names(catalog, vysol):
    listed = vysol("entities", "--kind", "person", "--json").rows
    assert [(row["name"], row["mentions"]) for row in listed] == [
        ("Marta Quill", 3),
        ("Tobias Wren", 2),
        ("Ines Calloway", 1),
    ]
    assert list(vysol_assets.entities().query("kind == 'Person'")["entity_id"]) == [row["entity_id"] for row in listed]
    wren, text = vysol("entities", "wren", "--json").row, texts(catalog, "default")[1]
    assert (wren["aliases"], wren["facts"][0]["relation"]) == (["Tobias Wren", "Wren"], "MARRIED")
    assert all(text[fact["start"] : fact["end"]] == fact["text"] for fact in wren["facts"])
    shown = vysol("entities", "Tobias").out
    assert "Marta Quill MARRIED Tobias Wren" in shown and "(a.md, book 1, chunk 1," in shown and "\x1b" not in shown


def test_what_lies_beyond_the_bound_is_as_if_it_did_not_exist(vysol, tmp_path):
    later, absent = (vysol("entities", name, "--until", 1, status=2).err for name in ("Ines", "Nobody"))
    assert later == absent and "no_such_entity" in later
    vysol("export", "--format", "jsonl", "--output", tmp_path / "g.jsonl", "--until", 1)
    assert "Marta" in (written := (tmp_path / "g.jsonl").read_text()) and "Ines" not in written
    assert set(vysol_assets.mentions(until=1)["book_number"]) == {1}


def test_each_format_holds_what_sql_does(vysol, tmp_path):
    for kind in ("graphml", "parquet", "jsonl"):
        assert vysol("export", "--format", kind, "--output", tmp_path / kind, "--json").row["entities"] == 4
    lines = [json.loads(line) for line in (tmp_path / "jsonl").read_text().splitlines()]
    with vysol_assets.connect() as db:
        tables = {
            name: db.sql(f"FROM {name}").to_arrow_table().to_pylist()
            for name in ("entities", "mentions", "facts", "sections")
        }
    for name, held in tables.items():
        assert sorted(map(str, pq.read_table(tmp_path / "parquet" / f"{name}.parquet").to_pylist())) == sorted(
            map(str, held)
        )
        assert len([line for line in lines if line["table"] == name]) == len(held) > 0
    graph = networkx.read_graphml(tmp_path / "graphml", force_multigraph=True)
    assert {node: (data["label"], data["mentions"]) for node, data in graph.nodes(data=True)} == {
        row["entity_id"]: (row["name"], row["mentions"]) for row in tables["entities"]
    }
    assert set(graph.edges) == {(row["subject_id"], row["object_id"], row["fact_id"]) for row in tables["facts"]}
    assert any("<b>&amp; " in text for *_, text in graph.edges(data="text"))
    assert (tmp_path / "graphml").stat().st_mode & 0o777 == 0o600


def test_a_source_is_not_overwritten(vysol, tmp_path):
    source = tmp_path / "files" / "b.txt"
    for kind in ("jsonl", "parquet"):
        assert "bad_output" in vysol("export", "--format", kind, "--output", source, status=2).err
    assert source.read_text() == SECOND


def test_a_source_that_the_graph_has_not_reached_is_told_of(catalog, vysol, write):
    assert vysol("entities").err == ""
    commit(catalog, stage(catalog, write("c.txt", "Edmund Harrow came."), world="default"))
    assert "until vysol retry has run: 1 source" in vysol("entities").err
    assert vysol("entities", "--until", 2).err == ""
