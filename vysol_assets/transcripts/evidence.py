"""Evidence JSON: OpenClaw sessions that were exported as chunks. Each record stays one chunk, under its own key."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from vysol_assets.parsing.document import clean_text
from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource, SessionId, Span
from vysol_assets.transcripts.conversation import Reading, named_after
from vysol_assets.transcripts.openclaw import DEFAULT_AGENT, FAMILY

_INDEX = re.compile(r":c(\d{1,12})$")
_SESSION = re.compile(r"session:([^:]+):(.+?)(?::(topic-[^:]+))?")
_EVENT = re.compile(r"^\[([^\]\n]{0,40})\] [^\n]{0,200}? id=([^\s:]+)", re.MULTILINE)
_LEGACY_TURN = re.compile(r"^\*\*[^*\n]{1,80}:\*\* ", re.MULTILINE)
_HELD_IN_MEMORY = 16 << 20


class _Chunk(NamedTuple):
    number: int
    key: str
    offset: int  # in the spool
    size: int
    time: datetime | None
    events: frozenset[str]
    turns: int  # of a record that names no events
    omitted: dict[str, int]


def is_record(line: Record) -> bool:
    return "content" in line and ("chunk_key" in line or "chunkIndex" in line)


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    """A session's records may lie anywhere in the file, so their text waits in a spool until the end."""
    sessions: dict[SessionId | None, dict[str, _Chunk]] = defaultdict(dict)
    repeats: Counter[SessionId | None] = Counter()
    unusable = 0
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        for place, line in enumerate(records):
            if not is_record(line) or not text(line["content"]).strip():
                unusable += 1
                continue
            session = _session(line, reading)
            chunk = _spooled(line, session, place, spool)
            repeats[session] += chunk.key in sessions[session]
            sessions[session][chunk.key or f"#{place}"] = chunk
        if unusable:
            reading.notify(f"{unusable:,} of its records are not evidence or have no content, and were skipped.")
        for session, chunks in sessions.items():
            yield _source(session, sorted(chunks.values()), repeats[session], spool)


def _session(line: Record, reading: Reading) -> SessionId | None:
    source = record(line.get("source"))
    key = name(line.get("source_key")) or _INDEX.sub("", name(line.get("chunk_key")))
    if parts := _SESSION.fullmatch(key):
        return SessionId(FAMILY, parts[1], parts[2], parts[3] or "")
    folders = reading.origin.parts[-3:-1]
    filed_under = folders[-1] if folders[:1] == ("sessions_v1",) else ""
    agent = name(source.get("agent_id") or source.get("agentId") or source.get("agent") or filed_under) or DEFAULT_AGENT
    if key:
        return SessionId("evidence", agent, key)
    legacy = name(source.get("sessionId"))
    return SessionId(FAMILY, agent, legacy) if legacy else None


def _spooled(line: Record, session: SessionId | None, place: int, spool: IO[bytes]) -> _Chunk:
    content, omitted = clean_text(line["content"])
    key, number = name(line.get("chunk_key")), place
    if indexed := _INDEX.search(key):
        number = int(indexed[1])
    elif session and not key and type(line.get("chunkIndex")) is int:
        key, number = f"{session.key}:c{line['chunkIndex']}", line["chunkIndex"]
    written = _EVENT.findall(content)
    events = frozenset(map(name, listed(line.get("message_ids")))) or frozenset(event for _, event in written)
    period = record(line.get("timestamp_range") or line.get("timestampRange"))
    time = moment(period.get("start"), line.get("timestamp"), *(time for time, _ in written[:1]), period.get("end"))
    turns = 0 if events else len(_LEGACY_TURN.findall(content)) or 1
    return _Chunk(number, key, spool.tell(), spool.write(content.encode()), time, events, turns, omitted)


def _source(session: SessionId | None, chunks: list[_Chunk], repeats: int, spool: IO[bytes]) -> ParsedSource:
    omitted = +Counter(repeated=repeats)
    contents: list[str] = []
    spans: list[Span] = []
    end = 0
    for chunk in chunks:
        spool.seek(chunk.offset)
        contents.append(spool.read(chunk.size).decode())
        start, end = end, end + len(contents[-1])
        spans.append(Span("record", start, end, chunk.key, time=chunk.time))
        omitted.update(chunk.omitted)
    # Neighbours overlap, legacy ones by one turn. Counted twice, an export would pass for fuller than its transcript.
    legacy = [chunk.turns - 1 for chunk in chunks if chunk.turns]
    messages = len({event for chunk in chunks for event in chunk.events}) + sum(legacy) + bool(legacy)
    return ParsedSource(
        "".join(contents),
        "evidence",
        "records",
        session=session,
        spans=tuple(spans),
        reference_time=next((chunk.time for chunk in chunks if chunk.time), None),
        grouping=named_after(session),
        secondary=True,
        message_count=messages,
        omitted=dict(omitted),
    )
