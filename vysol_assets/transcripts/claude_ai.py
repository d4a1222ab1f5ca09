"""Claude.ai exports."""

from collections.abc import Iterable, Iterator

from vysol_assets.parsing.fields import Record, branch, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import ASSISTANT, USER, Conversation, Message, Reading, read_content

_ROOT = "00000000-0000-4000-8000-000000000000"
_SPEAKERS = {"human": USER, "user": USER, "assistant": ASSISTANT}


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
        for key in shown:
            conversation.add(_messages(messages[key]))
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


def _messages(message: Record) -> list[Message]:
    speaker = _SPEAKERS.get(text(message.get("sender")))
    if speaker is None:
        return [Message("unknown_record")]
    blocks = listed(message.get("content")) or [text(message.get("text"))]
    attached = [
        f"Attached {name(attachment.get('file_name')) or 'text'}:\n{content}"
        for attachment in map(record, listed(message.get("attachments")))
        if (content := text(attachment.get("extracted_content"))).strip()
    ]
    files = [Message("media")] * len(listed(message.get("files")))
    return files + read_content(blocks + attached, speaker, moment(message.get("created_at")))
