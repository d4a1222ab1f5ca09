"""The parsed text of an attempt: one file of text, and an index with a line for each source."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from vysol_assets.attempt.likeness import sketch
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.errors import Problem, VysolError
from vysol_assets.records import (
    Grouping,
    Layout,
    ParsedSource,
    Span,
    Talk,
    identity,
    key_prefix,
    own_labels,
    source_name,
    text_sha256,
)
from vysol_assets.settings.world import ParseSettings
from vysol_assets.world.files import file_sha256

NOT_PARSED = Problem(
    "parsed_text_missing", "The attempt's parsed text is missing or damaged.", "Materialize parsed_sources again."
)

_PIECE = 1 << 18  # characters


@dataclass(frozen=True, slots=True)
class SourceInfo:
    """All that is known of a parsed source but its text and spans."""

    order: int  # in the attempt, from 1
    entry: int
    position: int
    identity: str
    has_session: bool  # identified by its content, not by its path
    name: str
    key_prefix: str
    source_type: str
    layout: Layout
    offset: int  # of its bytes in the text file
    size: int
    length: int  # in code points
    sha256: str  # of the text
    fingerprint: str  # of the text, its spans and its time: two revisions are equal if this is
    reference_time: str | None
    grouping: dict[str, str]
    research: bool
    secondary: bool
    message_count: int
    omitted: dict[str, int] = field(default_factory=dict)
    file_has_secrets: bool = False
    talk: Talk | None = None
    labels: dict[str, str] = field(default_factory=dict)
    sketch: list[int] = field(default_factory=list)
    key_stem: str | None = None  # known once it is settled which source this is

    @property
    def period(self) -> Talk | None:
        """Its messages, if it is a messenger's export, which may hold any part of its chat."""
        return self.talk if self.source_type in ("telegram", "whatsapp") else None


class FileReading(NamedTuple):
    """How one file of the attempt is read."""

    flags: dict[str, Any]  # what the user gave for it, now or before
    parsing: dict[str, Any]  # all settings that shape its text and are not the defaults
    parsed: bool = True  # it is not, if it is as committed

    @classmethod
    def of(cls, flags: dict[str, Any], settings: ParseSettings) -> Self:
        return cls(flags, ParseSettings(**settings.given() | flags).shaping())

    def settings(self, limits: ParseSettings) -> ParseSettings:
        return ParseSettings(**limits.limits().given() | self.parsing)


class ParsedWriter:
    """Writes beside the final place, and moves there only on a clean exit."""

    def __init__(self, workspace: Workspace) -> None:
        self._final = workspace.parsed
        self._draft = workspace.parsed.with_suffix(".draft")
        self.sources = self.characters = 0
        self.omitted: Counter[str] = Counter()
        self.readings: dict[int, FileReading] = {}

    def __enter__(self) -> Self:
        shutil.rmtree(self._final, ignore_errors=True)
        self._draft.mkdir(parents=True, exist_ok=True)
        self._text: BinaryIO = (self._draft / "text").open("wb")
        self._index: BinaryIO = (self._draft / "index.jsonl").open("wb")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            with self._text, self._index:
                pass
            if kind is None:
                (self._draft / "readings.json").write_text(json.dumps(self.readings))
                self._draft.rename(self._final)
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)

    def add_file(self, entry: Entry, sources: Iterable[ParsedSource]) -> None:
        """Add all of a file's sources or, if reading them fails, none."""
        marks = self._text.tell(), self._index.tell()
        counts = self.sources, self.characters, self.omitted.copy()
        try:
            for source in sources:
                self._add(entry, source)
        except VysolError:
            for file, mark in zip((self._text, self._index), marks, strict=True):
                file.seek(mark)
                file.truncate()
            self.sources, self.characters, self.omitted = counts
            raise

    def _add(self, entry: Entry, source: ParsedSource) -> None:
        offset, digest = self._text.tell(), hashlib.sha256()
        for start in range(0, len(source.text), _PIECE):
            data = source.text[start : start + _PIECE].encode()
            digest.update(data)
            self._text.write(data)
        sha256 = digest.hexdigest()
        spans = json.dumps(source.spans, default=datetime.isoformat)
        time = source.reference_time.isoformat() if source.reference_time else None
        self.sources += 1
        info = SourceInfo(
            order=self.sources,
            entry=entry.id,
            position=source.position,
            identity=identity(source, entry.path),
            has_session=source.session is not None,
            name=source_name(source, entry.path),
            key_prefix=key_prefix(source, entry.path),
            source_type=source.source_type,
            layout=source.layout,
            offset=offset,
            size=self._text.tell() - offset,
            length=len(source.text),
            sha256=sha256,
            fingerprint=fingerprint(source, sha256, spans),
            reference_time=time,
            grouping=_fields(source.grouping),
            research=source.research,
            secondary=source.secondary,
            message_count=source.message_count,
            omitted=dict(source.omitted),
            file_has_secrets=source.file_has_secrets,
            talk=Talk.of(source.text, source.spans) if source.layout == "messages" else None,
            labels=own_labels(source.spans),
            sketch=[] if source.session else sketch(source.text),
        )
        # JSON escapes tabs, so a reader that wants no spans can stop at the first one.
        self._index.write(f"{json.dumps(_fields(info))}\t{spans}\n".encode())
        self.characters += info.length
        self.omitted.update(info.omitted)


