"""Files that were moved or renamed, and so take their sources along.

A file has moved only if it is no longer where it was: a new release beside an old one is a source of its own.

A worker that cannot see the folders knows a file that was both moved and edited only with a sync. Under
`group_per_path` a new name can mean a new group, which is extracted again.
"""

import os
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from pathlib import Path

from vysol_assets.attempt.likeness import UNSKETCHED, kept_part, sketch
from vysol_assets.attempt.parsed import SourceInfo
from vysol_assets.attempt.recognition import number_in, source_id
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.walk import is_absent, is_away
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.connection import Transaction
from vysol_assets.catalog.places import (
    Known,
    Place,
    keep_sketches,
    note_departures,
    paths_through,
    sketched_with,
    write_places,
)
from vysol_assets.catalog.sources import among, update_sources
from vysol_assets.errors import VysolError
from vysol_assets.locations import is_local
from vysol_assets.records import key_stem, name_in_file, names_a_session
from vysol_assets.settings.home import is_home
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.splitting.dates import named_day
from vysol_assets.world.reader import WorldReader

type _Held = list[tuple[Path, str]]  # files, each with its source

_MOST_COMPARED, _MOST_HOLDERS = 3, 16


class Moves:
    """Each one found changes `standing`, so that the attempt is judged as if the file had always been there."""

    def __init__(
        self,
        standing: Standing,
        sequence: int,
        settings: AttemptSettings,
        entries: Collection[Entry],
        absent: Collection[Path] = (),
    ) -> None:
        """Finds those with the same bytes. `absent` were missed at staging, which a worker may be unable to see."""
        self._standing, self._sequence, self._settings, self._absent = standing, sequence, settings, absent
        self._staged = {entry.path: entry for entry in entries}
        self._is_absent, self._is_away, self._is_left = cache(is_absent), cache(is_away), cache(_left_for(self._staged))
        self.files: dict[Path, Path] = {}  # from, and to
        self._changes: list[tuple[list[Place], list[Place], list[Known]]] = []
        self._sketches: dict[str, list[int]] = {}
        self._make(self._with_the_home())
        self._make(self._by_bytes())

    def _with_the_home(self) -> dict[Path, Path]:
        """From the inbox of the home that this one was moved or copied from."""
        catalog, world, moves = self._standing.catalog, self._standing.world, dict[Path, Path]()
        inbox = catalog.home.inbox / world
        if any(path.is_relative_to(inbox) and not self._standing.at(path) for path in self._staged):
            within = f"{os.sep}{inbox.relative_to(catalog.home.root)}{os.sep}"
            for origin in paths_through(catalog, world, within, f"{inbox}{os.sep}"):
                home, _, name = str(origin).partition(within)
                if (target := inbox / name) in self._staged and not self._standing.at(target):
                    is_ours = is_home(Path(home)) or self._is_absent(origin)
                    moves |= {target: origin} if is_ours and self._may_move(origin, target) else {}
        return {origin: target for target, origin in moves.items()}

    def _by_bytes(self) -> dict[Path, Path]:
        standing, moves, arrived = self._standing, dict[Path, Path](), defaultdict[str, list[Path]](list)
        for path, entry in self._staged.items():
            arrived[entry.sha256].append(path)
        standing.load("path", [place.path for place in standing.load("file_sha256", arrived)])
        for sha256, paths in arrived.items():
            places = sorted(
                standing.load("file_sha256", [sha256]), key=lambda p: (self._is_forgotten(p), standing.is_twin(p))
            )
            held = dict.fromkeys(place.path for place in places)
            origins = [path for path in held if self._last_bytes(path) == sha256 and self._is_vacated(path, paths[0])]
            targets = list(filter(self._may_move, paths)) if origins else []
            fresh = _Targets(path for path in targets if self._last_bytes(path) != sha256)
            twins = _Targets(path for path in targets if self._last_bytes(path) == sha256)
            for origin in filter(self._may_move, origins):
                is_own = any(standing[place.source].path == origin for place in standing.last_seen(origin))
                if target := fresh.take(origin) or (twins.take(origin) if is_own else None):
                    moves[origin] = target
        return self._sound(moves)

    def _sound(self, moves: dict[Path, Path]) -> dict[Path, Path]:
        """Renames may form a chain or a ring. But a file that is copied and then edited has not moved.

        Nor has one that is forgotten, outside of those: both its names then stay so.
        """
        origins, doubtful = {target: origin for origin, target in moves.items()}, list(moves)
        while doubtful:
            if not (target := moves.get(origin := doubtful.pop())) or target in moves:
                continue
            stays = origin in self._staged or any(map(self._is_forgotten, self._standing.last_seen(origin)))
            if not self._is_free(target, origin) or (stays and origin not in origins):
                del moves[origin], origins[target]
                doubtful += [origins[origin]] if origin in origins else []
        return moves

    def find_edited(self, reader: WorldReader, infos: Sequence[SourceInfo], text: Callable[[SourceInfo], str]) -> None:
        """Add those that have other bytes now."""
        standing, moves = self._standing, dict[Path, Path]()
        paths = {entry.id: path for path, entry in self._staged.items()}
        ids = {info.order: source_id(standing.lineage, info.identity) for info in infos}
        standing.load_known(ids.values())
        alone = Counter(info.entry for info in infos)
        new = {
            paths[info.entry]: info
            for info in infos
            if all(map(standing.is_twin, standing.at(paths[info.entry]).values()))
        }
        for path in self.files.values():
            new.pop(path, None)
        candidates = self._candidates(reader, new)
        scored = []
        for path, info in new.items():
            if info.has_session and alone[info.entry] == 1 and (known := standing.find(ids[info.order])):
                is_same = known.fingerprint == info.fingerprint and len(standing.at(known.path)) == 1
                scored += [(2.0, known.path, path)] if is_same and self._has_gone(known.path, path) else []
            gone, alike = candidates[path]
            for origin, source in gone:
                if len({named_day(origin), named_day(path)} - {None}) > 1:  # the notes of two days
                    continue
                if alone[info.entry] == len(standing.last_seen(origin)) == 1 and not self._looks_unmounted(origin):
                    with suppress(VysolError):  # a damaged text shows nothing
                        (old,) = reader.sources(among(source))
                        others = reader.sources(among(*(other for _, other in alike if other != source)))
                        if 2 * min(old.length, info.length) > max(old.length, info.length):
                            kept = kept_part(reader.text(old), text(info), map(reader.text, others))
                            scored.append((kept, origin, path))
        taken = set[Path]()
        for share, origin, path in sorted(scored, key=lambda each: (-each[0], each[1].name != each[2].name)):
            is_open = origin not in moves and origin not in self.files and path not in taken
            if share > 0.5 and is_open and self._may_move(origin, path) and self._is_free(path, origin):
                moves[origin] = path
                taken.add(path)
        self._make(moves)

    def _candidates(self, reader: WorldReader, new: Mapping[Path, SourceInfo]) -> dict[Path, tuple[_Held, _Held]]:
        """For each new file, the few that share most marks with it: of those that are gone, and of all.

        A mark that many have, such as a template's, counts only for the second.
        """
        marks = {mark for info in new.values() for mark in info.sketch}
        with reader.catalog.read() as db:
            rows = [tuple(row) for row in sketched_with(db, reader.world, marks, _MOST_HOLDERS + 1)]
            unsketched = sketched_with(db, reader.world, [UNSKETCHED] if marks else [])  # of format 1
        for _, source, path in unsketched:
            with suppress(VysolError):
                self._sketches[source] = sketch(reader.text(*reader.sources(among(source))))
                rows += [(mark, source, path) for mark in self._sketches[source]]
        holders, somewhere = defaultdict[int, _Held](list), next(iter(new), Path())
        for mark, source, path in rows:
            holders[mark].append((path, source))
        rare = ((mark, held) for mark, held in holders.items() if len(held) <= _MOST_HOLDERS)
        gone = {
            m: [(p, s) for p, s in held if p not in self.files and self._has_gone(p, somewhere)] for m, held in rare
        }

        def likeliest(by_mark: Mapping[int, _Held], marks: Sequence[int], most: int) -> _Held:
            return [each for each, _ in Counter(h for mark in marks for h in by_mark.get(mark, ())).most_common(most)]

        return {
            path: (likeliest(gone, info.sketch, _MOST_COMPARED), likeliest(holders, info.sketch, _MOST_COMPARED + 1))
            for path, info in new.items()
        }

    def _last_bytes(self, path: Path) -> str | None:
        return next((place.file_sha256 for place in self._standing.last_seen(path)), None)

    def _is_forgotten(self, place: Place) -> bool:
        return place.forgotten and not self._standing.has_left(place)

    def _is_vacated(self, path: Path, seen: Path) -> bool:
        entry = self._staged.get(path)
        return entry.sha256 != self._last_bytes(path) if entry else self._has_gone(path, seen)

    def _has_gone(self, path: Path, seen: Path) -> bool:
        """What is missing here says nothing, unless the folder of a file that was `seen` at staging is here too."""
        if path in self._staged:
            return False
        if is_local(path) and not is_local(seen):
            return path in self._absent
        return self._is_left(path) and (path in self._absent or not (is_local(path) and self._is_absent(seen.parent)))

    def _looks_unmounted(self, path: Path) -> bool:
        """Taking a like text for an edit of this one would then cost a source that is only away."""
        folders = (Path(folder) for folder in self._settings.folder_labels)
        if any(path.is_relative_to(folder) and self._is_away(folder) for folder in folders):
            return path not in self._absent
        if not is_local(path):  # a prefix goes with its last object
            return False
        above = next((folder for folder in path.parents if not self._is_absent(folder)), path.parent)
        return path not in self._absent and above != path.parent and self._is_away(above)

    def _may_move(self, *paths: Path) -> bool:
        """Labels that differ, as those of two releases, say that it is another document."""
        asked = self._settings.labels
        return all(
            place.sequence < self._sequence
            and all(not asked.get(key) or asked[key] == value for key, value in place.label_flags.items() if value)
            for path in paths
            for place in self._standing.at(path).values()
        )

    def _is_free(self, target: Path, origin: Path) -> bool:
        """The very bytes of a source may take a forgotten file's name. They show that it is not that file."""
        standing, theirs = self._standing, self._standing.at(origin)
        is_same = self._last_bytes(origin) == self._staged[target].sha256 != self._last_bytes(target)
        return all(
            (is_same and place.source not in theirs)
            if self._is_forgotten(place)
            else place.source in theirs and standing[place.source].path != target and not place.forgotten
            for place in standing.at(target).values()
        )

    def _make(self, moves: Mapping[Path, Path]) -> None:
        standing, left, kept, known = self._standing, list[Place](), list[Place](), list[Known]()
        for origin, target in moves.items():
            there = {} if target in moves else standing.at(target)
            for place in standing.at(origin).values():
                sha256 = place.file_sha256 if origin.suffix.lower() == target.suffix.lower() else ""  # another reader
                left.append(place)
                kept += [] if place.source in there else [replace(place, path=target, file_sha256=sha256)]
                if (source := standing[place.source]).path == origin:
                    known.append(rehoused(source, target))
        standing.suppose(left, kept, known)
        self._changes.append((left, kept, known))
        self.files |= moves

    def record(self, db: Transaction) -> None:
        for left, kept, known in self._changes:
            write_places(db, kept, left)
            note_departures(db, filterfalse(self._is_forgotten, left), self._sequence)
            for source in known:
                record_rehoused(db, self._standing.world, source)
        keep_sketches(db, self._standing.world, self._sketches)


