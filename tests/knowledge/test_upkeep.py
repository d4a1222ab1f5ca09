import shutil

import pytest

import vysol_assets
from tests.graphs import facts
from tests.pipeline import WORLD, forget, ingest, rows
from tests.traces import holders
from vysol_assets.catalog.schema import vectors
from vysol_assets.errors import VysolError
from vysol_assets.graph.drivers import open_store
from vysol_assets.maintenance.gc import collect
from vysol_assets.models.onnx.runtime import Model

FACTS = "SELECT subject, object, text FROM facts ORDER BY ALL"


@pytest.fixture
def world(catalog, write):
    paths = write("a.txt", "Marta Quill met Tobias Wren."), write("b.txt", "Xqzwyrd Holt thanked Marta Quill in Oslo.")
    ingest(catalog, *paths, extractor="local")
    return catalog.home.world(WORLD) / "tables"


def no_model(monkeypatch):
    monkeypatch.delattr(Model, "run")


def test_forgetting_needs_no_model_and_leaves_no_name_sentence_or_vector(catalog, store, world, monkeypatch):
    no_model(monkeypatch)
    forget(catalog, "b.txt")
    collect(catalog, [WORLD], lambda key: False)
    assert holders(catalog.home, "Xqzwyrd") == []
    assert len(catalog.rows(vectors.select())) == 3
    assert (
        rows(catalog, FACTS)
        == [fact[:3] for fact in facts(store)]
        == [("Marta Quill", "Tobias Wren", "Marta Quill met Tobias Wren.")]
    )


def test_a_lost_store_and_lost_tables_are_made_again_with_no_model(catalog, home, world, monkeypatch):
    before = rows(catalog, FACTS)
    shutil.rmtree(home.graph)
    shutil.rmtree(world)
    assert rows(catalog, FACTS) == before
    with monkeypatch.context() as patched:
        no_model(patched)
        ingest(catalog, extractor="local")
    with open_store(home) as store:
        assert [fact[:3] for fact in facts(store)] == before
        assert store.read("vysol_w", "MATCH (n:Entity) WHERE n.name_embedding IS NULL RETURN n") == []
    assert {path.name.split(".")[1] for path in world.iterdir()} == {"things", "mentions", "facts"}


@pytest.mark.parametrize("mended_by", ["repair", "ingest"])
def test_a_damaged_table_is_refused_leaves_the_chunks_readable_and_is_mended(catalog, store, world, vysol, mended_by):
    before, (path,) = rows(catalog, FACTS), world.glob("*.facts.parquet")
    content = bytearray(path.read_bytes())
    content[40:400] = bytes(360)
    path.write_bytes(content)
    with pytest.raises(VysolError, match="world_file_damaged"):
        vysol_assets.facts(WORLD)
    assert len(vysol_assets.chunks(WORLD)) == 2
    assert "world_file_damaged" in vysol("sql", "SELECT count(*) FROM facts", "--world", WORLD, status=2).err
    if mended_by == "repair":
        assert "file_altered" in [problem["code"] for problem in vysol("verify", "--repair", "--json").row["repaired"]]
    else:
        ingest(catalog, *(row[0] for row in vysol_assets.sources(WORLD)[["path"]].values), extractor="local")
    assert rows(catalog, FACTS) == before


def test_tables_that_are_newer_than_a_restored_catalog_do_no_harm_and_are_collected(catalog, store, world):
    (stray := world / "t0.facts.parquet").write_bytes(next(world.glob("*.facts.parquet")).read_bytes())
    collect(catalog, [WORLD], lambda key: False)
    assert not stray.exists() and rows(catalog, FACTS)
