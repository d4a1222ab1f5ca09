"""Any order of editing, staging, running, forgetting and collecting leaves what a few lines of Python predict."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests import pipeline
from tests.crashes.scenes import KILLS, SEED
from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import WORLD, commit, stage, texts
from tests.traces import holders
from vysol_assets.graph.falkor import FalkorStore
from vysol_assets.graph.loading import load_attempt
from vysol_assets.graph.store import open_store
from vysol_assets.maintenance.collecting import collect
from vysol_assets.maintenance.repairing import examine
from vysol_assets.retrieval.index import index_attempt
from vysol_assets.settings.home import Home
from vysol_assets.summaries.step import summarize_attempt
from vysol_assets.world.catalog import Catalog

NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt"])
# A paragraph fills a chunk. With so few, texts repeat within a file, between files and over time.
PARAGRAPHS = [f"Paragraph xqz{letter} has words enough for a chunk.\n\n" for letter in "pqrs"]
TEXTS = st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=3).map("".join)


class Died(BaseException):
    pass


@dataclass
class Book:
    number: int
    text: str | None  # None once it is forgotten
    sequence: int


class Model:
    def __init__(self):
        self.books, self.sequence = {}, 0

    def next_sequence(self):
        self.sequence += 1
        return self.sequence

    def commit(self, sequence, files):
        for name in files.keys() & self.books.keys():
            if sequence > self.books[name].sequence:
                self.books[name] = Book(self.books[name].number, files[name], sequence)
        for name, text in sorted(files.items()):
            if name not in self.books and text not in self.texts().values():
                self.books[name] = Book(len(self.books) + 1, text, sequence)

    def forget(self, name):
        self.books[name] = Book(self.books[name].number, None, self.next_sequence())

    def texts(self):
        return {book.number: book.text for book in self.books.values() if book.text}


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.catalog = self.stack.enter_context(Catalog(Home(self.folder / "home")))
        self.store = self.stack.enter_context(open_store(self.catalog.home))
        self.model, self.waiting, self.committed, self.loaded = Model(), [], [], True

    def teardown(self):
        self.stack.close()

    @rule(files=st.dictionaries(NAMES, TEXTS, min_size=1))
    def edit_and_stage(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        paths = [self.folder / name for name in sorted(files)]
        key = stage(self.catalog, *paths, splitter={"chunk_size": 60}, graph={"extractor": "none"})
        self.waiting.append((key, self.model.next_sequence(), files))

    @precondition(lambda self: self.waiting)
    @rule(which=st.integers(0, 5), load=st.booleans())
    def run_any_staged_attempt(self, which, load):
        key, sequence, files = self.waiting.pop(which % len(self.waiting))
        commit(self.catalog, key)
        self.model.commit(sequence, files)
        self.committed.append(key)
        self.loaded = False
        if load:
            self.run_again(-1)

    @rule(files=st.dictionaries(NAMES, TEXTS, min_size=1))
    def ingest(self, files):
        self.edit_and_stage(files)
        self.run_any_staged_attempt(-1, load=True)

    @precondition(lambda self: self.committed)
    @rule(which=st.integers(0, 5))
    def run_again(self, which):
        key = self.committed[which % len(self.committed)]
        for step in (commit, load_attempt, index_attempt, summarize_attempt):
            step(self.catalog, key)
        self.loaded = True

    @rule(files=st.dictionaries(NAMES, TEXTS, min_size=1), writes=st.integers(1, 4))
    def ingest_and_die_after_a_write_to_the_graph(self, files, writes):
        numbers, write = count(1), FalkorStore.write

        def fatal(*arguments):
            if (number := next(numbers)) <= writes:
                write(*arguments)
            if number >= writes:
                raise Died

        with patch.object(FalkorStore, "write", fatal), suppress(Died):
            self.ingest(files)

    @precondition(lambda self: self.model.books)
    @rule(which=st.integers(0, 5))
    def forget(self, which):
        name = list(self.model.books)[which % len(self.model.books)]
        pipeline.forget(self.catalog, name)
        self.model.forget(name)

    @precondition(lambda self: self.committed)
    @rule()
    def collect(self):
        collect(self.catalog, [WORLD], lambda key: True)
        assert examine(self.catalog, WORLD) == []
        if self.loaded:
            kept = "".join([*self.model.texts().values(), *(t for *_, files in self.waiting for t in files.values())])
            for paragraph in PARAGRAPHS:
                assert bool(holders(self.catalog.home, paragraph.split()[1])) == (paragraph in kept)

    @invariant()
    def agrees_with_the_model(self):
        assert texts(self.catalog) == self.model.texts()
        if self.committed and self.loaded:
            assert joined_sagas(self.store) == sorted(self.model.texts().values())
            assert fault_codes(self.catalog, self.store) == set()


def test_ingest_edit_late_attempts_forget_and_gc_agree_with_a_simple_model():
    few = settings(
        max_examples=1 + KILLS // 4,
        stateful_step_count=15,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking would take minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(Library), settings=few)
