"""Claude.ai exports."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from vysol_assets.parsing.fields import Record, branch, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.artifacts import Artifacts
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Message,
    Reading,
    read_content,
    without_elements,
)

_ROOT = "00000000-0000-4000-8000-000000000000"
_SPEAKERS = {"human": USER, "user": USER, "assistant": ASSISTANT}
_DELIVERED = re.compile(r"/mnt/user-data/outputs/|\.(?:md|txt)$")  # other files are the means to an answer
_INLINE = re.compile(r"<antArtifact\b([^<>]*+)>\s*|</antArtifact>")
_TITLE = re.compile(r'title="([^"]*)"')


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    for export in records:
        conversation = Conversation(reading, "claude-ai", title=text(export.get("name")))
        conversation.identify(name(export.get("uuid")))
        conversation.started = moment(export.get("created_at"))
        listing = [record(message) for message in listed(export.get("chat_messages"))]
        messages = {name(message.get("uuid")) or f"#{place}": message for place, message in enumerate(listing)}
        shown = _shown(messages, name(export.get("current_leaf_message_uuid")))
        conversation.skip("repeated", len(listing) - len(messages))
        conversation.skip("abandoned", len(messages) - len(shown))
        artifacts = Artifacts()
        for key in shown:
            conversation.add(_messages(messages[key], artifacts))
        yield conversation.source()


def _shown(messages: dict[str, Record], leaf: str) -> list[str]:
    """Of alternatives, the branch that was written last. A message that states no parent follows the one before."""
    parents: dict[str, str] = {}
    last = ""
    for key, message in messages.items():
        parent = name(message.get("parent_message_uuid")) or last
        parents[key], last = "" if parent == _ROOT else parent, key
    if leaf not in messages:
        inner = set(parents.values())
        times = {key: moment(message.get("created_at")) for key, message in messages.items() if key not in inner}
        leaf = max(reversed(times), key=lambda key: time.timestamp() if (time := times[key]) else 0, default="")
    return branch(parents, leaf) or list(messages)


def _messages(message: Record, artifacts: Artifacts) -> list[Message]:
    speaker = _SPEAKERS.get(text(message.get("sender")))
    if speaker is None:
        return [Message("unknown_record")]
    blocks = [_artifact(record(block), artifacts) or block for block in listed(message.get("content"))]
    blocks = blocks or [text(message.get("text"))]
    attached = [
        f"Attached {name(attachment.get('file_name')) or 'text'}:\n{content}"
        for attachment in map(record, listed(message.get("attachments")))
        if (content := text(attachment.get("extracted_content"))).strip()
    ]
    files = [Message("media")] * len(listed(message.get("files")))
    unwrap = _without_tags if speaker == ASSISTANT else None
    return files + read_content(blocks + attached, speaker, moment(message.get("created_at")), unwrap)


def _artifact(block: Record, artifacts: Artifacts) -> str:
    """The words for a tool call that writes or changes a document. Empty for any other block."""
    tool, given = block.get("name") if block.get("type") == "tool_use" else None, record(block.get("input"))
    key = name(given.get("id") or given.get("path"))
    if tool == "artifacts" and (content := text(given.get("content"))):
        return artifacts.write(key, name(given.get("title")), content)
    if tool == "create_file" and _DELIVERED.search(key):
        return artifacts.write(key, posixpath.basename(key), text(given.get("file_text")))
    if tool == "artifacts" or (tool == "str_replace" and key in artifacts):
        return artifacts.replace(key, text(given.get("old_str")), text(given.get("new_str")))
    return ""


def _without_tags(message: Message) -> Iterator[Message]:
    """Older conversations have their artifacts, and the reasoning for them, within the reply."""
    said, thoughts = without_elements(message.text, "antThinking")
    yield from [Message("reasoning")] * thoughts

    def heading(tag: re.Match[str]) -> str:
        return "" if tag[1] is None else Artifacts.heading("".join(_TITLE.findall(tag[1])[:1]))

    yield message._replace(text=_INLINE.sub(heading, said))
