"""The files that have held each source, and how each was read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Row, Transaction, insert_rows
from vysol_assets.catalog.schema import places, revisions, sources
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

    def holds(self, sha256: str, parsing: Mapping[str, Any]) -> bool:
        return (self.file_sha256, self.parsing) == (sha256, parsing)


_FIELDS = tuple(field.name for field in fields(Place))


def read_places(catalog: Catalog, world: str) -> tuple[dict[str, Row], list[Place]]:
    """With their sources by id, forgotten ones too, each joined to its current revision."""
    state = revisions.c["fingerprint", "sha256", "file_sha256", "layout", "secondary", "message_count", "omitted"]
    own = (column for column in sources.c if column.name != "messages")
    query = sa.select(*own, *state).outerjoin(revisions, revisions.c.id == sources.c.revision)
    with catalog.read() as db:
        known = {row.id: row for row in db.execute(query.where(sources.c.world == world))}
        rows = db.execute(sa.select(*places.c[_FIELDS]).filter_by(world=world).order_by("position", "path"))
        return known, [Place(*row) for row in rows]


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
