"""Withdrawing the sources whose files have left the folders that were given."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vysol_assets.attempt.moves import record_rehoused, rehoused
from vysol_assets.attempt.recognition import Numbering
from vysol_assets.attempt.remote import presence
from vysol_assets.attempt.walk import is_absent, is_away
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.episodes import withdraw_sources
from vysol_assets.catalog.places import Place, held_paths, note_departures, select_known, select_places, write_places
from vysol_assets.catalog.sources import among, blank_source, update_sources
from vysol_assets.locations import is_remote
from vysol_assets.records import names_a_session


def missing_files(catalog: Catalog, world: str, folders: Sequence[Path], seen: Collection[Path]) -> list[Path]:
    """Those of the world that the resolved `folders` no longer have. One that is missing or empty has lost nothing."""
    unseen = sorted(held_paths(catalog, world).difference(seen))
    below = [path for path in unseen if any(map(path.is_relative_to, folders))]
    around = (
        each for each in (*folders, *catalog.home.folders(world)) if any(path.is_relative_to(each) for path in below)
    )
    away = list(filter(is_away, around))
    return [path for path in below if not any(map(path.is_relative_to, away)) and is_absent(path)]


def parting(
    db: Transaction, world: str, sequence: int, missing: Iterable[Path]
) -> dict[str, tuple[list[Place], list[Place]]]:
    """By source, the places that it loses and those that it keeps."""
    lost: dict[str, list[Place]] = defaultdict(list)
    for place in select_places(db, world, "path", missing):
        if not place.forgotten and place.sequence < sequence:
            lost[place.source].append(place)
    found = {source: (places, list[Place]()) for source, places in lost.items()}
    going = {(place.path, place.source) for places in lost.values() for place in places}
    for place in select_places(db, world, "source", lost):
        if not place.forgotten and (place.path, place.source) not in going:
            found[place.source][1].append(place)
    return found


def still_missing(paths: Iterable[Path]) -> list[Path]:
    """A file may have come back since it was missed; a worker may be unable to look. It can ask a server for each."""
    return [path for path in paths if not (presence(path) if is_remote(path) else os.path.lexists(path))]


def withdraw_missing(
    db: Transaction, world: str, sequence: int, missing: Iterable[Path], numbering: Numbering
) -> list[Path]:
    """Returns the file of each source that went. One that another file holds too stays, under that."""
    parts, withdrawn = parting(db, world, sequence, missing), []
    for source in select_known(db, world, "id", parts):
        lost, kept = parts[source.id]
        note_departures(db, lost, sequence)
        if not kept:
            own = [replace(p, forgotten=True, grouping={}, sequence=sequence) for p in lost if p.path == source.path]
            write_places(db, own, lost)
            withdraw_sources(db, world, among(source.id))
            blank_source(db, source.id, sequence, None, left=True)
            withdrawn.append(source.path)
            continue
        write_places(db, (), lost)
        if any(place.path == source.path for place in lost):
            heir, is_session = kept[0], names_a_session(source.name)
            number = None if is_session else numbering.take(heir.path, heir.position).position
            record_rehoused(db, world, rehoused(source, heir.path, number))
            if not is_session:
                update_sources(db, world, among(source.id), grouping=heir.grouping, grouping_flags=heir.grouping_flags)
    return withdrawn
