"""Dates as people write them, in headings, in notes and in questions."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_FULL = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTH = rf"\b(?P<month>{_FULL}|(?:{'|'.join(_MONTHS)}|sept)\b\.?)(?![a-z])"
_DAY = r"(?<![\d:])(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b(?!:)"
_YEAR = r"(?P<year>[12][0-9]{3})(?![0-9])"
_FORMS = tuple(
    re.compile(form, re.IGNORECASE | re.ASCII)
    for form in (
        rf"(?<!\d){_YEAR}[-/年](?P<month>[01]?[0-9])[-/月](?P<day>[0-3]?[0-9])(?!\d)日?",
        rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}",
        rf"{_MONTH} ?(?:the )?{_DAY}(?:,? ?{_YEAR})?",
        rf"{_DAY} (?:of )?(?-i:(?!may))(?:{_MONTH})",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?<!\d){_YEAR}[-年](?P<month>[01]?[0-9])(?!\d)月?",
        rf"\b(?P<season>{'|'.join(_SEASONS)}),? (?:of )?{_YEAR}",
        rf"\b(?:in|during|of|since|by|early|late|mid|last|this|and|between)[ -](?P<month>{_FULL})\b",
        rf"\b(?:in|during|of) {_YEAR}",
    )
)
_CLOCK = re.compile(r"(?<![\d:])([01]?[0-9]|2[0-3]):([0-5][0-9])(?::[0-5][0-9])?(?: ?([ap])\.?m\b)?", re.IGNORECASE)
_AROUND_A_DAY = re.compile(
    rf"(?:T|\b(?:at|from) )?(?:{_CLOCK.pattern}(?:\.[0-9]+)?|\b[01]?[0-9] ?[ap]\.?m\b)"
    r"(?: ?(?-i:Z|UTC|[A-Z]{1,3}T)\b)?(?: ?[+-][0-9]{1,2}:?[0-9]{0,2})?"
    r"|\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu|thurs?|fri|sat|sun|on|the|date|time)\b"
    r"|[(（][月火水木金土日][)）]|.曜日|星期.",
    re.IGNORECASE,
)
_NUMBERED_ENTRY = re.compile(r"[\W_]*(?:(?:[^\W\d_]+[ #]*)?[0-9]+(?:[.:][0-9]+)*[\W_]*)?")
_RUNS_ON = re.compile(r"[^\W\d_] *\0|\0 *[^\W\d_]")
_STATED = re.compile(
    r"^[-*> ]{0,4}(?:date|created|creation|written|published|pubdate)(?:[ _-]?(?:at|on|time|date))?[*_ ]{0,3}[:=]:?"
    r"[*_]{0,2}[ \t]*[\"'@\[]{0,2}(?P<value>[^\n\"'\]]{8,60})",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE = re.compile(r"[^:=#]{30,}[.!?。]\s*$")
_IN_NAME = re.compile(
    r"(?<![0-9A-Za-z])(?P<year>(?:19|20)[0-9]{2})(?P<sign>[-_. /]?)(?P<month>[01][0-9])(?P=sign)(?P<day>[0-3][0-9])"
    r"(?:[0-9]{4}|[0-9]{6})?(?![0-9a-z])"
)
_IN_FIGURES = tuple(
    re.compile(rf"(?<![0-9A-Za-z])(?<![0-9][-./]){form}(?![-./]?[0-9])")
    for form in (
        rf"(?P<day>[0-3]?[0-9])(?P<sign>[-./])(?P<month>[01]?[0-9])(?P=sign){_YEAR}",
        rf"(?P<month>[01]?[0-9])(?P<sign>[-./])(?P<day>[0-3]?[0-9])(?P=sign){_YEAR}",
        rf"{_YEAR}\.(?P<month>[01][0-9])\.(?P<day>[0-3][0-9])",
    )
)
_OFFSET = re.compile(r":[0-9]{2}(?: ?[AaPp][Mm])? (?:\(?(?:GMT|UTC))?([+-])(1[0-4]|0?[0-9]):?([0-5][0-9])?\b")
_HEAD_LINES = 30
_LONGEST_DATE_LINE = 100
_LEAP_YEAR = 2000


class Period(NamedTuple):
    """Whole days, from `first` to `last`. Without a year of its own it recurs in every year."""

    first: date
    last: date
    recurs: bool
    start: int  # of its words
    end: int


def periods(text: str) -> list[Period]:
    """The days, months, seasons and years that a text names, the most exact first."""
    found: list[Period] = []
    for form in _FORMS:
        for match in form.finditer(text):
            free = all(match.end() <= other.start or other.end <= match.start() for other in found)
            if free and (period := _period(match)):
                found.append(period)
    return found


def days_in_figures(text: str) -> list[Period]:
    """Each day that 25.06.2024 or 1/2/2024 may mean. Headings are not read so: only some of a diary's would be sure."""
    return list(filter(None, (_period(match) for form in _IN_FIGURES for match in form.finditer(text))))


