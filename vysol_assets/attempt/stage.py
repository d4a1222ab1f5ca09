"""Staging: give a batch of files a sequence number, a manifest and a snapshot."""

import os
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from vysol_assets.attempt.record import Attempt, Origin, entry_row, open_attempt, read_attempt, refused_row
from vysol_assets.attempt.walk import walk
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.attempts import delete_attempt, write_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import check_name_is_free, read_world
from vysol_assets.errors import Kind, Problem, VysolError, about_file, as_text
from vysol_assets.records import Progress, no_progress
from vysol_assets.settings.world import AttemptSettings, check_world_name
from vysol_assets.world.files import require_known_files

NO_FILES = Problem(
    "no_files", "There is no file to read; hidden and temporary ones are passed over.", "Name other paths.", Kind.INPUT
)
TOO_MANY_FILES = Problem(
    "too_many_files",
    "There are more files than one attempt may hold.",
    "Ingest them in several batches, or raise max_files.",
    Kind.INPUT,
)
LINK_PASSED_OVER = "Passed over. It is a link that leads out of the folder; name it to have it followed."


def effective_settings(catalog: Catalog, world: str, asked: AttemptSettings) -> AttemptSettings:
    """What was asked, with vysol.toml filling the rest; refused here if the world could never accept it."""
    check_name_is_free(catalog, check_world_name(world))
    require_known_files(catalog, world)
    configured = catalog.home.config().world(world)
    settings = asked.model_copy(
        update={
            "splitter": asked.splitter.over(configured.splitter),
            "parsing": asked.parsing.over(configured.parsing),
            "parsing_flags": asked.parsing,
            "for_model": asked.graph.extractor == "llm",
            "graph": asked.graph.over(configured.graph),
        }
    )
    read_world(catalog, world).splitter_for(settings.splitter)
    return settings


def list_files(
    catalog: Catalog, world: str, paths: Sequence[Path], settings: AttemptSettings, notify: Callable[[str], None]
) -> list[Path]:
    limit = settings.parsing.max_files
    found = walk(paths, catalog.home, world, lambda link: notify(f"{as_text(link)}: {LINK_PASSED_OVER}"), limit)
    files = list(islice(found, limit + 1))
    if len(files) > limit:
        raise VysolError(TOO_MANY_FILES, f"The limit is {limit:,}", limit=limit)
    if paths and not files:
        raise VysolError(NO_FILES, ", ".join(map(as_text, paths)))
    return files


def stage(
    catalog: Catalog,
    world: str,
    paths: Sequence[Path],
    asked: AttemptSettings,
    origin: Origin,
    progress: Progress = no_progress,
    notify: Callable[[str], None] = lambda notice: None,
) -> Attempt:
    """Stage files and folders as one attempt. If that fails, nothing of it is kept."""
    settings = effective_settings(catalog, world, asked)
    files = list_files(catalog, world, paths, settings, notify)
    attempt = open_attempt(catalog, world, origin, settings)
    try:
        with catalog.lock(f"attempt:{attempt.key}"):
            attempt.workspace.root.mkdir(parents=True)
            staged = snapshot(attempt.workspace, paths, files, settings, progress)
            rows = [entry_row(e) if isinstance(e, Entry) else refused_row(*e) for e in staged]
            with catalog.write() as db:
                write_manifest(db, attempt.key, rows)
    except BaseException:
        discard(catalog, attempt)
        raise
    return read_attempt(catalog, attempt.key)


def snapshot(
    workspace: Workspace,
    paths: Sequence[Path],
    files: Sequence[Path],
    settings: AttemptSettings,
    progress: Progress = no_progress,
) -> list[Entry | tuple[int, Path, VysolError]]:
    """Copy the `files` that `paths` led to. With `skip_bad`, one that is refused gives its number, path and error."""
    named = {Path(os.path.realpath(path)) for path in paths}
    staged: list[Entry | tuple[int, Path, VysolError]] = []
    for number, path in enumerate(files, 1):
        try:
            staged.append(workspace.stage(number, path, settings.parsing, named=path in named))
        except VysolError as error:
            if not settings.skip_bad:
                raise about_file(error, path, entry=number) from None
            staged.append((number, path, error))
        progress(number, len(files))
    return staged


def discard(catalog: Catalog, attempt: Attempt) -> None:
    """Remove an attempt that never became a partition."""
    attempt.workspace.remove()
    with catalog.write() as db:
        delete_attempt(db, attempt.key)
