"""Text and Markdown, which are kept as they are."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from vysol_assets.errors import VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import clean_decoded, clean_text, titled
from vysol_assets.parsing.problems import EMPTY
from vysol_assets.records import ParsedSource

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_LONGEST_FRONT_MATTER = 16_384
# Single-line values only. A YAML parser would reject much real front matter, and expand aliases without bound.
_FIELD = re.compile(r"""^(\w+)[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\n]|'')*)'|([^\s|>\[{&*#].*))""", re.M)
_DATE_FIELDS = ("date", "published", "pubdate", "created")


def read_plain(data: bytes, encoding: str | None, is_markdown: bool, notify: Callable[[str], None]) -> ParsedSource:
    decoded = decode(data, encoding, notify=notify)
    text = decoded.text
    if not text or text.isspace():
        raise VysolError(EMPTY)
    text, omitted = clean_text(text) if decoded.may_hold_surrogates else clean_decoded(text)
    if not is_markdown:
        return ParsedSource(text, "text", "prose", omitted=omitted)
    fields = _front_matter(text)
    time = next(filter(None, (_time(fields[name]) for name in _DATE_FIELDS if name in fields)), None)
    grouping = titled(fields.get("title"))
    return ParsedSource(text, "markdown", "markdown", reference_time=time, grouping=grouping, omitted=omitted)


def _front_matter(text: str) -> dict[str, str]:
    block = _FRONT_MATTER.match(text, 0, _LONGEST_FRONT_MATTER)
    return {
        name.lower(): re.sub(r'\\(["\\])', r"\1", double) or single.replace("''", "'") or bare.split(" #")[0].strip()
        for name, double, single, bare in _FIELD.findall(block[2] if block else "")
    }


def _time(value: str) -> datetime | None:
    """An ISO date or time. Other spellings are passed over, since 01/02/2024 has two meanings."""
    try:
        time = datetime.fromisoformat(re.sub(r" (?=[+-]\d\d|Z$)", "", value.replace(" UTC", "Z")))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
