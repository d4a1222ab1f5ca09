"""Reading a query: its words in all their forms, and the codes, sections, speakers and dates that it names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vysol_assets.index.terms import (
    CODE,
    STOP_WORDS,
    code_terms,
    content_words,
    ideographs,
    inner_terms,
    language_of,
    parts,
    plain,
    spaced,
    terms,
    unaccented,
)
from vysol_assets.index.turns import ROLES, spoken
from vysol_assets.index.words import Word
from vysol_assets.retrieval.addresses import Address, addresses
from vysol_assets.retrieval.names import Name, Names, key_of, words_of
from vysol_assets.retrieval.scope import Scope
from vysol_assets.splitting.dates import Period, days_in_figures, periods

_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"\b[A-Z][a-z]+\b")
_MOST_WORDS = 64
_SIGNIFICANT = re.compile(r"[0-9]|[@/_\\]|::|\w\w\.\w\w")  # not "well-known" or "U.S."
_LIGHT = 0.3
_CALLS_READ = 30


class Asked(NamedTuple):
    word: Word
    weight: float
    token: int  # its place among the question's parts between spaces
    exactly: re.Pattern[str] | None = None  # for a code: its spellings, and no permutation
    is_aside: bool = False  # it names a speaker or a date, which a turn has without saying so


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    words: list[Asked]
    pairs: list[Word]  # words that follow each other
    titles: list[tuple[list[range], set[int]]]  # the passages under each title that it names, and the title's tokens
    aliases: dict[str, str]  # for other forms of its names, the form that it uses
    narrators: list[tuple[range, str]]  # the sections in which one whom it names is "I"
    addresses: list[Address]
    speakers: dict[tuple[int, int | None], str]  # the name of each, by position and, unless it is all, revision
    periods: list[Period]
    spoken: list[str]  # as it would be put within the conversation; empty if it names no speaker


def read_question(text: str, scope: Scope, known: Names) -> Question:
    dated = [*periods(text), *days_in_figures(text)] if scope.dated else []
    speakers = _speakers_named(text, scope)
    names = {word for name in speakers.values() if name.lower() not in ROLES for word in _WORD.findall(name)}
    aside = set(words_of(" ".join([*names, *(text[period.start : period.end] for period in dated)]).lower()))
    wording = _Wording(text, scope, known, aside)
    voiced = _as_spoken(text, names, dated) if names else []
    named = (wording.titles, wording.aliases, wording.narrators)
    return Question(text, wording.asked(), wording.pairs(), *named, addresses(text), speakers, dated, voiced)


class _Wording:
    """A question's words are known by their places in `_words`."""

    def __init__(self, text: str, scope: Scope, known: Names, aside: set[str]) -> None:
        self._text, self._scope, self._aside = text, scope, aside
        self._tokens = [plain(token) for token in text.split()]
        placed = [(at, word) for at, token in enumerate(self._tokens) for word in words_of(_without_numbers(token))]
        self._token_of, self._words = [at for at, _ in placed], [word for _, word in placed]
        self._codes = [
            (at, code) for at, each in enumerate(self._tokens) for code in CODE.findall(each) if code.isascii()
        ]
        kept = set(content_words((word.lower() for word in self._words), language_of(text))) - STOP_WORDS
        self._content = [n for n, word in enumerate(self._words) if word.lower() in kept or _is_acronym(word)]
        self._other_forms: dict[int, list[str]] = defaultdict(list)
        self._unsaid: dict[int, list[range]] = defaultdict(list)
        self.titles: list[tuple[list[range], set[int]]] = []
        self.aliases: dict[str, str] = {}
        self.narrators: list[tuple[range, str]] = []
        for start, end, name in known.find(self._words):
            if inside := [n for n in self._content if start <= n < end]:
                self._add_name(name, self._words[start:end], inside)

    def asked(self) -> list[Asked]:
        """The weightiest first. Stop words count only where there is nothing else."""
        places = self._content or (() if self._codes else range(len(self._words)))
        asked = [each for n in places for each in self._word(n)]
        for at, code in self._codes:
            if _SIGNIFICANT.search(code):
                as_filed = [code.replace(".", "")] if re.fullmatch(r"\d\d\.\d{3}", code) else []  # 23.501 is 23501-h90
                asked.append(Asked(self._sought(code, more=[*code_terms(code), *as_filed]), 1.0, at, _spellings(code)))
        distinct = {
            each.word.phrases: each for each in sorted(asked, key=lambda each: each.weight) if each.word.phrases
        }
        return sorted(distinct.values(), key=lambda each: (-each.weight, each.token))[:_MOST_WORDS]

    def pairs(self) -> list[Word]:
        stretches = (self._words[first : last + 1] for first, last in pairwise(self._content) if last - first <= 3)
        pairs = [" ".join(words) for words in stretches if self._aside.isdisjoint(key_of(words))]
        return [self._sought(pair) for pair in pairs[:_MOST_WORDS] or [self._text] * (len(self._words) > 1)]

    def _add_name(self, name: Name, words: Sequence[str], inside: Sequence[int]) -> None:
        """A form that shares a word with the question's is found by that word."""
        own = set(key_of(words))
        forms = [form for form in name.forms if own.isdisjoint(key_of(words_of(form)))]
        self.aliases |= dict.fromkeys(forms, " ".join(words))
        self.narrators += [(section, " ".join(words)) for section in name.narrated]
        self.titles += [(name.titled, {self._token_of[n] for n in inside})] if name.titled else []
        for n in inside:
            self._other_forms[n] += forms
            self._unsaid[n] += [*name.implied, *name.narrated]

    def _word(self, n: int) -> Iterator[Asked]:
        """The word, and more lightly its parts."""
        word, at, pieces = self._words[n], self._token_of[n], parts(self._words[n])
        compounds = [code for there, code in self._codes if there == at and not _SIGNIFICANT.search(code)]
        joined = [*(term for code in compounds for term in code_terms(code)), *inner_terms(self._tokens[at])]
        for following in self._words[n + 1 : n + 2]:
            if word.isascii() and word[-1].isdigit() != following[0].isdigit():
                joined += code_terms(word + following)  # KX 450
        forms = (word, " ".join(pieces) or word, *self._other_forms[n])
        yield Asked(
            self._sought(*forms, more=joined, meant=self._unsaid[n]), 1.0, at, None, word.lower() in self._aside
        )
        for piece in pieces if len(pieces) > 1 else ideographs(word):
            yield Asked(self._sought(piece), _LIGHT, at)

    def _sought(self, *forms: str, more: Iterable[str] = (), meant: Sequence[range] = ()) -> Word:
        spellings = {spelling for form in forms for spelling in (form, unaccented(form))}
        languages = self._scope.snapshot.words.languages
        phrases = {tuple(terms(spelling, language)) for spelling in spellings for language in languages} - {()}
        single = {phrase[0] for phrase in phrases if len(phrase) == 1}.union(more)
        return Word(tuple(sorted(phrases | {(term,) for term in single})), self._scope.going_by(single, meant))


