"""An index's vectors by the digest of their text, so that no text is embedded twice. Hold the index lock."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vysol_assets.errors import VysolError
from vysol_assets.retrieval.index import pages
from vysol_assets.retrieval.index.manifest import Manifest
from vysol_assets.retrieval.index.pages import Codes


def held_vectors(folder: Path, manifest: Manifest | None) -> tuple[str | None, dict[bytes, Codes]]:
    """The embedder, and its vectors in every sound file, whatever else is damaged or lost."""
    embedder = manifest.embedder if manifest else None
    passages = {page.vectors: page.passages for page in manifest.pages} if manifest else {}
    known: dict[bytes, Codes] = {}
    for name in sorted(path.name for path in folder.glob("vectors-*")):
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
