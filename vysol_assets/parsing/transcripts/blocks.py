"""Content as the model APIs shape it: a string, or a list of typed blocks."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import groupby

from vysol_assets.parsing.transcripts.conversation import Message
from vysol_assets.parsing.transcripts.fields import name, record, text

type Unwrap = Callable[[Message], Iterator[Message]]
"""Takes one block of text apart into what was said and what a program put around it."""

_TEXT = {"", "text", "input_text", "output_text", "voice_note", "audio_transcription", "refusal"}
_REASONING = {"thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text"}
_MEDIA = re.compile("image|audio|video|file|document")
_THOUGHT = re.compile(r"\s*<(think|thinking)>.*?</\1>\s*", re.DOTALL)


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


def tool_call(tool: object, arguments: object, time: datetime | None) -> Message:
    return Message("tool_call", name(tool), _written(arguments), time)


def tool_result(tool: object, output: object, time: datetime | None) -> Message:
    if isinstance(output, list):
        shown = (block for block in output if not _MEDIA.search(text(record(block).get("type"))))
        output = "\n".join(_written(record(block).get("text", block)) for block in shown)
    return Message("tool_result", name(tool), _written(output), time)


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
        return tool_call(fields.get("name"), fields.get("input", fields.get("arguments")), time)
    if kind.endswith("tool_result"):
        return tool_result(fields.get("name"), fields.get("content"), time)
    return Message("media" if _MEDIA.search(kind) else "unknown_block")


def _written(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
