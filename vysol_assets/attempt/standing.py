"""Where a world's sources lie, and so which files need not be parsed again.

A file whose bytes and parsing settings are as committed is left as it was read, even by an older reader: a better one
would change its text, and that would be paid for again. Only `--force` asks for it.
"""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from vysol_assets.attempt.parsed import FileReading
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.attempts import files_staged_before
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.places import Key, Known, Place, asked_for_tools, select_known, select_places
from vysol_assets.catalog.worlds import read_world
from vysol_assets.records import Neighbours, names_a_session
from vysol_assets.settings.world import AttemptSettings

_KEYS: tuple[Key, ...] = ("path", "source", "file_sha256")


class Standing:
    """A world's sources, forgotten ones too, and their places. Only what is asked about is read, and then kept."""

    def __init__(self, catalog: Catalog, world: str, staged: Collection[Entry] = ()) -> None:
        self.catalog, self.world, self.lineage = catalog, world, (*read_world(catalog, world).ancestors, world)
        self._known: dict[str, Known | None] = {}
        self._places: dict[Key, dict[object, list[Place]]] = {key: {} for key in _KEYS}
        self.load("path", [entry.path for entry in staged])
        self.load("file_sha256", [entry.sha256 for entry in staged])

    def load(self, key: Key, values: Iterable[object]) -> list[Place]:
        """The places with these values. Many at once take one query."""
        kept, values = self._places[key], list(dict.fromkeys(values))
        if new := [value for value in values if value not in kept]:
            with self.catalog.read() as db:
                found = select_places(db, self.world, key, new)
            kept |= {value: [] for value in new}
            for place in found:
                kept[getattr(place, key)].append(place)
            self.load_known(place.source for place in found)
        return [place for value in values for place in kept[value]]

    def load_known(self, ids: Iterable[str]) -> None:
        if new := {source: None for source in ids if source not in self._known}:
            with self.catalog.read() as db:
                self._known |= new | {known.id: known for known in select_known(db, self.world, "id", new)}

    def find(self, source: str) -> Known | None:
        self.load_known([source])
        return self._known[source]

    def __getitem__(self, source: str) -> Known:
        known = self.find(source)
        assert known
        return known

    def with_fingerprints(self, fingerprints: Iterable[str]) -> list[Known]:
        with self.catalog.read() as db:
            found = select_known(db, self.world, "fingerprint", fingerprints)
        self._known = {known.id: known for known in found} | self._known
        return [self[known.id] for known in found]

    def suppose(self, left: Sequence[Place], kept: Sequence[Place], known: Iterable[Known]) -> None:
        """Take files as moved, before that is written."""
        going = {(place.path, place.source) for place in left}
        for key, by_value in self._places.items():
            self.load(key, values := {getattr(place, key) for place in (*left, *kept)})
            by_value |= {value: [p for p in by_value[value] if (p.path, p.source) not in going] for value in values}
            for place in kept:
                by_value[getattr(place, key)].append(place)
        self._known |= {each.id: each for each in known}

    def at(self, path: Path) -> dict[str, Place]:
        """By source. One that has since left the file keeps its place there, with the hash that the file then had."""
        return {place.source: place for place in self.load("path", [path])}

    def last_seen(self, path: Path) -> list[Place]:
        """What the file held when it was last read, less what is forgotten, unless that is all."""
        every = self.at(path).values()
        return latest([place for place in every if not place.forgotten] or every)

    def is_session(self, source: str) -> bool:
        return names_a_session(self[source].name)

    def is_twin(self, place: Place) -> bool:
        """Whether it is a second file with the text of a source that is known by its path."""
        return place.path != self[place.source].path and not self.is_session(place.source)

    def has_left(self, place: Place) -> bool:
        """Whether a sync withdrew it, and not the user."""
        return self[place.source].left and not self.is_twin(place)

    def is_as_committed(self, entry: Entry, reading: FileReading) -> bool:
        last = self.last_seen(entry.path)
        return bool(last) and all(
            place.parsing == reading.parsing
            and _own_bytes(place.file_sha256, place.neighbours) == _own_bytes(entry.sha256, entry.neighbours)
            for place in last
        )

    def reading_for(self, entry: Entry, settings: AttemptSettings, *, contested: bool = False) -> FileReading:
        """A file's flags outrank vysol.toml. `contested`: an earlier attempt may yet commit other bytes of it."""
        held = self.at(entry.path).values()
        flagged = latest(held or self.load("file_sha256", [entry.sha256]))  # a new copy of a file is read as that was
        flags = (flagged[0].parsing_flags if flagged else {}) | settings.parsing_flags.shaping(given=True)
        reading = FileReading.of(flags, settings.parsing)
        may_return = any(
            place.forgotten
            and ((entry.named and settings.revive) or self[place.source].revision or self.has_left(place))
            for place in held
        )
        # Format 1 did not keep the messages by which a forgotten conversation is told from the others in its file.
        may_return |= len(held) > 1 and any(place.forgotten and place.neighbours is None for place in held)
        if settings.force or contested or may_return or not self.is_as_committed(entry, reading):
            return reading
        return reading._replace(parsed=not all(_is_filed_alike(place, entry) for place in self.last_seen(entry.path)))

    def sessions_with_tools(self) -> set[str]:
        """The names of those for which the user asked to keep tool traffic, as they should from any other file too."""
        with self.catalog.read() as db:
            self.load_known(asked := {place.source for place in asked_for_tools(db, self.world)})
        live = (self[source] for source in asked if self.is_session(source))
        return {known.name for known in live if known.revision and "tool_call" not in known.omitted}


def latest(held: Iterable[Place]) -> list[Place]:
    held = list(held)
    newest = max((place.sequence for place in held), default=0)
    return [place for place in held if place.sequence == newest]


def _is_filed_alike(place: Place, entry: Entry) -> bool:
    if place.neighbours is None or entry.neighbours is None:
        return entry.neighbours is not None and not (entry.neighbours.grouping or entry.neighbours.time)
    return _filing(place.neighbours) == _filing(entry.neighbours)


def _filing(neighbours: Neighbours) -> Neighbours:
    return neighbours._replace(own_sha256="", labels=None)


def _own_bytes(staged: str, neighbours: Neighbours | None) -> str:
    """A rollout is as it was, whatever has become of those that it continues."""
    return (neighbours and neighbours.own_sha256) or staged


def contested_files(catalog: Catalog, world: str, sequence: int, staged: Sequence[Entry]) -> set[Path]:
    """The files of which an earlier attempt, not yet committed, holds other bytes."""

    hashes = {entry.path: entry.sha256 for entry in staged}
    pending = files_staged_before(catalog, world, sequence)
    return {path for path, sha256 in pending if hashes.get(path, sha256) != sha256}
