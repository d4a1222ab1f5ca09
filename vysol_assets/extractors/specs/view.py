"""A text as its reader sees it, at the same offsets: no code blocks, addresses or tags, and plain spaces."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from vysol_assets.extractors.document import Document
from vysol_assets.extractors.sections import without_markup
from vysol_assets.splitting.markdown import scan
from vysol_assets.splitting.sentences import sentence_spans

_LOOK_ALIKES = {**dict.fromkeys("\xa0\u202f\u2007\u2009\r\f", " "), **dict.fromkeys("\u2010\u2011", "-")}
_CODE_BLOCK = re.compile(r"[\s>*+\d.-]{0,40}(?:```|~~~|<(?:pre|script|style|!--))")
_TILDES = re.compile(r"\n~{5,}+\r?(?=\n)")
_ASN1 = re.compile(r"-- ASN1START(?:(?!-- ASN1ST).)*+(?:-- ASN1STOP)?", re.DOTALL)
_UNSEEN = tuple(
    map(
        re.compile,
        (
            r"\((?<=\]\()[^()\s]{0,500}+(?:\([^()\s]{0,100}+\)[^()\s]{0,200}+)?(?: \"[^\"\n]{0,200}+\")?\)",
            r"\[(?<=\]\[)[^\[\]\n]{0,100}+\]|\[(?<![^\n]\[)[^\]\n]{1,100}+\]: +(?:#|http|\.|\w+\.md)\S*",
            r"!\[[^\[\]]{0,5000}+\]",
            r"</?(?:a|b|i|p|t|br|em|strong|span|div|su[bp]|t[dhr]|table|tbody|[uo]l|li|img|code|contact)\b[^<>]{0,300}+>",
            r"\{(?:[:#.]|width=)[^{}]{0,300}+\}",
            r"\\(?:(?<![^\n]\\)(?=-)|(?= ?\n))",  # pandoc's, before a list's dash and at a forced line break
            r"\+(?<![^\n ]\+)(?:[-=:]{3,}+\+)++(?= *+\n)",  # the rules of a grid table
            r"https?://[^\s>`]*[^\s>`.,;)]",
            r"--- (?:abstract|middle|back)\b",
        ),
    )
)
_GRID = re.compile(r"\+-{3,}+\+ *+(?:\n(?:\|[^|\n]*+\||\+[-=:]++\+) *+(?![^\n]))++")  # of one column
_ESCAPED_MARKER = re.compile(r"\\(?<=\w\\)([>.)])(?=\s)")
ASIDE = r"NOTE|EXAMPLE|Editor.s [Nn]ote|ANMERKUNG|注記"
# Some converters leave no blank line between paragraphs.
_PARAGRAPH = re.compile(
    rf"\S[^\n]*+(?:\n(?!(?:{ASIDE})[ \w]{{0,6}}:|\d>\s|(?:-|\w{{1,3}}\))\t|(?:Figure|Table) \S{{1,20}}:)"
    r"[^\S\n]*+\S[^\n]*+)*+"
)
_BULLET = re.compile(r"^(?:[-+•]|\d>|[a-z\d]{1,3}\)) ")
_OPENER = re.compile(r"[:|]\s++(?=\S)")
_LONGEST_SUMMARY = 500


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def view_of(document: Document, hidden: Iterable[tuple[int, int]]) -> str:
    text, code = document.text, []
    # A fence that a speaker leaves open ends with the message.
    for first, last in pairwise([0, *(span.start for span in document.spans if span.kind == "message"), len(text)]):
        blocks = ((first + start, first + end) for start, _, end in scan(_without_underlines(text[first:last])).blocks)
        code += [block for block in blocks if _CODE_BLOCK.match(text, block[0])]
    text = masked(text, [*hidden, *code, *(block.span() for block in _ASN1.finditer(text))], " ")
    for character, plain in _LOOK_ALIKES.items():
        text = text.replace(character, plain)
    text = _ESCAPED_MARKER.sub(r"\1 ", _GRID.sub(lambda grid: grid[0].replace("|", " "), text))
    for pattern in _UNSEEN:
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return text


def _without_underlines(text: str) -> str:
    """Plain text and reStructuredText draw tildes under a title, where Markdown would open a fence."""
    lines = (
        line for line in _TILDES.finditer(text) if line.start() - text.rfind("\n", 0, line.start()) == len(line[0])
    )
    return masked(text, ((line.start() + 1, line.end()) for line in lines), " ")


def masked(text: str, stretches: Iterable[tuple[int, int]], fill: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(stretches):
        if (end := min(end, len(text))) > (start := max(start, done)):
            # Its last line break stays, or the next line would not begin one.
            pieces += [text[done:start], fill * (end - start - 1), "\n" if text[end - 1] == "\n" else fill]
            done = end
    return "".join([*pieces, text[done:]])


def paragraphs(view: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _PARAGRAPH.finditer(view, start, end))


def sentences(view: str, start: int, end: int) -> list[tuple[int, int]]:
    """Without the bar or colon that opens a cell or a definition."""
    spans = ((start + first, start + last) for first, last in sentence_spans(view[start:end]))
    return [(mark.end() if (mark := _OPENER.match(view, first, last)) else first, last) for first, last in spans]


def shown(view: str, start: int, end: int) -> str:
    """On one line, without markup."""
    words = without_markup(re.sub(r"\[(?!\d+\\?\])([^\[\]]*+)\](?= {3})", r"\1", view[start:end])).split()
    return _BULLET.sub("", " ".join(words))


def summary_of(view: str, start: int, end: int, limit: int = _LONGEST_SUMMARY) -> str:
    """As many of the first sentences as fit, and at least one."""
    if end - start > limit:
        ends = [last for _, last in sentences(view, start, min(end, start + 3 * _LONGEST_SUMMARY))]
        end = max([*ends[:1], *(last for last in ends if last - start <= limit)], default=start)
    return shown(view, start, end)
