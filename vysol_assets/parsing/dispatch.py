"""Chooses a file's parser, and turns whatever goes wrong into an error that names the cause."""

from collections.abc import Callable, Iterator
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.model import ParsedSource
from vysol_assets.parsing.cleaning import clean_text
from vysol_assets.parsing.decoding import decode
from vysol_assets.parsing.problems import BINARY, EMPTY, MISSING, TOO_LARGE, UNREADABLE, UNSUPPORTED
from vysol_assets.settings.parsing import ParseSettings

PARSER_VERSION: int = 1
_MARKDOWN = {".md", ".markdown"}
_TEXT = {"", ".txt", ".text", ".rst", ".log"}


def is_supported(origin: Path) -> bool:
    return origin.suffix.lower() in _MARKDOWN | _TEXT


def is_slow(origin: Path) -> bool:
    return False


def size_limit(origin: Path, settings: ParseSettings) -> int:
    return settings.max_document_bytes


def parse_file(
    content: Path, origin: Path, settings: ParseSettings, notify: Callable[[str], None]
) -> Iterator[ParsedSource]:
    if not is_supported(origin):
        raise VysolError(UNSUPPORTED)
    try:
        if content.stat().st_size > size_limit(origin, settings):
            raise VysolError(TOO_LARGE)
        data = content.read_bytes()
    except FileNotFoundError:
        raise VysolError(MISSING) from None
    except OSError:
        raise VysolError(UNREADABLE) from None
    text, omitted = clean_text(decode(data, settings.encoding))
    if omitted.get("nul", 0) * 10 > len(text):
        raise VysolError(BINARY)
    if not text or text.isspace():
        raise VysolError(EMPTY)
    if origin.suffix.lower() in _MARKDOWN:
        yield ParsedSource(text, "markdown", "markdown", omitted=omitted)
    else:
        yield ParsedSource(text, "text", "prose", omitted=omitted)
