"""OpenAI messages and ShareGPT: plain lists of turns, with no ids that hold beyond their file."""

from collections.abc import Iterable, Iterator

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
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
    without_thought,
)

_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "gpt", "chatgpt", "bard", "bing", "model", "ai", "bot")
_TOOLS = ("tool", "function", "observation", "function_response", "tool_response", "ipython")


def turns_of(holder: Record) -> list[Record]:
    lists = (listed(holder.get(key)) for key in ("messages", "conversations", "conversation"))
    return [record(turn) for turn in next(filter(None, lists), [])]


def family_of(turn: Record) -> str | None:
    if "from" in turn and "value" in turn:
        return "sharegpt"
    has_words = not turn.keys().isdisjoint(("content", "tool_calls", "function_call"))
    return "openai" if has_words and isinstance(turn.get("role"), str) else None


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    """A conversation for each record that holds one, and one of all the records that are single turns."""
    loose = Conversation(reading, "")
    unknown = 0
    for holder in records:
        if family := family_of(holder):
            loose.family = loose.family or family
            loose.add(_messages(holder))
        elif holder.keys().isdisjoint(("messages", "conversations", "conversation")):
            unknown += 1
        else:
            # Unknown records keep their positions, so that mending one moves no other conversation.
            yield from [_whole({}, reading)] * unknown
            yield _whole(holder, reading)
            unknown = 0
    loose.skip("unknown_record", unknown)
    yield from [loose.source()] if loose.family else [_whole({}, reading)] * unknown


def _whole(holder: Record, reading: Reading) -> ParsedSource:
    turns, about = turns_of(holder), holder | record(holder.get("session"))
    conversation = Conversation(reading, next(filter(None, map(family_of, turns)), "openai"))
    conversation.title = text(about.get("title"))
    conversation.started = moment(about.get("started_at"), about.get("created_at"))
    conversation.skip("injected", bool(holder.get("system")))
    for turn in turns:
        conversation.add(_messages(turn))
    return conversation.source()


def _messages(turn: Record) -> Iterator[Message]:
    given, content = name(turn.get("role", turn.get("from"))), turn.get("content", turn.get("value"))
    role, time = given.lower(), moment(turn.get("timestamp"), turn.get("created_at"))
    if role in ("system", "developer"):
        yield Message("injected")
    elif role in _TOOLS:
        yield tool_result(turn.get("name", turn.get("tool_name")), content, time)
    elif role in ("function_call", "tool_call"):
        yield tool_call("", content, time)
    elif role in _ASSISTANTS:
        if turn.get("reasoning") or turn.get("reasoning_content"):
            yield Message("reasoning")
        yield from read_content(
            content or turn.get("refusal"), name(turn.get("name")) or ASSISTANT, time, without_thought
        )
        calls = [record(call).get("function") for call in listed(turn.get("tool_calls"))]
        for call in map(record, calls or filter(None, [turn.get("function_call")])):
            yield tool_call(call.get("name"), call.get("arguments"), time)
    elif role:  # role-play data sets put a character's name here
        yield from read_content(content, name(turn.get("name")) or (USER if role in _USERS else given), time)
    else:
        yield Message("unknown_record")
