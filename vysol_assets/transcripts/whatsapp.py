"""WhatsApp's "Export chat": lines of text, dated as the phone's region writes dates.

A chat has no id, so only exports at one path are compared. In languages whose wording is not known here, the app's
words for a deleted message or an attachment stay as text.
"""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.fields import name
from vysol_assets.parsing.packing import head_of
from vysol_assets.parsing.problems import DAMAGED
from vysol_assets.records import ParsedSource
from vysol_assets.transcripts.conversation import Conversation, Message, Reading

AMBIGUOUS_DATES = Problem(
    "ambiguous_dates",
    "The chat's dates can be read with the day first or with the month first.",
    "Say which with --date-order dmy or --date-order mdy.",
    Kind.INPUT,
)

_BIDI = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_AM, _PM = (
    r"a\.?\s?m\.?|vorm\.|上午|早上|凌晨|清晨|午前|오전|ص|ÖÖ",
    r"p\.?\s?m\.?|nachm\.|下午|中午|傍晚|晚上|午後|오후|م|ÖS",
)
_STAMP = re.compile(
    rf"^[{_BIDI}\ufeff \t\xa0]*+(?P<ios>\[)?"
    rf"(?P<date>(\d{{1,4}})[{_BIDI}]?[./-] ?(\d\d?)[{_BIDI}]?[./-] ?(\d{{1,4}}))\.?"
    rf"(?P<comma>[,،])?\s(?:(?:klo|kl\.|à|às|um)\s)?(?:(?P<before>{_AM}|{_PM})\s?)?"
    rf"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?:\s?(?P<after>{_AM}|{_PM}))?(?(ios)\]|\s[-–])\s",
    re.MULTILINE | re.IGNORECASE,
)
# A name may have a nickname in quotes. A colon inside quotes is in a notice, which gives a group's subject.
_SENDER = re.compile(r'((?:[^\n:"“„«]|["“„«][^\n:"“”»]{0,80}["“”»]){1,80}):(?:\s|\Z)')
_NAMED = re.compile(r"whatsapp|^_chat\b", re.IGNORECASE)
_TITLE = re.compile(
    r"(?:WhatsApp.Chat|Chat de WhatsApp|Conversa do WhatsApp|Discussion WhatsApp)"
    r" (?:with|mit|met|con|com|avec|-) (.+?)(?: ?\(\d+\))?"
)
_OF_THE_APP = re.compile("end-to-end encrypted|<Media omitted>|: \u200e")
_LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b", re.IGNORECASE)
_MEDIA = re.compile(
    r"\A<[^<>\n]{0,30}(?:omit|omis|omess|ocult|ausgeschlossen|weggelaten"
    r"|pominię\w+ mul|dahil edilmedi|tidak disertakan|Без мед)\w{0,12}>"
    r"|\A\u200e?[^\n]{1,200}\.\w{2,5} \((?:file attached|Datei angehängt|archivo adjunto"
    r"|fichier joint|arquivo anexado)\)"
    r"|\u200e?<(?:attached|Anhang|adjunto|pièce jointe|anexado|allegato|bijlage) ?: [^<>\n]{1,300}>"
    r"|(?:\A|\u200e)(?:image|video|audio|sticker|GIF|document|Contact card) omitted\Z",
    re.IGNORECASE,
)
_EDITED = re.compile(
    r"\u200e?<(?:This message was edited|Diese Nachricht wurde bearbeitet|Se editó este mensaje)\.?>\Z"
)
_GONE = re.compile(r"(?:This message was deleted|You deleted this message|Missed (?:voice|video) call|null)\.?")
_HEAD = 16_384
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}  # where the year, the month and the day stand


def is_chat(content: Path, origin: Path) -> bool:
    """A program's log may have the same stamps, so under another name it must also read like a chat."""
    if origin.suffix.lower() != ".txt":
        return False
    data = head_of(content, _HEAD)
    head = codecs.getincrementaldecoder(json.detect_encoding(data))("replace").decode(data).lstrip()
    if not (first := _STAMP.match(head)):
        return False
    senders = [_SENDER.match(head, stamp.end()) for stamp in _STAMP.finditer(head) if stamp.end() < _HEAD - 100]
    names = {sender[1] for sender in senders if sender}
    if _OF_THE_APP.search(head) or (names and _NAMED.search(origin.name)):
        return True
    has_its_form = bool(first["comma"]) and bool(first["ios"]) == bool(first["second"]) and len(first[3]) < 3
    return has_its_form and all(senders) and len(names) > 1 and not any(map(_LOG_LEVEL.search, names))


