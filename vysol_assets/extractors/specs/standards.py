"""The numbers by which standards are known, so that every file that names one means the same node.

A part of a split standard needs the number in its name or title. Any "RFC 1327" is taken for the IETF's.
"""

import re
from pathlib import PurePath
from typing import NamedTuple

from vysol_assets.extractors.document import Document
from vysol_assets.extractors.furniture import FRONT_MATTER

STANDARD = (
    r"(?:(?:3GPP|3G)\s{1,80}+)?T[SR]\s{0,80}+\d\d\.\d{3}(?:-\d{1,2}\b)?"
    r"|(?:IETF\s{1,3})?(?:RFC|BCP)[\s-]{0,4}\d{1,5}"
    r"|ETSI\s(?:T[SR]|E[NSG])\s\d{3}\s?\d{3}(?:-\d{1,2}){0,2}"
    r"|ITU-[TR]\s(?:Rec(?:ommendation|\.)\s)?[A-Z]{1,3}\.\d{1,4}(?:\.\d{1,2})?"
    r"|IEEE\s(?:Std\.?\s)?\d{3,5}(?:\.\d{1,2}[A-Za-z]{0,3}){0,2}"
    r"|(?:(?:DIN|BS|NF|EN|ISO|IEC|JIS\s[A-Z]|GB/T|FIPS|ECMA)[\s/-]){1,4}(?:T[SR]\s)?\d{3,6}(?:-\d{1,3}\b){0,2}"
)
_STANDARD = re.compile(rf"(?<![A-Za-z\d])(?:{STANDARD})(?![A-Za-z\d])")
_ADDRESS = re.compile(r"(?:ietf|rfc-editor)\.org/.*\b(rfc|bcp)(\d+)")
_FILE = re.compile(
    r"(?P<rfc>rfc[ _-]?\d{3,5})"
    r"|(?:3gpp[ _-]?)?(?:t[sr][ _-]?1?)?(?P<series>[2-5]\d)[._]?(?P<number>\d{3})(?P<part>-\d{1,2})?"
    r"(?P<version>[-_][\da-z]\w\w(?![a-z\d]).*|[ _-]?v\d.*)?"
)
_TRANSPOSED = re.compile(r"^ETSI (T[SR]) 1(2[1-9]|[34]\d|5[0-5]) ?")  # ETSI TS 124 501 is 3GPP TS 24.501
_HEAD = 3000
# Alone on its line, or with its version or its title, and not in a sentence or a list.
_TITLE_LINE = re.compile(
    rf"^(?![ \t]*\* )[ \t#*|>_]{{0,80}}+({STANDARD})"
    r"(?:[ *_|\r]*$|:| [Vv]?\d| \(\d| version| [-–—] |(?<=\.\d{3}) [A-Z])",
    re.MULTILINE,
)


class Standard(NamedTuple):
    key: str
    name: str


def find_standard(text: str) -> Standard | None:
    """The first that the text names, or gives the address of."""
    if address := _ADDRESS.search(text):
        text = f"{address[1].upper()} {address[2]}"
    if not (match := _STANDARD.search(text)):
        return None
    name = " ".join(re.sub(r"IETF|Std\.?|Rec(?:ommendation|\.)", "", match[0]).split())
    name = _TRANSPOSED.sub(r"\1 \2.", name)
    if series := re.fullmatch(r"(RFC|BCP)[ -]*(\d+)", name):
        name = f"{series[1]} {int(series[2])}"
    elif series := re.fullmatch(r"(?:3G\w* )?(T[SR]) ?(.+)", name):
        # Specifications and reports share one series of numbers, and a file's name does not say which it is.
        return Standard(f"3gpp {series[2]}", f"3GPP {series[1]} {series[2]}")
    return Standard(name.lower(), name)


def own_standard(document: Document, body: int) -> Standard | None:
    """The one that the source is, by its title page, which ends at `body`, or by its file's name."""
    head = document.text[: min(body, _HEAD)]
    front = FRONT_MATTER.match(document.text)
    number = (
        front
        and re.search(r"^(?:ipr|docName|docname):", front[0], re.M)
        and re.search(r"^number: *(\d+)", front[0], re.M)
    )
    if number := number or re.search(r"^\s{0,8}Request for Comments: *(\d+)", head, re.MULTILINE):
        return find_standard(f"RFC {number[1]}")
    line = _TITLE_LINE.search(head) if body < len(document.text) else None
    stated = find_standard(line[1]) if line else None
    named = _FILE.fullmatch(re.sub(r"\.[a-z]+$", "", PurePath(document.file).name.lower()))
    if not named or named[0].isdigit():
        return stated
    by_name = find_standard(
        named["rfc"].upper().replace("_", " ")
        if named["rfc"]
        else f"TS {named['series']}.{named['number']}{named['part'] or ''}"
    )
    return stated if stated and by_name and stated.key.startswith(by_name.key) else by_name
