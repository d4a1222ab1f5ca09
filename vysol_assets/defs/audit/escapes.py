"""Undoes the escaping that `repr`, JSON and URLs put on a text, which would hide it from a plain search."""

import re
from urllib.parse import unquote

_DEPTH = 3  # such as the repr of an exception that holds JSON that holds JSON
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ESCAPE = re.compile(
    r"\\u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|(?P<bytes>(?:\\x[0-9a-fA-F]{2})+)"
    r"|\\(?P<point>u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"
    r"""|\\(?P<simple>[nrtbf\\/'"])"""
)


def readings(passage: str) -> set[str]:
    """The passage, and what it may have been before it was escaped."""
    found = {passage, unquote(passage)}
    # In the repr of a str each \xNN is a character; in that of bytes it is a part of one.
    for encoding in ("latin-1", "utf-8"):
        reading = passage
        for _ in range(_DEPTH):
            if "\\" not in reading:
                break
            reading = _unescape(reading, encoding)
            found.add(reading)
    return found


def _unescape(text: str, encoding: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["high"]:
            return bytes.fromhex(match["high"] + match["low"]).decode("utf-16-be")
        if match["bytes"]:
            return bytes.fromhex(match["bytes"].replace("\\x", "")).decode(encoding, errors="replace")
        if match["point"]:
            return chr(int(match["point"][1:], 16))
        return _SIMPLE.get(match["simple"], match["simple"])

    return _ESCAPE.sub(replace, text)
