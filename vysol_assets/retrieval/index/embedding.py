"""Giving vectors to the passages that lack them. Hold the index lock."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

import numpy as np

from vysol_assets.llm.embedding import Embedder, ServerEmbedder, choose_embedder
from vysol_assets.progress import Progress
from vysol_assets.retrieval.index import pages
from vysol_assets.retrieval.index.manifest import Manifest, publish
from vysol_assets.retrieval.index.pages import PAGE_ROWS
from vysol_assets.retrieval.index.vectors import held_vectors, write_vectors
from vysol_assets.world.catalog import Catalog

_AT_ONCE = 128
_SECONDS_BETWEEN_SAVES = 15


@contextmanager
def world_embedder(catalog: Catalog, extractor: str | None) -> Iterator[Embedder]:
    embedder = choose_embedder(catalog.home.llm(), extractor)
    try:
        yield embedder
    finally:
        if isinstance(embedder, ServerEmbedder):
            embedder.close()


def switch_embedder(folder: Path, manifest: Manifest, name: str | None) -> None:
    """Another embedder's vectors are of no use."""
    if manifest.embedder != name:
        manifest.embedder = name
        for page in manifest.pages:
            page.vectors, page.embedded = "", 0
        publish(folder, manifest)


def embed_missing(
    folder: Path, manifest: Manifest, revisions: Iterable[str], embedder: Embedder, progress: Progress
) -> int:
    """A passage that any revision in the index already holds is not embedded again. Returns how many were."""
    wanted = np.zeros(manifest.count, bool)
    for first, count in (manifest.revisions[revision] for revision in revisions):
        wanted[first : first + count] = True
    for at, page in enumerate(manifest.pages):
        wanted[at * PAGE_ROWS : at * PAGE_ROWS + page.embedded] = False
    if not wanted.any():
        return 0

    _, known = held_vectors(folder, manifest)

    def save(at: int, digests: list[bytes], reached: int) -> None:
        if name := write_vectors(folder, embedder.name, digests, known):
            manifest.pages[at].vectors, manifest.pages[at].embedded = name, reached
            publish(folder, manifest)

    done, total, made = 0, int(wanted.sum()), 0
    for at in np.unique(np.flatnonzero(wanted) // PAGE_ROWS).tolist():
        table = pages.read_passages(folder, manifest.pages[at].passages)
        passages, digests = pages.as_passages(table), table["digest"].to_pylist()
        saved, reached = time.monotonic(), manifest.pages[at].embedded
        try:
            for rows in batched(np.flatnonzero(wanted[at * PAGE_ROWS : (at + 1) * PAGE_ROWS]).tolist(), _AT_ONCE):
                texts = {digests[row]: passages[row].in_context() for row in rows if digests[row] not in known}
                if texts:
                    known.update(zip(texts, pages.as_codes(embedder.embed(list(texts.values()))), strict=True))
                done, made, reached = done + len(rows), made + len(texts), rows[-1] + 1
                progress(done, total)
                if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    save(at, digests, reached)
                    saved = time.monotonic()
        finally:  # a server's vectors are paid for, also when its next answer fails
            save(at, digests, reached)
    return made
