"""The rules of identity and order: what each source of an attempt means for its world."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from vysol_assets.attempt.parsed import SourceInfo
from vysol_assets.attempt.workspace import Entry
from vysol_assets.world.schema import revisions, sources

type Known = sa.Row[*tuple[Any, ...]]


class Outcome(StrEnum):
    ADDED = "added"
    REVISED = "revised"
    UNCHANGED = "unchanged"
    DUPLICATE = "duplicate"  # a new path with the bytes of a current source, or an archive equal to its transcript
    OUTDATED = "outdated"  # an attempt staged later has already seen the source
    LESSER = "lesser"  # the world, or this attempt, holds a fuller copy of the session
    FORGOTTEN = "forgotten"  # withdrawn by the user, and not ingested on purpose since


@dataclass(frozen=True, slots=True)
class Sighting:
    info: SourceInfo
    entry: Entry
    source: str
    outcome: Outcome
    known: Known | None

    @property
    def stored(self) -> bool:
        return self.outcome in (Outcome.ADDED, Outcome.REVISED)


def source_id(world: str, identity: str) -> str:
    return hashlib.sha256(f"{world}/{identity}".encode()).hexdigest()[:24]


def known_sources(db: sa.Connection, world: str) -> dict[str, Known]:
    state = revisions.c["fingerprint", "file_sha256", "position", "secondary", "message_count"]
    query = sa.select(sources, *state).outerjoin(revisions, revisions.c.id == sources.c.revision)
    return {row.id: row for row in db.execute(query.where(sources.c.world == world))}


def judge(
    world: str,
    sequence: int,
    revive: bool,
    infos: Sequence[SourceInfo],
    entries: Mapping[int, Entry],
    known: Mapping[str, Known],
) -> list[Sighting]:
    """One sighting for each source, in staged order."""
    ids = [source_id(world, info.identity) for info in infos]
    fullest: dict[str, SourceInfo] = {}
    for source, info in zip(ids, infos, strict=True):
        if source not in fullest or _fullness(info) > _fullness(fullest[source]):
            fullest[source] = info
    outcomes = {
        source: _against_world(info, entries[info.entry], known[source], sequence, revive)
        for source, info in fullest.items()
        if source in known
    }
    # Duplicates are judged against the world as this attempt leaves it, whatever the order of its files.
    holders = {
        _bytes_of(fullest[source], entries)
        if outcomes.get(source) is Outcome.REVISED
        else (row.file_sha256, row.position): source
        for source, row in known.items()
    }
    sightings = []
    for source, info in zip(ids, infos, strict=True):
        if info is not fullest[source]:
            outcome = Outcome.DUPLICATE if info.fingerprint == fullest[source].fingerprint else Outcome.LESSER
        elif source in outcomes:
            outcome = outcomes[source]
        elif (holder := holders.setdefault(_bytes_of(info, entries), source)) != source and not info.has_session:
            source, outcome = holder, Outcome.DUPLICATE
        else:
            outcome = Outcome.ADDED
        sightings.append(Sighting(info, entries[info.entry], source, outcome, known.get(source)))
    return sightings


def _fullness(info: SourceInfo) -> tuple[int, bool]:
    return info.message_count, not info.secondary


def _bytes_of(info: SourceInfo, entries: Mapping[int, Entry]) -> tuple[str, int]:
    return entries[info.entry].sha256, info.position


def _against_world(info: SourceInfo, entry: Entry, known: Known, sequence: int, revive: bool) -> Outcome:
    late = sequence < known.sequence
    if known.revision is None:
        return Outcome.REVISED if revive and not late else Outcome.FORGOTTEN
    if info.fingerprint == known.fingerprint:
        if info.secondary and not known.secondary and entry.path != known.path:
            # Were this a sighting of the transcript, it would outdate a fuller state of it that was staged earlier.
            return Outcome.DUPLICATE
        return Outcome.OUTDATED if late else Outcome.UNCHANGED
    if entry.path != known.path and (info.secondary or known.secondary):
        # Between a transcript and an archive or export of it, the fuller one stands, whichever came first.
        return Outcome.REVISED if _fullness(info) > (known.message_count, not known.secondary) else Outcome.LESSER
    return Outcome.OUTDATED if late else Outcome.REVISED
