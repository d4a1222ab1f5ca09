"""What OpenClaw wraps around a person's words: channel prefixes, metadata, chat history and recalled memory."""

import re
from collections.abc import Iterator

from vysol_assets.parsing.fields import moment, name, record
from vysol_assets.transcripts.conversation import Message, embedded, without_elements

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
_STAMP = re.compile(r"\A\s*\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] *")
_MARKER = "⟦openclaw:ctx⟧"
# Under a marked header stands fenced JSON, or else lines up to a blank one. A channel's own context runs to the end.
_MARKED = re.compile(
    rf"^[ \t]*+Context: {_MARKER}[ \t]*$(?s:.*)|^(?P<label>.*){_MARKER}[ \t]*$\n?"
    r"(?:```json[ \t]*\n(?P<json>(?:(?!```).*\n)*+)```|(?:[ \t]*+\S.*\n?)*+)",
    re.MULTILINE,
)
_HINT = re.compile(
    r"^(?:Delivery: (?:to send a message, use the|Final assistant text is not|No visible reply)"
    r"|requester_profile is the verified linked requester\.).*|^Context:\n(?=<active_memory_plugin>)",
    re.MULTILINE,
)
_INTERNAL = re.compile(r"<<<(BEGIN|END)_OPENCLAW_INTERNAL_CONTEXT>>>")


def open_envelopes(message: Message) -> Iterator[Message]:
    """One message for each that the entry bundles, under its sender's name."""
    said = _INTERNAL.sub(
        lambda mark: "<openclaw-context>" if mark[1] == "BEGIN" else "</openclaw-context>", message.text
    )
    said = _HINT.sub("", _STAMP.sub("", said.replace("\r\n", "\n")))
    said, injected = without_elements(said, "graphiti-context", "openclaw-context", "active_memory_plugin")
    if _MARKER in said:
        for marked in _MARKED.finditer(said):
            injected += 1
            message = message._replace(speaker=_sender(marked["label"] or "", marked["json"] or "") or message.speaker)
        said = _MARKED.sub("", said)
    if "(untrusted" in said:
        for block in _METADATA.findall(said):
            injected += 1
            if sender := _SENDER.match(block):
                message = message._replace(speaker=name(sender[1]) or message.speaker)
        said = _METADATA.sub("", said)
    yield from [Message("injected")] * injected
    said = _STAMP.sub("", said)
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


def _sender(label: str, block: str) -> str:
    """Other blocks name the senders of messages that are quoted or forwarded."""
    if not label.strip().endswith(("Sender:", "Conversation info:")):
        return ""
    fields = embedded(block)
    sender = fields.get("sender", fields if "Sender:" in label else None)
    return name(sender) or name(record(sender).get("name")) or name(record(sender).get("username"))
