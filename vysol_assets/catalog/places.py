"""The files that have held each source, and how each was read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import batched
from pathlib import Path
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Row, Transaction, insert_rows, upsert_rows, where_in
from vysol_assets.catalog.schema import departures, places, revisions, sketches, sources
from vysol_assets.records import Neighbours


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
    labels: dict[str, str]
    label_flags: dict[str, str]

    def holds(self, sha256: str, parsing: Mapping[str, Any]) -> bool:
        return (self.file_sha256, self.parsing) == (sha256, parsing)


_FIELDS = tuple(field.name for field in fields(Place))


class Known(NamedTuple):
    """A source, with its current revision if it has one."""

    id: str
    book_number: int
    sequence: int
    revision: str | None
    name: str
    path: Path
    grouping: dict[str, str]
    grouping_flags: dict[str, str]
    research: bool
    first_modified: datetime
    hold: str | None
    key_stem: str | None
    left: bool
    fingerprint: str
    sha256: str
    file_sha256: str
    layout: str
    secondary: bool
    message_count: int
    omitted: dict[str, int]


type Key = Literal["path", "source", "file_sha256"]


def select_known(db: Transaction, world: str, by: Literal["id", "fingerprint"], values: Iterable[str]) -> list[Known]:
    columns = {name: (sources if name in sources.c else revisions).c[name] for name in (*Known._fields, "world")}
    query = sa.select(*columns.values()).outerjoin_from(sources, revisions, revisions.c.id == sources.c.revision)
    if by == "fingerprint":  # so that both tables are read by an index
        query = query.where(sources.c.id == revisions.c.source)
    return [Known(*row[:-1]) for row in where_in(db, query, columns[by], values) if row.world == world]


def select_places(db: Transaction, world: str, by: Key, values: Iterable[object]) -> list[Place]:
    """With the world among the conditions, SQLite would walk that index."""
    query = sa.select(*places.c[_FIELDS]).order_by("position", "path")
    return [Place(*row) for row in where_in(db, query, places.c[by], values) if row.world == world]


def all_places(catalog: Catalog, world: str) -> list[Place]:
    return [Place(*row) for row in catalog.rows(sa.select(*places.c[_FIELDS]).filter_by(world=world))]


def held_paths(catalog: Catalog, world: str) -> set[Path]:
    return {row.path for row in catalog.rows(sa.select(places.c.path).filter_by(world=world, forgotten=False))}


def paths_through(catalog: Catalog, world: str, folders: str, but_below: str) -> list[Path]:
    path = sa.type_coerce(places.c.path, sa.Text)
    chosen = path.contains(folders, autoescape=True), sa.func.substr(path, 1, len(but_below)) != but_below
    return [row.path for row in catalog.rows(sa.select(places.c.path).filter_by(world=world).where(*chosen))]


def asked_for_tools(db: Transaction, world: str) -> list[Place]:
    asked = sa.select(*places.c[_FIELDS]).filter_by(world=world)
    rows = db.execute(asked.where(sa.cast(places.c.parsing_flags, sa.Text).contains("include_tools")))
    return [Place(*row) for row in rows if row.parsing_flags["include_tools"]]


def note_departures(db: Transaction, gone: Iterable[Place], sequence: int) -> None:
    rows = {
        (place.path, place.source): {"path": place.path, "source": place.source, "world": place.world} for place in gone
    }
    upsert_rows(db, departures, rows.values(), sequence=sequence)


def departed_after(db: Transaction, world: str, sequence: int) -> dict[Path, str]:
    """The files that a later attempt found to be gone, each with a source that it held."""
    query = sa.select(*departures.c["path", "source"]).filter_by(world=world).where(departures.c.sequence > sequence)
    return {row.path: row.source for row in db.execute(query)}


def departed_at(catalog: Catalog, world: str, sequence: int) -> list[tuple[Path, Path, bool]]:
    """The files that an attempt found to be gone, each with where its sources now lie and whether they stay."""
    query = sa.select(departures.c.path, sources.c.path, sources.c.revision.is_not(None)).distinct()
    query = query.join(sources, sources.c.id == departures.c.source).order_by(departures.c.path)
    return [
        tuple(row) for row in catalog.rows(query.where(departures.c.world == world, departures.c.sequence == sequence))
    ]


def keep_sketches(db: Transaction, world: str, marks: Mapping[str, Iterable[int]]) -> None:
    where_in(db, sketches.delete(), sketches.c.source, marks)
    insert_rows(db, sketches, ({"source": s, "mark": mark} for s, own in marks.items() for mark in own), world=world)


def copy_sketch(db: Transaction, source: str, heir: str) -> None:
    rows = db.execute(sa.select(sketches).filter_by(source=source)).all()
    insert_rows(db, sketches, (row._asdict() | {"source": heir} for row in rows))


def sketched_with(db: Transaction, world: str, marks: Iterable[int], most: int | None = None) -> list[Row]:
    """Each mark with the sources that have it, or with the first `most` of them, and their paths."""
    nth = sa.func.row_number().over(partition_by=sketches.c.mark, order_by=sketches.c.source).label("nth")
    ranked, found = sa.select(*sketches.c["mark", "source"], nth).filter_by(world=world), list[Row]()
    for some in batched(marks, AT_ONCE):
        held = ranked.where(sketches.c.mark.in_(some)).subquery()
        query = sa.select(held.c.mark, held.c.source, sources.c.path).join(sources, sources.c.id == held.c.source)
        found += db.execute(query.where(held.c.nth <= most) if most else query)
    return found


def write_places(db: Transaction, kept: Iterable[Place], left: Iterable[Place] = ()) -> None:
    """Each of `kept` takes the place of any row for its path and source."""
    by_key = {(place.path, place.source): place for place in kept}
    one = (places.c.path == sa.bindparam("at"), places.c.source == sa.bindparam("of"))
    going = [*by_key, *((place.path, place.source) for place in left)]
    for keys in batched(going, AT_ONCE):
        db.execute(places.delete().where(*one), [{"at": path, "of": source} for path, source in keys])
    insert_rows(db, places, ({name: getattr(place, name) for name in _FIELDS} for place in by_key.values()))


def count_read_by_older(catalog: Catalog, world: str, improved_in: Callable[[str], int]) -> int:
    """The sources of which `--force` may make something better."""
    query = (
        sa.select(revisions.c.source_type, places.c.parser_version, sa.func.count())
        .join_from(sources, revisions, revisions.c.id == sources.c.revision)
        .join(places, (places.c.source == sources.c.id) & (places.c.path == sources.c.path))
        .where(sources.c.world == world)
        .group_by(revisions.c.source_type, places.c.parser_version)
    )
    return sum(count for kind, version, count in catalog.rows(query) if version < improved_in(kind))
