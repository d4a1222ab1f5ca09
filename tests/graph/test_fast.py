import numpy as np
import pytest

from tests.graphs import fault_codes
from tests.pipeline import GROUP, WORLD, commit, rows, stage
from tests.searching import found, indexed
from vysol_assets.catalog.worlds import read_world
from vysol_assets.cli import forecast
from vysol_assets.errors import VysolError
from vysol_assets.graph.step import extract_attempt
from vysol_assets.models.onnx import table
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.models.onnx.runtime import Model

STORY = "Marta Quill met Tobias Wren in Lisbon.\n"
FAST = {"extractor": "local", "graph": {"fast": True}}


@pytest.fixture(autouse=True)
def cheap_table(monkeypatch, tmp_path):
    """Random token vectors, as the real ones take seconds to make."""
    draw = np.random.default_rng(0).random
    monkeypatch.setattr(table, "_alone", lambda model, vocabulary, tokens: draw((len(tokens), 384), np.float32))
    monkeypatch.setattr(table, "cache_path", lambda name: tmp_path / "table.onnx")


def test_a_fast_world_loads_with_no_network_remembers_it_and_is_upgraded_by_a_rebuild(
    catalog, store, write, monkeypatch
):
    def likeness_to_the_networks_vector():
        (row,) = store.read(GROUP, "MATCH (n:Entity {name: 'Lisbon'}) RETURN n.name_embedding AS vector")
        return load_embedder().embed(["Lisbon"])[0] @ row["vector"]

    with monkeypatch.context() as patched:
        patched.delattr(Model, "run")
        indexed(catalog, write("a.txt", STORY), **FAST)
        indexed(catalog, write("b.txt", "The harbour froze in winter.\n"), extractor="local")
    names = "SELECT name, kind FROM entities ORDER BY name"
    assert rows(catalog, names) == [("Lisbon", "Other"), ("Marta Quill", "Other"), ("Tobias Wren", "Other")]
    assert likeness_to_the_networks_vector() < 0.5 and fault_codes(catalog, store) == set()

    with pytest.raises(VysolError, match="needs_rebuild"):
        indexed(catalog, extractor="local", graph={"fast": False})
    assert indexed(catalog, extractor="local", graph={"fast": False}, rebuild=True)["passages_embedded"] == 2
    assert rows(catalog, names) == [("Lisbon", "Location"), ("Marta Quill", "Person"), ("Tobias Wren", "Person")]
    assert likeness_to_the_networks_vector() > 0.99 and "table" not in read_world(catalog, WORLD).embedder


def test_a_search_has_the_network_read_the_passages_that_lead(catalog, store, write):
    indexed(catalog, write("a.txt", STORY), write("b.txt", "The harbour froze in winter.\n"), **FAST)
    assert found(catalog, "an icy port", mode="semantic")[0] == "The harbour froze in winter."
    assert found(catalog, "two people meeting, Portugal", mode="semantic")[0] == STORY.strip()
    assert found(catalog, "compiler optimization", mode="semantic") == []


def test_a_tables_vector_rests_on_all_of_its_text_and_on_no_other():
    embedder, long = table.load_table(), "harbour " * 5000
    vectors = embedder.embed(["", "harbour", long + "winter " * 5000, long])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1) and (vectors[1] == embedder.embed(["harbour"])).all()
    assert vectors[1] @ vectors[3] > 0.999 > vectors[1] @ vectors[2]


def test_a_damaged_table_is_made_again(tmp_path):
    (tmp_path / "table.npy").write_bytes(b"\x93NUMPY")
    assert table.load_table.__wrapped__().embed(["harbour"]).shape == (1, 384)


@pytest.mark.parametrize(("seconds", "told"), [(30, ""), (300, "about 5 minutes."), (7200, "--fast --rebuild.")])
def test_a_long_load_is_announced_and_a_very_long_one_offers_fast(catalog, write, monkeypatch, seconds, told):
    key = stage(catalog, write("a.txt", STORY.lower()), graph={"extractor": "local"})
    commit(catalog, key)
    extract_attempt(catalog, key)
    monkeypatch.setattr(forecast, "usable_cores", lambda: 1)
    monkeypatch.setitem(forecast._CHARACTERS_A_SECOND, False, len(STORY) / seconds)
    line = forecast.forecast(catalog, WORLD)
    assert line.endswith(told) and bool(line) == bool(told)
