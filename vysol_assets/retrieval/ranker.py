"""Ranking passages: candidates from words, vectors and dates; a weighted sum of signals; then the cross-encoder."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vysol_assets.index.pages import Codes
from vysol_assets.index.passages import Passage
from vysol_assets.index.turns import spoken
from vysol_assets.index.words import Mask, Numbers, Scores
from vysol_assets.retrieval import signals
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.retrieval.signals import Signals, neighbours
from vysol_assets.splitting.sentences import sentence_spans

_SELF = re.compile(r"\b(?:I(?:['’](?:m|ve|d|ll))?|me|[Mm]y)\b")
_ENDINGS = {"i'm": " is", "i've": " has", "i'd": " would", "i'll": " will", "my": "'s"}
_LONGEST_CUE = 160


type Judge = Callable[[Sequence[str]], np.ndarray]
"""Gives the cross-encoder's logit for each text."""

_CANDIDATES = 150
_TIMELY = 0.3
_CHARACTERS_JUDGED = 20_000  # some 100 turns, or 40 paragraphs
_JUDGED = 0.3  # the weight of a logit of the cross-encoder

# A score is about the logarithm of the odds that a passage is wanted, for each character that it takes.
TURN_WEIGHTS = {
    "words": 3.4,
    "words_before": 1.5,
    "words_after": 1.1,
    "words_two_away": 1.0,
    "words_nearby": 1.8,
    "meaning": 3.3,
    "meaning_before": 1.5,
    "meaning_after": 1.4,
    "meaning_two_away": 0.7,
    "meaning_nearby": 1.6,
    "speaker": 3.2,
    "speaker_nearby": 1.5,
    "timely": 5.0,
    "short": -0.7,
    "long": -0.5,
    "turn": -1.5,
}
PROSE_WEIGHTS = {"words": 4.5, "words_nearby": 1.0, "meaning": 3.5, "meaning_nearby": 1.0, "timely": 4.0}
_WORDS_BESIDE_MEANING = 0.55  # in turns, the two say much the same
_EVENING_OUT = 0.75  # a weak match is worth more than its share of the best BM25


def as_reported(scope: Scope, question: Question, numbers: Numbers) -> list[str]:
    """As the cross-encoder should read them: it learned on encyclopedic text, and cannot tell who "I" is.

    A turn is put in the third person, after the last sentence of the turn before it if that is admitted.
    """
    snapshot = scope.snapshot
    near, together = neighbours(scope, numbers, np.array([-1]))
    passages, earlier = snapshot.passages(numbers.tolist()), snapshot.passages(near[:, 0].tolist())
    called = {position: name for (position, _), name in question.speakers.items()}
    names = "|".join(map(re.escape, {*called.values(), *(passage.speaker for passage in passages)} - {""}))
    greeting = re.compile(rf",? \b(?:{names})(?=[!,.?])|^(?:{names})[,!] ")

    def said(passage: Passage) -> str:
        return greeting.sub("", spoken(passage.text))

    texts = []
    for number, passage, before, follows in zip(numbers, passages, earlier, together[:, 0], strict=True):
        text = passage.in_context()
        if passage.speaker:
            cue = _last_sentence(said(before))[-_LONGEST_CUE:] if follows and before.speaker else ""
            text = f"{cue} {_third_person(said(passage), called.get(int(snapshot.speaker[number]), passage.speaker))}"
        if question.periods and passage.time:
            text += f" ({passage.time.day} {passage.time:%B %Y})"
        texts.append(text)
    return texts


def _last_sentence(text: str) -> str:
    return "".join(text[start:end] for start, end in sentence_spans(text)[-1:])


def _third_person(text: str, speaker: str) -> str:
    text, changes = _SELF.subn(lambda word: speaker + _ENDINGS.get(word[0].lower().replace("’", "'"), ""), text)
    return text if changes else f"{speaker}: {text}"


@dataclass(frozen=True, slots=True)
class Ranked:
    """Passages, best first."""

    numbers: Numbers
    scores: Scores
    signals: Signals

    @classmethod
    def empty(cls) -> "Ranked":
        return cls(np.zeros(0, np.int64), np.zeros(0), {})

    def sorted(self) -> "Ranked":
        order = np.lexsort((self.numbers, -self.scores))
        return Ranked(self.numbers[order], self.scores[order], {name: s[order] for name, s in self.signals.items()})


