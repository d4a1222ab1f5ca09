"""Embedding many passages with a local model: a block at a time, and under the index lock only to read and to save."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vysol_assets.attempt.shares import share_out
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.revisions import current_among
from vysol_assets.errors import VysolError
from vysol_assets.index import pages
from vysol_assets.index.manifest import Manifest, publish, read_manifest
from vysol_assets.index.pages import PAGE_ROWS, Codes
from vysol_assets.index.upkeep import index_lock
from vysol_assets.index.vectors import held_vectors, rows_of, switch_embedder, unembedded, write_vectors
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.records import Progress

_BLOCK = 128  # passages; it divides a page


def embed_ahead(catalog: Catalog, world: str, embedder: Embedder, progress: Progress) -> int:
    """Returns how many it embedded. `embed_missing` makes any that it has missed, and marks the pages as done."""
    work = _Work(catalog, world, embedder, progress)
    with suppress(VysolError):  # damage, which `embed_missing` meets too and has mended
        share_out(catalog, work.plan(), work.embed)
    return work.made


class _Work:
    def __init__(self, catalog: Catalog, world: str, embedder: Embedder, progress: Progress) -> None:
        self._catalog, self._world, self._embedder, self._progress = catalog, world, embedder, progress
        self._words = ""  # an index that is written afresh has another folder of words, and other numbers
        self.made = self._done = self._total = 0

    def plan(self) -> dict[str, list[int]]:
        """By block, the first passage of each text that has no vector."""
        blocks: dict[str, list[int]] = defaultdict(list)
        with index_lock(self._catalog, self._world) as folder:
            if not ((manifest := read_manifest(folder)) and manifest.revisions):
                return {}
            switch_embedder(folder, manifest, self._embedder.name)
            wanted = rows_of(manifest, current_among(self._catalog, unembedded(manifest)))
            self._words = manifest.words
            seen = {digest for page in manifest.pages for digest in _held(folder, manifest, page.vectors)}
            for at in np.unique(np.flatnonzero(wanted) // PAGE_ROWS).tolist():
                digests = pages.read_passages(folder, manifest.pages[at].passages)["digest"].to_pylist()
                for number, digest in enumerate(digests, at * PAGE_ROWS):
                    if wanted[number] and digest not in seen:
                        seen.add(digest)
                        blocks[f"{self._world}:{number // _BLOCK}"].append(number)
        self._total = sum(map(len, blocks.values()))
        return blocks

    def embed(self, numbers: Sequence[int]) -> None:
        at, rows = numbers[0] // PAGE_ROWS, np.array(numbers) % PAGE_ROWS
        self._progress(self._done, self._total)
        self._done += len(numbers)
        with index_lock(self._catalog, self._world) as folder:
            if not (manifest := self._manifest(folder)):
                return
            table = pages.read_passages(folder, manifest.pages[at].passages).take(rows)
            known = _held(folder, manifest, manifest.pages[at].vectors)
        passages = zip(table["digest"].to_pylist(), pages.as_passages(table), strict=True)
        if not (texts := {digest: passage.in_context() for digest, passage in passages if digest not in known}):
            return
        made = dict(zip(texts, pages.as_codes(self._embedder.embed(list(texts.values()))), strict=True))
        with index_lock(self._catalog, self._world) as folder:
            if manifest := self._manifest(folder):
                page = manifest.pages[at]
                digests = pages.read_passages(folder, page.passages)["digest"].to_pylist()
                known = _held(folder, manifest, page.vectors) | made
                page.vectors = write_vectors(folder, self._embedder.name, digests, known)
                publish(folder, manifest)
                self.made += len(made)

    def _manifest(self, folder: Path) -> Manifest | None:
        found = read_manifest(folder)
        return found if found and (found.words, found.embedder) == (self._words, self._embedder.name) else None


def _held(folder: Path, manifest: Manifest, name: str) -> dict[bytes, Codes]:
    return held_vectors(folder, manifest, [name] if name else [])[1]
