"""OpenClaw sessions, in the pi agent's format: a header, then a tree of entries."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from vysol_assets.parsing.fields import UUID, Record, branch, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Kind,
    Message,
    Reading,
    embedded,
    read_content,
    tool_call,
    tool_result,
    without_thought,
)
from vysol_assets.transcripts.envelopes import open_envelopes
from vysol_assets.transcripts.work import Work

FAMILY = "openclaw"
DEFAULT_AGENT = "main"
ARCHIVE = re.compile(r"\.jsonl\.(?:(?:reset|deleted)\..+|(?:full\.)?bak(?:[.-].+)?|imported-.+)$", re.IGNORECASE)

_STEM = re.compile(r"(.*?)(?:-(topic-[^.]+))?(?:\.jsonl.*|\.\w+)?", re.DOTALL)
_SETTINGS = {"custom", "model_change", "thinking_level_change", "label", "session_info", "leaf", "reset"}
_NOT_SPEECH: dict[str, Kind] = {
    **dict.fromkeys(("compaction", "branch_summary", "compactionSummary", "branchSummary"), "recap"),
    **dict.fromkeys(("custom_message", "custom", "hookMessage", "system"), "injected"),
}
_REPLY_TAG = re.compile(r"\[\[ ?reply_to[^\]\n]{0,80}\]\]")
_ECHO_REACH = 8
_IMPORTED = "session-sqlite-import-archive"
_KEY = re.compile(r"agent:([^:]+):.*?(?::topic:([^:]+))?")


class _Entry(NamedTuple):
    id: str
    linked: bool  # whether it states its parent
    is_mirror: bool
    messages: list[Message]


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    """A session's own file."""
    origin = reading.origin
    is_archive = ARCHIVE.search(origin.name) is not None or origin.parent.name == _IMPORTED
    conversation = Conversation(reading, FAMILY, secondary=is_archive)
    session = _read_entries(conversation, records)
    named = _STEM.fullmatch(origin.name)
    stem, topic = (name(named[1]), name(named[2])) if named else ("", "")
    agent = _agent(origin)
    # Elsewhere, a name such as `chat.jsonl` may belong to many sessions.
    conversation.identify(session or (stem if agent or UUID.search(stem) else ""), agent or DEFAULT_AGENT, topic)
    yield conversation.source()


def read_stored(about: Record, records: Iterable[Record], reading: Reading) -> ParsedSource:
    """A session of the database. It has the identity that its file had before it was moved there."""
    conversation = Conversation(reading, FAMILY, title=text(about.get("title")), secondary=bool(about.get("archive")))
    session = _read_entries(conversation, records)
    key = _KEY.fullmatch(name(about.get("key")))
    agent = _agent(reading.origin) or (key[1] if key else DEFAULT_AGENT)
    conversation.identify(name(about.get("id")) or session, agent, f"topic-{key[2]}" if key and key[2] else "")
    return conversation.source()


def is_cold_header(line: Record) -> bool:
    """Of the archive to which an idle session is moved."""
    return line.get("kind") == "header" and "sessionId" in line and "generation" in line


def _thawed(records: Iterable[Record]) -> Iterator[Record]:
    """A cold archive holds the rows of several tables. Those of events hold the session's lines."""
    is_cold = False
    for line in records:
        is_cold = is_cold or is_cold_header(line)
        if not is_cold:
            yield line
        elif line.get("kind") == "event":
            yield embedded(record(line.get("row")).get("event_json"))


