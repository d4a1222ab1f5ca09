"""Withdrawing sources on purpose. Their paths and book numbers stay, so that only naming a file brings one back."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from vysol_assets.attempt.mender import mend_world
from vysol_assets.attempt.recognition import Numbering, stored_talk
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.twins import Succession
from vysol_assets.catalog.attempts import take_sequence
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups, withdraw_sources
from vysol_assets.catalog.holds import WAITING
from vysol_assets.catalog.places import Place, write_places
from vysol_assets.catalog.sources import Named, among, blank_source, last_book, source_names
from vysol_assets.catalog.worlds import read_world, update_world
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.graph.projection import Projection, Tally
from vysol_assets.world import files
from vysol_assets.world.reader import WorldReader, find_named


class Forgotten(NamedTuple):
    episodes_withdrawn: int
    kept_as: list[str]  # the sources that have the same text from another file, and stay


def sources_named(catalog: Catalog, world: str, name: str) -> tuple[Path | None, Sequence[Named]]:
    """With the file, if one was named. Those already forgotten answer too, so that `forget` can be run again."""
    current, every = source_names(catalog, world)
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
        standing = Standing(catalog, world)
        named = standing.at(file) if file else {}

        def stays(place: Place) -> bool:
            if place.forgotten or place.path == file or place.source not in named or standing.is_session(place.source):
                return False
            return standing[place.source].layout != "messages" or place.file_sha256 == named[place.source].file_sha256

        held = standing.load("source", ids)
        staying = list(filter(stays, held))
        kept = {place.source for place in staying if not standing.is_twin(place)}
        talks = {source: stored_talk(reader, source) for source in ids if source not in kept}
        succession = Succession(reader, change, Numbering(standing), [p for p in staying if p.source not in kept])
        files.sync_folders(change.folder)
        with catalog.write() as db:
            sequence = take_sequence(db, world)
            succession.record(db, count(last_book(db, world) + 1), WAITING)
            bare: dict[str, Any] = {name: {} for name in ("grouping", "grouping_flags", "labels", "label_flags")}
            going = [replace(p, forgotten=True, **bare) for p in held if not stays(p)]
            write_places(db, (replace(p, sequence=sequence) if standing.is_twin(p) else p for p in going))
            for source, talk in talks.items():
                withdraw_sources(db, world, among(source))
                blank_source(db, source, sequence, talk)
            update_world(db, world)
    return [*(standing[source].name for source in ids if source in kept), *(h.name for h in succession.heirs)]


def finish_withdrawals(catalog: Catalog, world: str) -> int:
    """Empty the queue, and bring up to date what is left. Returns how many episodes the graph lost."""
    tally = Tally()
    if episode_groups(catalog, world):
        with open_store(catalog.home) as store, WorldReader(catalog, world) as reader:
            import_graph(catalog, world)
            Projection(reader, store, tally).run()
    return tally.withdrawn
