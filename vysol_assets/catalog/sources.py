"""A world's sources, and the conditions that choose among them."""

import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from vysol_assets.catalog.connection import AT_ONCE, Catalog, Condition, Row, Transaction, insert_rows, where_in
from vysol_assets.catalog.schema import answers, places, resolutions, revisions, sightings, sketches, sources, summaries
from vysol_assets.errors import as_text
from vysol_assets.locations import is_local
from vysol_assets.records import (
    Chunk,
    Grouping,
    Layout,
    Talk,
    key_stem,
    names_a_session,
    stem_prefix,
)

EVERY: Condition = sa.true()
UNPLANNED: Condition = sources.c.planned == sa.false()
PLANNED: Condition = sources.c.planned == sa.true()
FORGOTTEN: Condition = sources.c.revision.is_(None)


type Labels = tuple[tuple[str, str], ...]
type Stretch = tuple[int, int, int]
"""The start and end of some lines, and when they were added, in seconds since the epoch."""


def source_counts(catalog: Catalog, world: str, which: Condition = EVERY) -> dict[str, int]:
    query = (
        sa.select(
            sa.func.count().label("sources"),
            sa.func.sum(revisions.c.chunk_count).label("chunks"),
            sa.func.sum(revisions.c.length).label("characters"),
            sa.func.count().filter(UNPLANNED).label("sources_unplanned"),
        )
        .join_from(sources, revisions, revisions.c.id == sources.c.revision)
        .where(sources.c.world == world, which)
    )
    return {name: int(value or 0) for name, value in catalog.rows(query)[0]._asdict().items()}


def count_forgotten(db: Transaction, world: str) -> int:
    return db.scalar(sa.select(sa.func.count()).where(sources.c.world == world, sources.c.revision.is_(None))) or 0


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
    labels: Labels = ()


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
    key_stem: str | None
    within: str | None
    own_labels: Labels
    elsewhere: tuple[Elsewhere, ...]

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.own_labels)

    @property
    def key_prefix(self) -> str:
        if names_a_session(self.name):
            return self.name
        return stem_prefix(self.source_type, self.layout, self.key_stem or key_stem(self.path, self.position))

    @property
    def is_gone(self) -> bool:
        """Whether no file of it is there now. A server is not asked."""
        paths = (self.path, *(other.path for other in self.elsewhere))
        return all(is_local(path) and not os.path.lexists(path) for path in paths)

    def at_each_place(self) -> Iterator[Self]:
        """Itself, and then as each of its other files names, files and labels it."""
        yield self
        here = Elsewhere(self.path, self.grouping, self.own_labels)
        for path, grouping, labels in self.elsewhere:
            name = self.name.replace(as_text(self.path), as_text(path), 1)  # a session's has no path in it
            others = (here, *(each for each in self.elsewhere if each.path != path))
            yield replace(self, name=name, path=path, grouping=grouping, own_labels=labels, elsewhere=others)


def among(*ids: str) -> Condition:
    return sources.c.id.in_(ids)


def sighted_by(attempt: str, *, forgotten: bool = False) -> Condition:
    """Those that an attempt brought, changed or not. With `forgotten`, also those that it passed over."""
    seen = sa.select(sightings.c.source).where(sightings.c.attempt == attempt)
    return sources.c.id.in_(seen if forgotten else seen.where(sightings.c.outcome != "forgotten"))


def born_after(born: int) -> Condition:
    """For `select_sources`."""
    return revisions.c.born > born


def unseen_after(sequence: int) -> Condition:
    return sources.c.sequence <= sequence


def source_ids(catalog: Catalog, world: str, which: Condition) -> set[str]:
    return {row.id for row in catalog.rows(sa.select(sources.c.id).where(sources.c.world == world, which))}


def attempts_of(catalog: Catalog, world: str, which: Condition) -> set[str]:
    """Those that committed these sources' current revisions."""
    query = sa.select(revisions.c.attempt).join_from(sources, revisions, revisions.c.id == sources.c.revision)
    return {row.attempt for row in catalog.rows(query.where(sources.c.world == world, which).distinct())}


def source_rows(db: Transaction, world: str, which: Condition = EVERY) -> list[Row]:
    """In book order, forgotten ones too."""
    return list(db.execute(sa.select(sources).where(sources.c.world == world, which).order_by(sources.c.book_number)))


def source_at(catalog: Catalog, world: str, revision: str) -> Source | None:
    """Whether or not that revision is still the current one."""
    with catalog.read() as db:
        return next(iter(select_sources(db, world, revisions.c.id == revision, superseded=True)), None)


