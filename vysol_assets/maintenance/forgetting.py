"""Withdrawing sources on purpose. Their paths and book numbers stay, so that only naming a file brings one back."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from vysol_assets.graph import registry, upkeep
from vysol_assets.graph.store import open_store
from vysol_assets.world import files, holds
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.mending import mend_world
from vysol_assets.world.places import Place, Standing, write_places
from vysol_assets.world.reader import Named, WorldReader, find_named, other_places
from vysol_assets.world.recognition import Numbering, stored_talk
from vysol_assets.world.schema import answers, attempts, places, sources, summaries, withdrawals
from vysol_assets.world.twins import Succession
from vysol_assets.world.worlds import read_world, update_world


class Forgotten(NamedTuple):
    episodes_withdrawn: int
    kept_as: list[str]  # the sources that have the same text from another file, and stay


def sources_named(catalog: Catalog, world: str, name: str) -> tuple[Path | None, Sequence[Named]]:
    """With the file, if one was named. Those already forgotten answer too, so that `forget` can be run again."""
    chosen = sa.select(sources.c.id).where(sources.c.world == world)
    with catalog.read() as db:
        rows = db.execute(
            chosen.add_columns(*sources.c["book_number", "name", "path", "revision"]).order_by("book_number")
        )
        held, ever = other_places(db, chosen, ~places.c.forgotten), other_places(db, chosen)
        every, current = [], []
        for row in rows.all():
            every.append(Named(row.id, row.book_number, row.name, row.path, tuple(ever.get(row.id, ()))))
            current += [every[-1]._replace(elsewhere=tuple(held.get(row.id, ())))] if row.revision else []
    # Where such a file is at hand, it is that one which is meant, and none of its namesakes in other folders.
    return find_named(name, world, current, every, loosely=not os.path.isfile(os.path.expanduser(name)))


def forget(catalog: Catalog, world: str, ids: Sequence[str], file: Path | None = None) -> Forgotten:
    """One transaction takes the sources out of the world, and then they leave the graph.

    If it was a `file` that was named, its duplicates stay. A conversation goes from every other export that holds it.
    """
    with catalog.lock(f"graph:{world}"), catalog.lock(f"commit:{world}"):
        mend_world(catalog, read_world(catalog, world), ".parquet")  # a duplicate or a neighbour may need its rows
        kept_as = _take_out(catalog, world, ids, file)
    return Forgotten(finish_withdrawals(catalog, world), kept_as)


def _take_out(catalog: Catalog, world: str, ids: Sequence[str], file: Path | None) -> list[str]:
    with WorldReader(catalog, world) as reader, files.changing_files(catalog, world) as change:
        standing, chosen = Standing(catalog, world), set(ids)
        named = standing.at(file) if file else {}

        def stays(place: Place) -> bool:
            if place.forgotten or place.path == file or place.source not in named or standing.is_session(place.source):
                return False
            return (
                standing.known[place.source].layout != "messages"
                or place.file_sha256 == named[place.source].file_sha256
            )

        held = [place for place in standing.places if place.source in chosen]
        staying = list(filter(stays, held))
        kept = {place.source for place in staying if not standing.is_twin(place)}
        talks = {source: stored_talk(reader, source) for source in ids if source not in kept}
        succession = Succession(reader, change, Numbering(standing), [p for p in staying if p.source not in kept])
        files.sync_folders(change.folder)
        with catalog.write() as db:
            sequence = _take_sequence(db, world)
            succession.record(db, count(len(standing.known) + 1), holds.WAITING)
            going = [replace(p, forgotten=True, grouping={}, grouping_flags={}) for p in held if not stays(p)]
            write_places(db, (replace(p, sequence=sequence) if standing.is_twin(p) else p for p in going))
            for source, talk in talks.items():
                registry.withdraw_sources(db, world, sources.c.id == source)
                blank: dict[str, object] = {"revision": None, "grouping": {}, "grouping_flags": {}, "planned": True}
                db.execute(sources.update().filter_by(id=source).values(sequence=sequence, messages=talk, **blank))
                db.execute(summaries.delete().where(summaries.c.source == source))
                db.execute(answers.delete().where(answers.c.source == source))
            update_world(db, world)
    return [*(standing.known[source].name for source in ids if source in kept), *(h.name for h in succession.heirs)]


def finish_withdrawals(catalog: Catalog, world: str) -> int:
    with catalog.read() as db:
        queued = db.scalar(sa.select(withdrawals.c.uuid).where(withdrawals.c.world == world).limit(1))
        if not (queued or registry.groups(db, world)):
            return 0
    with open_store(catalog.home) as store, catalog.lock(f"graph:{world}"):
        return upkeep.finish_withdrawals(catalog, store, read_world(catalog, world))


def _take_sequence(db: sa.Connection, world: str) -> int:
    """A number above that of every attempt staged so far. Numbers are never given twice, so the row need not stay."""
    now = sa.func.current_timestamp()
    row = {"world": world, "origin": "cli", "state": "staging", "settings": {}, "results": {}}
    insert = attempts.insert().values(**row, staged_at=now, touched_at=now).returning(attempts.c.sequence)
    sequence: int = db.execute(insert).scalar_one()
    db.execute(attempts.delete().where(attempts.c.sequence == sequence))
    return sequence