def _read_entries(conversation: Conversation, records: Iterable[Record]) -> str:
    """Returns the id in the header."""
    header: Record = {}
    entries: list[_Entry] = []
    parents: dict[str, str] = {}
    unnamed: set[tuple[Message, ...]] = set()
    last = ""
    for line in _thawed(records):
        kind, own, body = text(line.get("type")), name(line.get("id")), record(line.get("message"))
        if kind == "session":
            header = header or line
            continue
        if kind == "session_info":
            conversation.title = text(line.get("name"))
        messages = list(_messages(kind, body, moment(line.get("timestamp"), body.get("timestamp"))))
        # Without ids, only the time tells a line that was written twice from words that were said twice.
        timed = () if own else tuple(message._replace(act=None) for message in messages if message.time)
        if own in parents or timed in unnamed:
            conversation.skip("repeated", bool(messages))
            continue
        unnamed.update([timed] if timed else [])
        is_aside = line.get("appendMode") == "side" and kind != "leaf"  # it does not choose the branch
        if own and is_aside:
            parents[own] = last
        elif own:
            target = name(line.get("targetId")) if kind == "leaf" else ""  # a rewind
            parents[own], last = target if target in parents else name(line.get("parentId", last)), own
        is_mirror = body.get("model") == "delivery-mirror" or body.get("provider") == "clawdbot"
        entries.append(_Entry(own, bool(own) and "parentId" in line and not is_aside, is_mirror, messages))
    conversation.work = Work()
    conversation.work.enter(header.get("cwd"), None, 0)
    _add_live(conversation, entries, branch(parents, last), next(iter(parents), ""))
    conversation.started = moment(header.get("timestamp"))
    return name(header.get("id"))


def _messages(kind: str, body: Record, time: datetime | None) -> Iterator[Message]:
    role, content = text(body.get("role")), body.get("content")
    if kind != "message":
        if kind not in _SETTINGS:
            yield Message(_NOT_SPEECH.get(kind, "unknown_record"))
    elif role == "user":
        for message in read_content(content, USER, time):
            yield from open_envelopes(message) if message.kind == "speech" else [message]
    elif role == "assistant":
        yield from read_content(content, ASSISTANT, time, without_thought)
    elif role == "toolResult":
        yield tool_result(body.get("toolName"), content, time, body.get("toolCallId"), body.get("isError") is True)
    elif role == "bashExecution":
        yield tool_call("bash", body.get("command"), time)
        yield tool_result("bash", body.get("output"), time)
    else:
        yield Message(_NOT_SPEECH.get(role, "unknown_record"))


def _add_live(conversation: Conversation, entries: list[_Entry], path: list[str] | None, root: str) -> None:
    """An entry that states no parent goes with the one before it. A path that misses the root is a broken chain."""
    live = set(path) if path and path[0] == root else None
    is_live = True
    replies: list[tuple[str, bool]] = []
    for entry in entries:
        if live is not None and (entry.linked or entry.id in live):
            is_live = entry.id in live
        for message in entry.messages:
            if message.kind == "speech" and not is_live:
                conversation.skip("abandoned")
            elif message.kind == "speech" and message.speaker == ASSISTANT:
                words = " ".join(_REPLY_TAG.sub("", message.text).split())
                if _is_echo(words, entry.is_mirror, replies[-_ECHO_REACH:]):
                    conversation.skip("repeated")
                else:
                    replies.append((words, entry.is_mirror))
                    conversation.add([message])
            elif is_live:
                if message.kind == "speech":  # a mirror may lag behind a new prompt, but never runs ahead of one
                    replies = [reply for reply in replies[-_ECHO_REACH:] if not reply[1]]
                conversation.add([message])


def _is_echo(words: str, is_mirror: bool, replies: list[tuple[str, bool]]) -> bool:
    """A mirror is kept where it is the only record of what was sent, such as a reminder."""
    if is_mirror:
        return any(words in said for said, mirrored in replies if not mirrored)
    return (words, True) in replies


def _agent(origin: Path) -> str:
    folders = origin.parent.parts
    folders = folders[:-1] if folders[-2:] in (("sessions", "cold"), ("sessions", _IMPORTED)) else folders
    return (
        name(folders[-2]) if folders[-3:-2] == ("agents",) and folders[-1] in ("sessions", "agent", _IMPORTED) else ""
    )
