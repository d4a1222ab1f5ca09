"""An index's vectors, kept by the digest of their text, so that no text is embedded twice. Hold the index lock."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import batched, compress
from pathlib import Path

import numpy as np

from vysol_assets.errors import VysolError
from vysol_assets.index import pages
from vysol_assets.index.manifest import Manifest, publish
from vysol_assets.index.pages import PAGE_ROWS, Codes
from vysol_assets.index.words import Mask
from vysol_assets.models.llm.embedder import Embedder, embed_by_request
from vysol_assets.models.llm.problems import CallLimit
from vysol_assets.records import Progress

_AT_ONCE = 128
_NOT_WORTH_A_SEARCH = 32  # passages, which a local model embeds sooner than all other pages are read
_SECONDS_BETWEEN_SAVES = 15


def held_vectors(
    folder: Path, manifest: Manifest | None, names: Iterable[str] | None = None
) -> tuple[str | None, dict[bytes, Codes]]:
    """The embedder, and its vectors in these files or in all, whatever is damaged or lost."""
    embedder = manifest.embedder if manifest else None
    passages = {page.vectors: page.passages for page in manifest.pages} if manifest else {}
    known: dict[bytes, Codes] = {}
    for name in sorted(path.name for path in folder.glob("vectors-*")) if names is None else names:
        with suppress(VysolError):  # a damaged file has none to give
            if label := pages.read_label(folder, name):
                made_with, digests = label
                embedder = embedder or made_with
                if made_with != embedder:
                    continue
            elif name in passages:
                digests = pages.read_passages(folder, passages[name])["digest"].to_pylist()
            else:
                continue
            codes = pages.read_codes(folder, name)
            known.update((digests[row], codes[row]) for row in np.flatnonzero(codes.any(axis=1)))
    return embedder, known


def write_vectors(folder: Path, embedder: str, digests: Sequence[bytes], known: Mapping[bytes, Codes]) -> str:
    """A page's file, with zeros for the passages that have no vector. No name if none has."""
    blank = next((np.zeros_like(known[digest]) for digest in digests if digest in known), None)
    if blank is None:
        return ""
    return pages.write_codes(folder, np.stack([known.get(digest, blank) for digest in digests]), embedder, digests)


def switch_embedder(folder: Path, manifest: Manifest, name: str | None) -> None:
    """Another embedder's vectors are of no use."""
    if manifest.embedder != name:
        manifest.embedder = name
        for page in manifest.pages:
            page.vectors, page.embedded = "", 0
        publish(folder, manifest)


def unembedded(manifest: Manifest) -> list[str]:
    """The revisions, current or not, that may have a passage with no vector."""
    lacking = np.ones(manifest.count + 1, bool)
    for at, page in enumerate(manifest.pages):
        lacking[at * PAGE_ROWS : at * PAGE_ROWS + page.embedded] = False
    first, count = np.array(list(manifest.revisions.values())).T
    before = np.cumsum(lacking) - lacking
    return list(compress(manifest.revisions, before[first + count] > before[first]))


def embed_missing(
    folder: Path,
    manifest: Manifest,
    revisions: Iterable[str],
    held: Iterable[str],
    embedder: Embedder,
    progress: Progress,
    *,
    is_paid: bool,
) -> int:
    """Returns how many passages were embedded: none that any revision in the index has a vector for, and none that
    is only in the `held` revisions. At the limit on calls it stops, and keeps what it has."""
    wanted, waiting = rows_of(manifest, revisions), rows_of(manifest, held)
    for at, page in enumerate(manifest.pages):
        wanted[at * PAGE_ROWS : at * PAGE_ROWS + page.embedded] = False
    if not wanted.any():
        return 0

    numbers = np.unique(np.flatnonzero(wanted) // PAGE_ROWS).tolist()
    _, known = held_vectors(folder, manifest, filter(None, (manifest.pages[at].vectors for at in numbers)))
    lacking = set[bytes]()
    for at in numbers:
        rows = np.flatnonzero(wanted[at * PAGE_ROWS : (at + 1) * PAGE_ROWS])
        lacking.update(pages.read_passages(folder, manifest.pages[at].passages)["digest"].take(rows).to_pylist())
    lacking -= known.keys()
    for page in reversed(manifest.pages):
        if len(lacking) > (0 if is_paid else _NOT_WORTH_A_SEARCH) and page.vectors:
            _, found = held_vectors(folder, manifest, [page.vectors])
            known |= {digest: found[digest] for digest in lacking & found.keys()}
            lacking -= found.keys()

    def save(at: int, digests: list[bytes], reached: int) -> None:
        left = np.flatnonzero(waiting[at * PAGE_ROWS : at * PAGE_ROWS + reached]).tolist()
        reached = next((row for row in left if digests[row] not in known), reached)
        if name := write_vectors(folder, embedder.name, digests, known):
            manifest.pages[at].vectors, manifest.pages[at].embedded = name, reached
            publish(folder, manifest)

    done, total, made = 0, int(wanted.sum()), 0
    for at in numbers:
        table = pages.read_passages(folder, manifest.pages[at].passages)
        digests = table["digest"].to_pylist()
        saved, reached = time.monotonic(), manifest.pages[at].embedded
        try:
            for some in batched(np.flatnonzero(wanted[at * PAGE_ROWS : (at + 1) * PAGE_ROWS]).tolist(), _AT_ONCE):
                passages = zip(some, pages.as_passages(table.take(list(some))), strict=True)
                texts = {digests[row]: passage.in_context() for row, passage in passages if digests[row] not in known}
                missing = iter(texts)
                for vectors in embed_by_request(embedder, list(texts.values())):
                    known.update((next(missing), codes) for codes in pages.as_codes(vectors))
                    made += len(vectors)
                done, reached = done + len(some), some[-1] + 1
                progress(done, total)
                if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    save(at, digests, reached)
                    saved = time.monotonic()
        except CallLimit:
            break
        finally:  # a server's vectors are paid for, also when its next answer fails
            save(at, digests, reached)
    return made


def rows_of(manifest: Manifest, revisions: Iterable[str]) -> Mask:
    rows = np.zeros(manifest.count, bool)
    for first, count in (manifest.revisions[revision] for revision in revisions):
        rows[first : first + count] = True
    return rows