def rank(scope: Scope, question: Question, *, words: bool, codes: Codes | None, wanted: int) -> Ranked:
    """`codes` holds the question's vector, and then any that turns are to be held against instead."""
    snapshot, admitted = scope.snapshot, scope.admitted
    depth = max(_CANDIDATES, wanted)
    named = signals.said_by_named(scope, question)
    dense: Signals = {}  # these cover the whole index
    found = [np.zeros(0, np.int64)]
    if words:
        dense["words"] = _by_words(scope, question.words, question.phrase, named, 2 * depth)
        found.append(_highest(dense["words"] + named, np.flatnonzero(dense["words"]), depth))
    if codes is not None:
        usable = admitted & snapshot.embedded
        apart = usable & snapshot.is_turn if len(codes) > 1 else np.zeros_like(usable)
        cosines = snapshot.similarities(codes[:1], usable & ~apart)
        if apart.any():
            cosines = np.where(apart, snapshot.similarities(codes[1:], apart), cosines)
        dense["meaning"] = signals.standardized(cosines, usable)
        found.append(_highest(dense["meaning"] + named / 2, np.flatnonzero(usable), depth))
    elif named.any():  # no word may match, and then the best guess is the most that they have told
        found.append(_highest(snapshot.end - snapshot.start, np.flatnonzero(named), depth))
    timely = signals.timeliness(scope, question) if question.periods else np.zeros(0)
    if len(timely):
        found.append(_highest(sum(dense.values(), timely + named), np.flatnonzero(timely > _TIMELY), depth))
    numbers = np.unique(np.concatenate(found))
    near, together = signals.neighbours(scope, numbers[snapshot.is_turn[numbers]], np.arange(-2, 3))
    numbers = np.union1d(numbers, near[together & snapshot.is_turn[near]])

    known: Signals = {"timely": timely[numbers]} if len(timely) else {}
    for name, values in dense.items():
        known |= signals.spread(name, scope, numbers, values)
    if snapshot.is_turn[numbers].any():
        known |= signals.lengths(scope, numbers) | signals.spread("speaker", scope, numbers, named)
    return _weighed(scope, numbers, known)


def _by_words(
    scope: Scope, words: Mapping[tuple[str, ...], float], phrase: Sequence[str], named: Mask, depth: int
) -> Scores:
    """BM25 as a share of the best. The conversations of those who are named are searched once more, on their own."""
    snapshot, shares = scope.snapshot, np.zeros(scope.snapshot.count)
    masks = [scope.admitted]
    if named.any():
        theirs = scope.admitted & np.isin(snapshot.revision, np.unique(snapshot.revision[named]))
        masks += [] if np.array_equal(theirs, scope.admitted) else [theirs]
    for mask in masks:
        hits, scores = snapshot.words.best(words, phrase, mask, depth)
        shares[hits] = (scores / scores.max(initial=1e-9)) ** _EVENING_OUT
    return shares


def rerank(scope: Scope, question: Question, ranked: Ranked, judge: Judge) -> Ranked:
    """Those beyond the leading passages keep their scores, as does a leading one that the judge thinks little of."""
    lengths = scope.snapshot.end[ranked.numbers] - scope.snapshot.start[ranked.numbers]
    leading = ranked.numbers[np.cumsum(np.maximum(lengths, 200)) <= _CHARACTERS_JUDGED]
    if len(leading) < 2:
        return ranked
    logits = judge(as_reported(scope, question, leading))
    scores = ranked.scores.copy()
    scores[: len(leading)] += _JUDGED * (logits - np.quantile(logits, 0.25))
    return Ranked(ranked.numbers, scores, ranked.signals).sorted()


def _weighed(scope: Scope, numbers: Numbers, known: Signals) -> Ranked:
    as_turn, as_prose = np.zeros((2, len(numbers)))
    for name, values in known.items():
        share = _WORDS_BESIDE_MEANING if "meaning" in known and name.startswith("words") else 1.0
        as_turn += TURN_WEIGHTS.get(name, 0.0) * share * values
        as_prose += PROSE_WEIGHTS.get(name, 0.0) * values
    return Ranked(numbers, np.where(scope.snapshot.is_turn[numbers], as_turn, as_prose), known).sorted()


def _highest(scores: Scores | Numbers, among: Numbers, count: int) -> Numbers:
    return among if len(among) <= count else among[np.argpartition(-scores[among], count)[:count]]
