"""How far into a world a reader has come."""

import re
from dataclasses import dataclass
from typing import Self

from vysol_assets.errors import Kind, Problem, VysolError

BAD_BOUND = Problem(
    "bad_bound",
    "That is not a place in the story.",
    "Write BOOK or BOOK:CHUNK, such as 2 or 2:14, which count from 1; or a chapter, such as '2:chapter 10'.",
    Kind.INPUT,
)

NUMBERED = re.compile(r"([0-9]{1,9})(?::([0-9]{1,9}))?")


@dataclass(frozen=True, slots=True)
class Bound:
    """Everything up to and including a book or, with `chunk`, that chunk of it.

    One that ends with a section has its offset as `end`, and as `chunk` the number of whole chunks before that.
    """

    book: int
    chunk: int | None = None
    end: int | None = None
    section: str = ""

    def __post_init__(self) -> None:
        if self.book < 1 or (self.chunk is not None and self.chunk < 1 and not self.end):
            raise VysolError(BAD_BOUND, f"Until {self}")

    @classmethod
    def parse(cls, text: str) -> Self:
        written = NUMBERED.fullmatch(text.strip())
        if not written:
            raise VysolError(BAD_BOUND, f"Until {text[:40]!r}")
        return cls(int(written[1]), int(written[2]) if written[2] else None)

    def __str__(self) -> str:
        return str(self.book) if self.chunk is None else f"{self.book}:{self.section or self.chunk}"

    def reaches(self, book: int) -> bool:
        return book <= self.book

    def end_in(self, book: int) -> int | None:
        return self.end if book == self.book else None

    def admits(self, book: int, chunk: int) -> bool:
        return book < self.book or (book == self.book and (self.chunk is None or chunk <= self.chunk))

    def chunks_of(self, book: int, chunk_count: int) -> int:
        """How many of a book's chunks are wholly within the bound."""
        if book != self.book:
            return chunk_count if book < self.book else 0
        return chunk_count if self.chunk is None else min(chunk_count, self.chunk)


def earlier(*bounds: Bound | None) -> Bound | None:
    """The one that admits least. None admits everything."""

    def place(bound: Bound) -> tuple[float, ...]:
        return bound.book, float("inf") if bound.chunk is None else bound.chunk, bound.end or 0

    return min(filter(None, bounds), key=place, default=None)
