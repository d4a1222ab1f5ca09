"""Identifiers and acronyms, told by their shape."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vysol_assets.extractors.specs.view import word_set

_EDGE = r"(?![A-Za-z\d_])"
_CAPITALS = rf"(?=[\d-]{{0,4}}[A-Z])[A-Z\d]{{1,30}}+(?:(?:-|\.(?=[A-Z]{{2}}[A-Z-]))[A-Z\d]{{1,30}}+){{0,8}}{_EDGE}"
_SHAPE = re.compile(
    r"`(?P<code>[^`\n]{1,200}+)`"
    r"|\*(?<![*\w]\*)(?=[\w-]{1,60}?[A-Z])(?![A-Z\d-]++\*|[A-Z][a-z]++-[A-Z][a-z]++\*)(?P<italic>[A-Za-z][A-Za-z\d]{0,40}+(?:-[A-Za-z\d]{1,40}+){1,6})\*"
    # The look-ahead passes over ordinary words at little cost.
    r"|(?<![A-Za-z\d_%])(?![A-Z]?[a-z]*+(?![\dA-Z_]|-\w*[A-Z\d]|\\_))(?:"
    r"(?P<joined>\d?[A-Za-z][A-Za-z\d]{0,40}+(?:\\?_[A-Za-z\d]{1,40}+){1,12}(?:-[A-Z]\b)?"
    r"|(?=[A-Za-z\d-]{0,60}?[a-z]{2}[A-Z]\w\w)[A-Za-z][A-Za-z\d]{0,60}+(?:-(?![a-z]{3,}+\b)[A-Za-z\d]{1,40}+){1,6}+"
    r"|(?:[a-z]{1,12}-)?[A-Za-z][a-z]{1,30}+(?:-?[A-Z]{1,8}+[a-z\d]{0,30}+|-r\d\d){1,12}+)"
    rf"|(?P<capitals>{_CAPITALS}(?:(?: |[ ]?\n[ ]{{0,8}}){_CAPITALS}){{0,12}}+)"
    r"|(?P<mixed>[A-Za-z\d]{2,20}+(?:-[A-Z\d]{1,10}+){0,3}))"
    rf"{_EDGE}"
)
_CODE = re.compile(r"(?P<name>(?:--?|[$@.])?[A-Za-z_][\w$]*+(?:(?:\.|::|[-/+])[\w$]++)*+)(?:<[\w, ]*>)?(?:\(.*\))?")
_VALUES = word_set(
    "true false null none nil undefined nan string number integer int boolean bool object array void any self this"
)
_LOUD = word_set(
    "MUST SHALL SHOULD MAY NOT REQUIRED RECOMMENDED OPTIONAL NOTE NOTES EXAMPLE WARNING TODO AND OR IF THEN ELSE "
    "THE OF TO IN IS BE FOR ONLY ALL NO YES OK TRUE FALSE NULL II III IV VI VII VIII IX ANMERKUNG BEISPIEL MUSS "
    "SOLL DARF NICHT KANN RFC BCP TS TR"
)
_UNIT = re.compile(
    r"[kMGT]?Hz|dB\w{0,2}|[kKMGT]i?[Bb](?:ps)?|\d+[A-Za-z]{1,2}|0[xb]\w+|RFC\d+|[A-Z][A-Z\d]-\d{5,}|[vV]\d+"
)
_TIMER = re.compile(r"[A-Z]\d{3,5}[a-z]?")
_CAUSE = re.compile(
    r"#(?:(?<=cause #)|(?<=cause \\#)|(?<=value #)|(?<=value \\#)|(?=\d{1,3}\s\\?[(\"“]))(?P<number>\d{1,3})\b"
    r"(?:\s\\?[(\"“](?P<label>[^()\"“”\\|]{3,80}+)\\?[)\"”])?"
)
_JOINED = re.compile(r"_|[a-z][A-Z][a-z]{2}|-r\d|[a-z]{4}[A-Z]|[a-z]{2}[A-Z].*-|^[a-z]+-[A-Z][a-z]+[A-Z]")
_MIXED = re.compile(r"(?!.*[a-z]-)(?:.*[A-Z].*[A-Z].*|k[A-Z][a-z]{2}.*)")
_MESSAGE = re.compile(r"[ \n]([A-Z]{5,30}+\s[A-Z]{3,30}+)\smessage")  # its last two words
_WORD = re.compile(r"\S+")
_HEADLINE = re.compile(r"\n ?\n[A-Z\d \t.,:;&()/'’–*-]{8,200}+(?=\n)")  # in capitals for show
_LONGEST_RUN = 7


class Shape(NamedTuple):
    start: int
    end: int
    name: str
    kind: Literal["identifier", "acronym", "word"]  # a word is plain, but set as code


class Shapes:
    """Those of one text. A word in capitals that it also has in lower case is a message or a state, and no acronym."""

    def __init__(self, view: str) -> None:
        self._view = _HEADLINE.sub(lambda line: line[0][:2].ljust(len(line[0])), view)
        self._common = frozenset(re.findall(r" ([a-z]{4,6})(?=[ ,])", view))
        self._known: dict[str, list[Shape]] = {}
        self._messages = frozenset(" ".join(ending.split()) for ending in _MESSAGE.findall(view))
        self._causes: defaultdict[str, dict[str, str]] = defaultdict(dict)  # each number's labels, by their lower case
        self._has_causes = re.search(r"\b(?:cause|cause value) \\?#\d", view) is not None
        for cause in _CAUSE.finditer(view) if self._has_causes else ():
            if label := " ".join((cause["label"] or "").split()):
                self._causes[cause["number"]].setdefault(label.lower(), label)

    def within(self, start: int, end: int) -> Iterator[Shape]:
        for match in _SHAPE.finditer(self._view, start, end):
            written, offset = match[0], match.start()
            if written not in self._known:
                self._known[written] = list(self._capitals(written) if match["capitals"] else _single(match))
            for first, last, name, kind in self._known[written]:
                yield Shape(offset + first, offset + last, name, kind)
        yield from map(self._cause, _CAUSE.finditer(self._view, start, end) if self._has_causes else ())

    def _cause(self, cause: re.Match[str]) -> Shape:
        """Two protocols may give one number to different causes, so its label is part of its name."""
        labels = self._causes[cause["number"]]
        label = labels.get(" ".join((cause["label"] or "").lower().split()))
        label = label or (next(iter(labels.values())) if len(labels) == 1 else "")
        return Shape(*cause.span(), f"cause #{cause['number']}" + (f' "{label}"' if label else ""), "identifier")

    def _capitals(self, written: str) -> Iterator[Shape]:
        """A run that ends in a real word is one name, as a message's is. Acronyms in a row are several."""
        run = list(_WORD.finditer(written))
        words = [word for word in run if word[0] not in _LOUD and len(word[0]) > 1 and not _UNIT.fullmatch(word[0])]
        is_message = " ".join(word[0] for word in words[-2:]) in self._messages
        if 1 < len(words) <= len(run) <= _LONGEST_RUN and (is_message or self._is_spelled(words[-1][0])):
            start, end = words[0].start(), words[-1].end()
            yield Shape(start, end, " ".join(written[start:end].split()), "identifier")
        elif len(run) <= _LONGEST_RUN:
            for word in words:
                is_identifier = self._is_spelled(word[0]) or _TIMER.fullmatch(word[0])
                yield Shape(*word.span(), word[0], "identifier" if is_identifier else "acronym")

    def _is_spelled(self, word: str) -> bool:
        parts = re.split("[-.]", word.lower())
        return any(part.isalpha() and (len(part) > 6 or part in self._common) for part in parts)


def _single(match: re.Match[str]) -> Iterator[Shape]:
    """With offsets from its own start."""
    word = match[0]
    if match["code"]:
        code = _CODE.fullmatch(match["code"])
        if code and 1 < len(name := code["name"]) <= 80 and name.lower() not in _VALUES:
            yield Shape(1, 1 + len(name), name, "word" if name.isalpha() and name[1:].islower() else "identifier")
    elif name := match["italic"]:
        yield Shape(1, 1 + len(name), name, "identifier")
    elif match["joined"] and _JOINED.search(word):
        yield Shape(0, len(word), word.replace("\\", ""), "identifier")
    elif _MIXED.fullmatch(word) and not _UNIT.fullmatch(word) and word[:-1] not in _LOUD:
        name = re.sub(r"(?<=[A-Z\d])s$", "", word)
        yield Shape(0, len(word), name, "identifier" if re.search(r"[a-z]{3}", word) else "acronym")
