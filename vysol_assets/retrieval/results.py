"""What a search gives."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Result:
    """`start` and `end` slice the source's parsed text to a passage's text, or to a fact's evidence."""

    kind: Literal["passage", "fact"]
    text: str
    score: float  # it orders the results of one search, and means nothing beyond it
    source: str
    book_number: int
    chunk_number: int
    start: int
    end: int
    section: str = ""
    page: int | None = None
    time: datetime | None = None  # when it was said, or the date of its heading; for a fact, when it began to hold
    invalid_at: datetime | None = None  # when a fact ceased to hold
    entities: tuple[str, ...] = ()  # those that a fact links

    def record(self) -> dict[str, Any]:
        return asdict(self)
