"""Gemini CLI sessions: a log of changes to a list of messages, or in older files the list itself."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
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

_RECAP = "<state_snapshot>"
_INJECTED = (
    _RECAP,
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up",
    "System: Please continue",
)
_ACKNOWLEDGED = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")
_ATTACHED = "--- Content from referenced files ---"


def is_header(line: Record) -> bool:
    return "sessionId" in line and "projectHash" in line


class _History:
    """The log also follows what the model is shown. What is dropped from that for a recap was still said."""

    def __init__(self, conversation: Conversation) -> None:
        self.recapped: list[Record] = []
        self.live: dict[str, Record] = {}
        self._conversation, self._has_new_recap = conversation, False

    def put(self, message: Record) -> None:
        key = name(message.get("id")) or f"#{len(self.live)}"
        self._has_new_recap |= key not in self.live and _words(message).lstrip().startswith(_RECAP)
        self.live[key] = message

    def rewind(self, key: str) -> None:
        while key in self.live:
            self._abandon(self.live.popitem()[1])

    def replace(self, messages: list[Record]) -> None:
        before = self.live.copy()
        for message in messages:
            self.put(message)
        self.live = {name(message.get("id")) or f"#{place}": message for place, message in enumerate(messages)}
        self._drop([message for key, message in before.items() if key not in self.live])

    def patch(self, change: Record) -> None:
        for update in map(record, [change, *listed(change.get("updates"))]):
            if (key := name(update.get("id"))) in self.live and "content" in update:
                self.live[key] = self.live[key] | {"content": update["content"]}
        if removed := [self.live.pop(key) for key in map(name, listed(change.get("removeIds"))) if key in self.live]:
            self._drop(removed)
        for key in map(name, listed(change.get("orderIds"))):
            if key in self.live:
                self.live[key] = self.live.pop(key)

    def _drop(self, messages: list[Record]) -> None:
        kept = set(map(_words, self.live.values())) if messages else ()  # some come back under new ids
        for message in messages:
            if self._has_new_recap and not (_words(message) and _words(message) in kept):
                self.recapped.append(message)
            elif _words(message) not in kept:
                self._abandon(message)
        self._has_new_recap = False

    def _abandon(self, message: Record) -> None:
        self._conversation.skip("abandoned", any(said.kind == "speech" for said in _messages(message, False)))


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    conversation = Conversation(reading, "gemini-cli", work=Work())
    history = _History(conversation)
    header: Record = {}
    for line in records:
        if "$rewindTo" in line:
            history.rewind(name(line["$rewindTo"]))
        elif "$patch" in line:
            history.patch(record(line["$patch"]))
        elif "$set" in line or is_header(line):
            header |= record(line.get("$set", line))
            if isinstance(messages := header.pop("messages", None), list):
                history.replace(list(map(record, messages)))
        elif "id" in line:
            history.put(line)
        else:
            conversation.skip("unknown_record")
    for message in (*history.recapped, *history.live.values()):
        conversation.add(_messages(message, header.get("kind") == "subagent"))
    conversation.identify(name(header.get("sessionId")), topic="subagent" if header.get("kind") == "subagent" else "")
    conversation.title, conversation.started = text(header.get("summary")), moment(header.get("startTime"))
    yield conversation.source()


def _parts(content: object) -> list[Record]:
    return [{"text": part} if isinstance(part, str) else record(part) for part in listed(content) or [content] if part]


def _words(message: Record) -> str:
    return "".join(text(part.get("text")) for part in _parts(message.get("content")) if not part.get("thought"))


def _messages(message: Record, is_subagent: bool) -> Iterator[Message]:
    kind, time = message.get("type"), moment(message.get("timestamp"))
    if kind not in ("user", "gemini"):
        yield Message("notice" if kind in ("info", "error", "warning") else "unknown_record")
        return
    # What the person typed is kept apart where a command or an @file was expanded for the model.
    parts = _parts((kind == "user" and message.get("displayContent")) or message.get("content"))
    yield from [Message("reasoning")] * (len(listed(message.get("thoughts"))) + sum("thought" in p for p in parts))
    yield from (Message("media") for part in parts if "inlineData" in part or "fileData" in part)
    said = [text(part.get("text")) for part in parts if not part.get("thought")]
    if kind == "user":
        own = [words for words in said if not words.lstrip().startswith(_INJECTED)]
        typed, attached, _ = "".join(own).partition(_ATTACHED)
        yield from (
            Message("recap" if _RECAP in words else "injected")
            for words in said
            if words.lstrip().startswith(_INJECTED)
        )
        yield from [Message("injected")] * bool(attached)
        yield from read_content(typed, ASSISTANT if is_subagent else USER, time)
    elif "".join(said).strip() in _ACKNOWLEDGED:
        yield Message("injected")
    else:
        yield from read_content("".join(said), "Subagent" if is_subagent else ASSISTANT, time)
    for call in map(record, listed(message.get("toolCalls"))):
        yield from _tool_traffic(call, time)


def _tool_traffic(call: Record, time: datetime | None) -> Iterator[Message]:
    yield tool_call(call.get("name"), call.get("args"), time, call.get("id"))
    if (status := call.get("status")) in ("success", "error", "cancelled"):
        responses = [
            record(record(part.get("functionResponse")).get("response")) for part in _parts(call.get("result"))
        ]
        output = [response.get("output", response) for response in responses if response] or call.get("result")
        yield tool_result(call.get("name"), output, time, call.get("id"), status != "success")