def read_chat(content: Path, reading: Reading) -> ParsedSource:
    decoded = decode(content.read_bytes(), reading.settings.encoding, notify=reading.notify)
    whole, origin = decoded.text.lstrip(), reading.origin
    stamps = list(_STAMP.finditer(whole))
    # A message may quote lines from a phone that writes its stamps in another way.
    form = _form(stamps[0])
    stamps = [stamp for stamp in stamps if _form(stamp) == form]
    titled = _TITLE.fullmatch(origin.parent.name.removesuffix(".zip") if origin.stem == "_chat" else origin.stem)
    conversation = Conversation(reading, "whatsapp", title=titled[1] if titled else "")
    ends = [*(stamp.start() for stamp in stamps[1:]), len(whole)]
    for stamp, end, time in zip(stamps, ends, _times(stamps, reading.settings.date_order), strict=True):
        conversation.add(_messages(whole[stamp.end() : end].rstrip(), time, bool(stamp["ios"])))
    return conversation.source()


def _form(stamp: re.Match[str]) -> tuple[bool, bool, str]:
    return bool(stamp["ios"]), len(stamp[3]) > 2, re.sub(r"\d", "", stamp["date"])


def _messages(entry: str, time: datetime, is_ios: bool) -> Iterator[Message]:
    if not (sender := _SENDER.match(entry)):
        # The app's own notices are one line. More may be a message whose stamp was damaged.
        yield Message("speech", "WhatsApp", entry, time) if "\n" in entry else Message("notice")
        return
    said, media = _MEDIA.subn("", _EDITED.sub("", entry[sender.end() :]).rstrip())
    yield from [Message("media")] * media
    # An iPhone puts a direction mark before the app's own words. Of those, polls and places say something.
    is_the_apps = is_ios and said.startswith("\u200e") and "\n" not in said and "://" not in said
    if is_the_apps or _GONE.fullmatch(said):
        yield Message("notice")
    else:
        speaker, said = (re.sub(f"[{_BIDI}]", "", part) for part in (sender[1], said))
        yield Message("speech", name(speaker.lstrip("~")), said.strip("\n"), time)


def _times(stamps: Sequence[re.Match[str]], asked: str | None) -> list[datetime]:
    """One setting serves a whole batch, so it yields to a file whose dates cannot be read that way."""
    orders = ["ymd"] if len(stamps[0][3]) > 2 else ["dmy", "mdy", *(["ymd"] if asked == "ymd" else [])]
    readings: dict[str, list[datetime]] = {}
    line = 0
    for order in orders:
        times: list[datetime] = []
        try:
            for stamp in stamps:
                times.append(_time(stamp, order))
            readings[order] = times
        except ValueError:
            line = max(line, stamp.string.count("\n", 0, stamp.start()) + 1)
    if not readings:
        raise VysolError(DAMAGED, f"The date on line {line} is not valid in the order of those before it")
    if asked in readings:
        return readings[asked]
    # A chat runs forwards, but for the hours that a journey or a change of the clocks takes back.
    forwards = [times for times in readings.values() if all(b > a - timedelta(days=2) for a, b in pairwise(times))]
    first, *others = forwards or readings.values()
    if any(other != first for other in others):
        raise VysolError(AMBIGUOUS_DATES, "No day in it is after the 12th")
    return first


def _time(stamp: re.Match[str], order: str) -> datetime:
    year, month, day = (int(stamp[3 + place]) for place in _ORDERS[order])
    hour, half = int(stamp["hour"]), stamp["before"] or stamp["after"]
    if half:
        hour = hour % 12 + 12 * bool(re.fullmatch(_PM, half, re.IGNORECASE))
    return datetime(
        year + 2000 * (year < 100), month, day, hour, int(stamp["minute"]), int(stamp["second"] or 0), 0, UTC
    )
