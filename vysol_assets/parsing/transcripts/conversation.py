"""The message model that every family is read into, and the source that it becomes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from vysol_assets.parsing.cleaning import clean_text
from vysol_assets.parsing.document import titled
from vysol_assets.records import Grouping, Neighbours, ParsedSource, SessionId, Span
from vysol_assets.settings.world import ParseSettings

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
    "unknown_record",
    "unknown_block",
]
"""All but speech are counted under these names, which reach Dagster: none may come from a file."""

_TOOL_SPEAKERS = {"tool_call": "Tool call", "tool_result": "Tool result"}
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


class Message(NamedTuple):
    kind: Kind
    speaker: str = ""  # for tool traffic, the tool
    text: str = ""
    time: datetime | None = None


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

    def identify(self, session: str, agent: str = "", topic: str = "") -> None:
        """Without an id, the conversation is known by its file and its place there."""
        if session:
            self.session = SessionId(self.family, agent or self.family, session, topic)

    def skip(self, kind: Kind, count: int = 1) -> None:
        if count > 0:
            self.omitted[kind] += count

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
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
        end = spoken = 0
        for message in self.messages:
            said = _cleaned(message.text, omitted)
            speaker = message.speaker
            if message.kind != "speech":
                speaker = _TOOL_SPEAKERS[message.kind] + (f" ({speaker})" if speaker else "")
            elif said:
                spoken += 1
            else:
                continue
            when = f"[{message.time.isoformat(timespec='seconds')[:19]}Z] " if message.time else ""
            pieces.append(f"{when}{speaker}: {said}\n\n")
            start, end = end, end + len(pieces[-1])
            spans.append(Span("message", start, end, speaker, time=message.time))
        return ParsedSource(
            "".join(pieces),
            self.family,
            "messages",
            session=self.session,
            spans=tuple(spans),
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
