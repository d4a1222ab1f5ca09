"""SillyTavern chats. The file has no id and is rewritten on each save, so its path identifies it."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import ASSISTANT, USER, Conversation, Message, Reading

_COMPACT = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@ ?(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
# Not `strptime`, whose month names follow the locale.
_SPELLED = re.compile(r"([a-z]{3})[a-z]* (\d\d?), (\d{4}),? (\d\d?):(\d\d)\s?([ap])m")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def is_header(line: Record) -> bool:
    return "mes" not in line and ("chat_metadata" in line or {"user_name", "character_name"} <= line.keys())


def read(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    conversation = Conversation(reading, "sillytavern")
    for line in records:
        extra = record(line.get("extra"))
        speaker = name(line.get("name")) or (USER if line.get("is_user") else ASSISTANT)
        if is_header(line):
            conversation.started = _time(line.get("create_date"))
        elif "mes" not in line:
            conversation.skip("unknown_record")
        elif extra.get("tool_invocations"):
            conversation.add([Message("tool_result", "", text(line["mes"]), _time(line.get("send_date")))])
        # The flag alone does not tell: it also marks ordinary messages that the user hid from the model.
        elif line.get("is_system") and (speaker in ("System", "SillyTavern System") or extra.get("isSmallSys")):
            conversation.skip("injected")
        else:
            said = text(line["mes"]) or text(record(line["mes"]).get("message"))
            conversation.add([Message("speech", speaker, said, _time(line.get("send_date")))])
            conversation.skip("abandoned", len(listed(line.get("swipes"))) - 1)
            conversation.skip("reasoning", bool(extra.get("reasoning")))
    yield conversation.source()


def _time(value: object) -> datetime | None:
    written = text(value).strip().lower()
    try:
        if found := _COMPACT.fullmatch(written):
            year, month, day, hour, minute, second, milliseconds = map(int, found.groups("0"))
            return datetime(year, month, day, hour, minute, second, milliseconds * 1000, UTC)
        if found := _SPELLED.fullmatch(written):
            day, year, hour, minute = map(int, found.groups()[1:5])
            return datetime(
                year, _MONTHS.index(found[1]) + 1, day, hour % 12 + 12 * (found[6] == "p"), minute, 0, 0, UTC
            )
    except ValueError:
        return None
    return moment(value)
