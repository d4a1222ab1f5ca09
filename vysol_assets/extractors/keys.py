"""The forms by which names are compared."""

import unicodedata


def name_key(name: str) -> str:
    """No case, compatibility forms, leading "the" or abbreviations' full stops."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    words = folded.replace("’", "'").split()
    while len(words) > 1 and words[0] == "the":
        del words[0]
    return " ".join(word.rstrip(".") or word for word in words) or name
