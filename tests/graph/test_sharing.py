"""The work after a commit is shared among cores and runs, and its result is the same."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.graphs import fault_codes
from tests.pipeline import WORLD, commit, forget, ingest, prose, resolve, rows, stage
from tests.searching import found
from vysol_assets.attempt import cores
from vysol_assets.attempt.shares import share_out
from vysol_assets.graph import nodes, vectors, wanted
from vysol_assets.graph.step import load_attempt, resolve_attempt
from vysol_assets.index import ahead, step
from vysol_assets.index.manifest import index_folder
from vysol_assets.index.snapshot import open_snapshot
from vysol_assets.index.step import index_attempt
from vysol_assets.index.upkeep import index_faults
from vysol_assets.knowledge import upkeep
from vysol_assets.models.onnx.embedder import Embedder

FACTS = "SELECT subject, relation, object, text, start_offset FROM facts ORDER BY ALL"
STORIES = {"a.txt": "Marta Quill met Tobias Wren.", "b.txt": "Tobias Wren sailed to Lisbon."}


@pytest.fixture
def stories(write):
    return [write(name, text) for name, text in STORIES.items()]


def is_free(catalog, lock):
    try:
        with catalog.lock(f"{lock}:{WORLD}", wait=False):
            return True
    except BlockingIOError:
        return False


def test_other_processes_resolve_as_this_one_does(catalog, stories, monkeypatch):
    resolve(catalog, *stories, world="alone")
    monkeypatch.setattr(cores, "_WORTH_PROCESSES", 1)
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    here, real = [], cores._result
    monkeypatch.setattr(cores, "_result", lambda task, future: here.append(future.exception()) or real(task, future))
    resolve(catalog, *stories)
    assert here == [None, None] and rows(catalog, FACTS) == rows(catalog, FACTS, world="alone") != []


def test_a_task_whose_process_dies_is_run_in_this_one(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    dying = partial(eval, f"7 if __import__('os').getpid() == {os.getpid()} else __import__('os')._exit(1)", {})
    assert list(cores.across_cores([partial(abs, -1), dying, partial(abs, -2)], 1 << 30)) == [1, 7, 2]


def test_a_share_that_another_run_has_is_left_to_the_last(catalog):
    done = []
    with ExitStack() as other:
        other.enter_context(catalog.lock("extract:a"))
        share_out(catalog, {"a": 1, "b": 2}, lambda share: (done.append(share), other.close()))
    assert done == [2, 1]


def test_a_source_that_is_forgotten_while_it_is_resolved_leaves_no_rows(catalog, store, stories, monkeypatch):
    def segments(*arguments, spread):
        for each in real(*arguments, spread=spread):
            if spread:
                forget(catalog, "b.txt")
            yield each

    real = upkeep._segments
    monkeypatch.setattr(upkeep, "_segments", segments)
    resolve(catalog, *stories)
    assert [row[3] for row in rows(catalog, FACTS)] == [STORIES["a.txt"]]


def test_runs_embed_under_no_lock_of_the_worlds_and_each_text_once(catalog, store, write, monkeypatch):
    def embed(self, texts):
        embedded.extend(texts)
        locks.update(lock for lock in ("graph", "index") if is_alone and not is_free(catalog, lock))
        return real(self, texts)

    def finish(key):
        for work in (resolve_attempt, load_attempt, index_attempt):
            work(catalog, key)

    def committed(n):
        text = f"{prose(n, 4)}Marta Quill met Tobias Wren on day {n}."
        commit(catalog, key := stage(catalog, write(f"{n}.txt", text), graph={"extractor": "local"}))
        return key

    real, embedded, locks, is_alone = Embedder.embed, [], set(), True
    monkeypatch.setattr(Embedder, "embed", embed)
    for module, name in (vectors, "_WORTH_SHARING"), (step, "_LONG_TEXT"), (ahead, "_BLOCK"):
        monkeypatch.setattr(module, name, 2)
    finish(committed(0))
    assert embedded and not locks
    is_alone = False
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(finish, [committed(1), committed(2)]))
    assert len(embedded) == len(set(embedded))
    assert fault_codes(catalog, store) == set() and index_faults(catalog, WORLD) == []
    assert open_snapshot(index_folder(catalog, WORLD)).embedded.all()


def test_a_large_write_counts_no_mentions_and_keeps_little_in_memory(catalog, store, stories, monkeypatch):
    monkeypatch.setattr(nodes, "_MANY", 0)
    monkeypatch.setattr(wanted, "_MANY_EPISODES", 0)
    for path in stories:
        ingest(catalog, path, extractor="local")
    forget(catalog, "a.txt")
    names = store.read("vysol_w", "MATCH (n:Entity) RETURN n.name AS name, n.vysol_base_summary AS base ORDER BY name")
    assert names == [{"name": "Lisbon", "base": None}, {"name": "Tobias Wren", "base": None}]


def test_words_are_found_as_soon_as_they_are_committed_whatever_a_load_holds(catalog, stories):
    commit(catalog, key := stage(catalog, *stories, graph={"extractor": "local"}))
    with ExitStack() as load:
        for lock in (f"extract:{key}", f"graph:{WORLD}", "group:vysol_w", f"summaries:{WORLD}"):
            load.enter_context(catalog.lock(lock))
        assert found(catalog, "Lisbon", mode="keyword") == [STORIES["b.txt"]]
