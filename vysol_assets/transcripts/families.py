"""Tells a file's family from the keys of its records."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from vysol_assets.parsing.fields import Record, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts import (
    chat_lists,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    databases,
    evidence,
    gemini,
    helldiver,
    openclaw,
    opencode,
    sillytavern,
    slack,
    telegram,
)
from vysol_assets.transcripts.conversation import Reading

type Reader = Callable[[Iterable[Record], Reading], Iterator[ParsedSource]]

_RECORDS_SEARCHED = 1000
_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def recognise(values: Iterable[Any]) -> tuple[Reader | None, bool, Iterator[Record]]:
    """The reader for these values, whether there are any, and all of them as records."""
    records = ({"messages": value} if isinstance(value, list) else record(value) for value in values)
    seen: list[Record] = []
    for line in islice(records, _RECORDS_SEARCHED):
        seen.append(line)
        if reader := _by_content(line):
            return reader, True, chain(seen, records)
    return next(filter(None, map(_by_bookkeeping, seen)), None), bool(seen), chain(seen, records)


def _by_content(line: Record) -> Reader | None:
    kind = line.get("type")
    if databases.is_dump(line):
        return databases.read
    if any("message" in record(node) for node in record(line.get("mapping")).values()):
        return chatgpt.read
    if "chat_messages" in line:
        return claude_ai.read
    if evidence.is_record(line):
        return evidence.read
    if gemini.is_header(line) or (kind == "gemini" and "content" in line):
        return gemini.read
    if opencode.is_export(line):
        return opencode.read
    if telegram.is_export(line):
        return telegram.read
    if slack.is_record(line) and "role" not in line:
        return slack.read
    if (
        openclaw.is_cold_header(line)
        or kind == "session"
        or (kind == "message" and "role" in record(line.get("message")))
    ):
        return openclaw.read
    if ("payload" in line and kind in _CODEX_TYPES) or line.get("record_type") == "state":
        return codex.read
    if codex.is_bare_header(line) and len(line) > 2:
        return codex.read
    if (
        kind in ("user", "assistant") and "message" in line and "messageId" not in line
    ):  # that is Gemini's list of prompts
        return claude_code.read
    if "mes" in line or sillytavern.is_header(line):
        return sillytavern.read
    if helldiver.is_dialogue(line):
        return helldiver.read_dialogue
    if kind == "message" and "role" in line and "put_text" in str(line.get("content")):
        return codex.read
    return chat_lists.read if any(map(chat_lists.family_of, [line, *chat_lists.turns_of(line)])) else None


def _by_bookkeeping(line: Record) -> Reader | None:
    """For a file in which nothing has been said yet."""
    if text(line.get("type")) in claude_code.BOOKKEEPING:
        return claude_code.read
    if codex.is_bare_header(line):
        return codex.read
    if "create_time" in line and not line.keys().isdisjoint(("mapping", "conversation_id", "title")):
        return chatgpt.read
    return chat_lists.read if [] in (line.get("messages"), line.get("conversations")) else None
