"""A source as the rules read it, and what they find there. Offsets are into the source's parsed text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vysol_assets.records import Span

KINDS = ("Person", "Location", "Organization", "Term", "Identifier", "Section", "Document", "File", "Other")
MENTIONED_WITH = "MENTIONED_WITH"
ABBREVIATED = re.compile(r"(.+) \(([^()]+)\)")  # the name of a term that has a short form

type Stretches = Sequence[tuple[int, int]]
"""Starts and ends, in order, none overlapping."""


class Name(NamedTuple):
    """A name where it is written, before it is known which others mean the same."""

    start: int
    end: int
    text: str
    kind: str
    key: str = ""  # if it is settled what it names, as for the user's own names


@dataclass(frozen=True, slots=True)
class Document:
    """A source, or as much of it as a bound admits."""

    text: str
    spans: Sequence[Span] = ()
    names: Sequence[Name] = ()  # in order, none overlapping
    identity: str = ""  # the same for every state of the source, and for no other
    file: str = ""  # its file's name, without the folder
    title: str = ""  # what it is filed under: a conversation's title or id, or else the file's stem
    source_type: str = "text"
    conversation: bool = False


class Section(NamedTuple):
    """From its heading to the next heading of its own level or above."""

    start: int
    end: int
    level: int
    number: str  # such as 4.2A, or empty
    title: str  # without the number and markup
    path: str  # the headings above it and its own, joined by " > "


class Thing(NamedTuple):
    """An entity as one source knows it. Things of one key are one entity, in whatever source."""

    key: str
    name: str
    kind: str
    summary: str = ""
    authority: int = 0  # the source with the highest gives the entity its name, kind and summary
    other_keys: tuple[str, ...] = ()  # another source's thing of such a key and this kind joins it, if it alone asks


class Mention(NamedTuple):
    start: int
    end: int
    text: str  # as written, without markup or line breaks
    key: str


class Link(NamedTuple):
    """A fact, between the keys of two things."""

    subject: str
    relation: str
    object: str
    start: int
    end: int
    text: str = ""  # only where the cited text does not say it, as for a file that a tool changed


@dataclass(slots=True)
class Found:
    """Every key of a mention or link has a thing, and every thing has a mention."""

    things: list[Thing] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)

    def __add__(self, other: "Found") -> "Found":
        return Found(self.things + other.things, self.mentions + other.mentions, self.links + other.links)
