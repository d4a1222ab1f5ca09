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
    read_content,
    tool_call,
    tool_result,
    without_elements,
    without_thought,
)
from vysol_assets.transcripts.work import Work

_PREFIX = re.compile(r"\[Telegram (?P<name>[^\n]{0,200}?) ?\bid:(?P<id>-?\d+)(?P<rest>[^\]\n]{0,200})\] ?")
_SENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?(?= UTC|Z)")
_HANDLE = re.compile(r" ?\((?:@\w+|\d+)\)$")
_MEMBER = re.compile(r"([^\n:]{1,80}?) \((?:@\w+|\d+)\): ")
_METADATA = re.compile(
    r"^[^\n(]{0,100}\(untrusted[^\n]{0,100}\n\s{0,8}"
    r"(?:```\w*\r?\n(?:(?!```).*\n)*+```|[{\[].*[}\]]\r?$|[{\[]\r?\n(?:[ \t].*\n)*+[}\]])",
    re.MULTILINE,
)
_SENDER = re.compile(r'Sender \(untrusted.*?"name": ?"([^"\\]+)"', re.DOTALL)
_MESSAGE_ID = re.compile(r"\[message_id: ?[\w-]+\]")
_QUEUE = re.compile(r"^(?:\[Queued messages[^\]\n]*\]|(?:---\r?\n)?Queued #\d+)\r?$", re.MULTILINE)


FAMILY = "openclaw"
DEFAULT_AGENT = "main"
ARCHIVE = re.compile(r"\.jsonl\.(?:(?:reset|deleted)\..+|(?:full\.)?bak(?:[.-].+)?)$", re.IGNORECASE)

_STEM = re.compile(r"(.*?)(?:-(topic-[^.]+))?(?:\.jsonl.*|\.\w+)?", re.DOTALL)
_SETTINGS = {"custom", "model_change", "thinking_level_change", "label", "session_info"}
_NOT_SPEECH: dict[str, Kind] = {
    **dict.fromkeys(("compaction", "branch_summary", "compactionSummary", "branchSummary"), "recap"),
    **dict.fromkeys(("custom_message", "custom", "hookMessage", "system"), "injected"),
}
_REPLY_TAG = re.compile(r"\[\[ ?reply_to[^\]\n]{0,80}\]\]")
_ECHO_REACH = 8


def open_envelopes(message: Message) -> Iterator[Message]:
    """One message for each that the entry bundles, under its sender's name."""
    said, injected = without_elements(message.text, "graphiti-context")
    if "(untrusted" in said:
        for block in _METADATA.findall(said):
            injected += 1
            if sender := _SENDER.match(block):
                message = message._replace(speaker=name(sender[1]) or message.speaker)
        said = _METADATA.sub("", said)
    yield from [Message("injected")] * injected
    said = _QUEUE.sub("", _MESSAGE_ID.sub("", said))
    prefixes = list(_PREFIX.finditer(said))
    lead, *ends = [*(prefix.start() for prefix in prefixes), len(said)]
    if said[:lead].strip():
        is_notice = prefixes and said.lstrip().startswith("System: [")
        yield Message("injected") if is_notice else message._replace(text=said[:lead])
    for prefix, end in zip(prefixes, ends, strict=True):
        words, speaker = said[prefix.end() : end], _HANDLE.sub("", prefix["name"])
        if prefix["id"].startswith("-"):  # the prefix names the group
            member = _MEMBER.match(words)
            words, speaker = (
                (words[member.end() :], member[1]) if member else (words, f"{message.speaker} in {speaker}")
            )
        # The entry's own time is finer, but queued messages were sent before it.
        sent = moment(*_SENT.findall(prefix["rest"]))
        time = sent or message.time if len(prefixes) > 1 else message.time or sent
        yield Message("speech", name(speaker) or message.speaker, words, time)


class _Entry(NamedTuple):
    id: str
    linked: bool  # whether it states its parent
    is_mirror: bool
    messages: list[Message]


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    conversation = Conversation(reading, FAMILY, secondary=ARCHIVE.search(reading.origin.name) is not None)
    header: Record = {}
    entries: list[_Entry] = []
    parents: dict[str, str] = {}
    unnamed: set[tuple[Message, ...]] = set()
    last = ""
    for line in records:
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
        if own:
            parents[own], last = name(line.get("parentId", last)), own
        is_mirror = body.get("model") == "delivery-mirror" or body.get("provider") == "clawdbot"
        entries.append(_Entry(own, bool(own) and "parentId" in line, is_mirror, messages))
    conversation.work = Work()
    conversation.work.enter(header.get("cwd"), None, 0)
    _add_live(conversation, entries, branch(parents, last), next(iter(parents), ""))
    conversation.started = moment(header.get("timestamp"))
    _identify(conversation, name(header.get("id")), reading.origin)
    yield conversation.source()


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


def _identify(conversation: Conversation, session: str, origin: Path) -> None:
    named = _STEM.fullmatch(origin.name)
    stem, topic = (name(named[1]), name(named[2])) if named else ("", "")
    folders = origin.parts[-4:-1]
    agent = name(folders[1]) if folders[::2] == ("agents", "sessions") else ""
    # Elsewhere, a name such as `chat.jsonl` may belong to many sessions.
    conversation.identify(session or (stem if agent or UUID.search(stem) else ""), agent or DEFAULT_AGENT, topic)
