"""Staging: give a batch of files a sequence number, a manifest and a snapshot."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from vysol_assets.attempt.moves import absent_twins
from vysol_assets.attempt.record import Attempt, Origin, entry_row, open_attempt, read_attempt, refused_row
from vysol_assets.attempt.remote import STORAGE_FAILED
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.sync import missing_files
from vysol_assets.attempt.texts import Handed
from vysol_assets.attempt.walk import is_absent, is_away, is_folder, walk
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.attempts import delete_attempt, write_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import check_name_is_free, read_world
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError, about_file, as_text
from vysol_assets.locations import is_remote, located
from vysol_assets.records import Progress, no_progress
from vysol_assets.settings.home import Home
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
            "folder_labels": {as_text(str(folder)): labels for folder, labels in catalog.home.folders(world).items()},
        }
    )
    read_world(catalog, world).splitter_for(settings.splitter)
    return settings


def own_folders(home: Home, world: str, notify: Callable[[str], None]) -> list[Path]:
    """Those of vysol.toml that are there."""
    if not (folders := home.folders(world)):
        raise VysolError(BAD_SETTING, f"Name a file or folder, or list folders under [worlds.{world}] in vysol.toml")
    missing = [folder for folder in folders if is_absent(folder)]
    if len(missing) == len(folders):
        raise VysolError(NO_FILES, f"The world's folders are missing: {', '.join(map(as_text, missing))}")
    for folder in missing:
        notify(f"{as_text(folder)}, a folder of world {world}, is missing. Its sources stay.")
    return [folder for folder in folders if folder not in missing]


def list_files(
    catalog: Catalog, world: str, paths: Sequence[Path], settings: AttemptSettings, notify: Callable[[str], None]
) -> list[Path]:
    limit = settings.parsing.max_files
    found = walk(paths, catalog.home, world, lambda link: notify(f"{as_text(link)}: {LINK_PASSED_OVER}"), limit)
    files = list(islice(found, limit + 1))
    if len(files) > limit:
        raise VysolError(TOO_MANY_FILES, f"The limit is {limit:,}", limit=limit)
    if paths and not (files or settings.sync):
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
    texts: Sequence[Handed] = (),
) -> Attempt:
    """Stage files, folders and texts as one attempt. If that fails, nothing of it is kept."""
    settings = effective_settings(catalog, world, asked)
    files = list_files(catalog, world, paths, settings, notify)
    synced = files_to_withdraw(catalog, world, paths, files, notify) if settings.sync else []
    if settings.from_world:
        from vysol_assets.attempt.offspring import check_parent

        check_parent(catalog, world, settings.from_world, notify)
    attempt = open_attempt(catalog, world, origin, settings)
    try:
        with catalog.lock(f"attempt:{attempt.key}"):
            attempt.workspace.root.mkdir(parents=True)
            staged = snapshot(attempt.workspace, paths, files, settings, progress, texts)
            rows = [entry_row(e) if isinstance(e, Entry) else refused_row(*e) for e in staged]
            missed = note_missed(catalog, world, [e for e in staged if isinstance(e, Entry)], synced)
            with catalog.write() as db:
                write_manifest(db, attempt.key, rows, missed)
    except BaseException:
        discard(catalog, attempt)
        raise
    return read_attempt(catalog, attempt.key)


def files_to_withdraw(
    catalog: Catalog, world: str, paths: Sequence[Path], files: Sequence[Path], notify: Callable[[str], None]
) -> list[Path]:
    folders = list(filter(is_folder, map(located, paths)))
    for folder in filter(is_away, folders):
        notify(f"{as_text(folder)} is empty, as if it were not mounted, so nothing is withdrawn from it.")
    return missing_files(catalog, world, folders, files)


def note_missed(catalog: Catalog, world: str, entries: Sequence[Entry], synced: Sequence[Path]) -> dict[str, Any]:
    """What the attempt records of files that are gone, as only its stager may be able to look."""
    missed = {"twins": sorted(absent_twins(Standing(catalog, world), entries)), "synced": synced}
    return {"missed": {kind: list(map(str, paths)) for kind, paths in missed.items()}} if any(missed.values()) else {}


def snapshot(
    workspace: Workspace,
    paths: Sequence[Path],
    files: Sequence[Path],
    settings: AttemptSettings,
    progress: Progress = no_progress,
    texts: Sequence[Handed] = (),
) -> list[Entry | tuple[int, Path, VysolError]]:
    """Copy the `files` that `paths` led to. With `skip_bad`, one that is refused gives its number, path and error."""
    named = set(map(located, paths))
    staged: list[Entry | tuple[int, Path, VysolError]] = []
    handed = {text.path: text for text in texts}
    if len(files) + len(handed) > (limit := settings.parsing.max_files):
        raise VysolError(TOO_MANY_FILES, f"The limit is {limit:,}", limit=limit)
    if twice := next((text for text in texts if handed[text.path].content != text.content), None):
        raise VysolError(BAD_SETTING, f"Two texts are named {as_text(twice.path)}")
    with workspace.mirror(settings.parsing) as mirror:
        mirror.fetch_all(filter(is_remote, files))
        for number, path in enumerate([*files, *handed], 1):
            try:
                if path in handed:
                    staged.append(workspace.take(number, handed[path], settings.parsing))
                else:
                    staged.append(workspace.stage(number, path, settings.parsing, named=path in named, mirror=mirror))
            except VysolError as error:
                if not settings.skip_bad or error.problem is STORAGE_FAILED:
                    raise about_file(error, path, entry=number) from None
                staged.append((number, path, error))
            progress(number, len(files) + len(handed))
    return staged


def discard(catalog: Catalog, attempt: Attempt) -> None:
    """Remove an attempt that never became a partition."""
    attempt.workspace.remove()
    with catalog.write() as db:
        delete_attempt(db, attempt.key)
