"""The documents that a text's labels stand for: `[8]`, `[RFC2119]`, `{{QUIC-TLS}}`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vysol_assets.extractors.document import Thing
from vysol_assets.extractors.furniture import FRONT_MATTER
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.specs.standards import find_standard
from vysol_assets.extractors.specs.view import shown

LABEL = r"[\w][\w./+-]{0,60}+"
_LISTED, _NAMED = 3, 1  # the authority of a list of references, and of a passing mention
_ENTRY = re.compile(
    rf"^[ \t|*-]{{0,12}}+(?P<opening>\\?\[)(?P<label>{LABEL})\\?\](?![(\[,.]| +[a-z]+ [a-z]+ )"
    r"[ \t|:*]*+(?:\n(?= {6}))?"
    r"(?P<text>[^\n]++(?:(?:\n {4,}+|(?<![.\]])(?<!\. )(?<!Void)\n)[^\s\[\\|*#-][^\n]*+){0,8})",
    re.MULTILINE,
)
_QUOTED = re.compile(r"[\"“„「]([^\"“”「」]{4,300})[\"”“」]")
_FOOTNOTE = re.compile(r"^See | (?:is|are|was|has|have|be|can|may|must|should|will|would|that|which) ")
_SERIES = re.compile(r"\bRFC ?\d+")
_LISTS = re.compile(r"^(?:normative|informative):[^\S\n]*\n((?:[ \t][^\n]*+\n|\r?\n)*+)", re.MULTILINE)
_YAML_ENTRY = re.compile(rf"^( +)({LABEL}):([^\n]*+(?:\n\1 [^\n]*+)*+)", re.MULTILINE)
_ALIAS = re.compile(rf"\{{\{{[!?]({LABEL})=({LABEL})\}}\}}")


class Entry(NamedTuple):
    start: int
    end: int
    label: str
    document: Thing


def cited(name: str, title: str = "") -> Thing:
    """A document that another names: a standard by its number, and any other by its title."""
    if standard := find_standard(name):
        return Thing(f"document:{standard.key}", standard.name, "Document", title, _LISTED if title else _NAMED)
    return Thing(f"document:{name_key(title or name)}", title or name, "Document", authority=_NAMED)


def listed_documents(view: str, original: str) -> list[Entry]:
    entries: list[Entry] = []
    for match in _ENTRY.finditer(view):
        before = view[max(0, match.start() - 40) : match.start()].removesuffix("\n").rpartition("\n")[2].strip()
        is_wrapped = before and match[0].lstrip()[0] == "[" and not (entries and match.start() - entries[-1].end < 3)
        is_wrapped = is_wrapped and not before.endswith(":") and not (match["label"] == "1" and before.endswith("."))
        if is_wrapped or original.startswith(("](", "]["), match.end("label")):
            continue
        text = shown(view, *match.span("text")).strip(" |")
        quoted = _QUOTED.search(text)
        # A title may name other standards, and an RFC's own number comes last, after its place in other series.
        rest = text.replace(quoted[0], " ") if quoted else text
        number = (_SERIES.findall(rest) or [rest])[-1 if quoted else 0]
        title = quoted[1].strip(" ,.") if quoted else text[:200].strip(" .")
        if _FOOTNOTE.search(rest) and match["label"].isdigit() and not find_standard(rest[:30]):
            continue
        if (quoted or find_standard(rest) or (len(text) > 15 and "|" not in text)) and title.lower() != "void":
            document = cited(number if find_standard(number) else match["label"], title)
            entries.append(Entry(match.start("opening"), match.end(), match["label"], document))
    return entries


def declared_documents(text: str) -> Iterator[tuple[str, Thing]]:
    """kramdown-rfc's labels, from its front matter and from their first use."""
    front = FRONT_MATTER.match(text)
    for listing in _LISTS.findall(front[0]) if front else ():
        for _, label, fields in _YAML_ENTRY.findall(listing):
            title = re.search(r"^ +title: *[\"']?(.+?)[\"']?\s*$", fields, re.MULTILINE)
            number = re.search(r"\A *RFC\d+|^ +RFC: *\d+", fields, re.MULTILINE)
            yield label, cited(number[0].replace(":", "") if number else label, title[1] if title else "")
    for label, target in _ALIAS.findall(text):
        yield label, cited(target) if find_standard(target) else cited(label)
