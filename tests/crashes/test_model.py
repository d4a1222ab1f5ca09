"""Any order of editing, moving, labelling, syncing, forgetting and collecting leaves what a few lines predict."""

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
        self.labels, self.numbers = {}, {}  # by name, where they are known

    def next_sequence(self):
        self.sequence += 1
        return self.sequence

    def commit(self, sequence, files, label):
        changed = {name: text for name, text in files.items() if text != self.texts().get(name)}
        if any(self.texts().get(name) in changed.values() for name in changed):  # as if they had been renamed in a ring
            self.labels, self.numbers = {}, {}
        for name, text in files.items():
            if sequence > self.files.get(name, (0,))[0]:
                self.files[name] = sequence, text
                self.labels |= {name: label} if label else {}

    def move(self, name, new):
        self.files[new] = self.files[name]
        for known in (self.labels, self.numbers):
            known |= {new: known.pop(name)} if name in known else {}
        self.forget(name)

    def forget(self, name):
        self.files[name] = self.next_sequence(), None
        self.labels.pop(name, None)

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
        self.moved = count()
        # So that a sync takes no file, and never finds the folder empty.
        (self.catalog.home.root / "vysol.toml").write_text('[worlds.w]\ninclude = ["none"]')
        (self.folder / "anchor").touch()

    def teardown(self):
        self.stack.close()

    @rule(files=st.dictionaries(NAMES, TEXTS, min_size=1), label=st.sampled_from(["", "1", "2"]))
    def edit_and_stage(self, files, label="", sync=False):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        paths = [self.folder] if sync else [self.folder / name for name in sorted(files)]
        asked = {"labels": {"release": label} if label else {}, "sync": sync}
        key = stage(self.catalog, *paths, splitter={"chunk_size": 60}, graph={"extractor": "none"}, **asked)
        self.waiting.append((key, self.model.next_sequence(), label, files))

    @precondition(lambda self: self.waiting)
    @rule(which=st.integers(0, 5), load=st.booleans())
    def run_any_staged_attempt(self, which, load):
        key, sequence, label, files = self.waiting.pop(which % len(self.waiting))
        commit(self.catalog, key)
        self.model.commit(sequence, files, label)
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

    def held(self, which):
        return sorted(self.model.texts())[which % len(self.model.texts())]

    @precondition(lambda self: self.model.texts())
    @rule(which=st.integers(0, 5), edited=st.booleans())
    def move(self, which, edited):
        name, new = self.held(which), f"moved{next(self.moved)}.txt"
        text = self.model.texts()[name]
        edited &= list(self.model.texts().values()).count(text) == 1
        (self.folder / name).unlink()
        self.model.move(name, new)
        self.ingest({new: text + "Edited.\n" * edited})

    @precondition(lambda self: self.model.texts())
    @rule(which=st.integers(0, 5))
    def remove_and_sync(self, which):
        (self.folder / (name := self.held(which))).unlink()
        self.edit_and_stage({}, sync=True)
        self.model.forget(name)
        self.model.numbers.pop(name, None)  # a duplicate may take it over
        self.run_any_staged_attempt(-1, load=True)

    @precondition(lambda self: self.model.texts())
    @rule(which=st.integers(0, 5))
    def forget(self, which):
        name = self.held(which)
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
        assert all(self.model.numbers.setdefault(s.path.name, s.book_number) == s.book_number for s in sources)
        labels = {there.path.name: there.labels.get("release") for s in sources for there in s.at_each_place()}
        assert self.model.labels.items() <= labels.items()
        if self.committed and self.loaded:
            assert joined_sagas(self.store) == sorted(sources.values())
            assert fault_codes(self.catalog, self.store) == set()


def test_edits_moves_labels_syncs_late_attempts_forget_and_gc_agree_with_a_simple_model():
    few = settings(
        max_examples=1 + KILLS // 4,
        stateful_step_count=15,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking would take minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(Library), settings=few)
