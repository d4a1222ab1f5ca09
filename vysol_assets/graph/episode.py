"""An episode: its identity, its placement, and where it stands."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

type State = Literal["pending", "loaded", "failed"]

_NAMESPACE = uuid.UUID("5b1d0a52-6c1f-4a0e-9a53-7f3f6e1c2d48")


def stable_uuid(*parts: object) -> str:
    """The same parts give the same UUID, in every release."""
    return str(uuid.uuid5(_NAMESPACE, "\x1f".join(map(str, parts))))


@dataclass(frozen=True, slots=True)
class Episode:
    """A row of the registry. Offsets are into its source's parsed text."""

    uuid: str
    world: str
    source: str
    revision: str
    group_id: str
    content_hash: str
    chunk_hash: str
    chunk_offset: int
    key: str
    book_number: int
    chunk_number: int
    start_offset: int
    end_offset: int
    name: str
    group_path: str
    session: str
    phase: str
    role: str
    source_description: str
    reference_time: datetime
    saga: str
    extractor: str
    plan: str
    state: State = "pending"
    placed: bool = False
    error_code: str | None = None
    extractor_version: int = 1

    @property
    def length(self) -> int:
        return self.end_offset - self.start_offset


@dataclass(frozen=True, slots=True)
class Content:
    """What an extractor is given. Only `text` is the episode's own; the rest is there to make sense of it."""

    episode: Episode
    text: str
    overlap_text: str
    context: str
    conversation: bool
