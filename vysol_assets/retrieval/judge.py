"""Asking the cross-encoder, with passages put as it reads them best."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from vysol_assets.index.passages import Passage
from vysol_assets.index.terms import terms
from vysol_assets.index.turns import spoken
from vysol_assets.index.words import Numbers
from vysol_assets.retrieval.look import neighbours
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.splitting.sentences import sentence_spans

type Judge = Callable[[str, Sequence[str]], np.ndarray]
"""Gives the cross-encoder's logit for a query and each text."""

UNRELATED = -11.0  # about the lowest logit

_SELF = re.compile(r"\b(?:I(?:['’](?:m|ve|d|ll))?|me|[Mm]y)\b")
_ENDINGS = {"i'm": " is", "i've": " has", "i'd": " would", "i'll": " will", "my": "'s"}
_LONGEST_CUE = 160
_SHORT = 400


def as_reported(scope: Scope, question: Question, numbers: Numbers) -> list[str]:
    """The model learned on encyclopedic text: it cannot tell who "I" is, and knows no file, heading or alias.

    A turn is put in the third person. It, or a short paragraph, follows the sentence before it if that is admitted.
    """
    snapshot = scope.snapshot
    near, together = neighbours(scope, numbers, np.array([-1]))
    passages, earlier = snapshot.passages(numbers.tolist()), snapshot.passages(near[:, 0].tolist())
    called = {position: name for (position, _), name in question.speakers.items()}
    names = "|".join(map(re.escape, {*called.values(), *(passage.speaker for passage in passages)} - {""}))
    greeting = re.compile(rf",? \b(?:{names})(?=[!,.?])|^(?:{names})[,!] ")
    asked = {term for each in question.words for phrase in each.word.phrases for term in phrase}

    def said(passage: Passage) -> str:
        return greeting.sub("", spoken(passage.text))

    texts = []
    for number, passage, before, follows in zip(numbers.tolist(), passages, earlier, together[:, 0], strict=True):
        *above, heading = passage.section.split(" > ")
        labels = [*scope.titles(scope.source_of(number)), passage.names.partition("\n")[0], *above]
        labels = [label for label in labels if not asked.isdisjoint(terms(label))]
        text = passage.text
        if passage.speaker:
            cue = _last_sentence(said(before))[-_LONGEST_CUE:] if follows and before.speaker else ""
            text = f"{cue} {_third_person(said(passage), called.get(int(snapshot.speaker[number]), passage.speaker))}"
        else:
            labels += [heading, passage.header]
            if narrator := next((name for section, name in question.narrators if number in section), None):
                text = _third_person(text, narrator)
            if follows and before.section == passage.section and len(text) < _SHORT:
                text = f"{_last_sentence(before.text)[-_LONGEST_CUE:]} {text}"
        if question.periods and passage.time:
            text += f" ({passage.time.day} {passage.time:%B %Y})"
        texts.append(glossed(question, ": ".join([*(each for each in labels if each not in text[:200]), text])))
    return texts


def glossed(question: Question, text: str) -> str:
    """With the question's own name for a thing before the first other name of it."""
    for alias, name in question.aliases.items():
        if name not in text and (found := re.search(rf"\b{re.escape(alias)}\b", text)):
            text = f"{text[: found.start()]}{name} ({alias}){text[found.end() :]}"
    return text


def _last_sentence(text: str) -> str:
    return "".join(text[start:end] for start, end in sentence_spans(text)[-1:])


def _third_person(text: str, speaker: str) -> str:
    text, changes = _SELF.subn(lambda word: speaker + _ENDINGS.get(word[0].lower().replace("’", "'"), ""), text)
    return text if changes else f"{speaker}: {text}"
