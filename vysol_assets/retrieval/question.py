"""Reading a query: its words, and the speakers and dates that it names."""

import re
from dataclasses import dataclass

import numpy as np

from vysol_assets.retrieval.dates import Period, periods
from vysol_assets.retrieval.english import FORMS, FRAMING, STOP_WORDS
from vysol_assets.retrieval.index.terms import fragments, ideographs, spaced, terms
from vysol_assets.retrieval.scope import Scope
from vysol_assets.retrieval.turns import ROLES, spoken

_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"\b[A-Z][a-z]+\b")
_WHEN = re.compile(r"\s*(?:when|how long|(?:in |on )?(?:what|which) (?:year|month|week|day|date))\b", re.IGNORECASE)
_MOST_WORDS = 200
_LONGEST_PHRASE = 40
_LIGHT = 0.3
_FAINT = 0.1
_ADDRESSES_READ = 30


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    words: dict[tuple[str, ...], float]  # the forms of each word, and its weight
    phrase: list[str]
    speakers: dict[tuple[int, int | None], str]  # the name of each, by position and, unless it is all, revision
    periods: list[Period]
    asks_when: bool


def read_question(text: str, scope: Scope) -> Question:
    dated = periods(text) if scope.dated else []
    said = {word.lower() for word in _WORD.findall(spaced(text))} - STOP_WORDS | set(
        map(str.lower, _NAME.findall(text)[1:])
    )
    speakers: dict[tuple[int, int | None], str] = {}
    for word in said & scope.names.keys():
        speakers |= {(position, None): scope.speakers[position] for position in scope.names[word]}
    if any(name.lower() in ROLES for name in scope.speakers.values()):
        for name in [name for name in dict.fromkeys(_NAME.findall(text)) if name.lower() not in STOP_WORDS][:3]:
            speakers |= dict.fromkeys(_addressed_as(name, scope), name)

    # Speakers and dates are matched as such. In the text, a speaker's name is mostly the other one's greeting.
    faint = {term for name in speakers.values() if name.lower() not in ROLES for term in terms(name)}
    faint.update(term for period in dated for term in terms(text[period.start : period.end]))
    plain = [word for word in spaced(text).replace("'", " ").replace("’", " ").split() if _WORD.search(word)]
    content = [word for word in plain if " ".join(_WORD.findall(word)).lower() not in STOP_WORDS or _is_acronym(word)]
    words: dict[tuple[str, ...], float] = {}
    for term in terms(" ".join(content or plain)):
        words[FORMS.get(term, (term,))] = _FAINT if term in faint else _LIGHT if term in FRAMING else 1.0
    for term in terms(fragments(text) if text.isascii() else " ".join(ideographs(text))):
        words.setdefault((term,), _LIGHT)
    phrase = terms(text)
    return Question(
        text,
        dict(list(words.items())[:_MOST_WORDS]),
        phrase if len(phrase) <= _LONGEST_PHRASE else [],
        speakers,
        dated,
        bool(_WHEN.match(text)),
    )


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def _addressed_as(name: str, scope: Scope) -> list[tuple[int, int | None]]:
    """Where speakers are only roles, the one who goes by a name is the one who answers when it is called."""
    snapshot = scope.snapshot
    if snapshot.words is None or name.lower() in scope.names:
        return []
    numbers, _ = snapshot.words.best({tuple(terms(name)): 1.0}, (), scope.admitted, _ADDRESSES_READ)
    call = re.compile(rf"(?:, |\b(?:Hey|Hi|Hello|Thanks|Wow|Bye),? ){name}[!,.?]")
    called: dict[int, list[int]] = {}
    for number, passage in zip(numbers.tolist(), snapshot.passages(numbers.tolist()), strict=True):
        if passage.speaker.lower() in ROLES and call.search(spoken(passage.text)):
            called.setdefault(int(snapshot.speaker[number]), []).append(number)
    if not called:
        return []
    caller, calls = max(called.items(), key=lambda entry: len(entry[1]))
    if len(calls) < 3 or len(calls) < 0.8 * sum(map(len, called.values())):
        return []
    others = [at for at, role in scope.speakers.items() if at != caller and role.lower() in ROLES]
    revisions = np.unique(snapshot.revision[calls]).tolist()
    return [(other, None if len(revisions) > 2 else revision) for other in others for revision in revisions]
