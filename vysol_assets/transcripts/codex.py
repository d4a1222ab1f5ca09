"""Codex CLI rollouts. Speech is read from response items alone, because events repeat it for display."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from vysol_assets.parsing.fields import Record, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Message,
    Reading,
    read_content,
    tool_call,
    tool_result,
)
from vysol_assets.transcripts.work import Work

_INJECTED = (
    *("<environment_context>", "<user_instructions>", "<INSTRUCTIONS>", "# AGENTS.md", "<skill>"),
    *("<subagent_notification>", "<turn_aborted>", "<user_shell_command>", "<image name=", "<image>", "</image>"),
)
_DISPLAY_COPIES = ("user_message", "agent_message", "item_completed")


def is_bare_header(line: Record) -> bool:
    """Older files have no envelopes."""
    return "id" in line and "timestamp" in line and line.keys() <= {"id", "timestamp", "instructions", "git"}


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    work = Work()
    conversation = Conversation(reading, "codex", work=work)
    header: Record = {}
    turns: list[int] = []  # where each of the user's turns begins among the messages
    for line in records:
        kind = text(line.get("type"))
        payload = record(line.get("payload")) if "payload" in line else line
        if kind == "session_meta" or is_bare_header(line):
            header = header or payload  # a fork replays its parent's header after its own
            work.enter(header.get("cwd"), record(header.get("git")).get("branch"), len(conversation.messages))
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
            conversation.add(messages)
        elif kind != "world_state" and "record_type" not in line:
            conversation.skip("unknown_record")
    conversation.identify(name(header.get("id")))
    conversation.started = moment(header.get("timestamp"))
    yield conversation.source()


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
    yield Message("injected") if message.text.lstrip().startswith(_INJECTED) else message


def _roll_back(conversation: Conversation, turns: list[int], count: object) -> None:
    if isinstance(count, int) and count > 0 and turns:
        start = turns[-count:][0]
        conversation.skip("abandoned", sum(message.kind == "speech" for message in conversation.messages[start:]))
        if conversation.work:
            conversation.work.roll_back(start)
        del turns[-count:], conversation.messages[start:]
