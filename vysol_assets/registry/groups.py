"""Where a source's episodes are filed: their name, group path, description, saga and Graphiti group."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache

import regex

from vysol_assets.catalog.sources import SourceHead
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import as_text
from vysol_assets.records import Grouping, stable_uuid

RESEARCH_PHASES = ("initial", "deep", "refinement")

# Marks are the vowels of many scripts, and only their signs tell C++ from C#.
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:[+#]++(?![\p{L}\p{N}]))?")


@dataclass(frozen=True, slots=True)
class Filing:
    grouping: Grouping  # with every default applied
    kind: str  # Research, Conversation or Document
    group_path: str
    group_id: str
    saga: str
    divided: bool  # whether the sub-chunk size applies

    def name(self, part: int | None) -> str:
        return f"{self.grouping.session} - {self.grouping.role}" + (f" (part {part})" if part else "")

    def description(self, time: datetime) -> str:
        phase = self.grouping.phase[:1].upper() + self.grouping.phase[1:]
        return f"{phase} {self.kind} | Session: {self.grouping.session} | {time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def file_source(world: World, source: SourceHead) -> Filing:
    kind = "Conversation" if source.conversation else "Document"
    stem = as_text(source.path.stem) + (f" {source.position + 1}" if source.position else "")
    grouping = source.grouping.over(world.grouping).over(Grouping(world.name, stem, "main", kind))
    research = source.research or slug(grouping.phase) in RESEARCH_PHASES
    session_path = f"{slug(grouping.namespace)}/{slug(grouping.session)}"
    path = f"{session_path}/{slug(grouping.phase)}"
    group = world_group(world)
    if world.graph.group_per_path:
        group = _encoded(f"{group}/{path}", readable=f"{group[:24]}_{slug(grouping.session)}")
    whole = any(
        fnmatchcase(group, rule) or fnmatchcase(world_group(world), rule) or matches_path(path, rule)
        for rule in world.graph.whole_chunk_groups or ()
    )
    saga = stable_uuid("saga", group, world.name, session_path if research else source.id)
    return Filing(grouping, "Research" if research else kind, path, group, saga, not whole)


def world_group(world: World) -> str:
    """The prefix keeps a world named like a stop word out of the text index's way."""
    plain = f"vysol_{world.name}"
    return world.graph.group_id or (plain if re.fullmatch(r"\w{1,46}", plain) else _encoded(plain, readable=plain))


def slug(name: str) -> str:
    """Lower-case words of any script, joined by underscores. A name with no word in it gives a digest."""
    words = _WORD.findall(unicodedata.normalize("NFC", name.lower()))
    return "_".join(words) or hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]


def matches_path(group_path: str, pattern: str) -> bool:
    """A shell pattern, in which names may be written as they were given or as their slugs."""
    return fnmatchcase(group_path, pattern) or fnmatchcase(group_path, _slugged(pattern))


@lru_cache(maxsize=64)
def _slugged(pattern: str) -> str:
    # Two hieroglyphs stand in for the wildcards, so that they stay within their words.
    letters = "\U00013000\U00013001"
    parts = pattern.translate(str.maketrans("*?", letters)).split("/")
    return "/".join(map(slug, parts)).translate(str.maketrans(letters, "*?"))


def _encoded(whole: str, readable: str) -> str:
    """A hyphen or a long id turns Graphiti's keyword search off, so an id is short and its digest makes it unique."""
    return (
        f"{re.sub(r'[^A-Za-z0-9]+', '_', readable)[:36].rstrip('_')}_{hashlib.sha256(whole.encode()).hexdigest()[:20]}"
    )
