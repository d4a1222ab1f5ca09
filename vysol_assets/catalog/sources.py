"""A world's sources, and the conditions that choose among them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Condition, Row, Transaction, insert_rows
from vysol_assets.catalog.schema import answers, places, resolutions, revisions, sightings, sources, summaries
from vysol_assets.errors import as_text
from vysol_assets.records import Chunk, Grouping, Layout, Talk

EVERY: Condition = sa.true()
UNPLANNED: Condition = sources.c.planned == sa.false()
PLANNED: Condition = sources.c.planned == sa.true()
FORGOTTEN: Condition = sources.c.revision.is_(None)


type Stretch = tuple[int, int, int]
"""The start and end of some lines, and when they were added, in seconds since the epoch."""


def source_counts(catalog: Catalog, world: str) -> dict[str, int]:
    query = (
        sa.select(
            sa.func.count().label("sources"),
            sa.func.sum(revisions.c.chunk_count).label("chunks"),
            sa.func.sum(revisions.c.length).label("characters"),
            sa.func.count().filter(UNPLANNED).label("sources_unplanned"),
        )
        .join_from(sources, revisions, revisions.c.id == sources.c.revision)
        .where(sources.c.world == world)
    )
    return {name: int(value or 0) for name, value in catalog.rows(query)[0]._asdict().items()}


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


def among(*ids: str) -> Condition:
    return sources.c.id.in_(ids)


def sighted_by(attempt: str, *, forgotten: bool = False) -> Condition:
    """Those that an attempt brought, changed or not. With `forgotten`, also those that it passed over."""
    seen = sa.select(sightings.c.source).where(sightings.c.attempt == attempt)
    return sources.c.id.in_(seen if forgotten else seen.where(sightings.c.outcome != "forgotten"))


def unseen_after(sequence: int) -> Condition:
    return sources.c.sequence <= sequence


def source_ids(catalog: Catalog, world: str, which: Condition) -> set[str]:
    return {row.id for row in catalog.rows(sa.select(sources.c.id).where(sources.c.world == world, which))}


def source_rows(db: Transaction, world: str, which: Condition = EVERY) -> list[Row]:
    """In book order, forgotten ones too."""
    return list(db.execute(sa.select(sources).where(sources.c.world == world, which).order_by(sources.c.book_number)))


def source_at(catalog: Catalog, world: str, revision: str) -> Source | None:
    """Whether or not that revision is still the current one."""
    with catalog.read() as db:
        return next(iter(select_sources(db, world, revisions.c.id == revision, superseded=True)), None)


def select_sources(db: Transaction, world: str, *conditions: Condition, superseded: bool = False) -> list[Source]:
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
    found, elsewhere = [], _other_places(db, query.with_only_columns(sources.c.id), ~places.c.forgotten)
    for row in db.execute(query):
        values = row._asdict()
        values["grouping"] = Grouping(**values.pop("grouping_flags")).over(Grouping(**row.grouping))
        values["added"] = tuple(map(tuple, row.added or ()))
        found.append(Source(**values, elsewhere=tuple(elsewhere.get(row.id, ()))))
    return found


def _other_places(db: Transaction, chosen: sa.Select[str], *conditions: Condition) -> dict[str, list[Elsewhere]]:
    """By source, for those that a query of their ids gives."""
    query = chosen.join(places, places.c.source == sources.c.id).where(places.c.path != sources.c.path, *conditions)
    found = defaultdict(list)
    for row in db.execute(query.add_columns(*places.c["path", "grouping", "grouping_flags"]).order_by(places.c.path)):
        found[row.id].append(Elsewhere(row.path, Grouping(**row.grouping_flags).over(Grouping(**row.grouping))))
    return found


def source_names(catalog: Catalog, world: str) -> tuple[list[Named], list[Named]]:
    """The current sources under their current files, and all sources under every file that has held them."""
    chosen = sa.select(sources.c.id).where(sources.c.world == world)
    with catalog.read() as db:
        rows = source_rows(db, world)
        held, ever = _other_places(db, chosen, ~places.c.forgotten), _other_places(db, chosen)

    def named(row: Row, others: Mapping[str, list[Elsewhere]]) -> Named:
        return Named(row.id, row.book_number, row.name, row.path, tuple(others.get(row.id, ())))

    return [named(row, held) for row in rows if row.revision], [named(row, ever) for row in rows]


def is_source_file(catalog: Catalog, path: Path) -> bool:
    """In any world."""
    return bool(catalog.rows(sa.select(places.c.source).filter_by(path=path).limit(1)))


def insert_sources(db: Transaction, rows: Iterable[Mapping[str, Any]]) -> None:
    insert_rows(db, sources, rows)


def update_sources(db: Transaction, world: str, which: Condition, /, **values: Any) -> None:
    db.execute(sources.update().where(sources.c.world == world, which).values(**values))


def raise_editions(db: Transaction, ids: Iterable[str]) -> None:
    """So that these sources are resolved again."""
    for some in batched(ids, AT_ONCE):
        db.execute(sources.update().where(among(*some)).values(edition=sources.c.edition + 1))


def refresh_sources(db: Transaction, rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row names its source under `which`, and says under `same` whether that can stay as it was planned."""
    update = sources.update().where(sources.c.id == sa.bindparam("which"))
    update = update.values(planned=sources.c.planned & sa.bindparam("same", type_=sa.Boolean))
    for some in batched(rows, AT_ONCE):
        db.execute(update, some)


def mark_planned(db: Transaction, source: Source, sequence: int) -> None:
    """A commit since the source was read leaves it unplanned."""
    unmoved = sources.update().filter_by(id=source.id, revision=source.revision, sequence=sequence)
    db.execute(unmoved.values(planned=True))


def remember_messages(db: Transaction, source: str, talk: Talk) -> None:
    """Of a forgotten conversation, unless they are known."""
    unknown = sources.update().filter_by(id=source, revision=None).where(sources.c.messages.is_(None))
    db.execute(unknown.values(messages=talk))


def blank_source(db: Transaction, source: str, sequence: int, talk: Talk | None) -> None:
    """Leave of a forgotten source only what tells it when it is seen again."""
    blank: dict[str, object] = {"revision": None, "grouping": {}, "grouping_flags": {}, "planned": True}
    db.execute(sources.update().filter_by(id=source).values(sequence=sequence, messages=talk, **blank))
    for table in (summaries, answers, resolutions):
        db.execute(table.delete().filter_by(source=source))
