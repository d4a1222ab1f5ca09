"""The rules of identity and order: what each source of an attempt means for its world."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

from vysol_assets.attempt.parsed import FileReading, SourceInfo
from vysol_assets.attempt.recognition import Numbering, Recognizer, number_in, renumbered
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.workspace import Entry
from vysol_assets.catalog.places import Known, Place, departed_after
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.records import Talk
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.reader import WorldReader

WORLD_MOVED = Problem(
    "world_moved",
    "A file was as committed when the attempt was parsed, but another attempt has changed its source since.",
    "Run again, from parsed_sources on.",
    Kind.TRANSIENT,
)

type _Bytes = tuple[str, int]  # a file's hash, and a position in it
type _Key = _Bytes | str  # or a conversation's fingerprint or messages, which tell it in an export of other bytes


class Outcome(StrEnum):
    ADDED = "added"
    REVISED = "revised"
    UNCHANGED = "unchanged"
    DUPLICATE = "duplicate"  # another place of a current source: a file with its bytes, or an archive of a transcript
    OUTDATED = "outdated"  # an attempt staged later has already seen the source
    LESSER = "lesser"  # the world, or this attempt, holds a later or fuller state of the session
    FORGOTTEN = "forgotten"  # withdrawn by the user, who has not named its file since


@dataclass(frozen=True, slots=True)
class Sighting:
    entry: Entry
    source: str
    outcome: Outcome
    known: Known | None
    place: Place | None  # where the file held it until now, which may have been as another source's twin
    parsed: SourceInfo | None = None  # None if the file was as committed, and so was not parsed
    named: SourceInfo | None = None  # the same, under its source's name, number and keys
    departed: bool = False  # the file is no longer its place

    @property
    def stored(self) -> bool:
        return self.outcome in (Outcome.ADDED, Outcome.REVISED)

    @property
    def info(self) -> SourceInfo:
        assert self.named
        return self.named


@dataclass(frozen=True, slots=True)
class Verdict:
    sightings: list[Sighting]  # those that were parsed come first, in staged order
    moved: list[tuple[Place, str]]  # twins whose source changes, each with another that has their bytes
    orphans: list[Place]  # and those that are left with none
    numbering: Numbering


def judge(
    reader: WorldReader,
    standing: Standing,
    sequence: int,
    settings: AttemptSettings,
    infos: Sequence[SourceInfo],
    entries: Mapping[int, Entry],
    readings: Mapping[int, FileReading],
) -> Verdict:
    return _Judge(reader, standing, sequence, settings, entries, readings).verdict(infos)


class _Judge:
    def __init__(
        self,
        reader: WorldReader,
        standing: Standing,
        sequence: int,
        settings: AttemptSettings,
        entries: Mapping[int, Entry],
        readings: Mapping[int, FileReading],
    ) -> None:
        self._standing, self._sequence, self._settings = standing, sequence, settings
        self._entries, self._readings = entries, readings
        self._recognizer, self._numbering = Recognizer(reader, standing), Numbering(standing)
        self._added: dict[str, Path] = {}
        with reader.catalog.read() as db:
            self._departed = departed_after(db, standing.world, sequence)
        self._staged = {entries[number].path: reading.parsing for number, reading in readings.items()}

    def verdict(self, infos: Sequence[SourceInfo]) -> Verdict:
        standing = self._standing
        judged = {info.order: late for info in infos if (late := self._from_before(self._entries[info.entry], info))}
        timely = [info for info in infos if info.order not in judged]
        judged |= self._sessions([info for info in timely if info.has_session])
        homeless: list[tuple[SourceInfo, Place | None]] = []
        for number, group in groupby((info for info in timely if not info.has_session), lambda info: info.entry):
            entry, in_file = self._entries[number], list(group)
            for info, place in zip(in_file, self._recognizer.in_file(in_file, entry), strict=True):
                if place and not standing.is_twin(place):
                    known = standing[place.source]
                    named = renumbered(info, entry.path, number_in(known.name, entry.path), known.key_stem)
                    judged[info.order] = self._against_world(place.source, info, named)
                else:
                    homeless.append((info, place))

        # Duplicates are judged against the world as this attempt leaves it, whatever the order of its files.
        own = [
            s for s in judged.values() if s.outcome in (Outcome.REVISED, Outcome.UNCHANGED) and not s.info.has_session
        ]
        revised = {s.source for s in own if s.stored}
        others = [place for place in standing.load("source", revised) if standing.is_twin(place)]
        hashes = [*(self._entries[info.entry].sha256 for info, _ in homeless), *(p.file_sha256 for p in others)]
        alike = standing.load("file_sha256", hashes)
        holders: dict[_Key, str] = {
            (place.file_sha256, place.position): place.source
            for place in alike
            if not (place.forgotten or place.source in revised or standing.is_session(place.source))
        }
        holders |= {(s.entry.sha256, s.parsed.position): s.source for s in own if s.parsed}
        same = standing.with_fingerprints(info.fingerprint for info, _ in homeless if info.talk)
        talking = (k for k in same if k.layout == "messages" and not standing.is_session(k.id))
        holders |= {known.fingerprint: known.id for known in talking if known.id not in revised}
        holders |= {s.info.fingerprint: s.source for s in own if s.info.talk}
        gone: dict[_Key, str] = {
            (p.file_sha256, p.position): p.source for p in alike if p.forgotten and not standing.has_left(p)
        }
        if any(info.talk for info, _ in homeless):
            gone |= self._recognizer.forgotten_talks().items()
        for info, place in homeless:
            judged[info.order] = self._newcomer(info, place, holders, gone, revised)

        left = {
            (s.entry.path, s.place.source) for s in judged.values() if s.place and s.outcome is not Outcome.OUTDATED
        }
        twins = [place for place in others if not place.forgotten and (place.path, place.source) not in left]
        return Verdict(
            [*(judged[info.order] for info in infos), *self._unparsed()],
            [(twin, holder) for twin in twins if (holder := holders.get((twin.file_sha256, twin.position)))],
            [twin for twin in twins if (twin.file_sha256, twin.position) not in holders],
            self._numbering,
        )

    def _from_before(self, entry: Entry, info: SourceInfo | None = None) -> Sighting | None:
        """Of a file that has since been moved or withdrawn."""
        if source := self._departed.get(entry.path):
            return Sighting(entry, source, Outcome.OUTDATED, self._standing[source], None, info, info, departed=True)
        return None

    def _sessions(self, infos: Sequence[SourceInfo]) -> dict[int, Sighting]:
        states: dict[str, list[tuple[SourceInfo, SourceInfo]]] = defaultdict(list)
        for info in infos:
            source, named = self._recognizer.session(info, self._entries[info.entry])
            states[source].append((info, named))
        judged = {}
        for source, seen in states.items():
            fullest, named = reduce(lambda best, other: other if _outranks(other[0], best[0]) else best, seen)
            if self._standing.find(source):
                best = self._against_world(source, fullest, named)
            else:
                best = Sighting(self._entries[fullest.entry], source, Outcome.ADDED, None, None, fullest, named)
            for info, named in seen:
                outcome = Outcome.DUPLICATE if info.fingerprint == fullest.fingerprint else Outcome.LESSER
                outcome = best.outcome if info is fullest or best.outcome is Outcome.FORGOTTEN else outcome
                entry = self._entries[info.entry]
                place = self._standing.at(entry.path).get(source)
                judged[info.order] = replace(best, entry=entry, outcome=outcome, place=place, parsed=info, named=named)
        return judged

    def _newcomer(
        self,
        info: SourceInfo,
        place: Place | None,
        holders: dict[_Key, str],
        gone: dict[_Key, str],
        revised: set[str],
    ) -> Sighting:
        """A text with no source of its own at its path: a duplicate, until it differs."""
        entry, known = self._entries[info.entry], self._standing
        held, wanted = (entry.sha256, info.position), self._is_wanted(entry)

        def of(source: str, outcome: Outcome, named: SourceInfo = info) -> Sighting:
            return Sighting(entry, source, outcome, known.find(source), place, info, named)

        if place and place.forgotten and not (wanted and self._sequence > place.sequence):
            return of(place.source, Outcome.FORGOTTEN)
        if place and self._sequence < place.sequence:
            return of(place.source, Outcome.OUTDATED)
        if place and place.source not in revised and info.fingerprint == known[place.source].fingerprint:
            return of(place.source, Outcome.DUPLICATE)
        if (holder := holders.get(held)) and self._reads_alike(holder, info, entry):
            return of(holder, Outcome.DUPLICATE)
        # What one file holds twice is two sources, as its lines may part ways.
        if (holder := holders.get(info.fingerprint)) and self._path_of(holder) != entry.path:
            return of(holder, Outcome.DUPLICATE)
        if not (wanted or place) and (source := gone.get(held) or (info.talk and gone.get(info.talk.messages))):
            return of(source, Outcome.FORGOTTEN)
        source, position, stem = self._numbering.take(entry.path, info.position)
        holders[held], self._added[source] = source, entry.path
        if info.talk:
            holders.setdefault(info.fingerprint, source)
        return of(source, Outcome.ADDED, renumbered(info, entry.path, position, stem))

    def _path_of(self, source: str) -> Path:
        return self._added.get(source) or self._standing[source].path

    def _reads_alike(self, source: str, info: SourceInfo, entry: Entry) -> bool:
        """The same bytes are no duplicate if other settings make another text of them."""
        path, known = self._path_of(source), self._standing.find(source)
        theirs = self._staged[path] if path in self._staged else self._standing.at(path)[source].parsing
        return theirs == self._readings[entry.id].parsing or bool(known and known.sha256 == info.sha256)

    def _unparsed(self) -> list[Sighting]:
        standing, sightings = self._standing, []
        for number, reading in self._readings.items():
            if reading.parsed:
                continue
            entry = self._entries[number]
            if before := self._from_before(entry):
                sightings.append(before)
                continue
            last = standing.last_seen(entry.path)
            late = any(self._sequence < place.sequence for place in last)
            if not (late or standing.is_as_committed(entry, reading)) or any(map(standing.has_left, last)):
                raise VysolError(WORLD_MOVED, entry=number)
            forgotten = [p for p in standing.at(entry.path).values() if p.forgotten and p.file_sha256 == entry.sha256]
            for place in {place.source: place for place in (*last, *forgotten)}.values():
                outcome = Outcome.DUPLICATE if standing.is_twin(place) else Outcome.UNCHANGED
                outcome = Outcome.FORGOTTEN if place.forgotten else Outcome.OUTDATED if late else outcome
                sightings.append(Sighting(entry, place.source, outcome, standing[place.source], place))
        return sightings

    def _is_wanted(self, entry: Entry) -> bool:
        """Only naming a file brings back what was forgotten."""
        return self._settings.revive and entry.named

    def _against_world(self, source: str, info: SourceInfo, named: SourceInfo) -> Sighting:
        entry, known = self._entries[info.entry], self._standing[source]
        place = self._standing.at(entry.path).get(source)
        return Sighting(entry, source, self._outcome(info, entry, known, place), known, place, info, named)

    def _outcome(self, info: SourceInfo, entry: Entry, known: Known, place: Place | None) -> Outcome:
        late, elsewhere = self._sequence < known.sequence, entry.path != known.path
        if known.left:
            return Outcome.OUTDATED if late else Outcome.REVISED
        if known.revision is None:
            return Outcome.REVISED if self._is_wanted(entry) and not late else Outcome.FORGOTTEN
        if info.fingerprint == known.fingerprint:
            if info.secondary and not known.secondary and elsewhere:
                # Were this a sighting of the transcript, it would outdate a fuller state of it that was staged earlier.
                return Outcome.DUPLICATE
            return Outcome.OUTDATED if late else Outcome.UNCHANGED
        if place and self._stays_as_read(place, info, entry, known):
            return Outcome.OUTDATED if late else Outcome.LESSER if elsewhere else Outcome.UNCHANGED
        if elsewhere and (info.secondary or known.secondary):
            # Between a transcript and an archive or export of it, the fuller one stands, whichever came first.
            return Outcome.REVISED if _fullness(info) > (known.message_count, not known.secondary) else Outcome.LESSER
        if (info.has_session or info.period) and info.talk and (talk := self._recognizer.talk(known.id)):
            new, old = _State.of(info, info.talk), _State.of(known, talk)
            is_part = info.period and talk.spans(info.period) and not info.period.spans(talk)
            is_reread = info.period and entry.sha256 == known.file_sha256  # as with another order of dates
            if not is_reread and (is_part or new.is_before(old, elsewhere)):
                return Outcome.REVISED if self._settings.force and not (elsewhere or late) else Outcome.LESSER
            if elsewhere and old.is_before(new, elsewhere):
                return Outcome.REVISED
        return Outcome.OUTDATED if late else Outcome.REVISED

    def _stays_as_read(self, place: Place, info: SourceInfo, entry: Entry, known: Known) -> bool:
        """The file was parsed for another reason, such as a new sidecar, and it is only the reader that differs."""
        if self._settings.force or place.forgotten or not place.holds(entry.sha256, self._readings[entry.id].parsing):
            return False
        if place.neighbours == (entry.neighbours and entry.neighbours._replace(labels=None)):
            return True
        retimed = place.neighbours and entry.neighbours and place.neighbours.time != entry.neighbours.time
        return not retimed and info.sha256 != known.sha256


def _fullness(info: SourceInfo) -> tuple[int, bool]:
    return info.message_count, not info.secondary


def _outranks(one: SourceInfo, other: SourceInfo) -> bool:
    if one.talk and other.talk and not (one.secondary or other.secondary):
        return _State.of(other, other.talk).is_before(_State.of(one, one.talk), elsewhere=True)
    return _fullness(one) > _fullness(other)


class _State(NamedTuple):
    """One state of a session."""

    talk: Talk
    messages: int  # with the abandoned ones
    abandoned: int

    @classmethod
    def of(cls, read: SourceInfo | Known, talk: Talk) -> Self:
        return cls(talk, read.message_count, read.omitted.get("abandoned", 0))

    def is_before(self, other: Self, elsewhere: bool) -> bool:
        if other._rewinds(self) or self._rewinds(other):  # a rollback leaves an earlier message the last
            return other._rewinds(self)
        if self.talk.last and other.talk.last and self.talk.last != other.talk.last:
            return self.talk.last < other.talk.last
        # A file from whose middle a message was taken out is the later state, though it is shorter.
        return self.messages < other.messages and (elsewhere or other.talk.messages.startswith(self.talk.messages))

    def _rewinds(self, other: Self) -> bool:
        return self.abandoned > other.abandoned and self.messages >= other.messages
