"""Sentence embeddings for semantic search.

Prefixes such as E5's `query:` are not added.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vysol_assets.models.onnx.checkpoint import Checkpoint
from vysol_assets.models.onnx.hub import model_file
from vysol_assets.models.onnx.runtime import Model, Vocabulary, in_parallel, once, read_pieces, windows

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WINDOW = 254  # the model is meant for at most 256 tokens, two of them control tokens
# Markdown's signs and the targets of its links are a sixth of a specification's tokens, and say nothing of its meaning.
_MARKUP = re.compile(r"(?<=\])\([^\s()]{1,300}\)|[`*_|#{}\[\]<>=~\\^]|[-+]{2,}")
_BY_FIRST, _BY_MEAN = "pooling_mode_cls_token", "pooling_mode_mean_tokens"


class Embedder:
    """Maps texts of any length to unit vectors. Safe to share between threads."""

    def __init__(self, name: str, model: Model, vocabulary: Vocabulary, window: int, by_first: bool = False) -> None:
        """Vectors are comparable only under one `name`. `by_first` pools by the first token, and not by the mean."""
        self.name, self._model, self._vocabulary = name, model, vocabulary
        self._window, self._by_first = window, by_first
        self.dimensions: int = model.run(vocabulary.framed([])).shape[-1]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row a text. A row depends on its own text alone, and on all of it."""
        distinct = list(dict.fromkeys(texts))
        vectors = dict(zip(distinct, in_parallel(self._vector, distinct), strict=True))
        return np.array([vectors[text] for text in texts], dtype=np.float32).reshape(len(texts), self.dimensions)

    def _vector(self, text: str) -> NDArray[np.float64]:
        total = np.zeros(self.dimensions)
        for window in windows(self._vocabulary.encode(without_markup(text)), self._window):
            output = np.atleast_2d(self._model.run(self._vocabulary.framed(window)))  # some networks pool by themselves
            total += output[0] if self._by_first else output.sum(axis=0)
        return total / float(np.linalg.norm(total))


def without_markup(text: str) -> str:
    return _MARKUP.sub(" ", text)


def load_embedder(name: str | None = None) -> Embedder:
    """The process's embedder of a hub repository or a folder, downloaded on first use."""
    return _default() if name is None or name == REPOSITORY else _named(name)


def default_network() -> tuple[Path, str]:
    """The default model's file, and the name of its vectors."""
    path = model_file(REPOSITORY, "onnx/model_quantized.onnx")
    with path.open("rb") as file:
        return path, f"{REPOSITORY}@{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


@once
def _default() -> Embedder:
    path, name = default_network()
    return Embedder(name, Model(path, REPOSITORY), Vocabulary(read_pieces(REPOSITORY), lowercase=True), _WINDOW)


@once
def _named(name: str) -> Embedder:
    checkpoint = Checkpoint(name)
    modes = {key for key, value in checkpoint.settings("1_Pooling/config.json").items() if "_mode_" in key and value}
    steps = {str(module.get("type")).rpartition(".")[2] for module in checkpoint.settings("modules.json")}
    if "".join(checkpoint.config.get("architectures") or ()).endswith("Classification"):
        raise checkpoint.unsupported("is a classifier, and gives no embeddings")
    if len(modes) > 1 or modes - {_BY_FIRST, _BY_MEAN} or steps - {"Transformer", "Pooling", "Normalize"}:
        raise checkpoint.unsupported("pools otherwise than by the mean or the first token")
    identity = f"{checkpoint.short_name}@{checkpoint.digest[:12]}{'.cls' if _BY_FIRST in modes else ''}"
    return Embedder(identity, checkpoint.network(), checkpoint.vocabulary, checkpoint.window, _BY_FIRST in modes)
