"""Where a passage leads: by its names to their titles, definitions and other holders, and by its references."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from vysol_assets.index.passages import Passage
from vysol_assets.index.terms import STOP_WORDS, terms
from vysol_assets.index.words import Mask, Word
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.names import Name, Names, key_of, words_of
from vysol_assets.splitting.sentences import sentence_spans

_CAPITAL = r"\p{Lu}[\p{L}\p{M}\p{N}]+"
_CAPITALS = regex.compile(rf"\b{_CAPITAL}(?:[\s-](?:(?:of|the|for|de|von|van)\s){{0,2}}{_CAPITAL})*")
_MOST_NAMES = 30
_MOST_HOLDERS = 300  # a name that more passages hold leads nowhere in particular
_HOLDERS_TAKEN, _HOME_PASSAGES = 6, 2


class Hop(NamedTuple):
    target: int
    how: str  # title, definition, reference or name
    name: str
    rarity: float  # of the name, from 0 to 1
    bearing: float  # the share of the question that the sentence with the name holds


def hops_from(look: Look, names: Names, seed: int, passage: Passage, wanted: Mask) -> list[Hop]:
    """`wanted` tells which of the question's words are still to be found."""
    scope, finder = look.scope, look.scope.finder
    rest = list(zip(look.sought, (look.worth * wanted).tolist(), strict=True))
    asked = set(key_of(words_of(look.question.text)))
    met: dict[tuple[str, ...], tuple[float, str, Name]] = {}
    hops = []
    for start, end in sentence_spans(passage.text):
        sentence = passage.text[start:end]
        bearing = float(look.worth @ look.words_in(sentence))
        for words, name in _names_in(sentence, names):
            key = key_of(words)
            is_news = (name.defined or wanted.any()) and not asked.issuperset(set(key) - STOP_WORDS)
            if is_news and bearing >= met.get(key, (0,))[0]:
                met[key] = (bearing, " ".join(words), name)
        for offset, home in names.cited.get(seed, ()):
            if start <= offset - passage.start < end and seed not in home:
                title = scope.snapshot.sections[scope.snapshot.section[home[0]]].rpartition(" > ")[2]
                hops += [Hop(target, "reference", title, 1, bearing) for target in _best_of(look, home)]
    for bearing, written, name in sorted(met.values(), key=lambda each: -each[0])[:_MOST_NAMES]:
        spellings = {written, *name.forms}
        phrases = {tuple(terms(form, language)) for form in spellings for language in scope.snapshot.words.languages}
        sought = finder.seek(Word(tuple(sorted(phrases - {()}))))
        holders = finder.best(rest, _HOLDERS_TAKEN, sought)[0].tolist() if 1 < sought.holders <= _MOST_HOLDERS else []
        ways = dict.fromkeys(holders, "name")
        for how, homes in (("title", name.titled), ("definition", name.defined)):
            for home in (home for home in homes if seed not in home):
                ways |= dict.fromkeys([*_best_of(look, home), *(n for n in holders if n in home)], how)
        hops += [Hop(target, how, written, sought.rarity / finder.rarest, bearing) for target, how in ways.items()]
    return [hop for hop in hops if hop.target != seed and scope.admitted[hop.target]]


def _best_of(look: Look, home: range) -> set[int]:
    """Its first passage, and those most like the question."""
    return {
        home[0],
        *(home[at] for at in np.argsort(-look.likeness[home.start : home.stop], kind="stable")[:_HOME_PASSAGES]),
    }


def onward(look: Look, wanted: Mask, hop: Hop) -> str:
    """The question that is left, with the name in place of the words that led to it. A reference stands for nothing."""
    if hop.how == "reference":
        return look.question.text
    words, tokens = look.question.words, look.question.text.split()
    left = {asked.token for asked, is_wanted in zip(words, wanted, strict=True) if is_wanted}
    found = [(worth, asked.token) for asked, worth in zip(words, look.worth, strict=True) if asked.token not in left]
    gone = {token for _, token in found}
    content = sorted(left | gone)
    for first, last in pairwise(content):
        gone.update(range(first, last) if first in gone and last in gone else ())
    place = max(found, default=(0, len(tokens)))[1]
    return " ".join(
        hop.name if at == place else token for at, token in enumerate([*tokens, ""]) if at == place or at not in gone
    ).strip()


def _names_in(sentence: str, names: Names) -> Iterator[tuple[Sequence[str], Name]]:
    """A lone word in lower case is a name only where a text defines it."""
    for found in _CAPITALS.finditer(sentence):
        words = words_of(found[0])
        while words and words[0].lower() in STOP_WORDS and not words[0].isupper():
            del words[0]
        if len(words) > 1 or (words and found.start() > 1):
            yield words, Name()
    words = words_of(sentence)
    for start, end, name in names.find(words):
        if name.defined or end - start > 1 or not words[start].islower():
            yield words[start:end], name
