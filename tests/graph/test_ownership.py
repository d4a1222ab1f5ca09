"""Two homes on one graph server."""

import shutil
from functools import partial

import pytest

from tests import pipeline
from tests.cluster.services import falkordb
from tests.graphs import column
from tests.pipeline import ingest, prose
from tests.scripted_llm import embedding
from vysol_assets.errors import VysolError
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home

NONE = ("--extractor", "none", "--chunk-size", 700, "--json")
GROUP = "vysol_default"


@pytest.fixture
def shared(monkeypatch):
    with falkordb() as url:
        monkeypatch.setenv("VYSOL_GRAPH_URL", url)
        with open_store(Home.from_environment()) as store:
            yield store


@pytest.fixture
def at(tmp_path, monkeypatch, vysol):
    def run(name, *words, **expected):
        with monkeypatch.context() as patch:
            patch.setenv("VYSOL_HOME", str(tmp_path / name))
            return vysol(*words, **expected)

    return run


def episodes(store):
    return column(store, "MATCH (p:Episodic) RETURN properties(p) ORDER BY p.uuid", GROUP)


@pytest.mark.parametrize("name", ["book.txt", "another.txt"])
def test_a_second_home_is_refused_and_no_command_of_its_changes_the_firsts_episodes(at, shared, write, name):
    at("first", "ingest", write("book.txt", prose(1)), *NONE)
    before, book = episodes(shared), write(name, prose(1))
    for words in (("ingest", book, *NONE), ("ingest", book, "--force", *NONE), ("retry",), ("verify", "--repair")):
        assert "graph_group_taken" in at("second", *words, status=2).err
    at("second", "forget", book, "--yes")
    at("second", "gc")
    assert episodes(shared) == before
    at("first", "verify")


def test_a_group_of_its_own_lets_the_second_home_in_under_the_same_ids(at, shared, write):
    book = write("book.txt", prose(1))
    at("first", "ingest", book, *NONE)
    before = episodes(shared)
    at("second", "ingest", book, *NONE, status=2)
    at("second", "ingest", "--rebuild", "--group-id", "second")
    assert column(shared, "MATCH (p:Episodic) RETURN p.uuid ORDER BY p.uuid", "second") == [p["uuid"] for p in before]
    at("second", "verify")
    assert episodes(shared) == before


def test_worlds_of_other_names_may_share_a_group_and_a_restored_home_goes_on(at, shared, tmp_path, write):
    book = write("book.txt", prose(1))
    count = at("first", "ingest", book, *NONE).row["episodes_loaded"]
    at("second", "ingest", book, "--world", "other", "--group-id", GROUP, *NONE)
    shutil.copytree(tmp_path / "first", tmp_path / "restored")
    at("restored", "ingest", write("more.txt", "More."), *NONE)
    at("restored", "verify")
    assert len(episodes(shared)) == 2 * count + 1


def test_episodes_that_another_home_has_taken_over_are_neither_taken_back_nor_withdrawn(at, shared, write):
    book = write("book.txt", prose(1))
    at("first", "ingest", book, write("own.txt", "Mine."), *NONE)
    shared.write(GROUP, ["MATCH (p:Episodic) WHERE p.book_number = 1 SET p.vysol_owner = 'other'"], {})
    theirs = [episode for episode in episodes(shared) if episode["vysol_owner"] == "other"]
    assert "graph_group_taken" in at("first", "verify", "--repair", status=2).err
    at("first", "forget", book, "--yes")
    at("first", "gc")
    assert [episode for episode in episodes(shared) if episode["content"] != "Mine."] == theirs


def test_of_two_homes_that_extract_one_episode_at_once_only_the_first_writes_it(at, monkeypatch, shared, write):
    real = Extractor.extract

    def overtaken(self, store, content, surroundings):
        node = {"uuid": content.episode.uuid, "group_id": GROUP, "vysol_owner": "other"}
        shared.write(GROUP, ["CREATE (p:Episodic) SET p = $node"], {"node": node})
        return real(self, store, content, surroundings)

    monkeypatch.setattr(Extractor, "extract", overtaken)
    monkeypatch.setattr(Extractor, "reads_graph", True)
    assert "graph_group_taken" in at("second", "ingest", write("book.txt", "Text."), *NONE, status=2).err
    assert [episode["vysol_owner"] for episode in episodes(shared)] == ["other"]


def test_a_group_whose_vectors_have_another_size_is_refused_before_anything_is_written(catalog, store, write, server):
    def join(group, size, **settings):
        node = f"{{uuid: 'x', name: 'X', group_id: $group, name_embedding: {store.vector('$vector')}}}"
        store.write(group, [f"CREATE (:Entity {node})"], {"vector": [0.5] * size})
        return ingest(
            catalog, write("a.txt", "Anna met Boris."), extractor="llm", graph={"group_id": group}, **settings
        )

    with pytest.raises(VysolError, match=r"graph_other_vectors.*held=1024, own=64"):
        join("theirs", 1024)
    assert (column(store, "MATCH (n) RETURN n.uuid", "theirs"), server.calls) == (["x"], [])
    assert join("alike", 64, rebuild=True)["episodes_loaded"] == 1


def test_a_rebuild_may_change_the_size_of_the_vectors_only_in_a_group_that_has_no_others(
    catalog, store, write, server, monkeypatch
):
    def load(size, **settings):
        monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", f"of-{size}")
        monkeypatch.setattr("tests.scripted_llm.embedding", partial(embedding, dimensions=size))
        return ingest(catalog, write("a.txt", "Anna met Boris."), extractor="llm", **settings)["episodes_loaded"]

    assert load(64) == load(32, rebuild=True) == 1
    load(32, world="other", graph={"group_id": pipeline.GROUP})
    with pytest.raises(VysolError, match="graph_other_vectors"):
        load(16, rebuild=True)
