"""Scores how well passages answer a query, with a cross-encoder."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vysol_assets.models.onnx.converted import load_converted
from vysol_assets.models.onnx.runtime import Vocabulary, in_parallel, once, windows

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_QUERY_WINDOW = 128
_PASSAGE_WINDOW = 128  # the model learned on short passages, and overlooks an answer late in a long one
_OVERLAP = 32  # so that a sentence on the edge between two windows is whole in one


class Reranker:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._model = load_converted(REPOSITORY)
        self._vocabulary = Vocabulary(self._model.metadata["pieces"].split("\n"), lowercase=True)

    def score(self, query: str, passages: Sequence[str]) -> NDArray[np.float32]:
        """One logit a passage, from about -11 (unrelated) to 11. A long passage scores as its best window."""
        questions = [self._vocabulary.framed(ids) for ids in windows(self._vocabulary.encode(query), _QUERY_WINDOW)]
        return np.array(in_parallel(lambda passage: self._score(questions, passage), passages), dtype=np.float32)

    def _score(self, questions: list[list[int]], passage: str) -> float:
        parts = windows(self._vocabulary.encode(passage), _PASSAGE_WINDOW)
        parts = [before[-_OVERLAP:] + part for before, part in zip([[], *parts], parts, strict=False)]
        best = [max(self._logit(question, part) for part in parts) for question in questions]
        return sum(best) / len(best)

    def _logit(self, question: list[int], part: list[int]) -> float:
        return float(self._model.run([*question, *part, self._vocabulary.separator], second_from=len(question))[0])


@once
def load_reranker() -> Reranker:
    """The process's reranker, downloaded and converted on first use."""
    return Reranker()
