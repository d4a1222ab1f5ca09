"""Names by a model of the user's choice, read plainly: every sentence, in any script, with no rules of English.

No multilingual model has been tested.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import regex

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.words import HIDDEN, readable
from vysol_assets.models.onnx.checkpoint import Checkpoint
from vysol_assets.models.onnx.runtime import in_parallel, once
from vysol_assets.splitting.sentences import sentence_spans

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[[\w\xad]--[{_UNSPACED}_]]++"
# The tokenizer gives no offsets, so the text is cut into words first. Without spaces, a name may begin at any letter.
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|{_LETTERS}(?:-(?=\p{{Lu}}){_LETTERS})*|[^\s*_#\[\]{HIDDEN}]", regex.VERSION1
)
_KINDS = {
    **dict.fromkeys(("per", "pers", "person", "ps", "人名"), "Person"),
    **dict.fromkeys(
        ("loc", "location", "gpe", "fac", "facility", "city", "country", "lc", "地名", "施設名"), "Location"
    ),
    **dict.fromkeys(("org", "organization", "organisation", "corporation", "company", "og", "法人名"), "Organization"),
    **dict.fromkeys(("o", "date", "time", "money", "percent", "quantity", "ordinal", "cardinal", "number"), ""),
}

type _Word = tuple[int, int, list[int]]


class Tagger:
    """Safe to share between threads."""

    def __init__(self, name: str) -> None:
        checkpoint = Checkpoint(name)
        labels = checkpoint.config.get("id2label") or {}
        self._labels = [str(labels.get(str(number))) for number in range(len(labels))]
        if "O" not in self._labels:
            raise checkpoint.unsupported("does not label names: its config.json has no label O")
        self._model, self._vocabulary, self._window = checkpoint.network(), checkpoint.vocabulary, checkpoint.window
        if self._model.run(self._vocabulary.framed([])).shape != (2, len(labels)):
            raise checkpoint.unsupported("does not give a label for each token")
        self.name: str = f"{checkpoint.short_name}@{checkpoint.digest[:12]}"

    def names(self, text: str) -> list[Name]:
        """In order, none overlapping. The result depends on `text` alone."""
        prose = readable(text)
        windows = [window for span in sentence_spans(text) for window in self._windows(prose, *span)]
        return [
            Name(start, end, " ".join(prose[start:end].split()), kind)
            for window, labels in zip(windows, in_parallel(self._label, windows), strict=True)
            for start, end, kind in _names(window, labels)
            if any(map(str.isalpha, prose[start:end]))
        ]

    def _windows(self, prose: str, start: int, end: int) -> Iterator[list[_Word]]:
        window: list[_Word] = []
        size = 0
        for word in _WORD.finditer(prose, start, end):
            # With its space, which some tokenizers make part of the first piece.
            if ids := self._vocabulary.encode(f" {word[0]}")[: self._window]:
                if size + len(ids) > self._window:
                    yield window
                    window, size = [], 0
                window.append((*word.span(), ids))
                size += len(ids)
        yield from [window] if window else []

    def _label(self, window: Sequence[_Word]) -> list[str]:
        """A word has the label of its first piece, as in training."""
        best = self._model.run(self._vocabulary.framed([piece for *_, ids in window for piece in ids])).argmax(axis=1)
        firsts = accumulate((len(ids) for *_, ids in window[:-1]), initial=1)
        return [self._labels[best[first]] for first in firsts]


def _names(words: Sequence[_Word], labels: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    opened: tuple[int, int, str] | None = None
    last = ""
    for (start, end, _), label in zip(words, labels, strict=True):
        place, _, written = label.partition("-") if label[1:2] == "-" else ("I", "", label)
        kind = _KINDS.get(written.lower(), "Other")
        if opened and written == last and place in "IEL":
            opened = opened[0], end, kind
        else:
            yield from [opened] if opened else []
            opened = (start, end, kind) if kind else None
        last = written
    yield from [opened] if opened else []


@once
def load_tagger(name: str) -> Tagger:
    """The process's tagger of this hub repository or folder."""
    return Tagger(name)
