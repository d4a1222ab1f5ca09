"""Sections as people ask for them: "subclause 4.3.2", "chapter ten", or a title."""

import re
from functools import lru_cache
from typing import NamedTuple

from vysol_assets.knowledge.known import fold
from vysol_assets.splitting.numbering import DOTTED, LABELLED, address_key, split_number

_ADDRESS = re.compile(rf"(?<![A-Za-z])(?:{LABELLED})|(?<![\w.])(?=\w+\.\w+\.\w|(?<!.)\S+$){DOTTED}(?![^\W_]|\.\w)")
_PRONOUN = re.compile(r"[a-z]+ I (?!of\b|in\b|say)")  # the letter I wrote


class Address(NamedTuple):
    key: str
    start: int  # of its words
    end: int


def addresses(text: str) -> list[Address]:
    found = (match for match in _ADDRESS.finditer(text) if not _PRONOUN.match(text, match.start()))
    return [Address(address_key(match[0]), *match.span()) for match in found]


@lru_cache(maxsize=1 << 16)
def _keys(heading: str) -> frozenset[str]:
    """All that it answers to."""
    number, title = split_number(heading)
    return frozenset((f"#{address_key(number)}" if number else "", fold(title), fold(heading))) - {""}


def lies_at(path: str, key: str) -> bool:
    """Whether the section of this path, or one above it, has the number."""
    return any(f"#{key}" in _keys(heading) for heading in path.split(" > "))


def is_named(path: str, name: str, *, or_above: bool = False) -> bool:
    """`name` is a section's number, its title or both. Those of sections above it may come first, before " > "."""
    wanted = _wanted(name)
    headings = [_keys(heading) for heading in path.split(" > ")]
    if not (or_above or wanted[-1] & headings[-1]):
        return False
    left = iter(headings)
    return all(any(keys & heading for heading in left) for keys in wanted)


@lru_cache(maxsize=64)
def _wanted(name: str) -> list[frozenset[str]]:
    steps = [step.strip() for step in name.split(" > ")]
    if len(steps) == 1 and len(found := addresses(name)) > 1 and not any(map(str.isalnum, _ADDRESS.sub("", name))):
        steps = [name[address.start : address.end] for address in found]  # Book 2, chapter 3
    # A bare C is an annex's letter as well as a Roman numeral.
    return [frozenset((fold(step), f"#{step.lower()}", f"#{address_key(step.rstrip('.'))}")) for step in steps]
