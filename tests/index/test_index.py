import errno
import fcntl
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import tantivy

from tests import pipeline
from tests.pipeline import WORLD, commit, ingest, prose, stage
from tests.scripted_llm import server  # noqa: F401
from tests.searching import found, indexed, search
from tests.traces import holders
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import VysolError
from vysol_assets.graph.choice import world_of
from vysol_assets.index import pages
from vysol_assets.index.manifest import index_folder, read_manifest
from vysol_assets.index.step import index_attempt, update_index
from vysol_assets.index.upkeep import being_written, index_faults, index_lock, purge_index, rebuild_index
from vysol_assets.models.llm.embedder import ServerEmbedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.retrieval.search import Searcher

KILLED_AT_A_SYNC = """
import itertools, os, signal, sys
import pandas  # Arrow would import it in every child
from vysol_assets.graph.choice import world_of
from vysol_assets.index.step import update_index
from vysol_assets.settings.home import Home
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.connection import Catalog

for line in sys.stdin:
    key, fatal = line.split()
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    syncs = itertools.count(1)
    os.fsync = lambda _: next(syncs) == int(fatal) and os.kill(os.getpid(), signal.SIGKILL)
    catalog = Catalog(Home.from_environment())
    update_index(catalog, world_of(catalog, read_attempt(catalog, key)))
    os._exit(0)
"""


def committed(catalog, *paths, extractor="none"):
    """The world after a commit that loads no graph."""
    key = stage(catalog, *paths, graph={"extractor": extractor})
    commit(catalog, key)
    return key, world_of(catalog, read_attempt(catalog, key))


def update(catalog, *paths, extractor="none"):
    return update_index(catalog, committed(catalog, *paths, extractor=extractor)[1])


def codes(catalog):
    return [finding.code for finding in index_faults(catalog, WORLD)]


def test_an_edit_embeds_only_what_changed_and_a_rerun_nothing(catalog, write):
    text = prose(1, 30)
    first = update(catalog, write("a.txt", text), extractor="local")
    assert first["passages_embedded"] == first["passages"] == 30
    path = write("a.txt", "A walrus slept. " + text)
    assert update(catalog, path, extractor="local")["passages_embedded"] == 1
    again = update(catalog, path, extractor="local")
    assert (again["passages_added"], again["passages_embedded"]) == (0, 0)
    assert "walrus" in found(catalog, "a sleeping sea mammal", mode="semantic")[0]


def test_passages_and_vectors_stay_together_over_many_pages(catalog, write, server):  # noqa: F811
    def notes(name, count):
        return write(f"{name}.md", "".join(f"# {name}{n}\n\nword\n\n" for n in range(count)))

    update(catalog, notes("a", 4000), notes("b", 200), extractor="llm")
    update(catalog, notes("c", 50), extractor="llm")
    assert len(read_manifest(index_folder(catalog, WORLD)).pages) == 2
    pipeline.forget(catalog, "a.md")
    server.embedded.clear()
    purge_index(catalog, WORLD)
    assert update(catalog, notes("c", 50), extractor="llm")["passages_embedded"] == len(server.embedded) == 0
    folder = index_folder(catalog, WORLD)
    (page,) = read_manifest(folder).pages
    held = [passage.in_context() for passage in pages.as_passages(pages.read_passages(folder, page.passages))]
    embedder = ServerEmbedder(Meter(catalog.home.llm()))
    assert len(held) == 250 and (pages.read_codes(folder, page.vectors) == pages.as_codes(embedder.embed(held))).all()
    embedder.close()


def test_a_changed_embedder_is_noticed_and_then_used(catalog, write, server, monkeypatch):  # noqa: F811
    indexed(catalog, write("a.txt", "the walrus slept"), extractor="llm")
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "another")
    with pytest.raises(VysolError, match="index_embedder_changed"):
        search(catalog, "walrus", mode="semantic")
    assert found(catalog, "walrus") == ["the walrus slept"]
    assert update_index(catalog, read_world(catalog, WORLD))["passages_embedded"] == 1
    assert found(catalog, "walrus", mode="semantic") == ["the walrus slept"]


def test_an_index_that_is_behind_shows_nothing_withdrawn_and_says_so(catalog, write):
    indexed(catalog, write("a.txt", "walrus one"), write("b.txt", "walrus two"), write("c.txt", "walrus three"))
    with Searcher(catalog, WORLD) as searcher:
        assert len(searcher.search("walrus")) == 3
        ingest(catalog, write("a.txt", "walrus four"))
        pipeline.forget(catalog, "b.txt")
        with index_lock(catalog, WORLD):
            assert [result.text for result in searcher.search("walrus")] == ["walrus three"]
        assert len(searcher.notices) == 1 and codes(catalog) == []
        assert {result.text for result in searcher.search("walrus")} == {"walrus three", "walrus four"}
        assert searcher.notices == []


