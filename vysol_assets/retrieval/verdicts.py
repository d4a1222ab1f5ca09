"""Two rules over a finished ranking: whether anything is relevant, and whether a later word overrules the best.

The words that tell of a change are English ones.
"""

import re
from dataclasses import replace

import numpy as np

from vysol_assets.index.passages import Passage
from vysol_assets.index.snapshot import NO_TIME
from vysol_assets.retrieval.judge import UNRELATED
from vysol_assets.retrieval.look import SITTING, Look
from vysol_assets.retrieval.ranker import Ranked
from vysol_assets.splitting.sentences import sentence_spans

_LEADING = 12
# Any one of these makes a search relevant. benchmarks/recall.py counts the errors either way.
_FAIR_COVER, _FAIR_LOGIT = 0.5, -7.0
_FAIR_COSINE, _COSINE_AGAINST_THE_JUDGE = 0.27, 0.45
_RESTATES, _CLOSE_SUBJECT, _SAME_SUBJECT = 0.6, 0.55, 0.35  # cosines
_OF_THE_PAST = re.compile(
    r"\b(?:wh(?:en|y) (?:did|was|were|had)|first|original(?:ly)?|initial(?:ly)?|earlier|before|previous(?:ly)?|used to"
    r"|(?:at|in) the (?:start|beginning))\b",
    re.IGNORECASE,
)
_OF_THE_PRESENT = re.compile(r"\b(?:now(?:adays)?|current(?:ly)?|latest|these days)\b", re.IGNORECASE)
_REPLACEMENT = re.compile(
    r"\b(?:instead|no longer|any ?more|from now on|after all|(?:is|are|we|it|they) now|scrap|change of plans?"
    r"|(?:switch|revert|dropp?|ditch)(?:ed|ing)?|(?:replac|migrat|revers|supersed)(?:e[sd]?|ing))\b",
    re.IGNORECASE,
)
# Any day's work is told in these words. "Now" at a sentence's start only leads to the next step.
_CHANGE = re.compile(r"\b(?:now|(?i:(?:chang|mov|revis|updat)(?:e[sd]?|ing)))\b")


def is_relevant(look: Look, ranked: Ranked) -> bool:
    """Where only words are searched, a match is relevant. Vectors always have a nearest, however far."""
    leading = ranked.numbers[:_LEADING]
    if look.cosines is None or look.scope.unembedded or look.addressed.any() or look.exact.any():
        return True
    is_judged = ranked.logits and len(look.question.words) > 2  # it makes little of a word or two
    return bool(
        look.cosines.max() >= (_COSINE_AGAINST_THE_JUDGE if is_judged else _FAIR_COSINE)
        or max(ranked.logits.values(), default=UNRELATED) >= _FAIR_LOGIT
        or (look.held(leading) @ look.worth).max(initial=0) >= _FAIR_COVER
    )


def latest_first(look: Look, ranked: Ranked) -> Ranked:
    """A later passage goes before the best one if it says the same anew, or speaks of a change to the same subject."""
    snapshot, leading = look.scope.snapshot, ranked.numbers[:_LEADING]
    times = snapshot.time[leading]
    is_of_the_past = _OF_THE_PAST.search(look.question.text) and not _OF_THE_PRESENT.search(look.question.text)
    is_pinned = look.question.periods or look.addressed.any() or is_of_the_past
    if len(leading) < 2 or times[0] == NO_TIME or is_pinned:
        return ranked
    is_elsewhere = snapshot.revision[leading] != snapshot.revision[leading[0]]
    is_later = (times > times[0] + SITTING * ~is_elsewhere) & (look.exact[leading] >= look.exact[leading[0]])
    held, directions = look.held(leading), snapshot.directions(leading)
    shared = (held & held[0]).sum(axis=1) / max(held[0].sum(), 1)  # of the question's words in the best
    likeness = directions @ directions[0] if directions[0].any() else shared
    needed = [_likeness_needed(*each) for each in zip(snapshot.passages(leading.tolist()), shared, strict=True)]
    rivals = np.flatnonzero(is_later & (likeness >= needed))
    if len(rivals):  # the last word, and then the best of the others
        latest = rivals[times[rivals].argmax()]
        rivals = np.append(latest, rivals[rivals != latest][:1])
    return replace(ranked, numbers=np.concatenate([ranked.numbers[rivals], np.delete(ranked.numbers, rivals)]))


def _likeness_needed(passage: Passage, shared: float) -> float:
    """For it to overrule another: the less, the more plainly it tells of a change. A question decides nothing."""
    sentences = (passage.text[start:end] for start, end in sentence_spans(passage.text))
    told = " ".join(sentence for sentence in sentences if not sentence.endswith(("?", "？")))
    if not told or shared < 1 / 3:
        return np.inf
    if _REPLACEMENT.search(told):
        return _SAME_SUBJECT
    if _CHANGE.search(told):
        return _CLOSE_SUBJECT
    return _RESTATES if shared == 1 else np.inf
