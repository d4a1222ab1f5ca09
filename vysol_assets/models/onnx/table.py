"""Embeddings with no network: a text's vector is the sum of its tokens' vectors, from a table that is made once.

Word order counts for nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vysol_assets.errors import VysolError
from vysol_assets.models.onnx.converted import cache_path
from vysol_assets.models.onnx.embedder import REPOSITORY, default_network, without_markup
from vysol_assets.models.onnx.hub import MODEL_NOT_SAVED, saving_problem
from vysol_assets.models.onnx.runtime import Model, Vocabulary, in_parallel, once, read_pieces

_VERSION = 1  # raise it when the table is made differently
_HALF_WEIGHT = 200  # the rank of the word that counts half as much as a rare one
_TOKENS_A_RUN, _TOKENS_AT_ONCE = 32, 4096


class TableEmbedder:
    """Maps texts of any length to unit vectors. Safe to share between threads."""

    def __init__(self, name: str, table: NDArray[np.float32], vocabulary: Vocabulary) -> None:
        self.name, self._table, self._vocabulary = name, table, vocabulary

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row a text. A row depends on its own text alone, and on all of it."""
        sums = np.zeros((len(texts), self._table.shape[1]), np.float32)
        for total, text in zip(sums, texts, strict=True):
            ids = self._vocabulary.encode(without_markup(text)) or [self._vocabulary.first]
            for first in range(0, len(ids), _TOKENS_AT_ONCE):
                total += self._table[ids[first : first + _TOKENS_AT_ONCE]].sum(axis=0)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def table_name(embedder: str) -> str:
    """Of the table made from this network, whose axes it keeps: a vector of one can be held against the other's."""
    return f"{embedder}.table{_VERSION}"


@once
def load_table() -> TableEmbedder:
    """The process's table of the default model, which is made on first use and kept in the model cache."""
    network, identity = default_network()
    name, pieces = table_name(identity), read_pieces(REPOSITORY)
    vocabulary = Vocabulary(pieces, lowercase=True)
    path = cache_path(name).with_suffix(".npy")
    if (table := _read(path)) is None:
        from filelock import FileLock

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if (table := _read(path)) is None:
                    table = token_table(Model(network, REPOSITORY), vocabulary, pieces)
                    with path.with_suffix(".partial").open("wb") as file:
                        np.save(file, table)
                    path.with_suffix(".partial").replace(path)
        except OSError as error:
            raise VysolError(saving_problem(error) or MODEL_NOT_SAVED, f"{path.parent} cannot be written") from None
    return TableEmbedder(name, table.astype(np.float32), vocabulary)


def token_table(model: Model, vocabulary: Vocabulary, pieces: Sequence[str]) -> NDArray[np.float16]:
    """What the model makes of each token alone, less what all have in common, and weighted by rarity.

    The axes stay the model's own. Principal components could turn with a processor's rounding, and then the tables of
    two machines would not agree.
    """
    vectors = np.concatenate(
        in_parallel(partial(_alone, model, vocabulary), list(batched(range(len(pieces)), _TOKENS_A_RUN)))
    )
    # The word list has single signs first, and then words from the most frequent down.
    ranks = np.maximum(np.arange(len(pieces)) - pieces.index("the"), 0) + 1
    ranks[[len(piece) == 1 and piece.isalnum() and not piece.isascii() for piece in pieces]] = len(pieces)
    ranks[[piece.isdecimal() and len(piece) == 1 for piece in pieces]] = _HALF_WEIGHT
    weights = ranks / (ranks + _HALF_WEIGHT)
    return np.asarray((vectors - vectors.mean(axis=0)) * weights[:, None], np.float16)


def _alone(model: Model, vocabulary: Vocabulary, tokens: Sequence[int]) -> NDArray[np.float32]:
    return np.asarray(model.run_together([vocabulary.framed([token]) for token in tokens]).mean(axis=1))


def _read(path: Path) -> NDArray[np.float16] | None:
    with suppress(OSError, ValueError, EOFError):  # absent or damaged
        return np.asarray(np.load(path))
    return None
