"""Tells a file's family from the keys of its records, and a session from the files that lie beside it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from vysol_assets.parsing.fields import UUID, Record, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts import (
    chat_lists,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    evidence,
    helldiver,
    openclaw,
    sillytavern,
)
from vysol_assets.transcripts.conversation import Reading

type Reader = Callable[[Iterable[Record], Reading], Iterator[ParsedSource]]

_RECORDS_SEARCHED = 1000
_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


_INDEX = re.compile(
    r"sessions?\.json|sessions-index\.json|(?:history|session_index)\.jsonl"
    r"|agent-.+\.meta\.json|.+\.trajectory(?:\.jsonl|-path\.json)"
)
_DRAFT = re.compile(r".+_raw\.txt|narrative\.txt|refinement_context\.txt")
_EXPORTED = re.compile(r"chat\.html|.+\.(?:png|jpe?g|gif|webp|heic|svg|wav|mp3|m4a|mp4|webm|dat)", re.IGNORECASE)
_OF_AN_EXPORT = "It belongs to a chat export, whose conversations are in another file."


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
    if any("message" in record(node) for node in record(line.get("mapping")).values()):
        return chatgpt.read
    if "chat_messages" in line:
        return claude_ai.read
    if evidence.is_record(line):
        return evidence.read
    if kind == "session" or (kind == "message" and "role" in record(line.get("message"))):
        return openclaw.read
    if ("payload" in line and kind in _CODEX_TYPES) or line.get("record_type") == "state":
        return codex.read
    if codex.is_bare_header(line) and len(line) > 2:
        return codex.read
    if kind in ("user", "assistant") and "message" in line:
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


def companion(origin: Path) -> str | None:
    """Why a file is passed over whatever it holds, if it is."""
    name, folder = origin.name, origin.parent
    if name.startswith("sessions.json."):
        return "It is a copy of an index of sessions."
    if _DRAFT.fullmatch(name) and (
        helldiver.session_folder(origin) or any((folder / report).is_file() for report in helldiver.ROLES)
    ):
        return "It is a draft or summary, which repeats the research reports."
    if name == "refinement_context.json" and any(folder.glob(f"*/{helldiver.REFINEMENT}")):
        return "It repeats the session's distilled refinement."
    if folder.name == "tool-results" and UUID.fullmatch(folder.parent.name):
        return "It is the output of a session's tool call."
    return _OF_AN_EXPORT if _EXPORTED.fullmatch(name) and lies_in_export(origin) else None


def json_companion(origin: Path, in_export: bool) -> str | None:
    """Why a JSON file that holds no conversation is passed over, if it is no mistake."""
    if _INDEX.fullmatch(origin.name):
        return "It is an index or the state of a session, not a transcript."
    return _OF_AN_EXPORT if not origin.name.startswith("conversations") and in_export else None


def lies_in_export(origin: Path) -> bool:
    """The account's file tells an unpacked export from a folder into which its conversations were copied."""
    return any(
        any((folder / name).is_file() for name in ("conversations.json", "conversations-000.json"))
        and any((folder / name).is_file() for name in ("user.json", "users.json", "chat.html", "export_manifest.json"))
        for folder in origin.parents[:3]
    )
