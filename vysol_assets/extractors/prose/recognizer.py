"""Named entities, with offsets into the text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vysol_assets.extractors import document
from vysol_assets.extractors.prose.names import LABELS, Evidence, Name, NameFinder, Usage
from vysol_assets.extractors.prose.phrases import Lexicon, Phrase, phrases_of
from vysol_assets.extractors.prose.words import Word, readable, words_of
from vysol_assets.models.onnx.converted import load_converted
from vysol_assets.models.onnx.runtime import Vocabulary, in_parallel, once, read_pieces
from vysol_assets.splitting.sentences import CHAT_STAMP, sentence_spans

REPOSITORY = "dslim/distilbert-NER"
_READINGS = 3  # how many of a phrase's occurrences in one text the model is asked about
_CONTEXT = 4  # words shown on each side of a phrase
_WINDOW = 50  # words; with _PIECES, this keeps a window inside the model's 512 tokens
_PIECES = 10
_WORDS_A_RUN = 100  # for one window alone, fetching the weights from memory takes longer than using them
# With no model: how likely a capitalized word is to be part of a name.
_OTHER, _MERE_CAPITAL, _RARE_WORD = LABELS.index("I-MISC"), 0.6, 0.9


class _Window(NamedTuple):
    words: list[Word]
    phrases: list[Phrase]

    @property
    def first(self) -> int:
        return max(0, self.phrases[0].first - _CONTEXT)

    @property
    def shown(self) -> list[Word]:
        return self.words[self.first : self.phrases[-1].last + _CONTEXT]


class Recognizer:
    """Finds names in cased English by their capitals alone, so most are of no kind. Safe to share between threads."""

    name = "capitals"

    def __init__(self, pieces: Sequence[str]) -> None:
        self._lexicon = Lexicon(pieces)

    def names(self, text: str) -> list[document.Name]:
        """In order. The result depends on `text` alone."""
        if text == text.lower():
            return []
        prose = readable(text)
        sentences = []
        for span in sentence_spans(text):
            words = words_of(prose, *span)
            chat_line = bool(CHAT_STAMP.match(text, span[0]))
            if phrases := list(phrases_of(words, self._lexicon, chat_line=chat_line)):
                sentences.append(_Window(words, phrases))
        verdicts = self._verdicts(sentences)
        return [name for sentence in sentences for name in _placed(sentence, verdicts)]

    def _verdicts(self, sentences: list[_Window]) -> dict[Usage, list[Name]]:
        uses = [(words, phrase) for words, phrases in sentences for phrase in phrases]
        speakers = {_usage(words, phrase) for words, phrase in uses if phrase.speaks}
        mid_sentence = {_usage(words, phrase) for words, phrase in uses if phrase.mid_sentence}
        definite = Counter(
            _usage(words, phrase)
            for words, phrase in uses
            if phrase.first and not phrase.headline and words[phrase.first - 1].text.lower() == "the"
        )
        verdicts = {}
        for usage, tags in self._readings(sentences).items():
            evidence = Evidence(np.mean(tags, axis=0), usage in speakers, usage in mid_sentence, definite[usage] > 1)
            verdicts[usage] = NameFinder(usage, evidence, self._lexicon).names()
        return _without_headings(verdicts)

    def _readings(self, sentences: list[_Window]) -> dict[Usage, list[NDArray[np.float32]]]:
        usages = dict.fromkeys(_usage(words, phrase) for words, phrases in sentences for phrase in phrases)
        return {usage: [self._guess(usage)] for usage in usages}

    def _guess(self, usage: Usage) -> NDArray[np.float32]:
        tags = np.zeros((len(usage.words), len(LABELS)), np.float32)
        for at, word in enumerate(usage.words):
            is_explained = usage.headline or (usage.opens and not at)
            if self._lexicon.is_ordinary(word) or not self._lexicon.is_capitalized(word):
                tags[at, _OTHER] = 0 if is_explained or word.islower() else _MERE_CAPITAL
            else:
                tags[at, _OTHER] = _RARE_WORD
        tags[:, 0] = 1 - tags[:, _OTHER]
        return tags


class ModelRecognizer(Recognizer):
    """Asks a model about each capitalized phrase."""

    def __init__(self, repository: str = REPOSITORY) -> None:
        self._model = load_converted(repository)
        pieces, labels = (self._model.metadata[key].split("\n") for key in ("pieces", "labels"))
        super().__init__(pieces)
        self.name = f"{repository}@{self._model.metadata['digest'][:12]}"
        self._vocabulary = Vocabulary(pieces, lowercase=False)
        self._columns = [labels.index(label) for label in LABELS]

    def _readings(self, sentences: list[_Window]) -> dict[Usage, list[NDArray[np.float32]]]:
        windows = list(self._windows(sentences))
        readings, runs = defaultdict(list), defaultdict(list)
        for window, reached in zip(windows, accumulate(len(window.shown) for window in windows), strict=True):
            runs[reached // _WORDS_A_RUN].append(window)
        tagged = chain.from_iterable(in_parallel(self._tag, list(runs.values())))
        for window, tags in zip(windows, tagged, strict=True):
            for phrase in window.phrases:
                rows = tags[phrase.first - window.first : phrase.last - window.first]
                readings[_usage(window.words, phrase)].append(rows)
        return readings

    def _windows(self, sentences: list[_Window]) -> Iterator[_Window]:
        """The stretches to show the model. Phrases close together share one."""
        asked: Counter[Usage] = Counter()
        for words, phrases in sentences:
            group: list[Phrase] = []
            for phrase in phrases:
                usage = _usage(words, phrase)
                only_opens = phrase.opens and len(usage.words) == 1 and self._lexicon.is_ordinary(usage.words[0])
                if only_opens or asked[usage] == _READINGS:
                    continue
                asked[usage] += 1
                if group and (
                    phrase.first - group[-1].last > 2 * _CONTEXT
                    or phrase.last - group[0].first + 2 * _CONTEXT > _WINDOW
                ):
                    yield _Window(words, group)
                    group = []
                group.append(phrase)
            if group:
                yield _Window(words, group)

    def _tag(self, windows: Sequence[_Window]) -> list[NDArray[np.float32]]:
        """Each word's label probabilities, which the model gives at the word's first piece."""
        ids: list[int] = []
        positions = []
        for window in windows:
            pieces = [self._vocabulary.encode(self._lexicon.spelling(word.text))[:_PIECES] for word in window.shown]
            positions.append(list(accumulate(map(len, pieces[:-1]), initial=len(ids) + 1)))
            ids += self._vocabulary.framed(list(chain.from_iterable(pieces)))
        logits = self._model.run(ids)[:, self._columns]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        tags = np.asarray(odds / odds.sum(axis=1, keepdims=True), dtype=np.float32)
        return [tags[each] for each in positions]


def _usage(words: list[Word], phrase: Phrase) -> Usage:
    return Usage(tuple(word.text for word in words[phrase.first : phrase.last]), phrase.opens, phrase.headline)


def _without_headings(verdicts: dict[Usage, list[Name]]) -> dict[Usage, list[Name]]:
    """The model takes most any heading in title case for the title of a work. Such a name needs prose to back it."""
    in_prose = {
        usage.words[name.first : name.last] for usage, names in verdicts.items() if not usage.headline for name in names
    }
    return {
        usage: [name for name in names if name.kind != "Other" or usage.words[name.first : name.last] in in_prose]
        for usage, names in verdicts.items()
    }


def _placed(sentence: _Window, verdicts: dict[Usage, list[Name]]) -> Iterator[document.Name]:
    for phrase in sentence.phrases:
        usage = _usage(sentence.words, phrase)
        # What is a name in the middle of a sentence is one at the start of another, and in a heading.
        for first, last, kind in verdicts.get(Usage(usage.words)) or verdicts.get(usage, []):
            words = sentence.words[phrase.first + first : phrase.first + last]
            spaced = (" " * (before.end < word.start) + word.text for before, word in pairwise(words))
            yield document.Name(words[0].start, words[-1].end, words[0].text + "".join(spaced), kind)


@once
def load_recognizer() -> Recognizer:
    """The process's recognizer, downloaded and converted on first use."""
    return ModelRecognizer()


@once
def load_fast_recognizer() -> Recognizer:
    """It needs only the model's word list."""
    return Recognizer(read_pieces(REPOSITORY))
