"""Sentence embeddings for semantic search."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vysol_assets.models.onnx.hub import model_file
from vysol_assets.models.onnx.runtime import Model, Vocabulary, in_parallel, once, read_pieces, windows

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WINDOW = 254  # the model is meant for at most 256 tokens, two of them control tokens


class Embedder:
    """Maps texts of any length to unit vectors. Safe to share between threads."""

    dimensions: int = 384

    def __init__(self) -> None:
        path = model_file(REPOSITORY, "onnx/model_quantized.onnx")
        self._model = Model(path, REPOSITORY)
        self._vocabulary = Vocabulary(read_pieces(REPOSITORY), lowercase=True)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        # Vectors from other weights are not comparable, whatever their repository is called.
        self.name: str = f"{REPOSITORY}@{digest[:12]}"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row a text. A row depends on its own text alone, and on all of it."""
        distinct = list(dict.fromkeys(texts))
        vectors = dict(zip(distinct, in_parallel(self._vector, distinct), strict=True))
        return np.array([vectors[text] for text in texts], dtype=np.float32).reshape(len(texts), self.dimensions)

    def _vector(self, text: str) -> NDArray[np.float64]:
        total = np.zeros(self.dimensions)
        for window in windows(self._vocabulary.encode(text), _WINDOW):
            total += self._model.run(self._vocabulary.framed(window)).sum(axis=0)
        return total / float(np.linalg.norm(total))


@once
def load_embedder() -> Embedder:
    """The process's embedder, downloaded on first use."""
    return Embedder()
