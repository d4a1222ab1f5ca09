"""Two rules over a finished ranking: whether anything is relevant, and whether a later word overrules the best."""

import re
from dataclasses import replace

import numpy as np

from vysol_assets.index.snapshot import NO_TIME
from vysol_assets.retrieval.judge import UNRELATED
from vysol_assets.retrieval.ranker import Ranked
from vysol_assets.retrieval.signals import SITTING, Look

_LEADING = 12
# Any one of these makes a search relevant. benchmarks/recall.py counts the errors either way.
_FAIR_COVER, _FAIR_LOGIT, _FAIR_COSINE, _COSINE_AGAINST_THE_JUDGE = 0.5, -7.0, 0.27, 0.45
_RESTATES, _SAME_SUBJECT = 0.6, 0.35  # cosines
_OF_THE_PAST = re.compile(
    r"\b(?:when|first|original(?:ly)?|initial(?:ly)?|earlier|before|previous(?:ly)?|used to)\b", re.I
)
_CHANGE = re.compile(
    r"\b(?:instead|no longer|any ?more|from now on|after all|now|scrap|(?:switch|revert|dropp?|ditch)(?:ed|ing)?"
    r"|(?:chang|mov|replac|migrat|revers|revis|supersed|updat)(?:e[sd]?|ing))\b",
    re.IGNORECASE,
)


def is_relevant(look: Look, ranked: Ranked) -> bool:
    """Where only words are searched, a match is relevant. Vectors always have a nearest, however far."""
    leading = ranked.numbers[:_LEADING]
    if look.cosines is None or look.scope.unembedded or look.addressed.any() or look.exact.any():
        return True
    return bool(
        look.cosines.max() >= (_COSINE_AGAINST_THE_JUDGE if ranked.logits else _FAIR_COSINE)
        or max(ranked.logits.values(), default=UNRELATED) >= _FAIR_LOGIT
        or (look.held(leading) @ look.worth).max(initial=0) >= _FAIR_COVER
    )


def latest_first(look: Look, ranked: Ranked) -> Ranked:
    """A later passage goes before the best one if it says the same anew, or speaks of a change to the same subject."""
    snapshot, leading = look.scope.snapshot, ranked.numbers[:_LEADING]
    times = snapshot.time[leading]
    is_pinned = look.question.periods or look.addressed.any() or _OF_THE_PAST.search(look.question.text)
    if len(leading) < 2 or times[0] == NO_TIME or is_pinned:
        return ranked
    is_elsewhere = snapshot.revision[leading] != snapshot.revision[leading[0]]
    is_later = (times > times[0] + SITTING * ~is_elsewhere) & (look.exact[leading] >= look.exact[leading[0]])
    held, directions = look.held(leading), snapshot.directions(leading)
    shared = (held & held[0]).sum(axis=1) / max(held[0].sum(), 1)  # of the question's words in the best
    likeness = directions @ directions[0] if directions[0].any() else shared
    changes = np.array([bool(_CHANGE.search(passage.text)) for passage in snapshot.passages(leading.tolist())])
    restates = (likeness >= _RESTATES) & (shared == 1)
    rivals = np.flatnonzero(is_later & (restates | (changes & (likeness >= _SAME_SUBJECT) & (shared >= 1 / 3))))
    rivals = rivals[np.argsort(-times[rivals[:2]], kind="stable")]
    return replace(ranked, numbers=np.concatenate([ranked.numbers[rivals], np.delete(ranked.numbers, rivals)]))
