"""Reading what is committed: current sources, and their chunks, spans and text."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.model import Chunk, Grouping, Layout, Span
from vysol_assets.naming import as_text
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import places, revisions, sources
from vysol_assets.world.segments import Part, PartReader

NO_SUCH_SOURCE = Problem(
    "no_such_source", "The world has no such source.", "Run vysol status --sources to list them.", Kind.INPUT
)
AMBIGUOUS_SOURCE = Problem(
    "ambiguous_source", "Several sources answer to that name.", "Give the full path or the book number.", Kind.INPUT
)
REVISION_GONE = Problem(
    "revision_gone", "A source was replaced or forgotten, and removed, while it was read.", "Run again.", Kind.TRANSIENT
)

_OPEN_FILES = 32


type Stretch = tuple[int, int, int]
"""The start and end of some lines, and when they were added, in seconds since the epoch."""


def latest_added(added: Sequence[Stretch], start: int, end: int) -> datetime | None:
    """When the youngest line of a span was added, unless all are as old as their source."""
    first = bisect_right(added, start, key=lambda stretch: stretch[1])
    after = bisect_left(added, end, first, key=lambda stretch: stretch[0])
    latest = max((time for _, _, time in added[first:after]), default=None)
    return None if latest is None else datetime.fromtimestamp(latest, UTC)


class Elsewhere(NamedTuple):
    """Another file that holds a source."""

    path: Path
    grouping: Grouping


class Named(NamedTuple):
    """What a source answers to, even when it is forgotten."""

    id: str
    book_number: int
    name: str
    path: Path
    elsewhere: tuple[Elsewhere, ...] = ()


@dataclass(frozen=True, slots=True)
class SourceHead:
    """What decides how a source's chunks become episodes."""

    id: str
    book_number: int
    path: Path
    position: int
    grouping: Grouping  # what the user and the file gave; defaults are not applied
    research: bool
    first_modified: datetime
    revision: str
    layout: Layout
    chunk_count: int
    added: tuple[Stretch, ...]  # what is younger than the source, in order

    def time_of(self, chunk: Chunk) -> datetime:
        """The reference time of its episodes. Nothing counts as added among messages that have times of their own."""
        added = latest_added(self.added, chunk.start, chunk.end)
        return added or chunk.reference_time or self.first_modified

    @property
    def conversation(self) -> bool:
        return self.layout == "messages" or (self.layout == "records" and not self.research)


@dataclass(frozen=True, slots=True)
class Source(SourceHead):
    """A committed source at one of its revisions."""

    name: str
    attempt: str
    source_type: str
    file_sha256: str
    sha256: str
    length: int
    segment: str
    first_chunk: int
    first_span: int
    span_count: int
    elsewhere: tuple[Elsewhere, ...]

    def at_each_place(self) -> Iterator[Self]:
        """Itself, and then as each of its other files names and files it."""
        yield self
        for path, grouping in self.elsewhere:
            name = self.name.replace(as_text(self.path), as_text(path), 1)  # a session's has no path in it
            others = (Elsewhere(self.path, self.grouping), *(each for each in self.elsewhere if each.path != path))
            yield replace(self, name=name, path=path, grouping=grouping, elsewhere=others)


def select_sources(
    db: sa.Connection, world: str, *conditions: sa.ColumnElement[bool], superseded: bool = False
) -> list[Source]:
    """Sources in book order: at their current revisions or, with `superseded`, at each one that is still stored."""
    own = ("id", "book_number", "name", "path", "grouping", "research", "first_modified")
    others = tuple(field.name for field in fields(Source) if field.name not in (*own, "revision", "elsewhere"))
    link = revisions.c.source == sources.c.id if superseded else revisions.c.id == sources.c.revision
    query = (
        sa.select(*sources.c[(*own, "grouping_flags")], *revisions.c[others], revisions.c.id.label("revision"))
        .join(revisions, link)
        .where(sources.c.world == world, *conditions)
        .order_by(sources.c.book_number)
    )
    found, elsewhere = [], other_places(db, query.with_only_columns(sources.c.id), ~places.c.forgotten)
    for row in db.execute(query):
        values = row._asdict()
        values["grouping"] = Grouping(**values.pop("grouping_flags")).over(Grouping(**row.grouping))
        values["added"] = tuple(map(tuple, row.added or ()))
        found.append(Source(**values, elsewhere=tuple(elsewhere.get(row.id, ()))))
    return found


def other_places(
    db: sa.Connection, chosen: sa.Select[str], *conditions: sa.ColumnElement[bool]
) -> dict[str, list[Elsewhere]]:
    """By source, for those that a query of their ids gives."""
    query = chosen.join(places, places.c.source == sources.c.id).where(places.c.path != sources.c.path, *conditions)
    found = defaultdict(list)
    for row in db.execute(query.add_columns(*places.c["path", "grouping", "grouping_flags"]).order_by(places.c.path)):
        found[row.id].append(Elsewhere(row.path, Grouping(**row.grouping_flags).over(Grouping(**row.grouping))))
    return found


