import pytest

from tests.pipeline import GROUP, WORLD
from tests.searching import found, indexed
from vysol_assets.errors import VysolError
from vysol_assets.graph.falkor import FalkorStore
from vysol_assets.graph.store import GRAPH_REFUSED, GRAPH_UNREACHABLE
from vysol_assets.retrieval import search
from vysol_assets.retrieval.search import Searcher

FACT = "Anna lives in Oslo."


@pytest.fixture(autouse=True)
def world(catalog, store, write, server, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "bag-of-words")
    indexed(catalog, write("a.txt", FACT), extractor="llm")


def test_the_nearest_facts_are_found_without_a_vector_index(catalog, store, monkeypatch):
    if isinstance(store, FalkorStore):
        store.index_vectors(GROUP, 8)
        store._client.select_graph(GROUP).query("DROP VECTOR INDEX FOR ()-[x:RELATES_TO]-() ON (x.fact_embedding)")
    monkeypatch.setattr(search, "episodes_holding", lambda *_: [])
    assert found(catalog, "Where does Anna live?", mode="graph") == [FACT]


@pytest.mark.parametrize("problem", [GRAPH_REFUSED, GRAPH_UNREACHABLE])
def test_a_failure_to_find_the_nearest_facts_is_reported(catalog, store, monkeypatch, problem):
    read = type(store).read

    def failing(self, group, query, /, **parameters):
        if "vector" in parameters:
            raise VysolError(problem)
        return read(self, group, query, **parameters)

    monkeypatch.setattr(type(store), "read", failing)
    with Searcher(catalog, WORLD) as searcher:
        with pytest.raises(VysolError, match=problem.code):
            searcher.search("Anna", mode="graph")
        assert [result.kind for result in searcher.search("Anna")] == ["passage"]
        assert problem.code in searcher.notices[-1]
