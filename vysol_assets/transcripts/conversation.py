"""The message model that every family is read into, and the source that it becomes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from vysol_assets.parsing.document import clean_text, titled
from vysol_assets.parsing.fields import Record, listed, name, record, text
from vysol_assets.records import Grouping, Neighbours, ParsedSource, SessionId, Span
from vysol_assets.settings.world import ParseSettings
from vysol_assets.transcripts.work import Call, Outcome, Work, call_of, reports_failure

USER, ASSISTANT = "User", "Assistant"

type Kind = Literal[
    "speech",
    "reasoning",
    "tool_call",
    "tool_result",
    "injected",
    "recap",
    "subagent",
    "media",
    "citation",
    "repeated",
    "abandoned",
    "undone",
    "notice",
    "unknown_record",
    "unknown_block",
]
"""All but speech are counted under these names, which reach Dagster: none may come from a file."""

_TOOL_SPEAKERS = {"tool_call": "Tool call", "tool_result": "Tool result"}
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


type Unwrap = Callable[[Message], Iterator[Message]]
"""Takes one block of text apart into what was said and what a program put around it."""

_TEXT = {"", "text", "input_text", "output_text", "voice_note", "audio_transcription", "refusal"}
_REASONING = {"thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text"}
_MEDIA = re.compile("image|audio|video|file|document")
_THOUGHT = re.compile(r"\s*<(think|thinking)>.*?</\1>\s*", re.DOTALL)


class Message(NamedTuple):
    kind: Kind
    speaker: str = ""  # for tool traffic, the tool
    text: str = ""
    time: datetime | None = None
    act: Call | Outcome | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader knows of the file beside its records."""

    origin: Path
    settings: ParseSettings
    notify: Callable[[str], None]
    neighbours: Neighbours


@dataclass(slots=True)
class Conversation:
    reading: Reading
    family: str
    session: SessionId | None = None
    title: str = ""
    started: datetime | None = None
    secondary: bool = False
    messages: list[Message] = field(default_factory=list)
    omitted: Counter[str] = field(default_factory=Counter)
    work: Work | None = None  # of an agent

    def identify(self, session: str, agent: str = "", topic: str = "") -> None:
        """Without an id, the conversation is known by its file and its place there."""
        if session:
            self.session = SessionId(self.family, agent or self.family, session, topic)

    def skip(self, kind: Kind, count: int = 1) -> None:
        if count > 0:
            self.omitted[kind] += count

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if self.work:
                self.work.note(message.act, len(self.messages))
            if message.kind == "speech":
                if message.text.strip():
                    self.messages.append(message)
            elif message.kind in _TOOL_SPEAKERS and self.reading.settings.include_tools:
                self.messages.append(message)
            else:
                self.skip(message.kind)

    def source(self) -> ParsedSource:
        """Its text is empty if nothing was said."""
        omitted = self.omitted.copy()
        pieces: list[str] = []
        spans: list[Span] = []
        starts: list[int] = []
        end = spoken = 0
        for message in self.messages:
            said = _cleaned(message.text, omitted)
            speaker = message.speaker
            if message.kind != "speech":
                speaker = _TOOL_SPEAKERS[message.kind] + (f" ({speaker})" if speaker else "")
            elif said:
                spoken += 1
            else:
                starts.append(starts[-1] if starts else 0)
                continue
            when = f"[{message.time.isoformat(timespec='seconds')[:19]}Z] " if message.time else ""
            pieces.append(f"{when}{speaker}: {said}\n\n")
            start, end = end, end + len(pieces[-1])
            spans.append(Span("message", start, end, speaker, time=message.time))
            starts.append(start)
        return ParsedSource(
            "".join(pieces),
            self.family,
            "messages",
            session=self.session,
            spans=(*spans, *(self.work.spans(starts) if self.work and spans else ())),
            # Never a later message's time, which would move the chunks before it when it is appended.
            reference_time=self.started or (spans[0].time if spans else None),
            grouping=titled(self.title).over(named_after(self.session)),
            secondary=self.secondary,
            # A copy that has since been rewound is the later one, and evidence exports count every branch.
            message_count=spoken + omitted["abandoned"],
            omitted=dict(omitted),
        )


def named_after(session: SessionId | None) -> Grouping:
    """The id names a session that has no title, so that every copy of it is filed alike."""
    return Grouping(session=f"{session.session} {session.topic}".strip()) if session else Grouping()