def _without_numbers(token: str) -> str:
    """The parts of 2.4.1 would find 1.4.2."""
    return CODE.sub(lambda code: code[0] if re.search(r"[^\W0-9]", code[0]) else " ", token)


def _spellings(code: str) -> re.Pattern[str]:
    """A sign must be the same between digits, in an address and in a path. Elsewhere it may be another, or none."""
    written = re.sub(r"(?<![0-9])[-_.]|[-_.](?![0-9])", " ", code)
    pattern = r"[-_.\s]?".join(map(re.escape, written.split()))
    return re.compile(rf"(?<![^\W_])(?<![0-9]\.){pattern}(?![^\W_]|\.[0-9])", re.IGNORECASE)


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
    for start, end in sorted({(period.start, period.end) for period in dated}, reverse=True):
        text = text[:start] + text[end:]
    name = f"(?:{'|'.join(map(re.escape, sorted(names)))})"
    named = re.compile(rf"\b{name}(?: (?:and )?{name})*\b(['’]s?)?|\b(his|her|their)\b", re.IGNORECASE)
    subject = _content(named.sub("", text))

    def voiced(person: str, possessive: str) -> str:
        return named.sub(lambda found: possessive if found.lastindex else person, text)

    return [voiced("I", "my"), voiced("you", "your"), subject] if subject else [text]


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
    numbers, _ = scope.finder.best([(scope.finder.seek(Word((tuple(terms(name)),))), 1.0)], _CALLS_READ)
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
