"""ChatGPT exports: each conversation is a tree, of which one branch was on screen."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from vysol_assets.parsing.fields import Record, branch, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.artifacts import Artifacts
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Message,
    Reading,
    embedded,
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
        shown = [record(nodes.pop(key).get("message")) for key in _shown(nodes, text(export.get("current_node")))]
        artifacts, reports = Artifacts(), set[str]()
        for message, following in pairwise([*shown, {}]):
            report = _report(message)
            for said in _canvas(message, following, artifacts) or _messages(report or message, conversation):
                # A report's widget may be shown again, and the reply may repeat it.
                is_repeat = said.kind == "speech" and said.speaker == ASSISTANT and said.text in reports
                conversation.add([Message("repeated") if is_repeat else said])
                reports.update([said.text] if report else [])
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


def _report(message: Record) -> Record:
    """Deep research leaves its report in the state of a widget, as a message of its own."""
    sdk = record(record(message.get("metadata")).get("chatgpt_sdk"))
    states = sdk.get("widget_state"), record(sdk.get("tool_response_metadata")).get("venus_widget_state")
    for report in (record(embedded(state).get("report_message")) for state in states):
        if any(listed(record(report.get("content")).get("parts"))):
            time = report.get("create_time") or message.get("create_time")
            return {"author": {"role": "assistant"}, "create_time": time, "content": report["content"]}
    return {}


def _canvas(message: Record, result: Record, artifacts: Artifacts) -> list[Message]:
    """The document that a call writes in the canvas, or its changes to one. The call's result says which it is."""
    tool, content = text(message.get("recipient")), record(message.get("content"))
    if tool not in ("canmore.create_textdoc", "canmore.update_textdoc"):
        return []
    given = embedded(content.get("text") or "".join(map(text, listed(content.get("parts")))))
    about = record(record(result.get("metadata")).get("canvas"))
    if about.get("is_failure") is True:
        return []
    key = name(about.get("textdoc_id"))
    if tool.endswith("create_textdoc"):
        title = name(given.get("name"))
        passages = [artifacts.write(key or title, title, text(given.get("content")))]
    else:
        passages = [
            artifacts.substitute(key, text(u.get("pattern")), text(u.get("replacement")), u.get("multiple") is True)
            for u in map(record, listed(given.get("updates")))
        ]
    plain = [_CITATION.sub("", _ENTITY.sub(r"\1", passage)) for passage in passages]
    return read_content(plain, ASSISTANT, moment(message.get("create_time")))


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
