"""Adding revisions to an index, and writing it afresh without those that have gone. Hold the index lock."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from vysol_assets.retrieval.index import pages
from vysol_assets.retrieval.index.manifest import Manifest, Page, publish
from vysol_assets.retrieval.index.pages import PAGE_ROWS, Codes
from vysol_assets.retrieval.index.words import WordWriter
from vysol_assets.retrieval.passages import Passage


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

    def add(self, revision: str, passages: Iterable[Passage]) -> int:
        manifest = self.manifest
        first = manifest.count
        for batch in batched(passages, PAGE_ROWS):
            self._words.add(manifest.count, batch)
            table, room = pages.as_table(batch), PAGE_ROWS - manifest.count % PAGE_ROWS
            for part in (table.slice(0, room), table.slice(room)):
                if part.num_rows:
                    self._open.append(part)
                    self._changed = True
                    manifest.count += part.num_rows
                    if manifest.count % PAGE_ROWS == 0:
                        self._write_page()
                        self._open = []
        manifest.revisions[revision] = [first, manifest.count - first]
        return manifest.count - first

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


def compact(folder: Path, old: Manifest, revisions: Sequence[str]) -> Manifest:
    """Publish an index of these revisions alone, which shares no file with the old one. It calls no model."""
    new = Manifest(embedder=old.embedder)
    kept = {revision: old.revisions[revision] for revision in revisions if revision in old.revisions}
    table = pages.joined([pages.read_passages(folder, page.passages) for page in old.pages])

    def passages(first: int, count: int) -> Iterator[Passage]:
        for batch in table.slice(first, count).to_batches():
            yield from pages.as_passages(batch)

    with IndexWriter(folder, new) as writer:
        for revision, extent in kept.items():
            writer.add(revision, passages(*extent))
        writer.flush()
    if vectors := read_vectors(folder, old):
        numbers = np.concatenate([np.zeros(0, int), *(np.arange(a, a + count) for a, count in kept.values())])
        for at, page in enumerate(new.pages):
            codes = gather(vectors, numbers[at * PAGE_ROWS : (at + 1) * PAGE_ROWS])
            page.vectors = pages.write_codes(folder, codes)
            page.embedded = int(np.append(codes.any(axis=1), False).argmin())
    publish(folder, new)
    return new


def read_vectors(folder: Path, manifest: Manifest) -> dict[int, Codes]:
    """By page number. A page's vectors may stop short of its passages."""
    return {at: pages.read_codes(folder, page.vectors) for at, page in enumerate(manifest.pages) if page.vectors}


def gather(vectors: dict[int, Codes], numbers: np.ndarray) -> Codes:
    """The vectors of these passages, with zeros for those that have none."""
    found = np.zeros((len(numbers), next(iter(vectors.values())).shape[1]), np.int8)
    in_page, rows = np.divmod(numbers, PAGE_ROWS)
    for at in vectors.keys() & set(in_page.tolist()):
        held = (in_page == at) & (rows < len(vectors[at]))
        found[held] = vectors[at][rows[held]]
    return found
