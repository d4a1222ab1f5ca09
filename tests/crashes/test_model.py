"""Any order of editing, staging, running, forgetting and collecting leaves what a few lines of Python predict."""

import tempfile
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests import pipeline
from tests.crashes.scenes import KILLS, SEED
from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import WORLD, commit, stage
from tests.traces import holders
from vysol_assets.catalog.connection import Catalog
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.falkor import FalkorStore
from vysol_assets.graph.step import load_attempt
from vysol_assets.index.step import index_attempt
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.verify import examine
from vysol_assets.settings.home import Home
from vysol_assets.summaries.upkeep import summarize_attempt
from vysol_assets.world.reader import WorldReader

NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt"])
# A paragraph fills a chunk. With so few, texts repeat within a file, between files and over time.
PARAGRAPHS = [f"Paragraph xqz{letter} has words enough for a chunk.\n\n" for letter in "pqrs"]
TEXTS = st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=3).map("".join)


class Died(BaseException):
    pass


class Model:
    """Each file has the text that the latest attempt saw in it, or none once it is forgotten."""

    def __init__(self):
        self.files, self.sequence = {}, 0

    def next_sequence(self):
        self.sequence += 1
        return self.sequence

    def commit(self, sequence, files):
        for name, text in files.items():
            if sequence > self.files.get(name, (0,))[0]:
                self.files[name] = sequence, text

    def forget(self, name):
        self.files[name] = self.next_sequence(), None

    def texts(self):
        return {name: text for name, (_, text) in self.files.items() if text}


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.catalog = self.stack.enter_context(Catalog(Home(self.folder / "home")))
        self.store = self.stack.enter_context(open_store(self.catalog.home))
        self.model, self.waiting, self.committed, self.loaded = Model(), [], [], True
        self.numbers = {}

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

    @precondition(lambda self: self.model.files)
    @rule(which=st.integers(0, 5))
    def forget(self, which):
        name = list(self.model.files)[which % len(self.model.files)]
        self.loaded &= not pipeline.forget(self.catalog, name).kept_as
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
        with WorldReader(self.catalog, WORLD) as reader:
            sources = {source: reader.text(source) for source in reader.sources()}
        held = [(there.path.name, text) for source, text in sources.items() for there in source.at_each_place()]
        assert sorted(held) == sorted(self.model.texts().items())
        assert all(self.numbers.setdefault(s.path, s.book_number) == s.book_number for s in sources)
        if self.committed and self.loaded:
            assert joined_sagas(self.store) == sorted(sources.values())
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
