"""Reading what is committed: current sources, and their chunks, spans and text."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.model import Chunk, Grouping, Layout, Span
from vysol_assets.naming import as_text
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import revisions, sources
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


class Named(NamedTuple):
    """What a source answers to, even when it is forgotten."""

    id: str
    book_number: int
    name: str
    path: Path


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


def select_sources(
    db: sa.Connection, world: str, *conditions: sa.ColumnElement[bool], superseded: bool = False
) -> list[Source]:
    """Sources in book order: at their current revisions or, with `superseded`, at each one that is still stored."""
    own = ("id", "book_number", "name", "path", "grouping", "research", "first_modified")
    others = tuple(field.name for field in fields(Source) if field.name not in (*own, "revision"))
    link = revisions.c.source == sources.c.id if superseded else revisions.c.id == sources.c.revision
    query = (
        sa.select(*sources.c[(*own, "grouping_flags")], *revisions.c[others], revisions.c.id.label("revision"))
        .join(revisions, link)
        .where(sources.c.world == world, *conditions)
        .order_by(sources.c.book_number)
    )
    found = []
    for row in db.execute(query):
        values = row._asdict()
        values["grouping"] = Grouping(**values.pop("grouping_flags")).over(Grouping(**row.grouping))
        found.append(Source(**values))
    return found


def choose_named[S: (Source, Named)](name: str, world: str, *choices: Sequence[S]) -> list[S]:
    """The sources that a user means by a source's name, a file's path or name, a session id or a book number.

    A file that holds several sources stands for all of them. An exact match in any of `choices` outranks the others.
    """
    path, text = Path(os.path.realpath(os.path.expanduser(name))), as_text(name)
    rules: tuple[Callable[[S], bool], ...] = (
        lambda source: source.path == path,
        lambda source: text in (source.name, source.id),
        lambda source: name == str(source.book_number),
        lambda source: (
            name == source.path.stem
            or source.name.endswith((f"/{text}", f":{text}"))
            or as_text(source.path).endswith(f"/{text}")
        ),
    )
    for matches, every in product(rules, choices):
        if found := [source for source in every if matches(source)]:
            if len({source.path for source in found}) > 1:
                listed = ", ".join(f"{source.name} (book {source.book_number})" for source in found[:10])
                raise VysolError(AMBIGUOUS_SOURCE, listed, world=world)
            return found
    raise VysolError(NO_SUCH_SOURCE, text, world=world)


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