def choose_named(name: str, world: str, choices: Sequence[Source]) -> list[Source]:
    """Each is given under the name of the file that was asked for, if it lies in several."""
    file, found = find_named(name, world, choices)
    return [next((there for there in source.at_each_place() if there.path == file), source) for source in found]


def find_named[S: (Source, Named)](
    name: str, world: str, *choices: Sequence[S], loosely: bool = True
) -> tuple[Path | None, Sequence[S]]:
    """The sources that a user means by a file's path or name, a source's name, a session id or a book number.

    A file stands for all the sources that it holds, and is given too if it was a file that was named. An exact match
    in any of `choices` outranks the others.
    """
    path, text = Path(os.path.realpath(os.path.expanduser(name))), as_text(name)

    def files(source: S) -> Iterator[Path]:
        return iter((source.path, *(other.path for other in source.elsewhere)))

    # Each gives the files under which a source answers, or None where it answers by itself.
    rules: list[Callable[[S], Sequence[Path | None]]] = [
        lambda source: [file for file in files(source) if file == path],
        lambda source: [None] if text in (source.name, source.id) else [],
        lambda source: [None] if name == str(source.book_number) else [],
    ]

    def by_its_end(source: S) -> Sequence[Path | None]:
        named = [file for file in files(source) if name == file.stem or as_text(file).endswith(f"/{text}")]
        return [None] if source.name.endswith(f":{text}") or (not named and source.name.endswith(f"/{text}")) else named

    rules += [by_its_end] if loosely else []
    for rule, every in product(rules, choices):
        if found := [(source, under) for source in every if (under := rule(source))]:
            meant = {file or source.path for source, under in found for file in under}
            if len(found) > 1 and len(meant) > 1:
                listed = ", ".join(f"{source.name} (book {source.book_number})" for source, _ in found[:10])
                raise VysolError(AMBIGUOUS_SOURCE, listed, world=world)
            return found[0][1][0] if len(meant) == 1 else None, [source for source, _ in found]
    raise VysolError(NO_SUCH_SOURCE, text if loosely else f"{as_text(path)} was never ingested", world=world)


class WorldReader:
    """Takes no lock. A `Source` is a snapshot: its rows stay as they were until `gc` finds them superseded."""

    def __init__(self, catalog: Catalog, world: str) -> None:
        self.catalog, self.world = catalog, world
        self._open: dict[tuple[Part, str], PartReader] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def sources(self, *conditions: sa.ColumnElement[bool]) -> list[Source]:
        with self.catalog.read() as db:
            return select_sources(db, self.world, *conditions)

    def named(self, name: str) -> list[Source]:
        return choose_named(name, self.world, self.sources())

    def chunks(self, source: Source, first: int = 1, count: int | None = None) -> Iterator[Chunk]:
        """The source's chunks in order, from number `first`."""
        left = source.chunk_count - first + 1
        wanted = left if count is None else min(count, left)
        return (Chunk(*row) for row in self._rows("chunks", source, first - 1, wanted))

    def chunk(self, source: Source, number: int) -> Chunk:
        return next(self.chunks(source, number, 1))

    def spans(self, source: Source) -> list[Span]:
        return [Span(*row) for row in self._rows("spans", source, 0, source.span_count)]

    def text(self, source: Source) -> str:
        """The parsed text."""
        return "".join(chunk.text for chunk in self.chunks(source))

    def _rows(self, part: Part, source: Source, skip: int, count: int) -> Iterator[tuple[Any, ...]]:
        if count <= 0:
            return
        reader, source = self._reader(part, source)
        first = source.first_chunk if part == "chunks" else source.first_span
        for table in reader.rows(first + skip, count):
            yield from zip(*(column.to_pylist() for column in table.columns[1:]), strict=True)

    def _reader(self, part: Part, source: Source) -> tuple[PartReader, Source]:
        """With the source as it now lies: `gc` may have moved its rows to another segment."""
        key = part, source.segment
        try:
            reader = self._open.pop(key, None) or PartReader(self.catalog.home.world(self.world), *key)
        except VysolError:
            with self.catalog.read() as db:
                moved = select_sources(db, self.world, revisions.c.id == source.revision, superseded=True)
            if not moved:
                raise VysolError(REVISION_GONE, revision=source.revision) from None
            if moved[0].segment == source.segment:
                raise
            return self._reader(part, moved[0])
        self._open[key] = reader
        if len(self._open) > _OPEN_FILES:
            del self._open[next(iter(self._open))]  # closes once no iterator holds it
        return reader, source
