"""Bytes to text: the right text or a refusal."""

import codecs

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.parsing.problems import AMBIGUOUS_ENCODING, WRONG_ENCODING

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def decode(data: bytes, encoding: str | None) -> str:
    """The text, with `\\n` line ends and no byte-order mark."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding)
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise VysolError(BAD_SETTING, f"encoding: {encoding!r} is not a text encoding") from None
    except UnicodeDecodeError:
        raise VysolError(WRONG_ENCODING if encoding else AMBIGUOUS_ENCODING) from None
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
