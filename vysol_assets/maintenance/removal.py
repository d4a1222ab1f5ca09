"""Removing a whole world.

One transaction empties it. Its files, its attempts and its part of the graph follow, and its own row goes last: until
then it is a sound, empty world, which can be removed again.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vysol_assets.attempt.record import Attempt, list_attempts
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.episodes import withdraw_sources
from vysol_assets.catalog.erasure import attempt_keys, delete_world, empty_world
from vysol_assets.catalog.sources import source_counts
from vysol_assets.catalog.watched import update_watched, write_looks
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.graph.clearing import clear_world
from vysol_assets.inbox.folders import look_at, watched_folders
from vysol_assets.index.manifest import MANIFEST
from vysol_assets.index.upkeep import index_lock
from vysol_assets.privacy.scratch import sweep_scratch
from vysol_assets.settings.home import Home
from vysol_assets.world import files

WORLD_BUSY = Problem(
    "world_busy",
    "Work on the world is queued or under way, so the world is not removed.",
    "Let that end, or stop it, and run the same command again.",
    Kind.TRANSIENT,
)


class Orchestrator(Protocol):
    def live(self) -> set[str]:
        """The attempts that have a run, queued or under way."""

    def unregister(self, attempts: Collection[str]) -> None: ...


class Removed(NamedTuple):
    episodes_withdrawn: int
    files_watched: int  # which the sensor leaves alone until they change


def remove_world(catalog: Catalog, world: str, orchestrator: Orchestrator) -> Removed:
    files.require_known_files(catalog, world)
    watched = _watched_files(catalog.home, world)
    with catalog.lock("inbox"):  # a tick that is under way may have files of the world in hand
        attempts = list_attempts(catalog, world=world)
        keys = {attempt.key for attempt in attempts}
        with _idle(catalog, world, attempts, orchestrator), catalog.alone_in(world):
            _empty(catalog, world, keys, watched)
    orchestrator.unregister(keys)
    for attempt in (attempt for attempt in attempts if attempt.workspace.root.exists()):
        with catalog.lock(f"attempt:{attempt.key}"), suppress(FileNotFoundError):
            shutil.rmtree(attempt.workspace.root)
    sweep_scratch()
    with catalog.alone_in(world):
        if source_counts(catalog, world)["sources"]:
            raise VysolError(WORLD_BUSY, "It was emptied, but has been written to since", world=world)
        _remove_folder(catalog, world)
        withdrawn = clear_world(catalog, read_world(catalog, world))
        catalog.scrub()  # while there is still a world by which to run this again
        with catalog.write() as db:
            _require_same_attempts(db, world, keys)
            delete_world(db, world)
    catalog.scrub()
    return Removed(withdrawn, len(watched))


@contextmanager
def _idle(catalog: Catalog, world: str, attempts: Collection[Attempt], orchestrator: Orchestrator) -> Iterator[None]:
    """The locks tell of work that has no run on our instance: staging, `vysol retry`, another project's Dagster."""
    if orchestrator.live() & {attempt.key for attempt in attempts}:
        raise VysolError(WORLD_BUSY, world=world)
    with ExitStack() as held:
        try:
            for attempt in (attempt for attempt in attempts if not attempt.committed):
                with catalog.lock(f"attempt:{attempt.key}", wait=False):
                    pass
            for kind in ("model", "summaries"):
                held.enter_context(catalog.lock(f"{kind}:{world}", wait=False))
        except BlockingIOError:
            raise VysolError(WORLD_BUSY, world=world) from None
        yield


def _empty(catalog: Catalog, world: str, keys: set[str], watched: dict[Path, dict[str, Any]]) -> None:
    with files.changing_files(catalog, world) as change:
        change.announce(files.stored_files(change.folder))
        with catalog.write() as db:
            _require_same_attempts(db, world, keys)
            withdraw_sources(db, world)
            empty_world(db, world)
            now = datetime.now(UTC)
            write_looks(db, world, {path: mark["taken"] for path, mark in watched.items()}, {}, (), now)
            update_watched(db, world, list(watched.values()), waiting_since=None, taken_at=now)


def _require_same_attempts(db: Transaction, world: str, keys: set[str]) -> None:
    if attempt_keys(db, world) - keys:
        raise VysolError(WORLD_BUSY, world=world)


def _remove_folder(catalog: Catalog, world: str) -> None:
    with index_lock(catalog, world) as index, suppress(FileNotFoundError):
        (index / MANIFEST).unlink(missing_ok=True)  # first, or half an index would pass for a damaged one
        shutil.rmtree(catalog.home.world(world))
        files.sync(catalog.home.worlds)
    with suppress(OSError):  # beside a catalog with no attempt, even an empty one passes for another catalog's
        catalog.home.worlds.rmdir()


def _watched_files(home: Home, world: str) -> dict[Path, dict[str, Any]]:
    """Marks that make the sensor count each as taken. Otherwise it would build the world again within seconds."""
    marks = {}
    for name, look in look_at(home, world, watched_folders(home, home.config()).get(world, ())).items():
        path = Path(name)
        marks[path] = {"which": path, "taken": look.encode(), "sha256": None}
        with suppress(OSError):
            marks[path]["sha256"] = files.file_sha256(path)
    return marks