def sources_by_id(db: Transaction, world: str, ids: Iterable[str]) -> list[Source]:
    found = (source for some in batched(ids, AT_ONCE) for source in select_sources(db, world, among(*some)))
    return sorted(found, key=lambda source: source.book_number)


def select_sources(db: Transaction, world: str, *conditions: Condition, superseded: bool = False) -> list[Source]:
    """Sources in book order: at their current revisions or, with `superseded`, at each one that is still stored."""
    own = ("id", "book_number", "name", "path", "grouping", "research", "first_modified", "key_stem")
    apart = (*own, "revision", "elsewhere", "own_labels")
    others = ("labels", *(field.name for field in fields(Source) if field.name not in apart))
    link = revisions.c.source == sources.c.id if superseded else revisions.c.id == sources.c.revision
    query = (
        sa.select(*sources.c[(*own, "grouping_flags")], *revisions.c[others], revisions.c.id.label("revision"))
        .join(revisions, link)
        .where(sources.c.world == world, *conditions)
        .order_by(sources.c.book_number)
    )
    found, held = [], _places_of(db, query.with_only_columns(sources.c.id), ~places.c.forgotten)
    for row in db.execute(query):
        values, here = row._asdict(), held[row.id].pop(row.path, None)
        given, rest = values.pop("labels") or {}, held[row.id].values()
        if names_a_session(row.name):  # its files are states of one thing, where a document's are copies
            given = _merged(given, *rest)
        values["own_labels"] = _kept(_merged(given, here) if here else given)
        values["grouping"] = Grouping(**values.pop("grouping_flags")).over(Grouping(**row.grouping))
        values["added"] = tuple(map(tuple, row.added or ()))
        found.append(Source(**values, elsewhere=tuple(_elsewhere(place, given) for place in rest)))
        held[row.id] |= {row.path: here} if here else {}  # for its next revision
    return found


def _merged(given: dict[str, str], *held: Row) -> dict[str, str]:
    for labels in (*(place.labels for place in held), *(place.label_flags for place in held)):
        given = given | labels
    return given


def _kept(labels: Mapping[str, str]) -> Labels:
    return tuple(sorted((key, value) for key, value in labels.items() if value))


def _elsewhere(place: Row, given: dict[str, str]) -> Elsewhere:
    grouping = Grouping(**place.grouping_flags).over(Grouping(**place.grouping))
    return Elsewhere(place.path, grouping, _kept(_merged(given, place)))


def _places_of(db: Transaction, chosen: sa.Select[str], *conditions: Condition) -> dict[str, dict[Path, Row]]:
    """By source and path, for those that a query of their ids gives. A source's own is left out if it has no labels."""
    is_labelled = sa.cast(places.c.labels, sa.Text) + sa.cast(places.c.label_flags, sa.Text) != "{}{}"
    query = chosen.join(places, places.c.source == sources.c.id)
    query = query.where((places.c.path != sources.c.path) | is_labelled, *conditions)
    columns = places.c["path", "grouping", "grouping_flags", "labels", "label_flags"]
    found: dict[str, dict[Path, Row]] = defaultdict(dict)
    for row in db.execute(query.add_columns(*columns).order_by(places.c.path)):
        found[row.id][row.path] = row
    return found


def source_names(catalog: Catalog, world: str) -> tuple[list[Named], list[Named]]:
    """The current sources under their current files, and all sources under every file that has held them."""
    chosen = sa.select(sources.c.id).where(sources.c.world == world)
    with catalog.read() as db:
        rows = source_rows(db, world)
        held, ever = _places_of(db, chosen, ~places.c.forgotten), _places_of(db, chosen)

    def named(row: Row, by_source: Mapping[str, Mapping[Path, Row]]) -> Named:
        others = (_elsewhere(place, {}) for place in by_source[row.id].values() if place.path != row.path)
        return Named(row.id, row.book_number, row.name, row.path, tuple(others))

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
    where_in(db, sources.update().values(edition=sources.c.edition + 1), sources.c.id, ids)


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


def blank_source(db: Transaction, source: str, sequence: int, talk: Talk | None, *, left: bool = False) -> None:
    """Leave of a forgotten source only what tells it when it is seen again. One that has `left` keeps its flags."""
    blank: dict[str, object] = {"revision": None, "grouping": {}, "planned": True, "left": left, "unsettled": True}
    blank |= {} if left else {"grouping_flags": {}}
    db.execute(sources.update().filter_by(id=source).values(sequence=sequence, messages=talk, **blank))
    for table in (summaries, answers, resolutions, sketches):
        db.execute(table.delete().filter_by(source=source))


def last_book(db: Transaction, world: str) -> int:
    return db.scalar(sa.select(sa.func.max(sources.c.book_number)).filter_by(world=world)) or 0
