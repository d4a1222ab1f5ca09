"""Slack exports: a folder for each channel, with a file for each day, and lists of who and what the ids mean.

A source is one day of one channel, so that exports of different periods add up.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import Conversation, Message, Reading

LISTS = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json", "dms.json")

_HEADER = "vysol_slack"
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_ID = re.compile(r"\b[UWBCGD][A-Z0-9]{1,20}\b")
_MARKUP = re.compile(r"<((?:[@#!]|[a-z]{2,20}:)[^<>|]++)(?:\|([^<>]*+))?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_NOTICE = re.compile(r"(?:channel|group|bot|reminder|huddle|sh_room)_(?!message)\w+|(?:un)?pinned_item|tombstone")


def is_day(path: PurePath) -> bool:
    return _DAY.fullmatch(path.name) is not None


def is_export(paths: Sequence[PurePath]) -> bool:
    roots = {path.parent for path in paths if path.name in LISTS[2:]}
    return any(is_day(path) and path.parent.parent in roots for path in paths)


def is_record(line: Record) -> bool:
    return _HEADER in line or (line.get("type") == "message" and "ts" in line and "message" not in line)


def are_messages(values: Iterable[object]) -> bool:
    return any(map(is_record, map(record, values)))


class Directory:
    """What an export's lists say. `listing` gives the records of the list of that name, if there is one."""

    def __init__(self, listing: Callable[[str], Iterable[object]]) -> None:
        self._names: dict[str, str] = {}
        self._channels: dict[str, str] = {}  # by folder
        for file in LISTS:
            for item in map(record, listing(file)):
                key, own = name(item.get("id")), name(item.get("name"))
                if "users" in file:
                    self._names[key] = _person(item)
                else:
                    members = (self._names.get(member, member) for member in map(name, listed(item.get("members"))))
                    self._names[key] = f"#{own}" if own and file != "mpims.json" else ", ".join(members)
                    self._channels[own or key] = key

    def introduce(self, path: PurePath, messages: Iterable[object]) -> list[Record]:
        """A day's messages, after a header with the names that they need."""
        said = list(map(record, messages))
        channel = self._channels.get(path.parent.name, "")
        ids = sorted({channel, *_ID.findall(json.dumps(said))} & self._names.keys())
        return [{_HEADER: {"channel": channel, "names": {key: self._names[key] for key in ids}}}, *said]


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    origin = reading.origin
    conversation = Conversation(reading, "slack", title=f"#{origin.parent.name}" if is_day(origin) else "")
    names: dict[str, str] = {}
    messages = []
    for line in records:
        if header := record(line.get(_HEADER)):
            names |= {key: name(value) for key, value in record(header.get("names")).items()}
            conversation.identify(channel := name(header.get("channel")), topic=origin.stem)
            conversation.title = names.get(channel) or conversation.title
        else:
            messages.append(line)
            if not names.get(user := name(line.get("user"))) and user:
                names[user] = _person(record(line.get("user_profile")))
    for message in messages:
        conversation.add(_messages(message, names))
    yield conversation.source()


def _person(user: Record) -> str:
    profile = record(user.get("profile"))
    found = (each.get(key) for key in ("real_name", "display_name", "name") for each in (profile, user))
    return next(filter(None, map(name, found)), "")


def _messages(message: Record, names: Mapping[str, str]) -> Iterator[Message]:
    subtype, user = text(message.get("subtype")), name(message.get("user"))
    if message.get("type", "message") != "message" or "ts" not in message:
        yield Message("unknown_record")
    elif subtype in ("message_changed", "message_deleted"):  # an export with the history of edits
        yield Message("repeated")
    elif _NOTICE.fullmatch(subtype):
        yield Message("notice")
    else:
        yield from [Message("media")] * len(listed(message.get("files")))
        pieces = [text(message.get("text")) or _block_text(message.get("blocks"))]
        for attached in map(record, listed(message.get("attachments"))):
            if attached.get("is_share") or attached.get("is_msg_unfurl"):
                pieces.append(
                    f"Shared from {name(attached.get('author_name')) or 'someone'}: {text(attached.get('text'))}"
                )
            elif attached.keys().isdisjoint(("from_url", "original_url")):  # else it is the preview of a link
                own = [text(attached.get(key)) for key in ("pretext", "title", "text")]
                own += [
                    f"{text(f.get('title'))}: {text(f.get('value'))}"
                    for f in map(record, listed(attached.get("fields")))
                ]
                pieces += own if any(own) else [_block_text(attached.get("blocks")) or text(attached.get("fallback"))]
        bot = name(message.get("username")) or name(record(message.get("bot_profile")).get("name"))
        said = _plain("\n".join(filter(None, pieces)), names)
        yield Message("speech", names.get(user) or bot or user or "Bot", said, moment(message.get("ts")))


def _block_text(blocks: object) -> str:
    """For an app's message that has no plain text."""
    found: list[str] = []
    waiting = [blocks]
    while waiting:
        if isinstance(part := waiting.pop(), str):
            found.append(part)
        else:
            waiting += reversed(
                listed(part) or [record(part)[k] for k in ("text", "fields", "elements") if k in record(part)]
            )
    return "\n".join(found)


def _plain(said: str, names: Mapping[str, str]) -> str:
    def shown(mark: re.Match[str]) -> str:
        target, label = mark[1], mark[2] or ""
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:]).lstrip("@#")
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return target if not label else label if target.endswith(label) else f"{label} ({target})"

    return re.sub("|".join(_ESCAPES), lambda escape: _ESCAPES[escape[0]], _MARKUP.sub(shown, said))