class _Targets:
    """Files with the same bytes. Each is given once, to the origin that ends most like it, as in a renamed folder."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_end, self._taken = defaultdict[tuple[str, ...], deque[Path]](deque), set[Path]()
        for path in paths:
            for end in _ends(path):
                self._by_end[end].append(path)

    def take(self, origin: Path) -> Path | None:
        for waiting in filter(None, map(self._by_end.get, _ends(origin))):
            while waiting:
                if (path := waiting.popleft()) not in self._taken:
                    self._taken.add(path)
                    return path
        return None


def _ends(path: Path) -> Iterator[tuple[str, ...]]:
    return (path.parts[first:] for first in range(len(path.parts) + 1))


def _left_for(staged: Iterable[Path]) -> Callable[[Path], bool]:
    """Whether another path is absent, or only leads to a staged file: by a link, or on a disk that ignores case."""

    def folded(path: Path | str) -> str:
        return unicodedata.normalize("NFC", str(path)).casefold()

    by_name = {folded(path): path for path in staged}

    def is_left(path: Path) -> bool:
        with suppress(OSError):
            if (now := by_name.get(folded(os.path.realpath(path)))) and now.samefile(path):
                return True
        return is_absent(path)

    return is_left


def rehoused(source: Known, path: Path, number: int | None = None) -> Known:
    """Under another file, with the keys that it has."""
    if names_a_session(source.name):
        return source._replace(path=path)
    own = number_in(source.name, source.path)
    name = name_in_file(path, own if number is None else number)
    return source._replace(path=path, name=name, key_stem=source.key_stem or key_stem(source.path, own))


def record_rehoused(db: Transaction, world: str, source: Known) -> None:
    values = {"path": source.path, "name": source.name, "key_stem": source.key_stem}
    update_sources(db, world, among(source.id), **values, planned=source.revision is None)


def absent_twins(standing: Standing, entries: Collection[Entry]) -> Iterator[Path]:
    """The files that had the bytes of these and are gone, for a worker that cannot look."""
    staged = {entry.path for entry in entries}
    held = standing.load("file_sha256", [entry.sha256 for entry in entries])
    return filter(_left_for(staged), {place.path for place in held if not place.forgotten} - staged)
