"""What the sensor has not brought in, and why."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from vysol_assets.attempt.stage import LINK_PASSED_OVER, effective_settings
from vysol_assets.attempt.walk import is_absent
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.watched import aside_rows, update_watched
from vysol_assets.errors import VysolError, about_file, as_text
from vysol_assets.inbox.folders import look_at, strays, watched_folders
from vysol_assets.inbox.intake import ASKED
from vysol_assets.locations import is_remote

_STOPPED = {"code": "run_stopped", "message": "Its run was cancelled or died. Materialize it, or touch the file."}


class SetAside(NamedTuple):
    path: Path
    attempt: str
    code: str
    error: str


def set_aside(catalog: Catalog, world: str) -> list[SetAside]:
    """The files that were refused, and those of attempts that the sensor gave up before their commit."""

    found = []
    for row in aside_rows(catalog, world):
        why = {"code": row.error_code, "message": row.error} if row.error_code else row.failure or _STOPPED
        found.append(SetAside(row.path, row.attempt, why["code"], why["message"]))
    return found


def reconsider(catalog: Catalog, world: str, digest: str, now: datetime) -> None:
    """A file that was set aside under other settings gets another try: they may be the very remedy."""
    if files := [row for row in aside_rows(catalog, world) if row.settings != digest and not row.waiting_since]:
        with catalog.write() as db:
            update_watched(db, world, [{"which": file.path} for file in files], waiting_since=now, sha256=None)


def hindrances(catalog: Catalog) -> Iterator[str]:
    """What keeps the sensor from a whole folder or world, in words for the terminal."""
    home = catalog.home
    try:
        config = home.config()
    except VysolError as error:
        yield error.explain()
        return
    for path in strays(home):
        yield f"{as_text(path)} is not watched. Files go in inbox/WORLD/, named with letters, digits, '_', '-' and '.'."
    for world, folders in watched_folders(home, config).items():
        links: list[Path] = []
        failed: dict[Path, VysolError] = {}
        look_at(home, world, folders, links.append, failed.setdefault)
        yield from (about_file(error, folder).explain() for folder, error in failed.items())
        yield from (f"{as_text(link)}: {LINK_PASSED_OVER}" for link in links)
        for folder in home.folders(world):
            if (
                is_absent(folder)
                if is_remote(folder)
                else not (os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK))
            ):
                yield f"{as_text(folder)}, a folder of world {world}, is missing or cannot be read."
        try:
            effective_settings(catalog, world, ASKED)
        except VysolError as error:
            yield error.explain()
