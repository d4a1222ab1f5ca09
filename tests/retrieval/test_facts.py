import pytest

from tests.pipeline import WORLD
from tests.searching import found, indexed
from vysol_assets.errors import VysolError
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.retrieval.search import Searcher
from vysol_assets.world.segments import DAMAGED_WORLD

FACT = "Anna lives in Oslo."


@pytest.fixture(autouse=True)
def world(catalog, write, server, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "bag-of-words")
    indexed(catalog, write("a.txt", FACT), extractor="llm")


def test_the_nearest_facts_are_found_without_the_graph_store(catalog, monkeypatch):
    monkeypatch.setattr(Knowledge, "facts_in", lambda *_: [])
    monkeypatch.delattr("vysol_assets.graph.drivers.embedded_server")
    assert found(catalog, "Where does Anna live?", mode="graph") == [FACT]


def test_a_failure_to_read_the_facts_is_reported(catalog, monkeypatch):
    def failing(*_, **__):
        raise VysolError(DAMAGED_WORLD)

    monkeypatch.setattr(Knowledge, "rows", failing)
    with Searcher(catalog, WORLD) as searcher:
        with pytest.raises(VysolError, match=DAMAGED_WORLD.code):
            searcher.search("Anna", mode="graph")
        assert [result.kind for result in searcher.search("Anna")] == ["passage"]
        assert DAMAGED_WORLD.code in searcher.notices[-1]
