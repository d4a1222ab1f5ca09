"""Reading what is committed: current sources, and their chunks, spans and text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vysol_assets.catalog.connection import Catalog, Condition
from vysol_assets.catalog.sources import Named, Source, select_sources, source_at
from vysol_assets.catalog.worlds import require_world
from vysol_assets.errors import Kind, Problem, VysolError, as_text
from vysol_assets.locations import located
from vysol_assets.records import Chunk, Span
from vysol_assets.settings.home import Home

if TYPE_CHECKING:  # Arrow is imported when text is first read, which many a command never does
    from vysol_assets.world.segments import Part, PartReader

NO_SUCH_SOURCE = Problem(
    "no_such_source", "The world has no such source.", "Run vysol status --sources to list them.", Kind.INPUT
)
AMBIGUOUS_SOURCE = Problem(
    "ambiguous_source", "Several sources answer to that name.", "Give the full path or the book number.", Kind.INPUT
)
REVISION_GONE = Problem(
    "revision_gone", "A source was replaced or forgotten, and removed, while it was read.", "Run again.", Kind.TRANSIENT
)

_OPEN_FILES = 32


def find_named[S: (Source, Named)](
    name: str, world: str, *choices: Sequence[S], loosely: bool = True
) -> tuple[Path | None, Sequence[S]]:
    """The sources that a user means by a file's path or name, a source's name, a session id or a book number.

    A file stands for all the sources that it holds, and is given too if it was a file that was named. An exact match
    in any of `choices` outranks the others.
    """
    path, text = located(name), as_text(name)

    def files(source: S) -> Iterator[Path]:
        return iter((source.path, *(other.path for other in source.elsewhere)))

    # Each gives the files under which a source answers, or None where it answers by itself.
    rules: list[Callable[[S], Sequence[Path | None]]] = [
        lambda source: [file for file in files(source) if file == path],
        lambda source: [None] if text in (source.name, source.id) else [],
        lambda source: [None] if name == str(source.book_number) else [],
    ]

    def by_its_end(source: S) -> Sequence[Path | None]:
        named = [file for file in files(source) if name == file.stem or as_text(file).endswith(f"/{text}")]
        return [None] if source.name.endswith(f":{text}") or (not named and source.name.endswith(f"/{text}")) else named

    rules += [by_its_end] if loosely else []
    for rule, every in product(rules, choices):
        if found := [(source, under) for source in every if (under := rule(source))]:
            meant = {file or source.path for source, under in found for file in under}
            if len(found) > 1 and len(meant) > 1:
                listed = ", ".join(f"{source.name} (book {source.book_number})" for source, _ in found[:10])
                raise VysolError(AMBIGUOUS_SOURCE, listed, world=world)
            return found[0][1][0] if len(meant) == 1 else None, [source for source, _ in found]
    raise VysolError(NO_SUCH_SOURCE, text if loosely else f"{as_text(path)} was never ingested", world=world)


class WorldReader:
    """Takes no lock. A `Source` is a snapshot: its rows stay as they were until `gc` finds them superseded."""

    def __init__(self, catalog: Catalog, world: str) -> None:
        self.catalog, self.world = catalog, world
        self._open: dict[tuple[Part, str], PartReader] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def sources(self, *conditions: Condition) -> list[Source]:
        with self.catalog.read() as db:
            return select_sources(db, self.world, *conditions)

    def named(self, name: str) -> list[Source]:
        """Each is given under the name of the file that was asked for, if it lies in several."""
        file, found = find_named(name, self.world, self.sources())
        return [next((there for there in source.at_each_place() if there.path == file), source) for source in found]

    def chunks(self, source: Source, first: int = 1, count: int | None = None) -> Iterator[Chunk]:
        """The source's chunks in order, from number `first`."""
        left = source.chunk_count - first + 1
        wanted = left if count is None else min(count, left)
        chunks = (Chunk(*row) for row in self._rows("chunks", source, first - 1, wanted))
        return (self._last(source, chunk) if chunk.number == source.chunk_count else chunk for chunk in chunks)

    def _last(self, source: Source, chunk: Chunk) -> Chunk:
        """In the rows of a later revision, it may run on, or have been divided."""
        if chunk.end == source.length:
            return chunk
        text, skip = chunk.text, chunk.number
        while chunk.start + len(text) < source.length:
            text, skip = text + Chunk(*next(self._rows("chunks", source, skip, 1))).text, skip + 1
        return chunk._replace(end=source.length, text=text[: source.length - chunk.start])

    def chunk(self, source: Source, number: int) -> Chunk:
        return next(self.chunks(source, number, 1))

    def spans(self, source: Source) -> list[Span]:
        source = self._reader("spans", source)[1] if source.span_count else source
        spans = [Span(*row) for row in self._rows("spans", source, 0, source.span_count)]
        if source.within:
            return [span._replace(end=min(span.end, source.length)) for span in spans if span.start < source.length]
        return spans

    def text(self, source: Source) -> str:
        """The parsed text."""
        return "".join(chunk.text for chunk in self.chunks(source))

    def _rows(self, part: "Part", source: Source, skip: int, count: int) -> Iterator[tuple[Any, ...]]:
        if count <= 0:
            return
        reader, source = self._reader(part, source)
        first = source.first_chunk if part == "chunks" else source.first_span
        for table in reader.rows(first + skip, count):
            yield from zip(*(column.to_pylist() for column in table.columns[1:]), strict=True)

    def _reader(self, part: "Part", source: Source) -> tuple["PartReader", Source]:
        """With the source as it now lies: `gc` may have moved its rows to another segment."""
        from vysol_assets.world.segments import PartReader

        key = part, source.segment
        try:
            reader = self._open.pop(key, None) or PartReader(self.catalog.home.world(self.world), *key)
        except VysolError:
            moved = source_at(self.catalog, self.world, source.revision)
            if not moved:
                raise VysolError(REVISION_GONE, revision=source.revision) from None
            if moved.segment == source.segment:
                raise
            return self._reader(part, moved)
        self._open[key] = reader
        if len(self._open) > _OPEN_FILES:
            del self._open[next(iter(self._open))]  # closes once no iterator holds it
        return reader, source


@contextmanager
def open_world(home: Home, name: str) -> Iterator[WorldReader]:
    """How every door opens a world to read it. One that is missing is an error, and nothing is created."""
    with Catalog(home, create=False) as catalog, WorldReader(catalog, require_world(catalog, name).name) as reader:
        yield reader
