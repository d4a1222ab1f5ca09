"""Picks out the words that a reader would read: no code, addresses, time stamps or markup."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from vysol_assets.inference.sentences import CHAT_STAMP, TITLES

HIDDEN = "\x00"  # stands for code or an address that is part of a sentence

_FENCE = re.compile(r"^[ \t>]*+(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)$", re.MULTILINE)
_BLANK_AFTER = re.compile(r"\n[ \t>\r]*(?:\n|\Z)")
_MARKUP = re.compile(
    rf"{CHAT_STAMP.pattern}|\]\([^()\s]{{0,500}}(?:\([^()\s]{{0,100}}\)[^()\s]{{0,200}})?(?: \"[^\"\n]{{0,200}}\")?\)"
    r"|\]\[[^\]\n]{0,100}\]|</?[a-z][^<>\n]{0,300}>|&#?\w{2,8};|^ {0,3}\[[^\]\n]{1,100}\]: +\S*[/#]\S*",
    re.MULTILINE,
)
_CODE = re.compile(r"(``?)[^`\n']{1,200}(?:'[^`\n]{0,100})?\1|\b(?:https?://|www\.)\S+|(?<![\w.])[\w.]{1,64}@\w[\w.]+")
_CODE_SIGNS = re.compile(r"[{}=<>\\]|::|\w\(|\w_\w|\": ")

_PART = r"[\p{Lu}\p{Ll}\p{Lt}\p{N}][\p{Lu}\p{Ll}\p{Lt}\p{N}\p{M}\xad]*+"
_CLITIC = r"['’](?i:s|ll|d|ve|re|m|t)(?![\p{L}\p{N}])"
_WORD = regex.compile(
    rf"(?:\p{{Lu}}\.){{2,}}+|{_PART}(?:(?:(?!{_CLITIC})['’]|[_.&]|::|-(?!\p{{Ll}})|(?<=\b\p{{Ll}}+)-){_PART})*+"
    rf"(?:(?<=\b\p{{Lu}})(?:\+\+|\#))?|{_CLITIC}|[\p{{L}}\p{{M}}]+|\x00+|[^\s*_#>\[\]\p{{Cf}}]"
)


class Word(NamedTuple):
    """A word or a punctuation mark. A title or an initial includes its full stop."""

    start: int
    end: int
    text: str


def readable(text: str) -> str:
    """The text at the same offsets, with code blocks and markup blanked, and inline code and addresses `HIDDEN`."""
    parts, done = [], 0
    for start, end in _code_blocks(text):
        parts += [text[done:start], " " * (end - start)]
        done = end
    text = "".join([*parts, text[done:]])
    text = _MARKUP.sub(
        lambda match: match[0][0].ljust(len(match[0])) if match[0][0] == "]" else " " * len(match[0]), text
    )
    return _CODE.sub(lambda match: HIDDEN * len(match[0]), text)


def _code_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Fenced blocks. The text may be a slice of a document, and so may begin or end inside one."""
    opening: re.Match[str] | None = None
    for number, fence in enumerate(_FENCE.finditer(text)):
        bare = not fence["info"].strip()
        if opening:
            if bare and fence["mark"].startswith(opening["mark"]):
                yield opening.start(), fence.end()
                opening = None
        elif not (bare and _BLANK_AFTER.match(text, fence.end())):
            opening = fence
        elif number == 0 and fence["mark"][0] == "`":  # a row of tildes is as likely to be a scene break
            yield 0, fence.end()
    if opening and (opening["mark"][0] == "`" or opening["info"].strip().isalnum()):
        yield opening.start(), len(text)


def words_of(text: str, start: int, end: int) -> list[Word]:
    """The words of one sentence of a `readable` text; none if it is code that was not fenced."""
    sentence = text[start:end]
    if len(_CODE_SIGNS.findall(sentence.replace("> ", " "))) > max(2, len(sentence.split()) / 4):
        return []
    words: list[Word] = []
    for match in _WORD.finditer(text, start, end):
        if match[0] == "." and words and words[-1].end == match.start() and match.end() < end:
            last = words[-1]
            if last.text[0].isupper() and (len(last.text) == 1 or last.text.title() in TITLES):
                words[-1] = Word(last.start, match.end(), f"{last.text}.")
                continue
        words.append(Word(match.start(), match.end(), unicodedata.normalize("NFC", match[0]).replace("\xad", "")))
    return words
