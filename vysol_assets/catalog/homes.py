"""Making a folder a home: only one that is free for it, and private, marked and out of git from then on."""

import os
import stat
from collections.abc import Collection

from vysol_assets.errors import Kind, Problem, VysolError, as_text
from vysol_assets.settings.environment import Environment
from vysol_assets.settings.home import MARK, STORES, USERS_OWN, Home, is_home

FOLDER_IN_USE = Problem(
    "folder_in_use",
    "VYSOL_HOME names a folder that holds other files, so no home was made in it.",
    "Set VYSOL_HOME to a new or empty folder.",
    Kind.INPUT,
)
NOT_PRIVATE = Problem(
    "home_not_private",
    "VYSOL_HOME names a folder that cannot be closed to other users.",
    "Set VYSOL_HOME to a folder of your own; a new one inside that folder will do.",
    Kind.INPUT,
)

# What git, the Finder and mkfs leave in a folder that counts as empty.
_LITTER = frozenset({".gitignore", ".gitkeep", ".keep", ".DS_Store", "lost+found"})
_OF_A_NEW_HOME = {MARK, "samples", *USERS_OWN, *_LITTER}


def make_home(home: Home) -> None:
    """Nothing is changed in a folder that is refused."""
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    others = set(os.listdir(home.root)) - _OF_A_NEW_HOME
    if os.path.realpath(Environment().dagster_home or os.sep) == str(home.dagster):
        others.discard(home.dagster.name)
    # Asked after the listing, which may have caught another process making the same home.
    if others and not is_home(home.root):
        raise VysolError(FOLDER_IN_USE, f"{as_text(home.root)} holds {as_text(min(others))}")
    mark_home(home)


def mark_home(home: Home) -> None:
    """The mark comes last, so that this is done again if it is cut short, and never undoes what its owner allows."""
    mode = stat.S_IMODE(home.root.stat().st_mode)
    if mode & 0o077:
        try:
            home.root.chmod(mode & ~0o077)
        except PermissionError:
            raise VysolError(NOT_PRIVATE, as_text(home.root)) from None
    names = set(os.listdir(home.root)) - _OF_A_NEW_HOME
    is_shared = any(name not in STORES and not name.startswith(home.catalog.name) for name in names)
    # Format 1 let a home be made among a project's own files, which git must go on seeing.
    ours = [f"/{name}" for name in sorted({*STORES, *USERS_OWN, MARK, f"{home.catalog.name}*"})]
    _ignore(home, ours if is_shared else ["*"])
    (home.root / MARK).touch()


def _ignore(home: Home, patterns: Collection[str]) -> None:
    with (home.root / ".gitignore").open("a+b") as file:
        file.seek(0)
        held, lines = file.read(), "".join(f"{pattern}\n" for pattern in patterns).encode()
        if not (b"\n" + held).endswith(b"\n" + lines):
            file.write(b"\n" + lines if held else lines)
