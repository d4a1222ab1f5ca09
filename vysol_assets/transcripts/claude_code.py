"""Claude Code project logs, in file order: parallel tools and compaction fork and restart the parent chain."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from vysol_assets.parsing.fields import UUID, Record, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Kind,
    Message,
    Reading,
    read_content,
    without_elements,
)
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


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    work = Work()
    conversation = Conversation(reading, "claude-code", work=work)
    stem = name(reading.origin.name.partition(".")[0])
    subagent: str | None = None  # settled by the first line of speech
    sessions: dict[str, None] = {}
    titles: dict[str, str] = {}
    seen: set[str] = set()
    reply = queued = ""
    for line in records:
        kind, own, body = text(line.get("type")), name(line.get("uuid")), record(line.get("message"))
        sessions[name(line.get("sessionId"))] = None
        titles |= {key: text(line[key]) for key in ("customTitle", "aiTitle") if key in line}
        attachment = record(line.get("attachment"))
        is_queued = kind == "attachment" and attachment.get("type") == "queued_command"
        if kind not in ("user", "assistant") and not is_queued:
            if kind == "summary" or kind not in BOOKKEEPING:
                conversation.skip("recap" if kind == "summary" else "unknown_record")
            continue
        if subagent is None:
            subagent = _subagent(line, stem)
        if left_out := "repeated" if own in seen else _flagged(line, subagent):
            conversation.skip(left_out)
            for message in read_content(body.get("content"), "", None) if left_out == "subagent" else ():
                work.note(message.act, len(conversation.messages))
            continue
        work.enter(line.get("cwd"), line.get("gitBranch"), len(conversation.messages))
        seen.update([own] if own else [])
        content = attachment.get("prompt") if is_queued else body.get("content", text(line.get("message")))
        for message in _messages(kind, content, moment(line.get("timestamp")), subagent):
            if message.kind != "speech":
                conversation.add([message])
                continue
            part_of = name(body.get("id")) if kind == "assistant" else ""
            if kind == "user" and message.text == queued:
                conversation.skip("repeated")
            elif part_of and part_of == reply and conversation.messages[-1].kind == "speech":
                _continue(conversation, message)
            else:
                conversation.add([message])
            reply, queued = part_of, message.text if is_queued else ""
    sessions.pop("", None)
    # A resumed session may open with its parent's id, and only its file's name has its own from the start.
    is_own_name = stem in sessions or (UUID.fullmatch(stem) and not subagent)
    conversation.identify(stem if is_own_name else next(iter(sessions), ""), topic=subagent or "")
    conversation.title = titles.get("customTitle") or titles.get("aiTitle", "")
    yield conversation.source()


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


def _messages(kind: str, content: object, time: datetime | None, subagent: str) -> list[Message]:
    """A subagent's prompts are written by the agent above it, and are not the person's."""
    if kind == "assistant":
        return read_content(content, "Subagent" if subagent else ASSISTANT, time)
    return read_content(content, ASSISTANT if subagent else USER, time, _own_words)


def _own_words(message: Message) -> Iterator[Message]:
    # Within a sentence, only a reminder is injected: the other tags are then being talked about.
    tags = _ELEMENTS if message.text.lstrip().startswith(_NOTICES) else _ELEMENTS[:1]
    said, removed = without_elements(message.text, *tags)
    if said.lstrip().startswith(_NOTICES):
        said, removed = "", 1
    if removed:
        yield Message("injected")
    yield message._replace(text=said)


def _continue(conversation: Conversation, more: Message) -> None:
    """One reply is spread over several lines."""
    last = conversation.messages[-1]
    if f"\n\n{last.text}".endswith(f"\n\n{more.text}"):
        conversation.skip("repeated")
    else:
        conversation.messages[-1] = last._replace(text=f"{last.text}\n\n{more.text}")
