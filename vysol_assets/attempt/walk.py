"""From the paths that a user names, or has watched, to an ordered list of files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from vysol_assets.attempt.names import is_ignored, natural_key, reading_order
from vysol_assets.attempt.remote import listing, presence
from vysol_assets.errors import VysolError, about_file
from vysol_assets.locations import is_local, is_remote, located
from vysol_assets.parsing.sidecar import is_sidecar
from vysol_assets.settings.home import Home, is_home, is_store


def is_absent(path: Path) -> bool:
    """A file that cannot be looked at is not known to be gone."""
    if not is_local(path):
        return is_remote(path) and presence(path) is False
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_away(folder: Path) -> bool:
    """Whether it is missing or has no file, as when its disk is not mounted."""
    if is_remote(folder):
        with suppress(VysolError):
            return all(is_ignored(path.name) or is_sidecar(path) for path in listing(folder))
        return True
    for _, folders, names in folder.walk():
        folders[:] = [name for name in folders if not is_ignored(name)]
        if not all(is_ignored(name) or is_sidecar(Path(name)) for name in names):
            return False
    return True


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) if is_local(path) else is_remote(path) and path not in listing(path, 1)


class Patterns:
    """A world's, which choose among a folder's files by their paths below the nearest of the world's own folders."""

    def __init__(self, home: Home, world: str) -> None:
        config, self.folders = home.config().world(world), [*home.folders(world), home.inbox / world]
        self._include, self._exclude = (GitIgnoreSpec.from_lines(each) for each in (config.include, config.exclude))

    def admit(self, path: Path, root: Path, *, is_folder: bool = False) -> bool:
        if not (self._include or self._exclude):
            return True
        base = max(filter(path.parent.is_relative_to, self.folders), default=root)
        name = path.relative_to(base).as_posix() + "/" * is_folder
        return not self._exclude.match_file(name) and (is_folder or not self._include or self._include.match_file(name))

    def choose(self, objects: Iterable[Path], root: Path) -> list[Path]:
        """Of all that a server has at or below `root`, in order."""
        meant = (path for path in objects if not any(map(is_ignored, path.relative_to(root).parts)))
        return sorted((path for path in meant if path == root or self.admit(path, root)), key=reading_order)


def walk(
    paths: Sequence[Path], home: Home, world: str, on_link: Callable[[Path], None], most: int | None = None
) -> Iterator[Path]:
    """Each file once, resolved: named files as given, folders in natural order.

    Only a link that is named is followed. What any other leads to is either found where it lies, or was not meant:
    `on_link` gets those of the second kind. No home's stores are entered, and no inbox but this world's own.

    What cannot be listed or does not exist is passed on too, so that staging reports it with its cause. A caller who
    refuses more than `most` files can say so: a folder that alone holds more is then not listed to its end.
    """
    roots = [located(path) for path in paths]
    seen: set[Path] = set()
    links: list[Path] = []
    patterns = Patterns(home, world)

    def visit(path: Path, is_file: bool, root: Path) -> Iterator[Path]:
        if path in seen:
            return
        seen.add(path)
        children = None if is_file else _children(path, most)
        if children is None:
            yield path
            return
        in_home = path == home.root or is_home(path)
        in_inbox = path.name == home.inbox.name and (path == home.inbox or is_home(path.parent))
        for entry in children:
            child = path / entry.name
            if (in_home and is_store(entry.name)) or (in_inbox and child != home.inbox / world):
                continue
            if not patterns.admit(child, root, is_folder=entry.is_dir()):
                continue
            if entry.is_symlink():
                links.append(child)
            else:
                yield from visit(child, entry.is_file(), root)

    for root in roots:
        if is_remote(root):
            try:
                objects = listing(root)
            except VysolError as error:
                raise about_file(error, root) from None
            for path in patterns.choose(objects, root) if objects else [root]:
                yield from visit(path, True, root)
        else:
            yield from visit(root, False, root)
    for link in links:
        if Path(os.path.realpath(link)) not in seen:
            on_link(link)


def _children(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """None if there is no folder to list."""
    children, files = [], 0
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if not is_ignored(entry.name):
                    children.append(entry)
                    files += entry.is_file(follow_symlinks=False) and not is_store(entry.name)
                    if most is not None and files > most:
                        return children
    except OSError:
        return None
    return sorted(children, key=lambda entry: natural_key(entry.name))
