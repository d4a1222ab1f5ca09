"""Finds the capitalized phrases that may be names, so that the model need read only around those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.extractors.prose.words import (
    ACRONYMS,
    HIDDEN,
    LINKS,
    MINOR,
    NEVER_NAMES,
    NUMBERED,
    SHOUTED,
    SPEECH,
    TITLES,
    Word,
)

_OPENING_MARKS = frozenset("\"“‘'«(:|.!?-+•…")
_CLOSING_QUOTES = frozenset("\"”’'»")
_MAX_PHRASE = 12
_FIRST_WORD_ID = 1100  # single characters come before it; words follow, the most frequent first


class Phrase(NamedTuple):
    """Words `first` to `last` (exclusive) of a sentence: capitalized ones, and links such as "of the" between them."""

    first: int
    last: int
    opens: bool  # its first word may have a capital only because it comes first
    headline: bool  # its sentence is in title case
    mid_sentence: bool  # neither its place nor title case explains its last capital
    speaks: bool  # it stands before a chat line's colon, or between a quotation and a verb such as "said"


class Lexicon:
    """Tells ordinary words from names by their frequency in the cased model's own word list."""

    def __init__(self, pieces: Sequence[str]) -> None:
        self._rank = {piece: max(number - _FIRST_WORD_ID, 1) for number, piece in enumerate(pieces)}

    def is_word(self, word: str) -> bool:
        """Whether it is also written in lower case, as "Witch" and "Bank" are."""
        return word.lower() in self._rank

    def is_ordinary(self, word: str) -> bool:
        """Whether it is far more often written in lower case: true of "Having", not of "Victor" or "Rose"."""
        lower, capital = self._rank.get(word.lower()), self._rank.get(word.title())
        return lower is not None and (capital is None or lower * 1.5 < capital)

    def is_coined(self, word: str) -> bool:
        """Whether it is shaped like a name, and is no word that the model knows nor a form of one."""
        if len(word) < 4 or not (word.isalpha() and word.istitle()) or word in self._rank:
            return False
        stems = [word.removesuffix(ending) for ending in ("s", "d", "es", "ed", "ing", "ly")]
        return not any(self.is_word(stem) or self.is_word(f"{stem}e") for stem in stems)

    def spelling(self, word: str) -> str:
        """The form to show the model, which takes any word in capitals for an organization."""
        if word[0] == HIDDEN:
            return "it"
        if word.isupper() and len(word) > 1 and word not in ACRONYMS:
            known = word in self._rank
            if word in SHOUTED or word.lower() in NEVER_NAMES or (not known and self.is_ordinary(word)):
                return word.lower()
            if not known and word.title().removesuffix(".") in self._rank:
                return word.title()
        return word.replace("’", "'")

    def is_capitalized(self, word: str) -> bool:
        """Whether it has a capital that could mark a name."""
        if word == word.lower() or "_" in word or "::" in word or len(word) > 40:
            return False
        if word[0] in "'’" or word.lower().endswith(("n't", "n’t")):
            return False
        return word in ACRONYMS or (word.lower() not in NEVER_NAMES and not self.spelling(word).islower())


def is_title(word: str) -> bool:
    """Whether it is a title or an initial, which belongs to the name after it."""
    bare = word.removesuffix(".")
    return bare.title() in TITLES or (len(bare) == 1 and bare != word)


def phrases_of(words: Sequence[Word], lexicon: Lexicon, *, chat_line: bool) -> Iterator[Phrase]:
    """The sentence's phrases, in order."""
    texts = [word.text for word in words]
    capital = [
        lexicon.is_capitalized(text) and not (text in NUMBERED and _is_number(after))
        for text, after in zip(texts, [*texts[1:], ""], strict=False)
    ]
    headline = texts[-1:] not in (["."], ["!"], ["?"]) and not any(t.islower() and t not in MINOR for t in texts)
    last = 0
    for first in range(len(texts)):
        if first < last or not capital[first]:
            continue
        last = first + 1
        for ahead in range(first + 1, min(first + _MAX_PHRASE, len(texts))):
            if capital[ahead]:
                last = ahead + 1
            elif texts[ahead] not in LINKS or ahead - last >= 2:
                break
        if (chat_line and first == 0 and texts[last : last + 1] == [":"]) or _is_quoted(texts, first, last):
            yield Phrase(first, last, opens=False, headline=False, mid_sentence=False, speaks=True)
        else:
            several = last - first > 1
            leads = first == 0 or texts[first - 1] in _OPENING_MARKS
            opens = leads and (several or lexicon.is_word(texts[first]))
            mid_sentence = not headline and (several or not leads)
            yield Phrase(first, last, opens, headline and several, mid_sentence, speaks=False)


def _is_number(word: str) -> bool:
    bare = word.removesuffix(".")
    return bare[:1].isdigit() or (len(bare) == 1 and bare.isupper())


def _is_quoted(texts: list[str], first: int, last: int) -> bool:
    """As in `“Go,” said the Queen.` or `“Go,” the Queen said.`"""
    before = [text for text in texts[max(0, first - 3) : first] if text != "the"]
    after = texts[last] if last < len(texts) else "."
    if before and before[-1] in _CLOSING_QUOTES:
        return after in SPEECH
    return len(before) > 1 and before[-1] in SPEECH and before[-2] in _CLOSING_QUOTES and after[0] not in "'’"
