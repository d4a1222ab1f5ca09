"""An ingest, from what any door was given to an attempt that has run."""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from vysol_assets.attempt.record import Attempt, read_attempt
from vysol_assets.attempt.stage import effective_settings, own_folders, stage
from vysol_assets.attempt.texts import Handed
from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import BAD_SETTING, DISK_FULL, Kind, Problem, VysolError, classify, is_full, minding_the_disk
from vysol_assets.graph.choice import chosen_world
from vysol_assets.graph.drivers import store_ahead
from vysol_assets.locations import located
from vysol_assets.models.llm.problems import NO_MODEL_NAMED
from vysol_assets.privacy.silence import silenced
from vysol_assets.records import Show, no_progress
from vysol_assets.runtime.outcome import foreseen
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import AttemptSettings, check_world_name

RUN_KILLED = Problem(
    "run_killed", "The run's process was stopped or killed.", "Run again; finished work is kept.", Kind.TRANSIENT
)


@dataclass(slots=True)
class Ingestion:
    """With neither `paths` nor `texts`, it takes the world's folders. An empty list of paths takes nothing."""

    home: Home
    world: str
    paths: Sequence[str | os.PathLike[str]] | None
    asked: AttemptSettings
    notify: Callable[[str], None]
    texts: Sequence[Handed] = ()
    no_graph: bool = False
    _files: list[Path] = field(init=False)

    def __post_init__(self) -> None:
        self.asked = asked = _with_models_located(self.asked)
        world = check_world_name(self.world)
        if asked.from_world and (self.paths or self.texts or asked.sync):
            raise VysolError(BAD_SETTING, "--from-world takes no paths and no --sync")
        self._files = [located(path) for path in self.paths or ()]
        if self.paths is None and not (self.texts or asked.from_world or (asked.rebuild and not asked.sync)):
            self._files = own_folders(self.home, world, self.notify)
            self.asked = asked.over(AttemptSettings(sync=self.home.config().world(world).sync))

    def foresee(self) -> dict[str, Any]:
        """A dry run, which makes no home."""
        from vysol_assets.maintenance.preview import preview

        with minding_the_disk(self.home.root), Catalog(self.home, create=False) as catalog:
            found = preview(catalog, self.world, self._files, self.asked, self.notify, self.texts)
        return foreseen(self.world, found)

    def open_catalog(self) -> Catalog:
        """What the world could never accept is refused before a home is made."""
        with minding_the_disk(self.home.root), Catalog(self.home, create=False) as catalog:
            graph = effective_settings(catalog, self.world, self.asked).graph
            chosen = chosen_world(catalog, self.world, graph, rebuild=self.asked.rebuild)
        if chosen.is_paid and not (self.no_graph or self.home.llm().model):
            raise VysolError(NO_MODEL_NAMED)
        with minding_the_disk(self.home.root):
            return Catalog(self.home)

    def run(self, catalog: Catalog, show: Show) -> Attempt:
        """In this process, whose standard streams and logging Dagster takes over meanwhile."""
        with store_ahead(self.home, needed=not self.no_graph):
            return _run(catalog, self._stage(catalog, show), self._job, show)

    def run_apart(self, catalog: Catalog) -> Attempt:
        """In a process of its own, as the caller's may be a notebook, a server or another Dagster's step."""
        attempt = self._stage(catalog, no_progress)
        variables = os.environ | {"VYSOL_HOME": str(self.home.root), "PYTHONPATH": os.pathsep.join(sys.path)}
        command, nowhere = [sys.executable, "-P", "-m", __name__, attempt.key, self._job], subprocess.DEVNULL
        with subprocess.Popen(command, -1, None, nowhere, nowhere, nowhere, env=variables, process_group=0) as child:
            try:
                child.wait()
            except BaseException:
                child.send_signal(signal.SIGINT)
                child.wait()
                raise
        attempt = read_attempt(catalog, attempt.key)
        if error := attempt.error:
            problem = Problem(error["code"], error["cause"], error["remedy"], Kind(error["kind"]))
            raise VysolError(problem, error["message"].partition(problem.cause)[0].strip(), attempt=attempt.key)
        if child.returncode:
            raise VysolError(RUN_KILLED, attempt=attempt.key)
        return attempt

    @property
    def _job(self) -> str:
        return "commit_only" if self.no_graph else "ingest"

    def _stage(self, catalog: Catalog, show: Show) -> Attempt:
        with minding_the_disk(self.home.root):
            progress = partial(show, "staging")
            return stage(catalog, self.world, self._files, self.asked, "cli", progress, self.notify, self.texts)


def _with_models_located(asked: AttemptSettings) -> AttemptSettings:
    """The world remembers a model's folder, and is later read from anywhere."""
    models = {name: getattr(asked.graph, name) or "" for name in ("ner_model", "embedder")}
    folders = {name: os.path.abspath(model) for name, model in models.items() if os.path.isdir(model)}
    return asked.model_copy(update={"graph": asked.graph.model_copy(update=folders)}) if folders else asked


def _run(catalog: Catalog, staged: Attempt, name: str, show: Show) -> Attempt:
    from vysol_assets.definitions import defs
    from vysol_assets.runtime.launch import run_attempt

    job = defs.resolve_job_def(name)
    gc.freeze()  # or every full collection, and the exit, would walk all that Dagster has imported
    try:
        with minding_the_disk(catalog.home.root):
            succeeded = run_attempt(catalog, job, staged.key, show)
        if not succeeded and is_full(catalog.home.root):
            raise VysolError(DISK_FULL)
    except Exception as error:
        if classify(error).problem is DISK_FULL:
            staged.workspace.remove()  # or each try would leave less room for the next
        raise
    attempt = read_attempt(catalog, staged.key)
    if not (succeeded or attempt.error):
        raise KeyboardInterrupt  # Dagster took the signal, and ended the run
    if attempt.error and (attempt.error["kind"] == Kind.INPUT or attempt.error["code"] == DISK_FULL.code):
        attempt.workspace.remove()  # the manifest stays, so the attempt can still be run once the cause is mended
    return attempt


def _run_for_caller(key: str, job: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    with silenced(), Catalog(home := Home.from_environment()) as catalog, store_ahead(home, needed=job == "ingest"):
        try:
            _run(catalog, read_attempt(catalog, key), job, no_progress)
        except Exception as error:
            with suppress(Exception):
                record_error(catalog, key, classify(error))
            raise


if __name__ == "__main__":
    _run_for_caller(*sys.argv[1:])
