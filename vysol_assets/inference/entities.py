"""Named entities, by sentence, with offsets into the text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vysol_assets.inference.converted import load_converted
from vysol_assets.inference.names import LABELS, NameFinder
from vysol_assets.inference.phrases import Lexicon, Phrase, phrases_of
from vysol_assets.inference.prose import Word, readable, words_of
from vysol_assets.inference.runtime import in_parallel, once
from vysol_assets.inference.sentences import sentence_spans
from vysol_assets.inference.vocabulary import Vocabulary

REPOSITORY = "dslim/bert-base-NER"
_READINGS = 2  # how many of a phrase's occurrences in one text the model is asked about
_CONTEXT = 8  # words shown on each side of a phrase
_WINDOW = 50  # words; with _PIECES, this keeps a window inside the model's 512 tokens
_PIECES = 10


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    kind: str  # Person, Organization, Location or Other


class Sentence(NamedTuple):
    start: int
    end: int
    mentions: tuple[Mention, ...]


class _Key(NamedTuple):
    """What the occurrences of a phrase have in common. They share one verdict."""

    words: tuple[str, ...]
    opens: bool
    headline: bool


class _Window(NamedTuple):
    words: list[Word]
    phrases: list[Phrase]

    @property
    def first(self) -> int:
        return max(0, self.phrases[0].first - _CONTEXT)


class Recognizer:
    """Finds names in cased English. Safe to share between threads."""

    def __init__(self, repository: str = REPOSITORY) -> None:
        self.name: str = repository
        self._model = load_converted(repository)
        pieces, labels = (self._model.metadata[key].split("\n") for key in ("pieces", "labels"))
        self._vocabulary = Vocabulary(pieces, lowercase=False)
        self._lexicon = Lexicon(pieces)
        self._columns = [labels.index(label) for label in LABELS]

    def read(self, text: str) -> list[Sentence]:
        """The sentences that name something, in order. The result depends on `text` alone."""
        if text == text.lower():
            return []
        prose = readable(text)
        sentences = {}
        for span in sentence_spans(text):
            words = words_of(prose, *span)
            if phrases := list(phrases_of(words, self._lexicon)):
                sentences[span] = _Window(words, phrases)
        verdicts = self._verdicts(list(sentences.values()))
        found = (Sentence(*span, tuple(_mentions(sentence, verdicts))) for span, sentence in sentences.items())
        return [sentence for sentence in found if sentence.mentions]

    def _verdicts(self, sentences: list[_Window]) -> dict[_Key, list[tuple[int, int, str]]]:
        windows = list(self._windows(sentences))
        readings: dict[_Key, list[NDArray[np.float32]]] = defaultdict(list)
        examples = {}
        for window, tags in zip(windows, in_parallel(self._tag, windows), strict=True):
            for phrase in window.phrases:
                key = _key(window.words, phrase)
                readings[key].append(tags[phrase.first - window.first : phrase.last - window.first])
                examples[key] = phrase
        return {
            key: list(NameFinder(examples[key], key.words, np.mean(tags, axis=0), self._lexicon).names())
            for key, tags in readings.items()
        }

    def _windows(self, sentences: list[_Window]) -> Iterator[_Window]:
        """The stretches to show the model. Phrases close together share one."""
        asked: dict[_Key, int] = defaultdict(int)
        for words, phrases in sentences:
            group: list[Phrase] = []
            for phrase in phrases:
                key = _key(words, phrase)
                only_opens = phrase.opens and len(key.words) == 1 and self._lexicon.is_ordinary(key.words[0])
                if only_opens or asked[key] == _READINGS:
                    continue
                asked[key] += 1
                if group and (
                    phrase.first - group[-1].last > 2 * _CONTEXT
                    or phrase.last - group[0].first + 2 * _CONTEXT > _WINDOW
                ):
                    yield _Window(words, group)
                    group = []
                group.append(phrase)
            if group:
                yield _Window(words, group)

    def _tag(self, window: _Window) -> NDArray[np.float32]:
        """Each word's label probabilities, which the model gives at the word's first piece."""
        ids: list[int] = []
        positions = []
        for word in window.words[window.first : window.phrases[-1].last + _CONTEXT]:
            positions.append(len(ids) + 1)
            ids += self._vocabulary.encode(self._lexicon.spelling(word.text))[:_PIECES]
        logits = self._model.run(self._vocabulary.framed(ids))[positions][:, self._columns]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return probabilities


def _key(words: list[Word], phrase: Phrase) -> _Key:
    return _Key(tuple(word.text for word in words[phrase.first : phrase.last]), phrase.opens, phrase.headline)


def _mentions(sentence: _Window, verdicts: dict[_Key, list[tuple[int, int, str]]]) -> Iterator[Mention]:
    for phrase in sentence.phrases:
        key = _key(sentence.words, phrase)
        # A word that is a name in the middle of a sentence is one at the start of another.
        for first, last, kind in verdicts.get(_Key(key.words, False, False)) or verdicts.get(key, []):
            words = sentence.words[phrase.first + first : phrase.first + last]
            yield Mention(words[0].start, words[-1].end, " ".join(word.text for word in words), kind)


def name_key(name: str) -> str:
    """The form by which mentions merge: no case, compatibility forms, leading "the" or abbreviations' full stops."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    words = folded.replace("’", "'").split()
    while len(words) > 1 and words[0] == "the":
        del words[0]
    return " ".join(word.rstrip(".") or word for word in words) or name


@once
def load_recognizer() -> Recognizer:
    """The process's recognizer, downloaded and converted on first use."""
    return Recognizer()
