"""Reading a query: its words, and the speakers and dates that it names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vysol_assets.index.dates import Period, periods
from vysol_assets.index.terms import fragments, ideographs, spaced, terms
from vysol_assets.index.turns import ROLES, spoken
from vysol_assets.retrieval.scope import Scope

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could d did do does
    doing done during each for from had has have having he her hers herself him himself his how i if in into is it its
    itself just ll m many may me might much my of on or our ours re s she should so some such t than that the their
    theirs them themselves then there these they this those to too us ve very was we were what when where whether which
    while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

FRAMING = frozenset(
    terms(
        """according kind type sort mention describe discuss say tell thing likely recently ago often long way use get
        take make go give happen"""
    )
)
"""Words that frame a question more often than they appear in its answer."""

_IRREGULAR = """become became, begin began begun, bite bitten, blow blew blown, break broke broken, bring brought,
    build built, burn burnt, buy bought, catch caught, choose chose chosen, come came, deal dealt, die dying, dig dug,
    draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed,
    feel felt, fight fought, find found, flee fled, fly flew flown, forget forgot forgotten, forgive forgave forgiven,
    freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost,
    make made, mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, seek sought,
    sell sold, send sent, shake shook shaken, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, strike struck, swim swam swum,
    take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, win won, write wrote written,
    child children kid, foot feet, knife knives, life lives, man men, mouse mice, person people, tooth teeth,
    wife wives, woman women, mother mom mum, father dad, grandmother grandma, grandfather grandpa,
    favorite favourite fave fav, color colour, photo photograph picture pic, movie film"""

FORMS = {term: tuple(dict.fromkeys(forms)) for forms in map(terms, _IRREGULAR.split(",")) for term in forms}
"""For a stem, all the stems that count as the same word."""


_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"\b[A-Z][a-z]+\b")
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
    spoken: list[str]  # as it would be put within the conversation; empty if it names no speaker


def read_question(text: str, scope: Scope) -> Question:
    dated = periods(text) if scope.dated else []
    speakers = _speakers_named(text, scope)
    names = {word for name in speakers.values() if name.lower() not in ROLES for word in _WORD.findall(name)}
    # Speakers and dates are matched as such. In a turn, a speaker's name is mostly the other one's greeting.
    aside = " ".join([*names, *(text[period.start : period.end] for period in dated)])
    weights = dict.fromkeys(FRAMING, _LIGHT) | dict.fromkeys(terms(aside), max(_FAINT, scope.prose_share))
    words = {FORMS.get(term, (term,)): weights.get(term, 1.0) for term in terms(_content(text) or text)}
    for term in terms(fragments(text) if text.isascii() else " ".join(ideographs(text))):
        words.setdefault((term,), _LIGHT)
    phrase = terms(text)
    return Question(
        text,
        dict(list(words.items())[:_MOST_WORDS]),
        phrase if len(phrase) <= _LONGEST_PHRASE else [],
        speakers,
        dated,
        _as_spoken(text, names, dated) if names else [],
    )


def _speakers_named(text: str, scope: Scope) -> dict[tuple[int, int | None], str]:
    said = {word.lower() for word in _WORD.findall(spaced(text))} - STOP_WORDS
    said.update(name.lower() for name in _NAME.findall(text, 1))  # such as Will
    speakers: dict[tuple[int, int | None], str] = {
        (position, None): scope.speakers[position] for word in said for position in scope.names.get(word, ())
    }
    if any(name.lower() in ROLES for name in scope.speakers.values()):
        for name in [name for name in dict.fromkeys(_NAME.findall(text)) if name.lower() not in STOP_WORDS][:3]:
            speakers |= dict.fromkeys(_addressed_as(name, scope), name)
    return speakers


def _as_spoken(text: str, names: Collection[str], dated: Sequence[Period]) -> list[str]:
    """A name outweighs all else in an embedding, and people do not call themselves by theirs."""
    for period in sorted(dated, key=lambda period: -period.start):
        text = text[: period.start] + text[period.end :]
    name = f"(?:{'|'.join(map(re.escape, sorted(names)))})"
    named = re.compile(rf"\b{name}(?: (?:and )?{name})*\b(['’]s?)?|\b(his|her|their)\b", re.IGNORECASE)
    subject = _content(named.sub("", text))

    def voiced(person: str, possessive: str) -> str:
        return named.sub(lambda found: possessive if found.lastindex else person, text)

    return [voiced("I", "my"), voiced("you", "your"), subject] if subject else []


def _content(text: str) -> str:
    words = re.split(r"[\s'’]+", text)
    return " ".join(
        word for word in words if _is_acronym(word) or not STOP_WORDS.issuperset(_WORD.findall(word.lower()))
    )


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def _addressed_as(name: str, scope: Scope) -> list[tuple[int, int | None]]:
    """Where speakers are only roles, the one who goes by a name is the one who answers when it is called."""
    snapshot = scope.snapshot
    if name.lower() in scope.names:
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
