"""From a file to its conversations, with a notice for whatever is passed over. A ZIP is streamed, never unpacked."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from vysol_assets.errors import Kind, Problem, VysolError, about_file
from vysol_assets.parsing.packing import OF_DOCUMENTS, ZIP, check_member
from vysol_assets.parsing.problems import DAMAGED, EMPTY, TOO_LARGE, UNSUPPORTED
from vysol_assets.records import Neighbours, ParsedSource
from vysol_assets.settings.world import ParseSettings
from vysol_assets.transcripts import databases, helldiver, slack, whatsapp
from vysol_assets.transcripts.companions import (
    companion,
    is_session_name,
    json_companion,
    lies_among_sessions,
    lies_in_export,
)
from vysol_assets.transcripts.conversation import Reading
from vysol_assets.transcripts.families import recognise
from vysol_assets.transcripts.gathering import gathered
from vysol_assets.transcripts.openclaw import ARCHIVE
from vysol_assets.transcripts.records import Fault, Records, too_deep

_EXPORT = re.compile(r"conversations(?:-\d+)?\.json", re.IGNORECASE)


NOT_A_TRANSCRIPT = Problem(
    "unknown_transcript",
    "The file holds no conversation in a known format.",
    "Convert it to a list of messages with `role` and `content`, or rename it to .txt to read it as text.",
    Kind.INPUT,
)

_OPENS_AS_JSON = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"')
_NOTICES: dict[Fault, str] = {
    "bad_line": "Not valid JSON, and skipped: {}.",
    "deep_line": "Nested deeper than max_nesting, and skipped: {}.",
    "unfinished_line": "The last line is unfinished, and is left for the next run: {}.",
}
_NUMBERS_SHOWN = 10
_RECORDS_PROBED = 100


def is_json_name(name: str) -> bool:
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or ARCHIVE.search(name) is not None


def is_export(member: zipfile.ZipInfo) -> bool:
    return _EXPORT.fullmatch(member_path(member).name) is not None


def member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))


def transcript_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """An export's conversations, or else every JSON file, in the order of their numbers."""
    if OF_DOCUMENTS.intersection(archive.namelist()):
        return []
    named = [m for m in archive.infolist() if is_json_name(m.filename) and not member_path(m).name.startswith(".")]
    members = [member for member in named if is_export(member)] or named
    return sorted(members, key=lambda member: re.sub(r"\d+", lambda digits: digits[0].zfill(20), member.filename))


def check_members(members: list[zipfile.ZipInfo], settings: ParseSettings) -> None:
    """The stated sizes bind: `zipfile` reads no further, and then fails the checksum."""
    for member in members:
        check_member(member)
    sizes = [member.file_size for member in members]
    for size, setting in ((max(sizes, default=0), "max_export_bytes"), (sum(sizes), "max_unpacked_bytes")):
        if size > (limit := getattr(settings, setting)):
            raise VysolError(TOO_LARGE, f"It unpacks to {size:,} bytes, and {setting} is {limit:,}")


def is_transcript_name(origin: Path) -> bool:
    is_container = origin.suffix.lower() == ".zip" or databases.is_database_name(origin)
    return is_container or is_json_name(origin.name) or origin.name in helldiver.ROLES


def survey_sessions(origin: Path) -> Neighbours:
    in_export = is_transcript_name(origin) and lies_in_export(origin)
    return helldiver.survey(origin)._replace(passed_over=companion(origin) or "", in_export=in_export)


def claims(content: Path, origin: Path, neighbours: Neighbours) -> bool:
    """Whether the file is for `read_transcripts`: by its content, or as JSON or a companion, which are no documents."""
    if neighbours.passed_over or helldiver.is_report(content, origin, neighbours) or whatsapp.is_chat(content, origin):
        return True
    with content.open("rb") as stream:
        head = stream.read(256)
        if head.startswith(ZIP):
            return _holds_transcripts(stream)
        if head.startswith((databases.SIGNATURE, databases.DUMP_OPENING)):
            return True
        return is_json_name(origin.name) or bool(_OPENS_AS_JSON.match(head) and _is_misnamed(stream))


def read_transcripts(
    content: Path, origin: Path, settings: ParseSettings, notify: Callable[[str], None], neighbours: Neighbours
) -> Iterator[ParsedSource]:
    """The file's conversations, one at a time. One in which nothing is said is reported, and keeps its position."""
    if reason := neighbours.passed_over:
        notify(f"Passed over. {reason}")
        return
    silent: list[int] = []
    position = -1
    for position, source in enumerate(_sources(content, Reading(origin, settings, notify, neighbours))):
        if source.text:
            yield replace(source, position=position)
        else:
            silent.append(position + 1)
    if silent and position:
        notify(f"Empty, and skipped: {_numbered('conversation', silent)}.")
    elif silent:
        notify("Passed over. It is empty so far, or holds only tool traffic and bookkeeping.")


