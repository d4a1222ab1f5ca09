"""Passages as the cross-encoder reads them. It learned on encyclopedic text, and cannot tell who "I" is."""

import re

import numpy as np

from vysol_assets.retrieval.index.words import Numbers
from vysol_assets.retrieval.passages import Passage
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.retrieval.signals import neighbours
from vysol_assets.retrieval.turns import spoken
from vysol_assets.splitting.sentences import sentence_spans

_SELF = re.compile(r"\b(?:I(?:['’](?:m|ve|d|ll))?|me|[Mm]y)\b")
_ENDINGS = {"i'm": " is", "i've": " has", "i'd": " would", "i'll": " will", "my": "'s"}
_LONGEST_CUE = 160


def as_reported(scope: Scope, question: Question, numbers: Numbers) -> list[str]:
    """A turn is put in the third person, after the last sentence of the turn before it if that is admitted."""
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
