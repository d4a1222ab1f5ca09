"""The sensor without Dagster: a clock that the test moves, and runs whose outcomes it sets."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from tests.pipeline import WORLD, commit
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.inbox.tick import Run, run_tick


class Sensor:
    def __init__(self, catalog):
        self.catalog, self.now = catalog, datetime.now(UTC)
        self.runs, self.registered = defaultdict(list), set()

    def is_registered(self, attempt):
        return attempt in self.registered

    def of(self, attempt):
        return self.runs[attempt]

    def configure(self, text):
        (self.catalog.home.root / "vysol.toml").write_text(text)

    def put(self, name, text, world=WORLD):
        path = self.catalog.home.inbox / world / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)
        return path

    def tick(self, after=10):
        self.now += timedelta(seconds=after)
        self.last = run_tick(self.catalog, self, self.now)
        return self.last.launches

    def end(self, attempt, outcome):
        past = [run for run in self.runs[attempt] if run.outcome != "live"]
        self.runs[attempt] = [*past, Run(f"run{len(past)}", outcome, self.now)]

    def work(self, after=10):
        """One tick, whose attempts are then committed. Returns the names of their files."""
        names = []
        for launch in self.tick(after):
            commit(self.catalog, launch.attempt)
            self.end(launch.attempt, "succeeded")
            names += [row.path.name for row in read_manifest(self.catalog, launch.attempt)]
        return names

    def settle(self):
        """The tick that sees a change, and the one that takes it."""
        return self.work() + self.work()


@pytest.fixture
def sensor(catalog):
    return Sensor(catalog)
