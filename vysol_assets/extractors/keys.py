"""The forms by which names are compared."""

import re
import unicodedata

_ACCENT = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")  # in other scripts a mark makes another letter
_INNER_STOP = re.compile(r"(?<=[^\W\d])\.(?=[^\W\d])")
_LEGAL_SUFFIX = re.compile(r"(?<=[^\s,&]),? (?:ltd|inc|llc|llp|plc|gmbh|corp|pty ltd)$", re.IGNORECASE)
_ABBREVIATION = re.compile(r"([A-Z]{2,5})s?")


def name_key(name: str) -> str:
    """No case, accents, compatibility forms, leading "the", possessive, legal suffix or full stops between letters.

    An abbreviation of up to five letters keeps its capitals, so that ADA is not Ada, and loses its plural.
    """
    plain, accents = _ACCENT.subn("", unicodedata.normalize("NFKD", name))
    words = [word.rstrip(".") or word for word in _INNER_STOP.sub("", plain.replace("’", "'")).split()]
    while len(words) > 1 and words[0].lower() == "the":
        del words[0]
    bare = _LEGAL_SUFFIX.sub("", " ".join(words).removesuffix("'s"))
    if (abbreviation := _ABBREVIATION.fullmatch(bare)) and not accents:
        return abbreviation[1]
    return unicodedata.normalize("NFKC", bare.casefold()) or name
