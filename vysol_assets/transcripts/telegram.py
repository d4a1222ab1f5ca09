"""Telegram Desktop's `result.json`: one chat, or all of an account's.

The chats of an account are one record, so they are held in memory together, within `max_document_bytes`.
"""

from collections.abc import Iterable, Iterator

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import Conversation, Message, Reading

_LISTS = ("chats", "left_chats")
_MEDIA = ("photo", "file", "media_type", "location_information", "contact_information")
_FORMS = {"strikethrough": "~~{}~~", "pre": "\n```\n{}\n```\n", "code": "`{}`"}


def is_export(line: Record) -> bool:
    is_chat = "id" in line and any(kind in text(line.get("type")) for kind in ("_chat", "group", "_channel", "saved_"))
    first = record(next(iter(listed(line.get("messages"))), {"date": None}))
    return (is_chat and "messages" in line and "date" in first) or any(
        "list" in record(line.get(key)) for key in _LISTS
    )


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    for export in records:
        chats = [record(chat) for key in _LISTS for chat in listed(record(export.get(key)).get("list"))]
        for chat in chats or [export]:
            conversation = Conversation(reading, "telegram", title=text(chat.get("name")))
            conversation.identify(name(chat.get("id")))
            for message in map(record, listed(chat.get("messages"))):
                conversation.add(_messages(message))
            yield conversation.source()


def _messages(message: Record) -> Iterator[Message]:
    if message.get("type") != "message":
        yield Message("notice" if message.get("type") == "service" else "unknown_record")
        return
    if not message.keys().isdisjoint(_MEDIA):
        yield Message("media")
    said = _joined(message.get("text") or message.get("text_entities"))
    if poll := record(message.get("poll")):
        answers = (f"- {_joined(record(answer).get('text'))}" for answer in listed(poll.get("answers")))
        said = "\n".join([f"Poll: {_joined(poll.get('question'))}", *answers, said])
    if said.strip() and "forwarded_from" in message:
        said = f"Forwarded from {name(message['forwarded_from']) or 'someone'}: {said}"
    speaker = name(message.get("from")) or name(message.get("from_id")) or "Deleted Account"
    # `date` is in the exporting computer's zone, which the file does not name.
    yield Message("speech", speaker, said, moment(message.get("date_unixtime"), message.get("date")))


def _joined(pieces: object) -> str:
    return "".join(piece if isinstance(piece, str) else _styled(record(piece)) for piece in listed(pieces) or [pieces])


def _styled(piece: Record) -> str:
    words, target = text(piece.get("text")), text(piece.get("href"))
    if target and target != words:
        return f"{words} ({target})"
    return _FORMS.get(text(piece.get("type")), "{}").format(words) if words else ""
