"""What every parser hands back, with no `data:` payload, NUL or lone surrogate, which no later stage can use."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from vysol_assets.errors import VysolError
from vysol_assets.parsing.problems import EMPTY, SCANNED
from vysol_assets.records import Grouping, ParsedSource
from vysol_assets.settings.world import ParseSettings

PAYLOAD_MARK = "[omitted]"

_MEDIA_TYPE = r"[\w.+-]{1,64}/[\w.+-]{1,128}"
_PARAMETERS = r"(?:; ?(?!(?i:base64),)[\w.+-]{1,64}(?:=[\w.+%-]{1,128})?){0,8}"
_BASE64 = r"(?:[A-Za-z0-9+/_-]++|%2[BbFf])"
# Wrapped base64 goes on over lines too long to be words, and over a short last line only where something closes it.
_WRAPPED = (
    r"(?<=[A-Za-z0-9+/]{20})(?:\r?\n[ \t]*[A-Za-z0-9+/]{60,}+(?=[\r\n=)\"'>]|\Z))*+"
    r"(?:(?<=[A-Za-z0-9+/]{60})\r?\n[ \t]*[A-Za-z0-9+/]++(?==|[)\"'>]))?"
)
# Past the scheme, which is searched for apart. A short plain payload is readable, and is kept.
_PAYLOAD = re.compile(
    rf"(?:{_MEDIA_TYPE})?{_PARAMETERS}; ?(?i:base64),"
    rf"(?P<base64>(?=[\w+/%=-]{{4}}){_BASE64}++(?:{_WRAPPED})?(?:=|%3[Dd]){{0,2}})"
    rf"|{_MEDIA_TYPE}{_PARAMETERS},(?P<plain>(?:[^\s()\"<>]++|\([^\s()\"<>]*+\))++)",
    re.ASCII,
)
_SVG_HEAD = re.compile(rf"image/svg\+xml{_PARAMETERS},(?=<|%3[Cc])", re.ASCII)
_SVG_END = re.compile(r"(?:<|%3[Cc])(?:/|%2[Ff])svg(?:>|%3[Ee])|\n")
_SHORTEST_PLAIN_PAYLOAD = 64
# Searching for the colon and looking back is several times faster than searching for five letters in either case.
_SCHEME = re.compile(r":(?<=\b[dD][aA][tT][aA]:)(?=[\w;])", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


# What programs write where the author gave no title.
_NO_TITLE = re.compile(
    r"\(?(?:untitled|unknown|unnamed|anonymous|unspecified|none|null|no title|title|(?:new |word )?document|slide"
    r"|powerpoint presentation)(?: document| page)?[\s\d-]*\)?"
    r"|microsoft \w+ - .*|about:blank|\w+://\S+|.*\.(?:docx?|pdf|rtf|txt|odt|dvi|tex|indd|qxd|x?html?|epub|md|pptx?|ps)",
    re.IGNORECASE,
)
_LONGEST_TITLE = 300


@dataclass(slots=True)
class Conversion:
    """What the readers of one document are given, and what they count."""

    settings: ParseSettings
    notify: Callable[[str], None]
    renew: Callable[[], None]  # starts the limit on time again, for a page of a PDF or a picture
    omitted: Counter[str] = field(default_factory=Counter)
    pictures: set[bytes] = field(default_factory=set)  # digests of those that were met


def clean_text(text: str) -> tuple[str, dict[str, int]]:
    """The text with payloads as `[omitted]` and unusable characters as U+FFFD, and how many of each kind went."""
    text, counts = clean_decoded(text)
    if not text.isascii() and _has_surrogates(text):
        # Two halves that arrived separately, as streamed messages do, are one character.
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        text, lone = _SURROGATE.subn("\ufffd", text)
        if lone:
            counts["lone_surrogate"] = lone
    return text, counts


def clean_decoded(text: str) -> tuple[str, dict[str, int]]:
    """`clean_text` for a text known to hold no surrogate, which spares the slowest scan."""
    counts: dict[str, int] = {}
    text, payloads = _without_payloads(text)
    if payloads:
        counts["data_uri"] = payloads
    if "\0" in text:
        counts["nul"] = text.count("\0")
        text = text.replace("\0", "\ufffd")
    return text, counts


def _has_surrogates(text: str) -> bool:
    try:
        for start in range(0, len(text), 1 << 16):
            text[start : start + (1 << 16)].encode("utf-16-le")
    except UnicodeEncodeError:
        return True
    return False


def _without_payloads(text: str) -> tuple[str, int]:
    kept: list[str] = []
    done = position = svg_searched = 0
    while scheme := _SCHEME.search(text, position):
        position = scheme.end()
        span = None
        # An inline drawing holds spaces and quotes, so only its closing tag tells where it ends.
        if position >= svg_searched and (head := _SVG_HEAD.match(text, position)):
            end = _SVG_END.search(text, head.end())
            svg_searched = end.end() if end else len(text)
            if end and end[0] != "\n":
                span = head.end(), end.end()
        if span is None and (found := _PAYLOAD.match(text, position)):
            if found["base64"]:
                span = found.span("base64")
            elif len(found["plain"]) >= _SHORTEST_PLAIN_PAYLOAD:
                span = found.span("plain")
        if span:
            kept.append(text[done : span[0]])
            done = position = span[1]
    if not kept:
        return text, 0
    return PAYLOAD_MARK.join([*kept, text[done:]]), len(kept)


def titled(title: str | None) -> Grouping:
    """The grouping that a title in a file's metadata gives, if it is a real one."""
    title = " ".join(clean_text((title or "").replace("\0", ""))[0].split())
    is_real = len(title) <= _LONGEST_TITLE and any(map(str.isalnum, title)) and not _NO_TITLE.fullmatch(title)
    return Grouping(session=title) if is_real else Grouping()


def converted_source(markdown: str, source_type: str, title: str | None, conversion: Conversion) -> ParsedSource:
    """The source for a document that was converted to Markdown."""
    text, replaced = clean_text(markdown.replace("\r\n", "\n").replace("\r", "\n"))
    if not text or text.isspace():
        raise VysolError(SCANNED if conversion.pictures else EMPTY)
    counts = dict(conversion.omitted + Counter(replaced))
    return ParsedSource(text, source_type, "markdown", grouping=titled(title), omitted=counts)
