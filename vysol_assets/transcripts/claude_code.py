"""Claude Code project logs, in file order: parallel tools and compaction fork and restart the parent chain."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vysol_assets.parsing.fields import UUID, Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Kind,
    Message,
    Reading,
    answered,
    read_content,
    without_elements,
)
from vysol_assets.transcripts.rewinds import Tree
from vysol_assets.transcripts.work import Work

BOOKKEEPING = {
    *("system", "summary", "attachment", "progress", "file-history-snapshot", "queue-operation"),
    *("custom-title", "ai-title", "last-prompt", "permission-mode"),
}
_FLAGS: dict[str, Kind] = {"isCompactSummary": "recap", "isMeta": "injected", "isApiErrorMessage": "injected"}
_ELEMENTS = (
    *("system-reminder", "task-notification", "command-name", "command-message", "command-args"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-input", "bash-stdout", "bash-stderr", "ide_opened_file", "ide_selection"),
)
_NOTICES = ("[Request interrupted", *(f"<{tag}>" for tag in _ELEMENTS))
_COMMAND = re.compile(r"<command-name>\s*/?([^<\s]{1,200})\s*</command-name>")
_ANSWER = re.compile(
    r'(?:: |, )"([^\n]{1,2000}?)"="(.*?)"(?=, "|\.\s*\Z|\. You can now| selected preview| user notes|\Z)', re.DOTALL
)
_ANSWERED = ("User has answered your questions", "Your questions have been answered")
_LONGEST_ANSWERS = 50_000
_REFUSED = ("The user doesn't want to proceed", "Permission for this tool use was denied")
_REASON = re.compile(r"the user said:\s*(.*?)(?:\n\nNote: The user's next message|\Z)", re.DOTALL)


class _Line(NamedTuple):
    id: str
    reply: str  # the id of the reply that it is a part of
    is_queued: bool
    folder: object
    branch: object
    messages: list[Message]


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    conversation = Conversation(reading, "claude-code")
    stem = name(reading.origin.name.partition(".")[0])
    subagent: str | None = None  # settled by the first line of speech
    sessions: dict[str, None] = {}
    titles: dict[str, str] = {}
    seen: set[str] = set()
    lines: list[_Line] = []
    tree = Tree()
    for line in records:
        kind, own, body = text(line.get("type")), name(line.get("uuid")), record(line.get("message"))
        sessions[name(line.get("sessionId"))] = None
        titles |= {key: text(line[key]) for key in ("customTitle", "aiTitle") if key in line}
        attachment = record(line.get("attachment"))
        is_queued = kind == "attachment" and attachment.get("type") == "queued_command"
        if kind not in ("user", "assistant") and not is_queued:
            tree.add(line, "turn" if line.get("subtype") == "compact_boundary" else "aside")
            if kind == "summary" or kind not in BOOKKEEPING:
                conversation.skip("recap" if kind == "summary" else "unknown_record")
            continue
        if subagent is None:
            subagent = _subagent(line, stem)
        content = attachment.get("prompt") if is_queued else body.get("content", text(line.get("message")))
        if left_out := "repeated" if own in seen else _flagged(line, subagent):
            conversation.skip(left_out)
            tree.add(line, "aside" if left_out == "injected" and kind == "user" else "turn")
            if left_out == "subagent":  # its changes count, though its words do not
                acts = [Message("subagent", act=m.act) for m in read_content(content, "", None) if m.act]
                lines.append(_Line(own, "", False, None, None, acts))
            continue
        seen.update([own] if own else [])
        messages = _messages(kind, content, line, subagent)
        kinds = {message.kind for message in messages}
        if kind != "user" or subagent or "tool_result" in kinds:
            tree.add(line, "turn")
        else:
            tree.add(line, "prompt" if kinds & {"speech", "media"} else "command" if _is_command(content) else "turn")
        if not reading.settings.include_tools:  # the bulk of a log, which need not wait in memory
            messages = [m if m.kind == "speech" else m._replace(text="") for m in messages]
        reply = name(body.get("id")) if kind == "assistant" else ""
        lines.append(_Line(own, reply, is_queued, line.get("cwd"), line.get("gitBranch"), messages))
    _add_live(conversation, lines, tree.rewound())
    sessions.pop("", None)
    # A resumed session may open with its parent's id, and only its file's name has its own from the start.
    is_own_name = stem in sessions or (UUID.fullmatch(stem) and not subagent)
    conversation.identify(stem if is_own_name else next(iter(sessions), ""), topic=subagent or "")
    conversation.title = titles.get("customTitle") or titles.get("aiTitle", "")
    yield conversation.source()


def _add_live(conversation: Conversation, lines: list[_Line], rewound: set[str]) -> None:
    work = conversation.work = Work()
    reply = queued = ""
    replies: set[str] = set()
    for line in lines:
        if line.id in rewound:
            if (said := sum(message.kind == "speech" for message in line.messages)) and line.reply not in replies:
                conversation.skip("abandoned", said)
                replies.update([line.reply] if line.reply else [])
            continue
        work.enter(line.folder, line.branch, len(conversation.messages))
        for message in line.messages:
            if message.kind == "subagent":
                work.note(message.act, len(conversation.messages))
            elif message.kind != "speech":
                conversation.add([message])
            else:
                if message.speaker == USER and message.text == queued and not line.is_queued:
                    conversation.skip("repeated")
                elif line.reply and line.reply == reply and conversation.messages[-1].kind == "speech":
                    _continue(conversation, message)
                else:
                    conversation.add([message])
                reply, queued = line.reply, message.text if line.is_queued else ""


def _subagent(first: Record, stem: str) -> str:
    if stem.startswith("agent-") and first.get("isSidechain") is not False:
        return stem
    if first.get("isSidechain") is True and not UUID.fullmatch(stem):
        return f"agent-{name(first.get('agentId')) or name(first.get('uuid'))}"
    return ""


def _flagged(line: Record, subagent: str) -> Kind | None:
    if line.get("isSidechain") is True and not subagent:
        return "subagent"
    return next((kind for flag, kind in _FLAGS.items() if line.get(flag) is True), None)


def _messages(kind: str, content: object, line: Record, subagent: str) -> list[Message]:
    """A subagent's prompts are written by the agent above it, and are not the person's."""
    time = moment(line.get("timestamp"))
    if kind == "assistant":
        return read_content(content, "Subagent" if subagent else ASSISTANT, time)
    messages = read_content(content, ASSISTANT if subagent else USER, time, _own_words)
    for result in [message.text for message in messages if message.kind == "tool_result"]:
        stated = record(line.get("toolUseResult"))
        if "questions" in stated and (answers := record(stated.get("answers"))):
            notes = record(stated.get("annotations"))
            given = ((q, [*(listed(a) or [a]), record(notes.get(q)).get("notes")]) for q, a in answers.items())
            messages += answered(given, time)
        elif result.startswith(_ANSWERED):
            messages += answered(_ANSWER.findall(result[:_LONGEST_ANSWERS]), time)
        elif result.startswith(_REFUSED) and (reason := _REASON.search(result)):
            messages += read_content(reason[1], USER, time, _own_words)
    return messages


def _is_command(content: object) -> bool:
    return any(_COMMAND.search(message.text) for message in read_content(content, "", None))


def _own_words(message: Message) -> Iterator[Message]:
    # Within a sentence, only a reminder is injected: the other tags are then being talked about.
    tags = _ELEMENTS if message.text.lstrip().startswith(_NOTICES) else _ELEMENTS[:1]
    said, removed = without_elements(message.text, *tags)
    if said.lstrip().startswith(_NOTICES):
        said, removed = "", 1
    if removed:
        yield Message("injected")
    typed = message.text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    if typed and tags is _ELEMENTS:
        command = _COMMAND.search(message.text)
        said = f"{f'/{command[1]} ' if command else ''}{typed}\n\n{said}".strip()
    yield message._replace(text=said)


def _continue(conversation: Conversation, more: Message) -> None:
    """One reply is spread over several lines."""
    last = conversation.messages[-1]
    if f"\n\n{last.text}".endswith(f"\n\n{more.text}"):
        conversation.skip("repeated")
    else:
        conversation.messages[-1] = last._replace(text=f"{last.text}\n\n{more.text}")