def _sources(content: Path, reading: Reading) -> Iterator[ParsedSource]:
    if helldiver.is_report(content, reading.origin, reading.neighbours):
        yield helldiver.read_report(content, reading)
        return
    if whatsapp.is_chat(content, reading.origin):
        yield whatsapp.read_chat(content, reading)
        return
    with gathered(content, reading.origin, reading.settings) as whole, whole.open("rb") as stream:
        head = stream.read(len(databases.NO_SESSIONS))
        stream.seek(0)
        if head != databases.NO_SESSIONS:
            yield from _read_zip(stream, reading) if head.startswith(ZIP) else _read_json(stream, reading)
        elif reading.neighbours.among_sessions or lies_among_sessions(reading.origin):
            reading.notify("Passed over. It is a tool's database, and holds no sessions.")
        else:
            raise VysolError(UNSUPPORTED, "It is a SQLite database, but has no sessions of OpenClaw or OpenCode")


def _read_zip(stream: IO[bytes], reading: Reading) -> Iterator[ParsedSource]:
    with zipfile.ZipFile(stream) as archive:
        members = transcript_members(archive)
        check_members(members, reading.settings)
        if slack.is_export(list(map(member_path, members))):
            yield from _read_slack(archive, members, reading)
            return
        unknown = 0
        for member in members:
            inner = member_path(member)
            notices: list[str] = []
            try:
                with archive.open(member) as unpacked:
                    yield from _read_json(
                        unpacked, replace(reading, origin=reading.origin / inner, notify=notices.append)
                    )
            except VysolError as error:
                if error.problem is not NOT_A_TRANSCRIPT or is_export(member):
                    raise VysolError(error.problem, ": ".join(filter(None, [str(inner), error.detail]))) from None
                unknown += 1
                notices.append(f"Passed over. {NOT_A_TRANSCRIPT.cause}")
            for notice in notices:
                reading.notify(f"{inner}: {notice}")
        if unknown == len(members):
            raise VysolError(NOT_A_TRANSCRIPT)


def _read_slack(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], reading: Reading) -> Iterator[ParsedSource]:
    by_path = {member_path(member): member for member in members}

    def values(path: PurePosixPath) -> Iterator[object]:
        if path in by_path:
            try:
                with archive.open(by_path[path]) as unpacked:
                    yield from Records(unpacked, True, reading.settings)
            except VysolError as error:
                raise about_file(error, Path(path)) from None

    directory = cache(lambda root: slack.Directory(lambda name: values(root / name)))
    for day in filter(slack.is_day, by_path):
        if by_path[day].file_size > (limit := reading.settings.max_document_bytes):  # a day is held whole
            raise VysolError(TOO_LARGE, f"{day} unpacks to over {limit:,} bytes (max_document_bytes)")
        lines = directory(day.parent.parent).introduce(day, values(day))
        yield from slack.read(lines, replace(reading, origin=reading.origin / day))


def _read_json(stream: IO[bytes], reading: Reading) -> Iterator[ParsedSource]:
    values = Records(stream, reading.origin.suffix.lower() == ".json", reading.settings)
    excuse = partial(json_companion, reading.origin, reading.neighbours)
    try:
        reader, has_records, records = recognise(values)
    except VysolError:
        if (
            is_session_name(reading.origin) or not excuse()
        ):  # an index is rewritten in place, and may be caught half-way
            raise
        reader, has_records, records = None, True, iter(())
    if reader is None:
        is_damaged = not has_records and is_session_name(reading.origin)
        reading.notify(f"Passed over. {(not is_damaged and excuse()) or _why_nothing(values, has_records, reading)}")
        return
    # The file's faults are counted with its last source, which for a session is its only one.
    sources = reader(records, reading)
    last = next(sources, None)
    for source in sources:
        if last:
            yield last
        last = source
    faults = {fault: lines for fault, lines in values.faults.items() if lines}
    if last:
        yield replace(last, omitted={**last.omitted, **{fault: len(lines) for fault, lines in faults.items()}})
    for fault, lines in faults.items():
        reading.notify(_NOTICES[fault].format(_numbered("line", lines)))


def _why_nothing(values: Records, has_records: bool, reading: Reading) -> str:
    """Raises, unless the file may be a session that has only just begun."""
    if deep := values.faults["deep_line"]:
        raise too_deep(deep[0], reading.settings)
    if has_records:
        raise VysolError(NOT_A_TRANSCRIPT)
    if values.faults["bad_line"]:
        raise VysolError(DAMAGED, "None of its lines is a JSON record")
    if values.is_blank and not values.by_line:
        raise VysolError(EMPTY)
    return "It is empty so far."


def _holds_transcripts(stream: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(stream) as archive:
            return bool(transcript_members(archive))
    except zipfile.BadZipFile:
        return False


def _is_misnamed(stream: IO[bytes]) -> bool:
    """A document that merely opens with an example has lines that are no JSON."""
    stream.seek(0)
    try:
        values = Records(stream, False, ParseSettings())
        reader, _, _ = recognise(list(islice(values, _RECORDS_PROBED)))
    except VysolError:
        return False
    return reader is not None and not values.faults["bad_line"]


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    shown = ", ".join(map(str, numbers[:_NUMBERS_SHOWN]))
    more = f" and {len(numbers) - _NUMBERS_SHOWN:,} more" if len(numbers) > _NUMBERS_SHOWN else ""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {shown}{more}"
