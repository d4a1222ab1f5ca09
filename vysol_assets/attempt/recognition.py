"""Which source a parsed text is a state of, where its id or its place in its file does not settle that.

Sessions that share an id but no message are different sources. A conversation with no id is known by its messages, and
keeps the number that it first had in its file. Two exports of a messenger's chat are one source only if the period of
one includes that of the other.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from vysol_assets.attempt.parsed import SourceInfo
from vysol_assets.attempt.parser import improved_in
from vysol_assets.attempt.standing import Standing, latest
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.places import Place
from vysol_assets.catalog.sources import FORGOTTEN, among, select_sources, source_rows
from vysol_assets.errors import VysolError, as_text
from vysol_assets.parsing.fields import UUID
from vysol_assets.records import (
    Talk,
    file_identity,
    key_stem,
    name_in_file,
    names_a_session,
    stem_prefix,
)
from vysol_assets.world.reader import WorldReader

_COMMON = 8  # a message that more conversations of a file hold, such as a greeting, tells none of them apart


def source_id(worlds: Iterable[str], identity: str) -> str:
    """`worlds` are a world's ancestors and itself, so that a source's id follows from that in its parent."""
    for world in worlds:
        identity = hashlib.sha256(f"{world}/{identity}".encode()).hexdigest()[:24]
    return identity


def stored_talk(reader: WorldReader, source: str) -> Talk | None:
    """None if it is no conversation, or if its messages are not to be had."""
    with reader.catalog.read() as db:
        (row,) = source_rows(db, reader.world, among(source))
        kept, current = row.messages, row.revision
        stored = select_sources(db, reader.world, among(source), superseded=not current)
    if kept and not current:
        return Talk(*kept)
    found = max(stored, key=lambda each: each.revision, default=None)  # format 1 left what it forgot to gc
    with suppress(VysolError):
        return Talk.of(reader.text(found), reader.spans(found)) if found and found.layout == "messages" else None
    return None


class Slot(NamedTuple):
    id: str
    position: int
    key_stem: str


class Numbering:
    """Gives each new source of a file a number that none of its others has had."""

    def __init__(self, standing: Standing) -> None:
        self._standing, self._given = standing, set[tuple[Path, int]]()
        self._spare: dict[Path, Iterator[int]] = defaultdict(count)

    def take(self, path: Path, position: int) -> Slot:
        """The number is its position, if that is free. A source that has moved away keeps the usual id and keys."""
        standing = self._standing
        if path not in self._spare:
            own = (standing[source] for source in standing.at(path) if not standing.is_session(source))
            self._given |= {(path, number_in(known.name, path)) for known in own if known.path == path}
        spare = self._spare[path]
        while (path, position) in self._given:
            position = next(spare)
        self._given.add((path, position))
        usual = file_identity(path, position)
        ids = (source_id(standing.lineage, usual + suffix) for suffix in _suffixes())
        tries, source = next((tries, source) for tries, source in enumerate(ids) if not standing.find(source))
        return Slot(source, position, key_stem(path, position)[:-8] + (source if tries else usual)[:8])


def _suffixes() -> Iterator[str]:
    return (f"~{n}" if n > 1 else "" for n in count(1))


def renumbered(info: SourceInfo, path: Path, position: int, stem: str | None) -> SourceInfo:
    prefix = stem_prefix(info.source_type, info.layout, stem or key_stem(path, position))
    return replace(info, position=position, name=name_in_file(path, position), key_prefix=prefix, key_stem=stem)


def number_in(name: str, path: Path) -> int:
    """The number of a source with no id, from its name: a forgotten one has no revision to say it."""
    return int(name.removeprefix(as_text(path)).removeprefix("#") or 1) - 1


class Recognizer:
    def __init__(self, reader: WorldReader, standing: Standing) -> None:
        self._catalog, self._standing = reader.catalog, standing
        self._sessions: dict[str, list[SourceInfo]] = defaultdict(list)  # as seen in this attempt
        self._widest: dict[str, Talk] = {}  # of the periods of a chat that were seen
        self.talk = cache(lambda source: stored_talk(reader, source))

    def forgotten_talks(self) -> dict[str, str]:
        """The forgotten sources with no id, by their messages."""
        with self._catalog.read() as db:
            rows = source_rows(db, self._standing.world, FORGOTTEN)
        kept = (row for row in rows if row.messages and not (row.left or names_a_session(row.name)))
        return {row.messages[0]: row.id for row in kept}

    def session(self, info: SourceInfo, entry: Entry) -> tuple[str, SourceInfo]:
        """Its source's id, and the info under that source's name. The second session of an id is named `...~2`."""
        for suffix in _suffixes():
            source = source_id(self._standing.lineage, info.identity + suffix)
            seen, is_known = self._sessions[source], bool(self._standing.find(source))
            if info.period and (widest := self._widest.get(source) or self._period(source, entry)):
                if info.period.spans(widest) or widest.spans(info.period):
                    self._widest[source] = info.period if info.period.spans(widest) else widest
                    break
            elif (
                not (is_known or seen)
                or (is_known and self._is_state_of(source, info, entry))
                or any(_are_one(info, other.talk, other.omitted, other.entry == info.entry) for other in seen)
            ):
                break
        seen.append(info)
        if info.period:
            self._widest.setdefault(source, info.period)
        return source, replace(info, name=info.name + suffix, key_prefix=info.key_prefix + suffix) if suffix else info

    def _period(self, source: str, entry: Entry) -> Talk | None:
        """The stored messages that an export could cost. None if they are forgotten, or were read from its bytes."""
        known = self._standing.find(source)
        if not (known and known.revision) or known.file_sha256 == entry.sha256:
            return None
        return self.talk(source)

    def _is_state_of(self, source: str, info: SourceInfo, entry: Entry) -> bool:
        known, place = self._standing[source], self._standing.at(entry.path).get(source)
        if info.fingerprint == known.fingerprint:
            return True
        if place and (place.file_sha256, place.position) == (entry.sha256, info.position):
            return True
        if place and (place.parser_version < improved_in(info.source_type) or "secret" in info.omitted):
            return True  # its messages may only have been read differently
        return _are_one(info, self.talk(source), known.omitted or {}, place is not None)

    def in_file(self, infos: Sequence[SourceInfo], entry: Entry) -> list[Place | None]:
        """For each of a file's sources that have no id, the place that it has there already."""
        standing = self._standing
        held = [place for place in standing.at(entry.path).values() if not standing.is_session(place.source)]
        places = self._paired(infos, entry, held)

        def fits(period: Talk, place: Place, default: bool) -> bool:
            stored = self._period(place.source, entry)
            return period.spans(stored) or stored.spans(period) if stored else default

        for index, (info, place) in enumerate(zip(infos, places, strict=True)):
            if info.period and not (place and fits(info.period, place, True)):
                places[index] = next((p for p in held if p not in places and fits(info.period, p, False)), None)
        return places

    def _paired(self, infos: Sequence[SourceInfo], entry: Entry, held: list[Place]) -> list[Place | None]:
        standing = self._standing
        if not held or len(held) == len(infos) == 1:
            return [*held] or [None] * len(infos)
        found: dict[int, Place] = {}
        free = {place.source: place for place in held}

        def pair(index: int, candidates: Sequence[Place]) -> None:
            if index not in found and (place := next((p for p in candidates if p.source in free), None)):
                found[index] = free.pop(place.source)

        in_same_bytes = {place.position: [place] for place in held if place.file_sha256 == entry.sha256}
        by_text: dict[str | None, list[Place]] = defaultdict(list)
        for place in held:
            by_text[standing[place.source].sha256].append(place)
        for index, info in enumerate(infos):
            pair(index, in_same_bytes.get(info.position, ()))
        for index, info in enumerate(infos):
            pair(index, by_text[info.sha256])
        if unpaired := {index: info for index, info in enumerate(infos) if index not in found}:
            for _, index, place in sorted(self._alike(unpaired, list(free.values())), key=lambda match: -match[0]):
                pair(index, [place])
            last = latest(held)
            blind = {p.position: [p] for p in last if p.source in free and self.talk(p.source) is None}
            for index, info in unpaired.items():  # a file's only source, or one of which just the position is known
                pair(index, last if len(infos) == len(last) == 1 else blind.get(info.position, ()))
            for index, place in list(_rewritten(len(infos), found, last)):
                pair(index, [] if place.forgotten else [place])
        return [found.get(index) for index in range(len(infos))]

    def _alike(self, infos: dict[int, SourceInfo], held: Sequence[Place]) -> Iterator[tuple[float, int, Place]]:
        """Pairs that share most messages of the shorter one, each with the share of the longer."""
        said = {place.source: talk.digests() for place in held if (talk := self.talk(place.source))}
        holders: dict[str, list[Place]] = defaultdict(list)
        whole: dict[frozenset[str], list[Place]] = defaultdict(list)
        for place in (place for place in held if place.source in said):
            whole[said[place.source]].append(place)
            for digest in said[place.source]:
                holders[digest].append(place)
        for index, info in infos.items():
            own = info.talk.digests() if info.talk else frozenset()
            telling = (place for digest in sorted(own) if len(holders[digest]) <= _COMMON for place in holders[digest])
            for place in {place.source: place for place in (*whole.get(own, ()), *telling)}.values():
                shared, sizes = len(own & said[place.source]), (len(own), len(said[place.source]))
                if 2 * shared > min(sizes):
                    yield shared / max(sizes), index, place


def _rewritten(size: int, found: Mapping[int, Place], last: Sequence[Place]) -> Iterator[tuple[int, Place]]:
    """Where a file has as many conversations between two known ones as it had, each is an edit of the old one."""
    before = {place.source: number for number, place in enumerate(last)}
    if anchors := sorted((index, before[place.source]) for index, place in found.items() if place.source in before):
        for (first, was), (after, was_after) in pairwise([(-1, -1), *anchors, (size, len(last))]):
            if after - first == was_after - was:
                yield from zip(range(first + 1, after), last[was + 1 : was_after], strict=True)


def _are_one(info: SourceInfo, talk: Talk | None, omitted: dict[str, int], in_one_file: bool) -> bool:
    """Whether two sessions with one id are states of one conversation. An evidence export has only its id to say."""
    if info.talk is None or talk is None or info.talk.digests() & talk.digests():
        return True
    # An edit of the first message abandons all that the earlier state held.
    rewound = Counter(info.omitted)["abandoned"] >= len(talk.digests())
    rewound = rewound or Counter(omitted)["abandoned"] >= len(info.talk.digests())
    return rewound and (in_one_file or UUID.search(info.name) is not None)
