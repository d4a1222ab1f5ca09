"""Where a name really begins and ends: the model takes in offices, and leaves out numbers and nicknames."""

import re
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Name
from vysol_assets.extractors.prose.words import word_set

NATIONALITIES = word_set(
    "African American Arab Arabic Asian Australian Austrian Belgian Brazilian British Canadian Catholic Chinese "
    "Christian Danish Dutch Eastern Egyptian English European French German Greek Hungarian Indian Irish Italian "
    "Japanese Jewish Korean Latin Mexican Muslim Northern Norwegian Persian Polish Portuguese Protestant Roman Russian "
    "Scotch Scottish Southern Spanish Swedish Swiss Turkish Welsh Western "
    "Briton Dane Hebrew Hindu Jew Scot Spaniard Swede Turk"
)
NOUN = re.compile(r"\s(?!(?:and|or|in|on|at|to|for|with|from|as|is|was|were|had|who)\b)[a-z]")
_OFFICE = re.compile(
    r"(?:[A-Z][\w.-]*\s){0,3}(?:President|Minister|Secretary|Senator|Governor|Mayor|Chancellor|Ambassador|Chairman|"
    r"Director|CEO)\s(?!General)(?=[A-Z][\w.'’-]*(?:\s[\w.'’-]+){0,2}\s[A-Z][\w'’-]+$)"
)
_COMPOUND = re.compile(r"-[a-z]{3,}+(?<!ed)(?<!ing)(?<!like)(?<!born)(?!-)")
_NUMBER = re.compile(r"[ \xa0](?:[1-9]\d?(?:\.\d{1,2})?(?![\w%:/–-]|[.,]\d)|I(?=[.;)]| of | in ))")
_YEAR = re.compile(r"[Tt]he (\d{4}) ")
_COUNTED = re.compile(r"\s+(?:[a-z]+s\b(?<!\b[wh]as)(?<!\b[ia]s)|[ap]\.?m\b|per\b|[A-Z])")
_UNIT = re.compile(r"\s+(?:(?:second|minute|hour|day|week|month|year|time)s?|percent|[ap]\.?m)\b")
_NICKNAME_OPENS, _NICKNAME_CLOSES = re.compile(r" [\"“]"), re.compile(r"[\"”] ")


def divided(text: str, names: Sequence[Name]) -> list[Name]:
    """ "Irish Prime Minister Ana Byrne" names a nation and a person."""
    found = []
    for name in names:
        if " " in name.text and (office := _OFFICE.match(text, name.start, name.end)):
            nation = name.text.partition(" ")[0]
            found += [Name(name.start, name.start + len(nation), nation, "Other")] * (nation in NATIONALITIES)
            name = Name(office.end(), name.end, " ".join(text[office.end() : name.end].split()), "Person")
        found.append(name)
    return found


def completed(text: str, names: Sequence[Name]) -> Iterator[Name]:
    """With the number of "Voyager 2" or "the 2006 Olympics", and in one piece for `Edward "Ned" Kelly`."""
    skip = 0
    for at, name in enumerate(names):
        if name.start < skip:
            continue
        following = names[at + 1 : at + 3]
        if len(following) == 2 and name.kind == "Person":
            nick, last = following
            if _NICKNAME_OPENS.fullmatch(text, name.end, nick.start) and _NICKNAME_CLOSES.fullmatch(
                text, nick.end, last.start
            ):
                name = Name(name.start, last.end, f'{name.text} "{nick.text}" {last.text}', "Person")
        # "Fairy-land" is a name, but "a London-style bus" has one.
        if (rest := _COMPOUND.match(text, name.end)) and name.kind != "Person" and not NOUN.match(text, rest.end()):
            name = Name(name.start, rest.end(), name.text + rest[0], name.kind)
        number = _NUMBER.match(text, name.end)
        if number and not (_COUNTED if name.kind in ("Person", "Location") else _UNIT).match(text, number.end()):
            name = Name(name.start, number.end(), f"{name.text} {number[0][1:]}", name.kind)
        year = _YEAR.fullmatch(text, max(0, name.start - 9), name.start)
        if year and name.kind == "Other" and name.text not in NATIONALITIES:
            name = Name(year.start(1), name.end, f"{year[1]} {name.text}", name.kind)
        skip = name.end
        yield name
