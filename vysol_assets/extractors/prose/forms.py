"""Each way in which a source writes a name, with what the words around it show."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.people import FEMALE, MALE

NEAR = 2000  # characters: about a page
_ARTICLE = re.compile(r"\b(?:[Tt]he|[Aa]n?)\s$")
_PRONOUN = re.compile(r"\b(?:([Hh](?:e|is|imself))|[Ss]he|[Hh]er|herself)\b|[“”\"]")


@dataclass(eq=False, slots=True)
class Form:
    key: str
    spellings: Counter[str] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)
    places: list[int] = field(default_factory=list)
    articles: int = 0  # how often "the" or "a" comes before it
    set_off: int = 0  # how often punctuation follows it, as when someone is addressed
    pronouns: Counter[str] = field(default_factory=Counter)  # the gender of the next pronoun
    settled: bool = False
    speaks: bool = False  # it labels a turn of a chat

    @property
    def text(self) -> str:
        return max(self.spellings, key=lambda text: (not text.isupper(), self.spellings[text]))

    @property
    def kind(self) -> str:
        return "Person" if self.speaks else commonest_kind(self.kinds)

    @property
    def takes_article(self) -> bool:
        return 2 * self.articles > len(self.places)

    def is_near(self, other: "Form") -> bool:
        few, many = sorted((self.places, other.places), key=len)
        return any(bisect_left(many, place - NEAR) < bisect_left(many, place + NEAR) for place in few)


def commonest_kind(kinds: Counter[str]) -> str:
    """The model says Other when it is unsure, so that counts for less."""
    return max(kinds, key=lambda kind: kinds[kind] * (0.4 if kind == "Other" else 1))


def likeliest_gender(pronouns: Counter[str]) -> str:
    male, female = pronouns[MALE], pronouns[FEMALE]
    return MALE if male > 1.5 * female else FEMALE if female > 1.5 * male else ""


def find_forms(visible: str, names: Sequence[Name], speakers: set[str]) -> list[Form]:
    """The form of each name. Names of one key share theirs."""
    key_of = cache(name_key)
    forms: dict[str, Form] = {}
    found = []
    for at, name in enumerate(names):
        key = name.key or key_of(name.text)
        form = forms.get(key) or forms.setdefault(key, Form(key))
        if name.key and not form.settled:
            form.kinds.clear()
        if name.key or not form.settled:
            form.kinds[name.kind] += 1
        form.settled |= bool(name.key)
        form.speaks |= name.text in speakers
        form.spellings[name.text] += 1
        form.places.append(name.start)
        form.articles += bool(_ARTICLE.search(visible, max(0, name.start - 4), name.start))
        form.set_off += visible[name.end : name.end + 1] in ",.!?"
        if name.kind == "Person":
            others = (other.start for other in names[at + 1 : at + 9] if other.kind == "Person")
            pronoun = _PRONOUN.search(visible, name.end, min(name.end + 300, next(others, len(visible))))
            if pronoun and pronoun[0].isalpha():
                form.pronouns[MALE if pronoun[1] else FEMALE] += 1
        found.append(form)
    return found
