"""Telling a program's own wording from what was put into it, so that a source may quote a log.

Wording is whatever stands in the program's code. It was there before any source was read, so it gives none away.

The price: a name that is such a phrase, or a number, is missed where it fills a gap in one of those sentences.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

_PHRASE = re.compile(r"\b[^\W\d]\w*+(?:[ ./-][^\W\d]\w*+)*+")
_CONTINUED_STRING = re.compile(r"""["']\n\s*+f?["']""")
_PLACEHOLDER = re.compile(r"%[.\d]*[sdf]|\\n")
_LONG_ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,64})\b")
_OUR_IDS = r"a\d{6,}-[0-9a-f]{8}|vysol_assets[\w.]*|(?<=exception=)\w+|(?<=Error ID )\w+"


class Wording:
    def __init__(self, code: Iterable[Path], names: Collection[str]) -> None:
        """`code` are the files and folders of other programs. `names` may stand in any line, as numbers may."""
        self._phrases = _phrases_in(Path(__file__).parents[1]) | _phrases_in(*code)
        fillers = "|".join([_OUR_IDS, *map(re.escape, sorted(filter(None, names), key=len, reverse=True))])
        self._filler = re.compile(rf"(?<!\w)(?:{fillers})(?!\w)")
        self._id = re.compile(rf"{_LONG_ID.pattern}|\b(?:{_OUR_IDS})")

    def knows(self, text: str) -> bool:
        """Whether each run of words in it stands in the code, as it is or between names."""
        return all(
            phrase in self._phrases or self._phrases.issuperset(_PHRASE.findall(self._filler.sub("\0", phrase)))
            for phrase in _PHRASE.findall(self._id.sub("\0", text))
        ) or self._phrases.issuperset(_PHRASE.findall(self._id.sub("\0", self._filler.sub("\0", text))))

    def rest_of(self, line: str) -> str | None:
        """None if the line is all wording. A word or a number on its own never is: it may well be a title."""
        if self._filler.fullmatch(line):
            return None
        is_sentence = any(" " in phrase or "_" in phrase for phrase in _PHRASE.findall(line))
        if not (is_sentence and " " in line and self.knows(line)):
            return line
        return " ".join(_LONG_ID.findall(self._filler.sub("\0", line))) or None  # sessions are named by such ids


@cache
def _phrases_in(*code: Path) -> frozenset[str]:
    """Read from the files, since the process that logged may have imported more than this one."""
    files = (file for path in code for file in (path.rglob("*.py") if path.is_dir() else [path]))
    source = _CONTINUED_STRING.sub("", "\n\0".join(file.read_text(encoding="utf-8") for file in files))
    quoting = "\n".join(line for line in source.split("\n") if '"' in line or "'" in line)
    return frozenset(_PHRASE.findall(_PLACEHOLDER.sub("\0", quoting)))
