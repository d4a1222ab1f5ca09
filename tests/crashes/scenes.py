"""The commands that get disturbed: the home that each begins with, and what an undisturbed run makes of it."""

import os
import random
import re
import shutil
from dataclasses import dataclass
from itertools import cycle

from tests import sessions
from tests.crashes import remains
from tests.economies import KILLS
from tests.pipeline import WORLD
from tests.scripted_llm import story
from tests.traces import holders
from vysol_assets.graph.drivers import open_store
from vysol_assets.settings.home import Home

SEED = int(os.environ.get("VYSOL_TEST_SEED", "1"))
CALLS_AT_ONCE = 2
SECRET = "Xqzsecret"

_SETTINGS = f"""
[worlds.{WORLD}]
splitter.chunk_size = 200
graph.summaries = true
"""


def share_of_kills(divisor, cases):
    """Numbered cases, round and round, until there is one for every so many kills."""
    return [(number, *case) for number, case in zip(range(KILLS // divisor), cycle(cases))]


@dataclass
class Scene:
    stage: "Stage"
    words: list
    start: Home
    old: dict
    new: dict
    derived: dict
    operations: dict
    calls: int

    def set_up(self, home):
        shutil.copytree(self.start.root, home.root, dirs_exist_ok=True)
        self.stage.server.calls.clear()

    def clear(self, home):
        assert remains.processes(home) == []
        for path in home.root.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def begin(self, home, at=None):
        return self.stage.begin(home, *self.words, at=at)

    def points(self, step, seed, what=""):
        """Operations of a step without end: one from each of its places in a seeded order, then round again."""
        rng = random.Random(f"{seed} {step} {what}")
        places = sorted(key for key in self.operations if step in (key[0], "anywhere") and re.search(what, key[1]))
        assert places, f"The command does nothing in the step {step}."
        while True:
            for place in rng.sample(places, len(places)):
                yield (*place, rng.randint(1, self.operations[place]))

    def hold(self, home, points):
        """A process that waits at the first of the points that it gets to."""
        for _, point in zip(range(5), points, strict=False):
            self.set_up(home)
            command = self.begin(home, point)
            if command.reached():
                return command, point
            assert command.finish() == 0, command.output
            self.clear(home)
        raise AssertionError("No operation was reached.")

    def assert_recovers(self, home, vysol, *, look_first=True):
        """Without `look_first` the command is run again at once, while the graph server may still be going down."""
        assert remains.committed(home) in (self.old, self.new)
        if look_first and home.catalog.exists():
            assert remains.processes(home) == []
            assert vysol("verify", "--json").row["problems"] == []
        self.stage.run(home, *self.words)
        assert (remains.processes(home, 0), remains.held_locks(home), remains.unfinished_runs(home)) == ([], [], [])
        assert len(self.stage.server.calls) <= self.calls + CALLS_AT_ONCE
        assert remains.committed(home) == self.new
        with open_store(home):
            assert remains.derived(home) == self.derived
            assert vysol("verify", "--json").row["problems"] == []
            if self.words[0] != "gc":
                vysol("gc")
        assert remains.stray_files(home) == []
        assert self.words[0] == "ingest" or holders(home, SECRET) == []


class Stage:
    """Makes each scene when it is first asked for. Each has its own home, and the later ones share their files."""

    def __init__(self, folder, start, server):
        self.folder, self.server, self._start, self._scenes = folder, server, start, {}
        self.environment = server.environment | {
            "VYSOL_LLM_EMBEDDING_MODEL": "bag-of-words",
            "VYSOL_LLM_CONCURRENCY": str(CALLS_AT_ONCE),
        }

    def begin(self, home, *words, at=None):
        return self._start([*words, "--world", WORLD], self.environment | {"VYSOL_HOME": str(home.root)}, at)

    def run(self, home, *words):
        command = self.begin(home, *words)
        assert command.finish() == 0, command.output
        return command

    def scene(self, name):
        if name not in self._scenes:
            start = Home(self.folder / name / "start")
            words = getattr(self, f"_{name}")(start)
            end = self.end(name)
            shutil.copytree(start.root, end.root)
            self.server.calls.clear()
            operations = self.run(end, *words).operations
            before, after = remains.committed(start), remains.committed(end)
            made = remains.derived(end)
            assert made["facts"] and all(made["summaries"])
            self._scenes[name] = Scene(self, words, start, before, after, made, operations, len(self.server.calls))
        return self._scenes[name]

    def end(self, name):
        return Home(self.folder / name / "end")

    def _after(self, name, start):
        self.scene(name)
        shutil.copytree(self.end(name).root, start.root)

    def _first(self, start):
        start.root.mkdir(parents=True)
        (start.root / "vysol.toml").write_text(_SETTINGS)
        return ["ingest", self._files("first", 0)]

    def _local(self, start):
        start.root.mkdir(parents=True)
        book = start.root.with_name("book.txt")
        book.write_text("Alice met Robert in London.\n\nRobert wrote to Alice from Paris.\n\nAlice left London.\n")
        return ["ingest", book, "--extractor", "local", "--chunk-size", "40"]

    def _edit(self, start):
        """One book loses a paragraph and gains one, the session grows, and there is a new book."""
        start.root.mkdir(parents=True)
        (start.root / "vysol.toml").write_text(_SETTINGS)
        self.run(start, "ingest", self._files("edit", 0))
        return ["ingest", self._files("edit", 1)]

    def _rebuild(self, start):
        self._after("first", start)
        return ["ingest", "--rebuild"]

    def _forget(self, start):
        self._after("edit", start)
        return ["forget", "b.txt", "--yes"]

    def _gc(self, start):
        """An edit has taken a sentence out of a note, whose earlier revision still holds it."""
        self._after("forget", start)
        note = start.root.with_name("note.txt")
        for name in (SECRET, "Boris"):
            note.write_text(f"{name} met Anna since 1999.")
            self.run(start, "ingest", note)
        assert holders(start, SECRET)
        return ["gc"]

    def _files(self, name, edition):
        folder = self.folder / name / "files"
        folder.mkdir(exist_ok=True)
        told = story(6, people=5, facts=1, filler=14)
        homes = [f"Anna lives in {town} since {year}." for town, year in (("Oslo", 1990), ("Rome", 2001))]
        (folder / "a.md").write_text(f"# one\n\n{homes[0]} {told[0]}{told[1 + edition]}")
        (folder / "b.txt").write_text(f"{SECRET} met Anna since 1999. {told[3]}")
        turns = [homes[1], "noted.", told[4], "noted again."]
        (folder / "c.jsonl").write_text(sessions.claude_code(turns[: 2 + 2 * edition]))
        if edition:
            (folder / "d.txt").write_text(told[5])
        return folder
