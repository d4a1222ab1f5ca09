"""Where a world's sources lie, and so which files need not be parsed again.

A file whose bytes and parsing settings are as committed is left as it was read, even by an older reader: a better one
would change its text, and that would be paid for again. Only `--force` asks for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vysol_assets.attempt.parsed import FileReading
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.attempts import files_staged_before
from vysol_assets.catalog.connection import Catalog, Row
from vysol_assets.catalog.places import Place, read_places
from vysol_assets.records import Neighbours
from vysol_assets.settings.world import AttemptSettings

type Known = Row


class Standing:
    """A world's sources, forgotten ones too, and their places, at one moment."""

    def __init__(self, catalog: Catalog, world: str) -> None:
        self.world = world
        self.known, self.places = read_places(catalog, world)
        self._by_path: dict[Path, dict[str, Place]] = defaultdict(dict)
        self._flags = {place.file_sha256: place.parsing_flags for place in self.places}  # for a new copy of a file
        for place in self.places:
            self._by_path[place.path][place.source] = place

    def at(self, path: Path) -> dict[str, Place]:
        """By source. One that has since left the file keeps its place there, with the hash that the file then had."""
        return self._by_path.get(path, {})

    def last_seen(self, path: Path) -> list[Place]:
        """What the file held when it was last read, less what is forgotten, unless that is all."""
        every = self.at(path).values()
        return latest([place for place in every if not place.forgotten] or every)

    def is_session(self, source: str) -> bool:
        return bool(self.known[source].name.startswith("session:"))  # any other is named by its absolute path

    def is_twin(self, place: Place) -> bool:
        """Whether it is a second file with the text of a source that is known by its path."""
        return place.path != self.known[place.source].path and not self.is_session(place.source)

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
        flags = (
            latest(held)[0].parsing_flags if held else self._flags.get(entry.sha256, {})
        ) | settings.parsing_flags.shaping(given=True)
        reading = FileReading.of(flags, settings.parsing)
        may_return = any(
            place.forgotten and ((entry.named and settings.revive) or self.known[place.source].revision)
            for place in held
        )
        # Format 1 did not keep the messages by which a forgotten conversation is told from the others in its file.
        may_return |= len(held) > 1 and any(place.forgotten and place.neighbours is None for place in held)
        if settings.force or contested or may_return or not self.is_as_committed(entry, reading):
            return reading
        return reading._replace(parsed=not all(_is_filed_alike(place, entry) for place in self.last_seen(entry.path)))

    def sessions_with_tools(self) -> set[str]:
        """The names of those for which the user asked to keep tool traffic, as they should from any other file too."""
        asked = (place.source for place in self.places if place.parsing_flags.get("include_tools"))
        live = (self.known[source] for source in asked if self.is_session(source))
        return {known.name for known in live if known.revision and "tool_call" not in known.omitted}


def latest(held: Iterable[Place]) -> list[Place]:
    held = list(held)
    newest = max((place.sequence for place in held), default=0)
    return [place for place in held if place.sequence == newest]


def _is_filed_alike(place: Place, entry: Entry) -> bool:
    if place.neighbours is None or entry.neighbours is None:
        return entry.neighbours is not None and not (entry.neighbours.grouping or entry.neighbours.time)
    return place.neighbours._replace(own_sha256="") == entry.neighbours._replace(own_sha256="")


def _own_bytes(staged: str, neighbours: Neighbours | None) -> str:
    """A rollout is as it was, whatever has become of those that it continues."""
    return (neighbours and neighbours.own_sha256) or staged


def contested_files(catalog: Catalog, world: str, sequence: int, staged: Sequence[Entry]) -> set[Path]:
    """The files of which an earlier attempt, not yet committed, holds other bytes."""

    hashes = {entry.path: entry.sha256 for entry in staged}
    pending = files_staged_before(catalog, world, sequence)
    return {path for path, sha256 in pending if hashes.get(path, sha256) != sha256}
