"""Abbreviations and what they stand for, matched by their letters as Schwartz and Hearst do."""

import re

from vysol_assets.extractors.specs.view import word_set

_SHORT = re.compile(r"[\w&/.+-]{1,20}(?: [\w&/.+-]{1,12}){0,2}")
_WORD = re.compile(r"[^\s\[\]*_\"“”]+")
_CLAUSE_END = re.compile(r"[.,;:!?()|\0]\s|[()|\0]|\n\s*\n")
_MINOR = word_set("a an and as at by for from in is of on or the to with")


def is_abbreviation(text: str) -> bool:
    if not _SHORT.fullmatch(text):
        return False
    capitals, small = sum(map(str.isupper, text)), sum(map(str.islower, text))
    if " " in text or "_" in text:
        return capitals > small and all(word != word.lower() or word.isdigit() for word in text.split())
    return capitals > 0 and ((capitals * 2 >= small and not text.istitle()) or len(text) <= 3 or small == 0)


def abbreviates(short: str, long: str) -> bool:
    """Whether the letters of the one come in order in the other, the first at the start of a word."""
    return _start(short, long) is not None


def abbreviation_end(line: str) -> int | None:
    """In a line of a list that has lost its tab, as `5G AV 5G Authentication Vector` or `MWUSMTC Wake-Up Signal`."""
    for end in range(min(len(line) - 2, 20), 1, -1):
        short, long = line[:end], line[end:].lstrip()
        is_edge = line[end] == " " or (" " not in short and not line[end].islower())
        is_edge = is_edge and short[0].lower() == long[:1].lower() and len(long) > len(short)
        is_short = is_abbreviation(short) if line[end] != " " else not short.split()[-1][1:].islower()
        if is_edge and is_short and short[-1].isalnum() and abbreviates(short, long):
            return end
    return None


def expansion_start(short: str, before: str) -> int | None:
    """Where the expansion begins in the text that stands before a bracketed abbreviation."""
    clause = max((stop.end() for stop in _CLAUSE_END.finditer(before)), default=0)
    letters = sum(map(str.isalnum, short))
    words = list(_WORD.finditer(before, clause))[-min(letters + 5, 2 * letters) :]
    if not words:
        return None
    # Initials are the surest: the shortest match takes "Transport Layer Security" for TLS, but "Time Out" for PTO.
    initials = short.removesuffix("s").lower()
    for at in range(len(words) - 1, -1, -1):
        parts = re.findall(r"[^\W_]+", before[words[at].start() :].lower())
        if initials in ("".join(part[0] for part in parts), "".join(part[0] for part in parts if part not in _MINOR)):
            return words[at].start()
    start = _start(short, before[words[0].start() :])
    if start is None:
        return None
    first = next(word for word in reversed(words) if word.start() <= words[0].start() + start)
    long = _WORD.findall(before, first.start())
    is_sound = first[0].lower() not in _MINOR and short not in long and len(" ".join(long)) > len(short) + 1
    # The last word must give a letter, or the brackets only follow the phrase.
    return first.start() if is_sound and set(long[-1].lower()) & set(initials[1:]) else None


def _start(short: str, long: str) -> int | None:
    letters = [letter for letter in re.sub(r"(?<=[A-Z])s$", "", short).lower() if letter.isalpha()]
    lowered, at = long.lower(), len(long)
    if not letters or len(lowered) != len(long):
        return None
    for letter in reversed(letters[1:]):
        if (at := lowered.rfind(letter, 0, at)) < 0:
            return None
    while (at := lowered.rfind(letters[0], 0, at)) > 0 and lowered[at - 1].isalpha():
        pass
    return at if at >= 0 else None
