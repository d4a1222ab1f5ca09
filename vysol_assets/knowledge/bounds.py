"""How far into a world a reader has come."""

import re
from dataclasses import dataclass
from typing import Self

from vysol_assets.errors import Kind, Problem, VysolError

BAD_BOUND = Problem(
    "bad_bound",
    "That is not a place in the story.",
    "Write BOOK or BOOK:CHUNK, such as 2 or 2:14; both count from 1.",
    Kind.INPUT,
)

_WRITTEN = re.compile(r"([0-9]{1,9})(?::([0-9]{1,9}))?")


@dataclass(frozen=True, slots=True)
class Bound:
    """Everything up to and including a book or, with `chunk`, that chunk of it."""

    book: int
    chunk: int | None = None

    def __post_init__(self) -> None:
        if self.book < 1 or (self.chunk is not None and self.chunk < 1):
            raise VysolError(BAD_BOUND, f"Until {self}")

    @classmethod
    def parse(cls, text: str) -> Self:
        written = _WRITTEN.fullmatch(text.strip())
        if not written:
            raise VysolError(BAD_BOUND, f"Until {text[:40]!r}")
        return cls(int(written[1]), int(written[2]) if written[2] else None)

    def __str__(self) -> str:
        return str(self.book) if self.chunk is None else f"{self.book}:{self.chunk}"

    def admits(self, book: int, chunk: int) -> bool:
        return book < self.book or (book == self.book and (self.chunk is None or chunk <= self.chunk))

    def chunks_of(self, book: int, chunk_count: int) -> int:
        """How many of a book's chunks are within the bound."""
        if book != self.book:
            return chunk_count if book < self.book else 0
        return min(chunk_count, self.chunk or chunk_count)


def earlier(*bounds: Bound | None) -> Bound | None:
    """The one that admits least. None admits everything."""
    return min(filter(None, bounds), key=lambda bound: (bound.book, bound.chunk or float("inf")), default=None)