def test_a_purge_leaves_no_word_of_what_was_withdrawn(catalog, home, write):
    update(catalog, write("a.txt", "quokka"), write("b.txt", "zyzzyva"), write("c.txt", prose(1, 40)))
    update(catalog, write("a.txt", "walrus"))
    pipeline.forget(catalog, "b.txt")

    def traces():
        folder = index_folder(catalog, WORLD)
        (words,) = folder.glob("words-*")
        terms = tantivy.Index.open(str(words)).searcher()
        files = [name for word in ("quokka", "zyzzyva") for name in holders(home, word) if "/index/" in name]
        return terms.doc_freq("text", "quokka") + terms.doc_freq("text", "zyzzyva"), bool(files)

    assert traces() == (2, True)
    purge_index(catalog, WORLD)
    assert traces() == (0, False)
    assert found(catalog, "walrus") == ["walrus"] and codes(catalog) == []


def test_a_kill_at_any_sync_leaves_an_index_that_the_next_run_finishes(catalog, write, server):  # noqa: F811
    update(catalog, write("steady.txt", "a steady walrus"), extractor="llm")
    command = [sys.executable, "-c", KILLED_AT_A_SYNC]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runs:
        for fatal in range(1, 50):
            key, world = committed(catalog, write("a.txt", f"walrus number {fatal}"), extractor="llm")
            print(key, fatal, file=runs.stdin, flush=True)
            status = int(runs.stdout.readline())
            expected = ["a steady walrus", f"walrus number {fatal}"]
            with index_lock(catalog, WORLD):  # or the search would mend it
                assert sorted(found(catalog, "walrus", mode="keyword")) in (expected[:1], expected)
            assert codes(catalog) == []
            update_index(catalog, world)
            assert sorted(found(catalog, "walrus", mode="keyword")) == expected
            folder = index_folder(catalog, WORLD)
            assert read_manifest(folder).pages[0].embedded == 2 and len(list(folder.iterdir())) == 4
            if status != -signal.SIGKILL:
                break
    assert status == 0 and fatal > 10


@pytest.mark.parametrize("pattern", ["manifest.json", "passages-*", "words-*/*.idx", "words-*/meta.json"])
@pytest.mark.parametrize("removed", [False, True])
def test_damage_is_reported_and_the_next_update_mends_it(catalog, write, pattern, removed):
    key = stage(catalog, write("a.txt", "walrus " + prose(1)), graph={"extractor": "none"})
    commit(catalog, key)
    index_attempt(catalog, key)
    (path,) = index_folder(catalog, WORLD).glob(pattern)
    data = path.read_bytes()
    path.unlink() if removed else path.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    assert codes(catalog) == ["index_missing" if removed and pattern == "manifest.json" else "index_damaged"]
    index_attempt(catalog, key)
    assert codes(catalog) == [] and len(found(catalog, "walrus")) == 1


def test_an_index_that_disagrees_with_the_text_is_a_fault(catalog, write, monkeypatch):
    as_table = pages.as_table
    with monkeypatch.context() as patch:
        patch.setattr(pages, "as_table", lambda passages: as_table([p._replace(start=1) for p in passages]))
        update(catalog, write("a.txt", "walrus"))
    assert codes(catalog) == ["index_differs"]
    rebuild_index(catalog, WORLD)
    assert codes(catalog) == [] and search(catalog, "walrus")[0].start == 0


def test_searching_waits_for_no_lock_and_outlasts_rewrites(catalog, write):
    update(catalog, write("a.txt", "walrus"))
    with ThreadPoolExecutor(1) as pool:
        with index_lock(catalog, WORLD), catalog.lock(f"graph:{WORLD}"), catalog.lock(f"commit:{WORLD}"):
            assert pool.submit(found, catalog, "walrus").result(timeout=60) == ["walrus"]
        rewriting = pool.submit(lambda: [purge_index(catalog, WORLD) for _ in range(15)])
        while not rewriting.done():
            assert found(catalog, "walrus") == ["walrus"]
        rewriting.result()


def test_an_attempts_report_counts_its_own_sources(catalog, write):
    first = indexed(catalog, write("a.txt", prose(1, 30)))
    second = indexed(catalog, write("b.txt", prose(2, 4)))
    assert (first["passages"], second["passages"], second["sources"]) == (30, 4, 1)


def test_a_source_that_cannot_be_read_keeps_no_other_out_of_the_index(catalog, write):
    committed(catalog, write("a.txt", "walrus one"))
    (chunks,) = catalog.home.world(WORLD).glob("chunks/*")
    chunks.unlink()
    assert update(catalog, write("b.txt", "walrus two"))["sources_damaged"] == 1
    with Searcher(catalog, WORLD) as searcher:
        assert [result.text for result in searcher.search("walrus")] == ["walrus two"]
        assert "world_file_damaged" in searcher.notices[0]


def test_locks_are_taken_as_nfs_demands(catalog, monkeypatch):
    flock = fcntl.flock

    def as_on_nfs(file, operation):
        unfit = os.O_WRONLY if operation & fcntl.LOCK_SH else os.O_RDONLY
        if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == unfit:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    assert not being_written(catalog, WORLD)
    with index_lock(catalog, WORLD):
        assert being_written(catalog, WORLD)
