"""Finds the capitalized phrases that may be names, so that the model need read only around those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.inference.prose import HIDDEN, Word
from vysol_assets.inference.sentences import OPENERS, TITLES

PARTICLES = frozenset(
    [
        "de",
        "del",
        "della",
        "di",
        "da",
        "du",
        "des",
        "la",
        "le",
        "van",
        "von",
        "der",
        "den",
        "ter",
        "bin",
        "ibn",
        "al",
        "el",
        "upon",
    ]
)
_LINKS = PARTICLES | {"of", "the", "and", "for", "&"}
_NEVER_NAMES = {word.lower() for word in OPENERS} | set(
    [
        "o",
        "ah",
        "alas",
        "am",
        "are",
        "is",
        "was",
        "were",
        "be",
        "been",
        "has",
        "have",
        "had",
        "does",
        "can",
        "could",
        "shall",
        "should",
        "would",
        "must",
        "might",
        "me",
        "him",
        "them",
        "us",
        "of",
        "or",
        "nor",
        "about",
        "into",
        "over",
        "under",
        "between",
        "through",
        "without",
        "against",
        "until",
        "unless",
        "although",
        "though",
        "whether",
        "whose",
        "whom",
        "each",
        "every",
        "all",
        "any",
        "some",
        "both",
        "dear",
        "poor",
        "hi",
        "hello",
        "hey",
        "thanks",
        "ok",
        "okay",
        "please",
        "thou",
        "thee",
        "thy",
        "thine",
        "ye",
        "tis",
        "twas",
        "don",
        "doesn",
        "didn",
        "isn",
        "aren",
        "wasn",
        "weren",
        "won",
        "couldn",
        "wouldn",
        "shouldn",
        "haven",
        "hasn",
        "hadn",
        "ain",
        "shan",
        "mustn",
        "user",
        "assistant",
        "chapter",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
        "january",
        "february",
        "september",
        "october",
        "november",
        "december",
    ]
)
_ACRONYMS = {"US", "IT", "WHO"}
_OPENING_MARKS = frozenset("\"“‘'«(:|.!?-+•…")
_MAX_PHRASE = 12
_FIRST_WORD_ID = 1100  # single characters come before it; words follow, the most frequent first


class Phrase(NamedTuple):
    """Words `first` to `last` (exclusive) of a sentence: capitalized ones, and links such as "of the" between them."""

    first: int
    last: int
    opens: bool  # its first word would have a capital even if it were no name
    headline: bool  # so would all its words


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

    def spelling(self, word: str) -> str:
        """The form to show the model, which takes any word in capitals for an organization."""
        if word[0] == HIDDEN:
            return "it"
        if word.isupper() and len(word) > 1 and word not in _ACRONYMS:
            if word.lower() in _NEVER_NAMES or (word not in self._rank and self.is_ordinary(word)):
                return word.lower()
            if word not in self._rank and word.title().removesuffix(".") in self._rank:
                return word.title()
        return word.replace("’", "'")

    def is_capitalized(self, word: str) -> bool:
        """Whether it has a capital that could mark a name."""
        if word == word.lower() or "_" in word or "::" in word or len(word) > 40:
            return False
        return word in _ACRONYMS or (word.lower() not in _NEVER_NAMES and not self.spelling(word).islower())


def is_title(word: str) -> bool:
    """Whether it is a title or an initial, which belongs to the name after it."""
    bare = word.removesuffix(".")
    return bare.title() in TITLES or (len(bare) == 1 and bare != word)


def phrases_of(words: Sequence[Word], lexicon: Lexicon) -> Iterator[Phrase]:
    """The sentence's phrases, in order."""
    texts = [word.text for word in words]
    capital = [lexicon.is_capitalized(text) for text in texts]
    long_words = [text for text in texts if len(text) > 3 and text.isalpha()]
    headline = texts[-1:] not in (["."], ["!"], ["?"]) and not any(text.islower() for text in long_words)
    first = 0
    while first < len(texts):
        if not capital[first]:
            first += 1
            continue
        last = first + 1
        for ahead in range(first + 1, min(first + _MAX_PHRASE, len(texts))):
            if capital[ahead]:
                last = ahead + 1
            elif texts[ahead] not in _LINKS or ahead - last >= 2:
                break
        opens = first == 0 or texts[first - 1] in _OPENING_MARKS
        yield Phrase(first, last, opens and lexicon.is_word(texts[first]), headline and last - first > 1)
        first = last