def _cleaned(text: str, omitted: Counter[str]) -> str:
    if "\x1b" in text:
        text, escapes = _TERMINAL_ESCAPE.subn("", text)
        omitted.update({"terminal_escape": escapes} if escapes else {})
    text, replaced = clean_text(text.replace("\r\n", "\n"))
    if replaced:
        omitted.update(replaced)
    # Indentation may be code, and U+2028 and its like are the writer's own.
    return text.lstrip("\n").rstrip(" \t\r\n") if text.strip() else ""


def read_content(content: object, speaker: str, time: datetime | None, unwrap: Unwrap | None = None) -> list[Message]:
    """The blocks in order, with the text between one piece of tool traffic and the next as one message."""
    kept: list[Message] = []
    left_out: list[Message] = []
    for block in content if isinstance(content, list) else [] if content is None else [content]:
        found = _block(block, speaker, time)
        for message in unwrap(found) if unwrap and found.kind == "speech" else [found]:
            if message.kind not in ("speech", "tool_call", "tool_result"):
                left_out.append(message)
            elif message.kind != "speech" or message.text.strip():
                kept.append(message)
    for (kind, _), run in groupby(kept, key=lambda message: (message.kind, message.speaker)):
        first, *rest = messages = list(run)
        if kind == "speech" and rest:
            messages = [first._replace(text="\n\n".join(message.text for message in messages))]
        left_out += messages
    return left_out


def tool_call(tool: object, arguments: object, time: datetime | None, call: object = None) -> Message:
    written = _written(arguments)
    return Message("tool_call", name(tool), written, time, call_of(text(call), name(tool), written))


def tool_result(
    tool: object, output: object, time: datetime | None, call: object = None, failed: bool | None = False
) -> Message:
    """With `failed` unknown, the output says."""
    if isinstance(output, list):
        shown = (block for block in output if not _MEDIA.search(text(record(block).get("type"))))
        output = "\n".join(_written(record(block).get("text", block)) for block in shown)
    written = _written(output)
    outcome = Outcome(text(call), reports_failure(written) if failed is None else failed)
    return Message("tool_result", name(tool), written, time, outcome)


def answered(questions: Iterable[tuple[object, object]], time: datetime | None) -> Iterator[Message]:
    """What an agent asked through a tool, each with the person's answer: a text, or a list of them."""
    for question, answer in questions:
        if said := text(answer) or ", ".join(filter(None, map(text, listed(answer)))):
            yield Message("speech", ASSISTANT, text(question), time)
            yield Message("speech", USER, said, time)


def embedded(value: object) -> Record:
    """An object, which may have been written as JSON inside a string."""
    try:
        return record(json.loads(value, strict=False) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def without_thought(message: Message) -> Iterator[Message]:
    """Open models put their reasoning in tags before the answer."""
    if thought := _THOUGHT.match(message.text):
        yield Message("reasoning")
        message = message._replace(text=message.text[thought.end() :])
    yield message


def without_elements(said: str, *tags: str) -> tuple[str, int]:
    """The text without these elements, and their number. A tag that is never closed is someone's own words."""
    removed = 0
    for tag in tags if "<" in said else ():
        *closed, rest = said.split(f"</{tag}>")
        kept = []
        for piece in closed:
            before, opened, _ = piece.partition(f"<{tag}>")
            kept.append(before if opened else f"{piece}</{tag}>")
            removed += bool(opened)
        said = "".join([*kept, rest])
    return said.strip() if removed else said, removed


def _block(block: object, speaker: str, time: datetime | None) -> Message:
    if isinstance(block, str) or type(block) in (int, float):
        return Message("speech", speaker, str(block), time)
    fields = record(block)
    kind = text(fields.get("type") or fields.get("content_type"))
    said = fields.get("text", fields.get("refusal"))
    if kind in _TEXT and isinstance(said, str):
        return Message("speech", speaker, said, time)
    if kind in _REASONING:
        return Message("reasoning")
    if kind == "toolCall" or kind.endswith("tool_use"):
        return tool_call(fields.get("name"), fields.get("input", fields.get("arguments")), time, fields.get("id"))
    if kind.endswith("tool_result"):
        return tool_result(
            fields.get("name"), fields.get("content"), time, fields.get("tool_use_id"), fields.get("is_error") is True
        )
    return Message("media" if _MEDIA.search(kind) else "unknown_block")


def _written(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
