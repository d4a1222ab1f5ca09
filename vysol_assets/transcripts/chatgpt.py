"""ChatGPT exports: each conversation is a tree, of which one branch was on screen."""

import re
from collections.abc import Iterable, Iterator

from vysol_assets.parsing.fields import Record, branch, moment, name, record, text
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

_CITATION = re.compile("【[^【】†\n]*†[^【】\n]*】|\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
# The same marks also stand for a name within a sentence, which would be left without its subject.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CONTEXTS = ("user_editable_context", "model_editable_context")


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    for export in records:
        conversation = Conversation(reading, "chatgpt", title=text(export.get("title")))
        conversation.identify(name(export.get("conversation_id")) or name(export.get("id")))
        conversation.started = moment(export.get("create_time"))
        nodes = {key: record(node) for key, node in record(export.get("mapping")).items()}
        for key in _shown(nodes, text(export.get("current_node"))):
            conversation.add(_messages(record(nodes.pop(key).get("message")), conversation))
        conversation.skip("abandoned", sum(bool(node.get("message")) for node in nodes.values()))
        yield conversation.source()


def _shown(nodes: dict[str, Record], current: str) -> list[str]:
    parents = {key: text(node.get("parent")) for key, node in nodes.items()}
    if current not in nodes:
        inner = set(parents.values())
        leaves = [key for key in nodes if key not in inner]
        current = max(reversed(leaves), key=lambda key: _created(nodes[key]), default="")
    # Some exports leave the empty root out. Any other gap would lose what lies above it, so then all is kept.
    if all(parents.values()):
        parents = {key: parent if parent in nodes else "" for key, parent in parents.items()}
    return branch(parents, current) or list(nodes)


def _created(node: Record) -> float:
    time = moment(record(node.get("message")).get("create_time"))
    return time.timestamp() if time else 0


def _messages(message: Record, conversation: Conversation) -> list[Message]:
    author, content = record(message.get("author")), record(message.get("content"))
    role, kind, time = author.get("role"), content.get("content_type"), moment(message.get("create_time"))
    body = content.get("parts") or content.get("text") or content.get("result")
    if kind in ("thoughts", "reasoning_recap"):
        return [Message("reasoning")]
    if kind in _CONTEXTS:
        return [Message("injected")]
    if not body or body == [""]:
        return [] if not content or "parts" in content or "text" in content else [Message("unknown_block")]
    if role == "system" or record(message.get("metadata")).get("is_visually_hidden_from_conversation"):
        return [Message("injected")]
    if role == "tool":
        return [tool_result(author.get("name"), body, time)]
    if role == "user":
        return read_content(body, USER, time)
    if role != "assistant":
        return [Message("unknown_record")]
    if message.get("recipient") not in (None, "", "all"):
        return [tool_call(message["recipient"], tool_result("", body, time).text, time)]

    def without_citations(said: Message) -> Iterator[Message]:
        plain, marks = _CITATION.subn("", _ENTITY.sub(r"\1", said.text))
        conversation.skip("citation", marks)
        yield said._replace(text=plain)

    return read_content(body, ASSISTANT, time, without_citations)
