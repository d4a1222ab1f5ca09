"""A world's embedder: the local model, or one on an OpenAI-compatible server."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import batched
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vysol_assets.errors import VysolError
from vysol_assets.models.llm.cache import Asker, Cache, Origin, address, request_digest
from vysol_assets.models.llm.completions import read_usage
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import REJECTED
from vysol_assets.models.llm.transport import Transport
from vysol_assets.settings.world import GraphChoice

type Vectors = NDArray[np.float32]

_TEXTS_AT_ONCE = 32
_PIECE_BYTES = 500  # at a token a byte, this still fits the 512 tokens of the smallest embedding models


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors can be compared only if their embedders have the same name."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text."""


@contextmanager
def world_embedder(meter: Meter, choice: GraphChoice) -> Iterator[Embedder]:
    """Only `llm` worlds use a server, and only when the user has named a model for it."""
    if choice.extractor == "llm" and meter.settings.embedding_model:
        with closing(ServerEmbedder(meter)) as embedder:
            yield embedder
    else:
        yield local_embedder(choice)


def local_embedder(choice: GraphChoice) -> Embedder:
    from vysol_assets.models.onnx.embedder import load_embedder
    from vysol_assets.models.onnx.table import load_table

    return load_table() if choice.fast and not choice.embedder else load_embedder(choice.embedder)


class ServerEmbedder:
    def __init__(self, meter: Meter) -> None:
        self._meter, settings = meter, meter.settings
        self.name = f"server:{settings.embedding_model}"
        self._model = settings.embedding_model
        url = settings.embedding_base_url or settings.base_url
        self.origin = Origin("embedding", address(url))
        # The chat server's key is not shown to another server.
        key = settings.embedding_api_key or (settings.api_key if url == settings.base_url else None)
        self._transport = Transport(url, key, settings)

    def close(self) -> None:
        self._transport.close()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A long text is the mean of its pieces, so that no server cuts it."""
        pieces = [_pieces(text) for text in texts]
        distinct = list(dict.fromkeys(piece for parts in pieces for piece in parts))
        vectors: dict[str, Vectors] = {}
        for batch in batched(distinct, _TEXTS_AT_ONCE):
            vectors.update(zip(batch, self._request(batch), strict=True))
        sums = np.array([sum(len(piece) * vectors[piece] for piece in parts) for parts in pieces], dtype=np.float32)
        return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=-1, keepdims=True), 1e-12), dtype=np.float32)

    def _request(self, texts: Sequence[str]) -> Vectors:
        reply = self._transport.call(
            "embeddings", {"model": self._model, "input": texts}, partial(self._meter.count_call, "embedding")
        )
        self._meter.tally(embedding_tokens=read_usage(reply)[0])
        try:
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], dtype=np.float32)
        except (LookupError, TypeError, ValueError, AttributeError):
            vectors = np.zeros(0, dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not (vectors.size and np.isfinite(vectors).all()):
            raise VysolError(REJECTED, "Its reply holds no embeddings")
        return vectors


def embed_by_request(embedder: Embedder, texts: Sequence[str]) -> Iterator[Vectors]:
    """In order, as each of a server's answers comes: the next may fail or meet the limit, and these are paid for."""
    first = size = 0
    for number, text in enumerate(texts if isinstance(embedder, ServerEmbedder) else ()):
        if size and size + len(_pieces(text)) > _TEXTS_AT_ONCE:
            yield embedder.embed(texts[first:number])
            first, size = number, 0
        size += len(_pieces(text))
    if texts:
        yield embedder.embed(texts[first:])


def embed_once(cache: Cache, embedder: Embedder, texts: Sequence[str], asker: Asker) -> list[list[float]]:
    """A server's vectors are paid for, so they go through the cache of answers."""
    if not isinstance(embedder, ServerEmbedder):
        return [vector.tolist() for vector in embedder.embed(texts)]
    cache.adopt(embedder.origin)
    digests = {text: embedder.origin.key(request_digest(embedder.name, text)) for text in texts}
    known = cache.recall(list(digests.values()), asker)
    missing = [text for text, digest in digests.items() if digest not in known]
    due = (digests[text] for text in missing)
    for vectors in embed_by_request(embedder, missing):
        fresh = {next(due): base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors}
        cache.keep(fresh, asker)
        known |= fresh
    return [np.frombuffer(base64.b64decode(known[digests[text]]), "<f4").tolist() for text in texts]


def _pieces(text: str) -> list[str]:
    if len(text.encode()) <= _PIECE_BYTES:
        return [text if text.strip() else "-"]  # servers refuse an empty input
    middle = text.rfind(" ", len(text) // 3, 2 * len(text) // 3) + 1 or len(text) // 2
    return _pieces(text[:middle]) + _pieces(text[middle:])