def moment_of(line: str, *, titled: bool = False) -> datetime | None:
    """The day and hour, taken as UTC, if the line is a date: alone, or with an entry's number as in "Day 3".

    Any other words make the date their subject, which says nothing of when they were written. With `titled`, as for a
    line that opens a conversation, they may be there if punctuation sets them apart.
    """
    if len(line) > _LONGEST_DATE_LINE or not re.search("[12][0-9]{3}", line):
        return None
    found = next((period for period in periods(line) if period.first == period.last and not period.recurs), None)
    if found is None:
        return None
    day, rest = found.first, _AROUND_A_DAY.sub(" ", f"{line[: found.start]}\0{line[found.end :]}")
    is_title = titled and not _RUNS_ON.search(rest) and not line.rstrip().endswith((".", "!", "?"))
    if not (is_title or _NUMBERED_ENTRY.fullmatch(rest)):
        return None
    hour = minute = 0
    if clock := _CLOCK.search(line):
        hour, minute = int(clock[1]), int(clock[2])
        if clock[3]:
            hour = hour % 12 + 12 * (clock[3].lower() == "p")
    return datetime(day.year, day.month, day.day, hour, minute, tzinfo=UTC)


def stated_time(text: str) -> datetime | None:
    """What a `Created:` or `Date:` line gives before a note's first sentence, in its own zone."""
    lines = takewhile(lambda line: not _SENTENCE.match(line), text[:4000].split("\n")[:_HEAD_LINES])
    for found in filter(None, map(_STATED.match, lines)):
        value, label = found["value"].strip(), found[0][: found.start("value")]
        if text.count(f"\n{label}") + text.startswith(label) > 1:  # a log, whose entries have a date each
            continue
        with suppress(ValueError):
            time = datetime.fromisoformat(re.sub(r" (?=[+-]\d\d|Z$)", "", value.replace(" UTC", "Z")))
            return (time if time.tzinfo else time.replace(tzinfo=UTC)) if 1000 < time.year < 3000 else None
        if moment := _written_time(value):
            return moment
    return None


def _written_time(value: str) -> datetime | None:
    """As in "Thu, 18 Jan 2024 23:30 -0800", or "25.06.2024 9:15 (CEST)"."""
    days = days_in_figures(value)
    if len({day.first for day in days}) == 1:
        value = f"{value[: days[0].start]}{days[0].first}{value[days[0].end :]}"
    moment = moment_of(value) or moment_of(re.sub(r" \([A-Z]{3,4}[-+0-9:]*\)$", "", value))
    if moment and (offset := _OFFSET.search(value)):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return moment.replace(tzinfo=timezone(ahead if offset[1] == "+" else -ahead))
    return moment


def named_day(path: PurePath) -> datetime | None:
    """The one day in a file's name, or in its folders', as in 2024/05/20.md. 01-02-2024 has two meanings."""
    numeric = [*_IN_NAME.finditer(path.stem), _IN_NAME.fullmatch("/".join([*path.parts[-3:-1], path.stem]))]
    found = [*periods(path.stem.replace("_", " ")), *days_in_figures(path.stem), *map(_period, filter(None, numeric))]
    days = {period.first for period in found if period and period.first == period.last and not period.recurs}
    if not days and _IN_NAME.fullmatch(path.parent.name):
        return named_day(PurePath(f"{path.parent.name}.md"))
    return datetime.combine(days.pop(), datetime.min.time(), UTC) if len(days) == 1 else None


def _period(match: re.Match[str]) -> Period | None:
    parts = match.groupdict()
    year = int(parts.get("year") or _LEAP_YEAR)
    month, months = 1, 12
    if written := parts.get("month"):
        month, months = int(written) if written.isdigit() else _MONTHS.index(written[:3].lower()) + 1, 1
    elif season := parts.get("season"):
        month, months = _SEASONS[season.lower()], 3
    try:
        first = last = date(year, month, int(parts.get("day") or 1))
    except ValueError:
        return None
    if not parts.get("day"):
        years, index = divmod(month + months - 2, 12)
        last = date(year + years, index + 1, calendar.monthrange(year + years, index + 1)[1])
    return Period(first, last, not parts.get("year"), match.start(), match.end())
