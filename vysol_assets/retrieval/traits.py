"""What sets a turn that tells something apart from small talk, whatever is asked later."""

import re

from vysol_assets.retrieval.passages import Passage
from vysol_assets.retrieval.turns import spoken

_DAYS = "mon|tues|wednes|thurs|fri|satur|sun"
_SPELLS = "week|month|year|night|morning|summer|winter|spring|autumn|fall|mon|tue|wed|thu|fri|sat|sun"

TRAITS = {
    "first_person": re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b"),
    "asks": re.compile(r"\?$"),
    "tells_when": re.compile(
        rf"\b(?:yesterday|tomorrow|tonight|ago|recently|since|weekend|years|months|weeks|other day|(?:19|20)\d\d"
        rf"|(?:{_DAYS})day|(?:last|next|this|past) (?:{_SPELLS})\w*)\b",
        re.IGNORECASE,
    ),
}


def traits_of(passage: Passage) -> int:
    """A bit for each of `TRAITS`, in order."""
    if not passage.speaker:
        return 0
    text = spoken(passage.text)
    return sum(1 << bit for bit, pattern in enumerate(TRAITS.values()) if pattern.search(text))
