"""SRT and WebVTT captions as running text, with a paragraph for each turn."""

import html
import re

from vysol_assets.errors import VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.markup import MarkdownWriter, one_line
from vysol_assets.parsing.problems import DAMAGED
from vysol_assets.records import ParsedSource

_TIME = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_TIMING = re.compile(rf"^[ \t]*({_TIME})[ \t]*-+>[ \t]*({_TIME}).*\n?", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]+([^<>]*)>")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_TAG = re.compile(rf"<rt>[^<]*|</?(?:[ibuvc]|font|lang|ruby|rt|span)(?:[. ][^<>]*)?>|<{_TIME}>|\{{\\[^{{}}]*\}}", re.I)
_OPENS_TURN = re.compile(r"[-–—] ?\w|>>|[^\W\d][\w .'-]{0,40}: ")
_PAUSE = 2.0  # seconds


def read_captions(data: bytes, conversion: Conversion) -> ParsedSource:
    decoded = decode(data, conversion.settings.encoding, notify=conversion.notify)
    head, *cues = _TIMING.split(decoded.text)
    is_vtt = head.lstrip().startswith("WEBVTT")
    if not cues and head.strip() and not is_vtt:
        raise VysolError(DAMAGED, "It has no line with the times of a caption")
    is_rolling = _WORD_TIME.search(decoded.text) is not None  # each line is shown again above the next
    turns: list[list[str]] = []
    speaker = last = ""
    ended = 0.0
    for number, (start, end, body) in enumerate(zip(cues[::3], cues[1::3], cues[2::3], strict=True), 1):
        if is_vtt:  # after an empty line come only notes, styles and the next cue's name
            body = ("\n" + body).partition("\n\n")[0]
        elif 3 * number < len(cues):  # where the first cue has no number, only an empty line shows that the next has
            body = re.sub(r"(?:^|\n)\d+[ \t]*\n$" if head.strip() else r"\n\n\d+[ \t]*\n$", "", body)
        voice = ""  # a cue that names nobody is not the last speaker's
        has_paused = _seconds(start) - ended > _PAUSE
        for line in _VOICE.sub(r"\n\g<0>", body).split("\n"):
            voice = one_line(html.unescape(found[1])) if (found := _VOICE.match(line)) else voice
            words = one_line(html.unescape(_TAG.sub("", line)))
            if not words or (is_rolling and words == last):
                continue
            if not turns or has_paused or voice != speaker or _OPENS_TURN.match(words):
                turns.append([f"{voice}:"] if found else [])
            turns[-1].append(words)
            speaker, last, has_paused = voice, words, False
        ended = _seconds(end)
    writer = MarkdownWriter()
    for turn in turns:
        writer.paragraph(" ".join(turn))
    return converted_source(writer.text(), "captions", None, conversion)


def _seconds(time: str) -> float:
    return float(sum(float(part) * 60**at for at, part in enumerate(reversed(time.replace(",", ".").split(":")[:3]))))