def fingerprint(source: ParsedSource, sha256: str, spans: str = "") -> str:
    """`spans` spares turning them into JSON again."""
    time = source.reference_time.isoformat() if source.reference_time else None
    return text_sha256(
        f"{sha256} {source.layout} {time} {spans or json.dumps(source.spans, default=datetime.isoformat)}"
    )


def _fields(record: SourceInfo | Grouping) -> dict[str, Any]:
    """`asdict` without its deep copies, which cost more than all else that is done for a small source."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def parsed_version(workspace: Workspace) -> str:
    """The data version of the parsed text. The index holds each text's hash, so it stands for both files."""
    return file_sha256(_existing(workspace, "index.jsonl"))


def read_infos(workspace: Workspace) -> Iterator[SourceInfo]:
    return (info for info, _ in _index(workspace))


def read_readings(workspace: Workspace, entries: Iterable[int], settings: ParseSettings) -> dict[int, FileReading]:
    """A file that has none was refused, or parsed by format 1, with the attempt's settings."""
    path = workspace.parsed / "readings.json"
    kept, usual = json.loads(path.read_bytes()) if path.exists() else {}, FileReading.of({}, settings)
    return {entry: FileReading(*kept.get(str(entry), usual)) for entry in entries}


def read_text(workspace: Workspace, info: SourceInfo) -> str:
    with _existing(workspace, "text").open("rb") as file:
        file.seek(info.offset)
        return file.read(info.size).decode()


def read_sources(workspace: Workspace) -> Iterator[tuple[SourceInfo, ParsedSource]]:
    """Each source as the splitter needs it, one in memory at a time."""
    with _existing(workspace, "text").open("rb") as file:
        for info, spans in _index(workspace):
            file.seek(info.offset)
            try:
                text = file.read(info.size).decode()
            except UnicodeDecodeError:
                raise VysolError(NOT_PARSED, attempt=workspace.attempt) from None
            structure = tuple(_span(*span) for span in json.loads(spans))
            time = _time(info.reference_time)
            yield info, ParsedSource(text, info.source_type, info.layout, spans=structure, reference_time=time)
            del text, structure  # before the next is read


def _index(workspace: Workspace) -> Iterator[tuple[SourceInfo, bytes]]:
    with _existing(workspace, "index.jsonl").open("rb") as file:
        for line in file:
            head, _, spans = line.partition(b"\t")
            try:
                values = json.loads(head.decode())
                info = SourceInfo(**values | {"talk": values.get("talk") and Talk(*values["talk"])})
            except (ValueError, TypeError):
                raise VysolError(NOT_PARSED, attempt=workspace.attempt) from None
            yield info, spans


def _existing(workspace: Workspace, name: str) -> Path:
    path = workspace.parsed / name
    if not path.is_file():
        raise VysolError(NOT_PARSED, attempt=workspace.attempt)
    return path


def _span(kind: Any, start: int, end: int, label: str, level: int, time: str | None) -> Span:
    return Span(kind, start, end, label, level, _time(time))


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
