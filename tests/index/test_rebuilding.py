"""An index that is built again embeds no text that had a vector."""

import errno
import itertools
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.pipeline import WORLD, commit, prose, stage
from tests.searching import indexed
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import read_world
from vysol_assets.index import pages
from vysol_assets.index.manifest import FORMAT, index_folder, read_manifest
from vysol_assets.index.step import update_index
from vysol_assets.index.upkeep import index_faults, purge_index, rebuild_index
from vysol_assets.retrieval.search import Searcher

STORED = Path(__file__).parents[1] / "stored_worlds" / "format_1.tar.gz"


@pytest.fixture(autouse=True)
def embeddings(server, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "bag-of-words")


@pytest.fixture
def older(home):
    """The catalog of a home whose indices are of format 3."""
    with tarfile.open(STORED) as archive:
        archive.extractall(home.root, filter="data")
    with Catalog(home) as catalog:
        yield catalog


def by_meaning(catalog):
    with Searcher(catalog, "notes") as searcher:
        return [result.text for result in searcher.search("Boris", mode="semantic", limit=1)], searcher.notices


def words_only(catalog, name):
    update_index(catalog, read_world(catalog, name), words_only=True)


def assert_whole_for_nothing(catalog, server, name="notes"):
    server.embedded.clear()
    update_index(catalog, read_world(catalog, name))
    manifest = read_manifest(index_folder(catalog, name))
    assert (server.embedded, index_faults(catalog, name)) == ([], [])
    assert manifest.format == FORMAT and sum(page.embedded for page in manifest.pages) == manifest.count > 0


@pytest.mark.parametrize("first", [index_faults, purge_index, rebuild_index, words_only])
def test_an_older_index_is_cut_again_and_keeps_its_vectors(older, server, first):
    assert not first(older, "notes")
    assert_whole_for_nothing(older, server)


def test_a_new_rule_for_sentences_moves_no_cut_that_the_index_holds(catalog, write, server, vysol, monkeypatch):
    text = " ".join(f"the tide came in for time number {n}." for n in range(90))
    with monkeypatch.context() as earlier:
        earlier.setattr("vysol_assets.index.passages.sentence_spans", lambda _: [])
        vysol("ingest", write("tides.txt", text), "--world", "notes")
    assert len(server.embedded) > 5
    assert index_faults(catalog, "notes") == []
    rebuild_index(catalog, "notes")
    assert_whole_for_nothing(catalog, server)


def test_a_search_builds_an_older_index_again_and_embeds_only_its_query(older, server):
    assert by_meaning(older) == (["Anna lives in Oslo since 2001. Anna met Boris."], [])
    assert server.embedded == ["Boris"]
    assert read_manifest(index_folder(older, "notes")).format == FORMAT


def test_an_older_index_that_cannot_be_written_is_searched_as_it_is(older, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert by_meaning(older) == (["Anna lives in Oslo since 2001. Anna met Boris."], [])
    assert read_manifest(index_folder(older, "notes")).format == 3


def test_a_rebuild_that_stops_at_any_sync_loses_no_vector(older, server, monkeypatch, tmp_path):
    folder = index_folder(older, "notes")
    shutil.copytree(folder, tmp_path / "kept")
    for fatal in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "kept", folder)
        syncs = iter(range(fatal))
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", lambda _, syncs=syncs: next(syncs))
            try:
                words_only(older, "notes")
                break
            except StopIteration:
                pass
        assert_whole_for_nothing(older, server)
    assert fatal > 4


def test_repair_keeps_the_vectors_of_an_older_index_whose_words_are_lost(older, server, vysol):
    shutil.rmtree(next(index_folder(older, "notes").glob("words-*")))
    vysol("verify", "--repair", "--world", "notes")
    assert server.embedded == []
    assert_whole_for_nothing(older, server)


@pytest.mark.parametrize("pattern", ["manifest.json", "passages-*", "words-*/meta.json"])
@pytest.mark.parametrize("first", [purge_index, rebuild_index, words_only])
def test_vectors_outlive_damage_to_any_other_file(catalog, write, server, pattern, first):
    indexed(catalog, write("a.txt", "anna slept."), extractor="llm")
    next(index_folder(catalog, WORLD).glob(pattern)).write_bytes(b"damaged")
    first(catalog, WORLD)
    assert_whole_for_nothing(catalog, server, WORLD)


def test_a_purge_hands_the_vectors_on_to_a_revision_that_was_not_indexed(catalog, write, server):
    text = prose(1, 6).lower()
    indexed(catalog, write("a.txt", text), extractor="llm")
    commit(catalog, stage(catalog, write("a.txt", "a walrus slept. " + text)))
    purge_index(catalog, WORLD)
    with Searcher(catalog, WORLD) as searcher:
        assert len(searcher.search("river", mode="semantic", limit=9)) == 5
        assert searcher.notices[0].endswith(": 1 passages.")
    assert update_index(catalog, read_world(catalog, WORLD))["passages_embedded"] == 1


def test_a_purge_leaves_no_vector_of_withdrawn_text(older):
    purge_index(older, "notes")
    folder = index_folder(older, "notes")
    assert [len(pages.read_codes(folder, path.name)) for path in folder.glob("vectors-*")] == [3]
