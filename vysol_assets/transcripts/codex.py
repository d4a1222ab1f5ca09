"""Codex CLI rollouts. Speech is read from response items alone, because events repeat it for display."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from vysol_assets.parsing.fields import UUID, Record, listed, moment, name, record, text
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

REVERTED = "vysol_reverted"
"""The type of the line that counts a thread's reverted messages, once its rollouts have been joined."""

_TAGS = (
    r"environment_context|user_instructions|INSTRUCTIONS|skill|subagent_notification|turn_aborted|user_shell_command"
    r"|recommended_plugins|(?:skills|apps|plugins)_instructions|available_skills|collaboration_mode|app-context"
    r"|codex_internal_context|goal_context|hook_prompt|agent_message_board_notification|in-app-browser-context"
    r"|external_\w{1,80}"
)
# What opens so is injected up to its closing tag, or else to the end of its block.
_INJECTED = re.compile(
    rf"\s*+(?:<({_TAGS})(?: [^<>]*+)?>.*?(?:</\1>|\Z)|# AGENTS\.md(?: instructions|\s*?\n).*?(?:</INSTRUCTIONS>|\Z)"
    r"|<image(?: name=[^>]*+)?>|</image>"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec).*)",
    re.DOTALL,
)
_EDITOR = re.compile(r"\s*#{1,2} (?:Context from my IDE|Files mentioned by|Selected text|In app browser|My request)")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:[ \t]*", re.MULTILINE)
_DISPLAY_COPIES = ("user_message", "agent_message", "item_completed")


def is_bare_header(line: Record) -> bool:
    """Older files have no envelopes."""
    return "id" in line and "timestamp" in line and line.keys() <= {"id", "timestamp", "instructions", "git"}


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    work = Work()
    conversation = Conversation(reading, "codex", work=work)
    header: Record = {}
    turns: list[int] = []  # where each of the user's turns begins among the messages
    asked: dict[str, Record] = {}  # the calls of the question tool
    for line in records:
        kind = text(line.get("type"))
        payload = record(line.get("payload")) if "payload" in line else line
        if kind == "session_meta" or is_bare_header(line):
            header = header or payload  # a fork replays its parent's header after its own
            work.enter(header.get("cwd"), record(header.get("git")).get("branch"), len(conversation.messages))
        elif kind == REVERTED:
            conversation.skip("abandoned", count if isinstance(count := line.get("count"), int) else 0)
        elif kind == "turn_context":
            work.enter(payload.get("cwd"), None, len(conversation.messages))
        elif kind == "event_msg":
            if payload.get("type") == "thread_rolled_back":
                _roll_back(conversation, turns, payload.get("num_turns"))
            conversation.skip("repeated", payload.get("type") in _DISPLAY_COPIES)
        elif kind == "compacted":
            conversation.skip("recap")
        elif kind == "response_item" or (payload is line and "record_type" not in line):
            messages = _item(payload, moment(line.get("timestamp")))
            if payload.get("role") == "user" and any(message.kind in ("speech", "media") for message in messages):
                turns.append(len(conversation.messages))
            conversation.add([*messages, *_answers(payload, asked, moment(line.get("timestamp")))])
        elif kind != "world_state" and "record_type" not in line:
            conversation.skip("unknown_record")
    is_part = bool(header.get("history_base"))
    if is_part:
        reading.notify(
            "It continues a rollout that was not found near it, so its own turns are a source by themselves."
        )
    # Were it taken for the whole thread, it would supersede the turns that it lacks.
    ids = UUID.findall(reading.origin.name)
    conversation.identify(name(header.get("id")), topic=ids[-1] if is_part and len(ids) > 1 else "")
    conversation.started = moment(header.get("timestamp"))
    yield conversation.source()


def count_speech(line: Record) -> int:
    messages = _item(record(line.get("payload")), None) if line.get("type") == "response_item" else []
    return sum(message.kind == "speech" for message in messages)


def _answers(item: Record, asked: dict[str, Record], time: datetime | None) -> Iterable[Message]:
    call = text(item.get("call_id"))
    if item.get("name") == "request_user_input" and "arguments" in item:
        asked[call] = embedded(item["arguments"])
    elif "output" in item and call in asked:
        given, questions = record(embedded(item["output"]).get("answers")), listed(asked.pop(call).get("questions"))
        pairs = (
            (q.get("question"), record(given.get(text(q.get("id")))).get("answers")) for q in map(record, questions)
        )
        return answered(pairs, time)
    return ()


def _item(item: Record, time: datetime | None) -> list[Message]:
    kind, role = text(item.get("type")), item.get("role")
    if kind == "message":
        if role == "user":
            return read_content(item.get("content"), USER, time, _own_words)
        return read_content(item.get("content"), ASSISTANT, time) if role == "assistant" else [Message("injected")]
    if kind.endswith("_call"):
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        return [tool_call(item.get("name", kind.removesuffix("_call")), arguments, time, item.get("call_id"))]
    if kind.endswith("_output"):
        return [tool_result("", item.get("output", item.get("tools")), time, item.get("call_id"), None)]
    return [Message("reasoning" if kind == "reasoning" else "unknown_record")]


def _own_words(message: Message) -> Iterator[Message]:
    said, start = message.text, 0
    while injected := _INJECTED.match(said, start):
        start = injected.end()
    if _EDITOR.match(said, start):  # the editor's tabs and selection come first, and may quote an earlier request
        start = max((request.end() for request in _REQUEST.finditer(said, start)), default=start)
    if start:
        yield Message("injected")
    yield message._replace(text=said[start:].lstrip("\r\n")) if start else message


def _roll_back(conversation: Conversation, turns: list[int], count: object) -> None:
    if isinstance(count, int) and count > 0 and turns:
        start = turns[-count:][0]
        conversation.skip("abandoned", sum(message.kind == "speech" for message in conversation.messages[start:]))
        if conversation.work:
            conversation.work.roll_back(start)
        del turns[-count:], conversation.messages[start:]
