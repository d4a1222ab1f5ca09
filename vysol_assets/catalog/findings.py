"""What the extractors gave, so that no model is asked twice: names, findings, endings and vectors."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from vysol_assets.catalog.connection import Catalog, Row, Transaction, upsert_rows, where_in
from vysol_assets.catalog.schema import endings, episodes, findings, readings, vectors, withdrawals

type Ending = tuple[str, str, datetime, int]
"""A fact, the fact that ended it, when it ceased to hold, and the order in which that was learned."""


def select_readings(db: Transaction, world: str, hashes: Iterable[str]) -> dict[str, Row]:
    """The `reader` and the `names` of each text that has been read."""
    query = sa.select(readings).filter_by(world=world)
    return {row.content_hash: row for row in where_in(db, query, readings.c.content_hash, hashes)}


def keep_readings(db: Transaction, world: str, reader: str, names: Mapping[str, Sequence[Any]]) -> None:
    rows = ({"content_hash": digest, "names": found} for digest, found in names.items())
    upsert_rows(db, readings, rows, world=world, reader=reader)


def drop_unused_readings(db: Transaction, world: str) -> None:
    used = sa.select(episodes.c.content_hash).filter_by(world=world)
    db.execute(readings.delete().where(readings.c.world == world, readings.c.content_hash.not_in(used)))


def select_findings(db: Transaction, world: str, sources: Collection[str] | None = None) -> list[Row]:
    which = findings.c.world == world if sources is None else findings.c.source.in_(sources)
    return list(db.execute(sa.select(findings).where(which)))


def episodes_with_findings(catalog: Catalog, world: str) -> set[str]:
    return {row.episode for row in catalog.rows(sa.select(findings.c.episode).filter_by(world=world))}


def next_written(db: Transaction, world: str) -> int:
    lasts = (db.scalar(sa.select(sa.func.max(t.c.written)).where(t.c.world == world)) for t in (findings, endings))
    return max(last or 0 for last in lasts) + 1


def keep_findings(db: Transaction, world: str, rows: Iterable[tuple[str, str, int, Mapping[str, Any]]]) -> None:
    """Each is an episode, its source, its place in the order of writing, and what was found."""
    columns = ("episode", "source", "written", "found")
    upsert_rows(db, findings, (dict(zip(columns, row, strict=True)) for row in rows), world=world)


def withdrawn_findings(db: Transaction, world: str) -> list[Row]:
    """Those of the episodes that are queued to go."""
    queued = sa.select(withdrawals.c.uuid).filter_by(world=world)
    return list(db.execute(sa.select(findings).where(findings.c.episode.in_(queued))))


def delete_findings(db: Transaction, world: str, uuids: Collection[str], causes: Collection[str]) -> None:
    """With the endings that have these causes. The episodes' withdrawal can no longer be called off."""
    where_in(db, findings.delete(), findings.c.episode, uuids)
    where_in(db, withdrawals.update().values(forced=True), withdrawals.c.uuid, uuids)
    for column in (endings.c.cause, endings.c.fact):
        where_in(db, endings.delete().filter_by(world=world), column, causes)


def select_endings(db: Transaction, world: str) -> list[Row]:
    return list(db.execute(sa.select(*endings.c["fact", "cause", "invalid_at", "written"]).filter_by(world=world)))


def keep_endings(db: Transaction, world: str, rows: Iterable[Ending]) -> None:
    columns = ("fact", "cause", "invalid_at", "written")
    upsert_rows(db, endings, (dict(zip(columns, row, strict=True)) for row in rows), world=world)


def select_vectors(catalog: Catalog, world: str, embedder: str | None, keys: Iterable[str]) -> dict[str, bytes]:
    query = sa.select(vectors.c.key, vectors.c.vector).filter_by(world=world, embedder=embedder)
    with catalog.read() as db:
        return {row.key: row.vector for row in where_in(db, query, vectors.c.key, keys)}


def keep_vectors(db: Transaction, world: str, embedder: str, packed: Mapping[str, bytes]) -> None:
    rows = ({"key": key, "vector": vector} for key, vector in packed.items())
    upsert_rows(db, vectors, rows, world=world, embedder=embedder)


def drop_vectors_but(db: Transaction, world: str, kept: Collection[str]) -> None:
    held = db.scalars(sa.select(vectors.c.key).filter_by(world=world)).all()
    where_in(db, vectors.delete().filter_by(world=world), vectors.c.key, (key for key in held if key not in kept))
