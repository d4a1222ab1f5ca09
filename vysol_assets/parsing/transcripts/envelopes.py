"""What OpenClaw wraps around a person's words: channel prefixes, metadata and recalled memory."""

import re
from collections.abc import Iterator

from vysol_assets.parsing.transcripts.blocks import without_elements
from vysol_assets.parsing.transcripts.conversation import Message
from vysol_assets.parsing.transcripts.fields import moment, name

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


def open_envelopes(message: Message) -> Iterator[Message]:
    """One message for each that the entry bundles, under its sender's name."""
    said, injected = without_elements(message.text, "graphiti-context")
    if "(untrusted" in said:
        for block in _METADATA.findall(said):
            injected += 1
            if sender := _SENDER.match(block):
                message = message._replace(speaker=name(sender[1]) or message.speaker)
        said = _METADATA.sub("", said)
    yield from [Message("injected")] * injected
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
