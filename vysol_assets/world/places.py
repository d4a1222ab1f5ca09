"""The files that have held each source, how each was read, and so which need not be parsed again.

A file whose bytes and parsing settings are as committed is left as it was read, even by an older reader: a better one
would change its text, and that would be paid for again. Only `--force` asks for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.attempt.parsed import FileReading
from vysol_assets.attempt.workspace import Entry
from vysol_assets.model import Neighbours
from vysol_assets.parsing import improved_in
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import attempts, entries, places, revisions, sources

type Known = sa.Row[*tuple[Any, ...]]

_ROWS_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Place:
    """A row of the table `places`."""

    path: Path
    source: str
    world: str
    sequence: int
    file_sha256: str
    position: int
    forgotten: bool
    grouping: dict[str, str]
    grouping_flags: dict[str, str]
    neighbours: Neighbours | None
    parsing: dict[str, Any]
    parsing_flags: dict[str, Any]
    parser_version: int

    def holds(self, entry: Entry, reading: FileReading) -> bool:
        return (self.file_sha256, self.parsing) == (entry.sha256, reading.parsing)


_FIELDS = tuple(field.name for field in fields(Place))


class Standing:
    """A world's sources, forgotten ones too, and their places, at one moment."""

    def __init__(self, catalog: Catalog, world: str) -> None:
        self.world = world
        state = revisions.c["fingerprint", "sha256", "file_sha256", "layout", "secondary", "message_count", "omitted"]
        own = (column for column in sources.c if column.name != "messages")
        query = sa.select(*own, *state).outerjoin(revisions, revisions.c.id == sources.c.revision)
        with catalog.read() as db:
            self.known: dict[str, Known] = {row.id: row for row in db.execute(query.where(sources.c.world == world))}
            rows = db.execute(sa.select(*places.c[_FIELDS]).where(places.c.world == world).order_by("position", "path"))
            self.places = [Place(*row) for row in rows]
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
        return bool(last) and all(place.holds(entry, reading) for place in last)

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
    return place.neighbours == entry.neighbours


def contested_files(catalog: Catalog, world: str, sequence: int, staged: Sequence[Entry]) -> set[Path]:
    """The files of which an earlier attempt, not yet committed, holds other bytes."""
    earlier = (attempts.c.world == world, attempts.c.sequence < sequence, attempts.c.state == "staged")
    query = sa.select(entries.c.path, entries.c.sha256).join(attempts, attempts.c.key == entries.c.attempt)
    hashes = {entry.path: entry.sha256 for entry in staged}
    pending = catalog.rows(query.where(*earlier, entries.c.sha256.is_not(None)))
    return {path for path, sha256 in pending if hashes.get(path, sha256) != sha256}


def write_places(db: sa.Connection, kept: Iterable[Place], left: Iterable[Place] = ()) -> None:
    """Each of `kept` takes the place of any row for its path and source."""
    by_key = {(place.path, place.source): place for place in kept}
    one = (places.c.path == sa.bindparam("at"), places.c.source == sa.bindparam("of"))
    going = [*by_key, *((place.path, place.source) for place in left)]
    for keys in batched(going, _ROWS_AT_ONCE):
        db.execute(places.delete().where(*one), [{"at": path, "of": source} for path, source in keys])
    for some in batched(by_key.values(), _ROWS_AT_ONCE):
        db.execute(places.insert(), [{name: getattr(place, name) for name in _FIELDS} for place in some])


def count_read_by_older(catalog: Catalog, world: str) -> int:
    """The sources of which `--force` may make something better."""
    query = (
        sa.select(revisions.c.source_type, places.c.parser_version, sa.func.count())
        .join_from(sources, revisions, revisions.c.id == sources.c.revision)
        .join(places, (places.c.source == sources.c.id) & (places.c.path == sources.c.path))
        .where(sources.c.world == world)
        .group_by(revisions.c.source_type, places.c.parser_version)
    )
    return sum(count for kind, version, count in catalog.rows(query) if version < improved_in(kind))
