"""The shape of each tool's reply. Any record may have a `note`, which says that it was cut short."""

from datetime import datetime
from functools import cache
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import TypeAdapter

from vysol_assets.retrieval import differences


class Noted(TypedDict):
    note: NotRequired[str]


class Page(Noted):
    total: int
    next_offset: int | None


class SourceNames(Noted):
    source: str
    book_number: int
    revision: str
    session: str | None
    labels: dict[str, str]
    file_gone: bool


class Citation(SourceNames):
    """Offsets are code points into that revision's text, from 0, half-open."""

    chunk_number: int
    start: int
    end: int


class Located(Citation):
    section: str
    page: int | None


class Timed(Located):
    time: datetime | None


class Result(Timed):
    kind: Literal["passage", "fact"]
    text: str
    score: float
    invalid_at: datetime | None
    entities: list[str]
    via: str | None
    also: list[Timed]


class Results(Page):
    results: list[Result]
    notices: list[str]


class Entity(Noted):
    name: str
    aliases: list[str]
    kind: str
    summary: str
    attributes: NotRequired[dict[str, Any]]
    episodes: int
    first_mention: Citation


class Entities(Page):
    entities: list[Entity]


class Fact(Located):
    text: str
    subject: str
    relation: str
    object: str
    valid_at: datetime | None
    invalid_at: datetime | None
    attributes: NotRequired[dict[str, Any]]


class Facts(Page):
    entity: str | None
    facts: list[Fact]


class Path(Facts):
    other: str | None


class Section(Noted):
    number: str | None
    title: str
    path: str
    level: int
    start: int
    end: int


class Sections(SourceNames, Page):
    sections: list[Section]


class Span(Located):
    text: str
    next_start: int | None
    status: NotRequired[Literal["same", "moved", "changed"]]
    now: NotRequired[Located | None]


class SectionText(Span):
    section_end: int
    other_matches: list[str]


class Source(SourceNames):
    title: str
    date: datetime
    source_type: str
    chunk_count: int
    length: int


class Sources(Page):
    sources: list[Source]


class Episode(Citation):
    uuid: str
    phase: str
    role: str
    reference_time: datetime
    state: Literal["pending", "loaded", "failed"]
    opening: str


class Episodes(Page):
    episodes: list[Episode]


class Summary(Noted):
    depth: int
    title: str
    first_chunk: int
    last_chunk: int
    start: int
    end: int
    text: str
    verbatim: bool


class Summaries(SourceNames, Page):
    summaries: list[Summary]


class Side(Located):
    number: str | None
    title: str


Edit = TypedDict("Edit", differences.Edit.__annotations__)  # type: ignore[misc]


class Difference(Noted):
    change: Literal["added", "removed", "changed", "renumbered", "moved"]
    section: str
    renumbered: bool
    old: Side | None
    new: Side | None
    edits: list[Edit]


class Differences(Page):
    differences: list[Difference]


class Remembered(SourceNames):
    outcome: Literal["added", "revised", "unchanged", "duplicate"]
    secrets_replaced: int


_REPLIES: dict[str, type] = {
    "search": Results,
    "find_entities": Entities,
    "entity_facts": Facts,
    "find_path": Path,
    "list_sections": Sections,
    "read_section": SectionText,
    "list_sources": Sources,
    "list_episodes": Episodes,
    "get_summaries": Summaries,
    "read_span": Span,
    "diff": Differences,
    "remember": Remembered,
}


@cache
def output_schema(tool: str) -> dict[str, Any]:
    """Closed, so that a client's check finds any field that is not declared."""
    schema = TypeAdapter(_REPLIES[tool]).json_schema(mode="serialization")
    for record in (schema, *schema.get("$defs", {}).values()):
        record["additionalProperties"] = False
    return schema
