"""Finished findings, which no rule reads again: those of `llm`, and those of a format 1 graph.

They are rows of the catalog, since each must be durable before the next is paid for.
"""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.findings import delete_findings, keep_findings, select_findings, withdrawn_findings
from vysol_assets.catalog.sources import raise_editions
from vysol_assets.catalog.worlds import World, update_world

_STEPS = 128
_WHOLE = b"\x80"  # -128, which no rounded vector holds


class FoundEntity(NamedTuple):
    uuid: str
    name: str
    kind: str | None
    summary: str | None  # None if it may repeat what is withdrawn, or what another program wrote
    basis: int | None  # if summaries build on each other, the number of episodes that had mentioned the entity
    attributes: str | None = None  # a JSON object


class FoundFact(NamedTuple):
    uuid: str
    subject: str
    object: str
    relation: str
    text: str
    start: int  # in the episode
    end: int
    valid_at: str | None
    invalid_at: str | None
    verbatim: bool
    authored: bool  # no earlier episode had given it
    attributes: str | None = None


class Findings(NamedTuple):
    """Of one episode."""

    entities: Sequence[FoundEntity]
    facts: Sequence[FoundFact]

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        return cls([FoundEntity(*row) for row in stored["entities"]], [FoundFact(*row) for row in stored["facts"]])


def instant(stamp: str | None) -> datetime | None:
    return datetime.fromisoformat(stamp) if stamp else None


def vector_key(world: World, uuid: str, text: str) -> str:
    """An `llm` entity or fact keeps the vector of its first wording, as another would have to be paid for."""
    return uuid if world.is_paid else hashlib.sha256(text.encode()).hexdigest()[:32]


def packed(vector: Collection[float], *, whole: bool) -> bytes:
    """One that can be made again for nothing need not be whole. A byte a dimension moves a cosine by about 0.002, and
    leaves the store numbers of so few values that its files compress."""
    if whole:
        return _WHOLE + np.asarray(vector, "<f4").tobytes()
    return bytes(np.rint(np.asarray(vector) * _STEPS).clip(1 - _STEPS, _STEPS - 1).astype(np.int8))


def unpacked(data: bytes) -> NDArray[np.floating]:
    if data.startswith(_WHOLE):
        return np.frombuffer(data[len(_WHOLE) :], "<f4")
    return np.frombuffer(data, np.int8) / np.float32(_STEPS)


def retire_findings(catalog: Catalog, world: str) -> None:
    """Delete those of withdrawn episodes, and every summary that was built on theirs. Hold the world's graph lock."""
    with catalog.read() as db:
        going = {row.episode: row for row in withdrawn_findings(db, world)}
        every = sorted(select_findings(db, world), key=lambda row: row.written) if going else []
    if not going:
        return
    since: dict[str, int] = {}
    unsupported: set[str] = set()
    for row in sorted(going.values(), key=lambda row: -row.written):
        found = Findings.read(row.found)
        since |= dict.fromkeys((entity.uuid for entity in found.entities), row.written)
        unsupported.update(fact.uuid for fact in found.facts)
    earlier: dict[str, list[int]] = defaultdict(list)

    def is_suspect(entity: FoundEntity, written: int) -> bool:
        """One that a correction had merged builds on episodes that know it by another id, and so on any."""
        is_traced = entity.basis == bisect_left(earlier[entity.uuid], written)
        return entity.basis is not None and (written >= since.get(entity.uuid, np.inf) or not is_traced)

    changed = []
    for row in every:
        found = Findings.read(row.found)
        for entity in found.entities:
            earlier[entity.uuid].append(row.written)
        if row.episode in going:
            continue
        unsupported.difference_update(fact.uuid for fact in found.facts)
        entities = [e._replace(summary=None) if is_suspect(e, row.written) else e for e in found.entities]
        if entities != found.entities:
            changed.append((row.episode, row.source, row.written, Findings(entities, found.facts)._asdict()))
    with catalog.write() as db:
        delete_findings(db, world, going, unsupported)
        keep_findings(db, world, changed)
        raise_editions(db, {*(row.source for row in going.values()), *(source for _, source, _, _ in changed)})
        update_world(db, world)
