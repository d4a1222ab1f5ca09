"""OpenCode sessions: of its database, of the JSON files that it kept before, and of `opencode export`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Message,
    Reading,
    answered,
    embedded,
    read_content,
    tool_call,
    tool_result,
)
from vysol_assets.transcripts.work import Work

_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent", "subtask", "retry", "compaction")
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")


def is_export(line: Record) -> bool:
    about = record(line.get("info"))
    return "id" in about and "time" in about and isinstance(line.get("messages"), list)


def is_session_file(origin: Path) -> bool:
    return origin.match("storage/session/*/ses_*.json") and (origin.parents[2] / "message").is_dir()


def is_piece(origin: Path) -> bool:
    return origin.match("storage/message/ses_*/msg_*.json") or origin.match("storage/part/msg_*/prt_*.json")


def gather_export(origin: Path) -> Iterator[bytes]:
    """The export of a session that lies in a file for each message and each part."""

    def records_in(folder: Path) -> Iterator[tuple[str, Record]]:
        files = (file for file in sorted(folder.glob("*.json")) if file.is_file() and not file.is_symlink())
        return ((file.stem, embedded(file.read_text("utf-8-sig", "replace"))) for file in files)

    storage = origin.parents[2]
    yield f'{{"info": {json.dumps(embedded(origin.read_text("utf-8-sig", "replace")))}, "messages": ['.encode()
    for place, (key, about) in enumerate(records_in(storage / "message" / origin.stem)):
        parts = [part for _, part in records_in(storage / "part" / key)]
        yield ("," * bool(place) + json.dumps({"info": about, "parts": parts})).encode()
    yield b"]}\n"


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    for export in records:
        messages = map(record, listed(export.get("messages")))
        turns = ((record(m.get("info")), list(map(record, listed(m.get("parts"))))) for m in messages)
        yield _session(record(export.get("info")), turns, reading)


def read_stored(about: Record, rows: Iterable[Record], reading: Reading) -> ParsedSource:
    messages: dict[str, Record] = {}
    parts: dict[str, list[Record]] = defaultdict(list)
    for row in rows:
        fields = record(row.get("data")) | {"id": row.get("id")}
        if "message" in row:
            parts[name(row["message"])].append(fields)
        else:
            messages[name(row.get("id"))] = {"time": {"created": row.get("created")}} | fields
    return _session(about, ((message, parts[key]) for key, message in messages.items()), reading)


def _session(about: Record, turns: Iterable[tuple[Record, list[Record]]], reading: Reading) -> ParsedSource:
    work, title = Work(), text(about.get("title"))
    conversation = Conversation(reading, "opencode", title="" if _UNTITLED.match(title) else title, work=work)
    conversation.identify(name(about.get("id")))
    conversation.started = moment(record(about.get("time")).get("created"), about.get("created"))
    work.enter(about.get("directory"), None, 0)
    # A subagent's prompts are written by the agent above it.
    speakers = (ASSISTANT, "Subagent") if about.get("parentID") else (USER, ASSISTANT)
    revert, is_undone = embedded(about.get("revert")), False
    for message, parts in turns:
        role, time = message.get("role"), moment(record(message.get("time")).get("created"))
        kept = len(parts)
        if not is_undone and revert and message.get("id") == revert.get("messageID"):
            ids = [part.get("id") for part in parts]
            kept, is_undone = (
                ids.index(revert["partID"]) if revert.get("partID") and revert["partID"] in ids else 0,
                True,
            )
        elif is_undone:
            kept = 0
        # Not `abandoned`, which must only grow: the next prompt deletes these, and the revert can be taken back.
        conversation.skip("undone", any(part.get("type") == "text" for part in parts[kept:]))
        if role not in ("user", "assistant"):
            conversation.skip("unknown_record")
        elif role == "assistant" and message.get("summary") is True:
            conversation.skip("recap")
        else:
            conversation.add(_messages(parts[:kept], speakers[role == "assistant"], time))
    return conversation.source()


def _messages(parts: list[Record], speaker: str, time: datetime | None) -> Iterator[Message]:
    blocks: list[Record] = []
    for part in parts:
        if part.get("type") == "tool":
            yield from read_content(blocks, speaker, time)
            yield from _tool_traffic(part, time)
            blocks = []
        elif part.get("synthetic") or part.get("ignored"):
            yield Message("injected")
        elif part.get("type") not in _BOOKKEEPING:
            blocks.append(part)
    yield from read_content(blocks, speaker, time)


def _tool_traffic(part: Record, time: datetime | None) -> Iterator[Message]:
    tool, call, state = part.get("tool"), part.get("callID"), record(part.get("state"))
    yield tool_call(tool, state.get("input"), time, call)
    if (status := state.get("status")) in ("completed", "error"):
        yield tool_result(tool, state.get("output", state.get("error")), time, call, status == "error")
    if tool == "question":
        questions = (record(each).get("question") for each in listed(record(state.get("input")).get("questions")))
        yield from answered(zip(questions, listed(record(state.get("metadata")).get("answers")), strict=False), time)
