"""Adding revisions to an index, and writing it afresh. Hold the index lock."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Self

import pyarrow as pa

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import VysolError
from vysol_assets.index import pages
from vysol_assets.index.manifest import FORMAT, Manifest, Page, publish, read_manifest, sweep
from vysol_assets.index.pages import PAGE_ROWS
from vysol_assets.index.passages import Passage, passages_of
from vysol_assets.index.terms import ENGLISH
from vysol_assets.index.vectors import held_vectors, write_vectors
from vysol_assets.index.words import WordWriter
from vysol_assets.records import Progress, no_progress
from vysol_assets.world.reader import REVISION_GONE, WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD


class IndexWriter:
    """Nothing that it adds shows before `commit`. The last page is written again until it is full."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self.manifest = folder, manifest
        self._words = WordWriter(folder / manifest.words, manifest.count)
        self._open = [pages.read_passages(folder, manifest.pages[-1].passages)] if manifest.count % PAGE_ROWS else []
        self._changed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._words.close()

    def add(self, source: Source, passages: Iterable[Passage]) -> int:
        manifest = self.manifest
        first = manifest.count
        language = ENGLISH
        for batch in batched(passages, PAGE_ROWS):
            language = self._words.add(manifest.count, batch, language)
            table, room = pages.as_table(batch), PAGE_ROWS - manifest.count % PAGE_ROWS
            for part in (table.slice(0, room), table.slice(room)):
                if part.num_rows:
                    self._open.append(part)
                    self._changed = True
                    manifest.count += part.num_rows
                    if manifest.count % PAGE_ROWS == 0:
                        self._write_page()
                        self._open = []
        manifest.revisions[source.revision] = [first, manifest.count - first]
        manifest.length += source.length
        return manifest.count - first

    def cut(self, reader: WorldReader, source: Source, held: Sequence[int] = ()) -> VysolError | None:
        """Add a source from its text. If that cannot be read, the error is returned, so that others can follow."""
        try:
            self.add(source, passages_of(reader, source, held))
        except VysolError as error:
            if error.problem not in (DAMAGED_WORLD, REVISION_GONE):
                raise
            return error
        return None

    def flush(self) -> None:
        if self._changed:
            self._write_page()
        self._words.commit()

    def commit(self) -> None:
        self.flush()
        publish(self._folder, self.manifest)

    def _write_page(self) -> None:
        name = pages.write_passages(self._folder, pa.concat_tables(self._open))
        number = (self.manifest.count - 1) // PAGE_ROWS
        if number < len(self.manifest.pages):
            self.manifest.pages[number].passages = name
        else:
            self.manifest.pages.append(Page(name))
        self._changed = False


def rewrite(
    folder: Path, reader: WorldReader, sound: Manifest | None, progress: Progress = no_progress, *, recut: bool = False
) -> Manifest:
    """Publish an index of the current revisions alone, which shares no file with the old one. It calls no model.

    Passages are copied from a `sound` index of this format, and otherwise cut. Each gets the vector that its text had.
    The old index stands until the new one is whole, so a kill loses nothing.
    """
    try:
        old = read_manifest(folder)
    except VysolError:
        old = None
    embedder, known = held_vectors(folder, old)
    if old:
        sweep(folder, old)
    held = sound.revisions if sound else {}
    table = pages.joined([pages.read_passages(folder, page.passages) for page in sound.pages] if sound else [])
    copied = held if sound and sound.format == FORMAT and not recut else {}
    new, sources = Manifest(embedder=embedder), reader.sources()
    with IndexWriter(folder, new) as writer:
        for done, source in enumerate(sources, 1):
            rows = table.slice(*held.get(source.revision, (0, 0)))
            # What is held of a source that cannot be read is better than nothing, and keeps its vectors.
            if (
                source.revision in copied or writer.cut(reader, source, rows["start"].to_pylist())
            ) and source.revision in held:
                writer.add(source, chain.from_iterable(map(pages.as_passages, rows.to_batches())))
            progress(done, len(sources))
        writer.flush()
    for page in new.pages if embedder else ():
        digests = pages.read_passages(folder, page.passages)["digest"].to_pylist()
        page.vectors = write_vectors(folder, embedder or "", digests, known)
        page.embedded = next((row for row, digest in enumerate(digests) if digest not in known), len(digests))
    publish(folder, new)
    return new
