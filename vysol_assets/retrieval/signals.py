"""The signals that a passage answers a question. Their weights are fitted; what is promised is added by rule."""

import re
from collections.abc import Mapping

import numpy as np

from vysol_assets.index.words import Mask, Numbers, Scores
from vysol_assets.retrieval.look import Look, neighbours

type Signals = dict[str, np.ndarray]
type Weights = Mapping[str, float]

_REACH = 8
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_NEARNESS = 1 - np.abs(_OFFSETS) / (2 * _REACH)
_USUAL_TURN = 300
_FIRST_PERSON = re.compile(r"\b(?:I|me|[Mm]y|[Ww]e|[Oo]ur)\b")
# No set of questions has enough of these to fit them. They are on the scale of the fitted scores, of log odds.
_EXACT, _OWN_DAY, _ROW, _ROLE, _FURNITURE = 10.0, 4.0, 2.0, 1.0, -3.5


def weighed(signals: Signals, weights: Weights) -> Scores:
    return np.asarray(sum(weights.get(name, 0.0) * values for name, values in signals.items()))


def promised(look: Look, numbers: Numbers) -> Scores:
    """Added to any score, so that an exact code or the very day's note leads, and a table of contents does not."""
    is_turn, aside = look.scope.snapshot.is_turn[numbers], look.scope.snapshot.aside[numbers]
    is_of_the_day = (look.timely[numbers] == 1) & ~is_turn & ~aside
    is_of_the_role = look.named[numbers] & (not look.question.spoken)  # "What did the assistant suggest?"
    added = look.exact[numbers] * _EXACT + is_of_the_day * _OWN_DAY + is_of_the_role * _ROLE + aside * _FURNITURE
    # The fitted signals favour a section's start, but rows are no worse for standing far from their header.
    if (is_rows := look.scope.snapshot.is_rows[numbers]).any() and look.by_words is not None:
        added[is_rows] += _ROW * look.held(numbers[is_rows]).all(axis=1)
    return np.asarray(added)


def signals_of(look: Look, numbers: Numbers) -> Signals:
    """Where the question names someone who speaks, turns have signals of their own in place of those of text."""
    is_turn = look.scope.snapshot.is_turn[numbers]
    is_talk = is_turn & bool(look.question.spoken)
    near, together = neighbours(look.scope, numbers, _OFFSETS)
    # Where words or vectors are not searched, the other stands in for them.
    words, meaning = (
        (look.likeness if dense is None else dense)[near] * together for dense in (look.by_words, look.by_meaning)
    )
    signals = {
        "words": words[:, _REACH],
        "words_nearby": (words * _NEARNESS).max(axis=1),
        "meaning": meaning[:, _REACH],
        "meaning_nearby": (meaning * _NEARNESS).max(axis=1),
        "title": look.titled[numbers],
        "timely": look.timely[numbers],
    }
    beside = np.where(together, near, numbers[:, None])[:, _REACH - 2 : _REACH + 3]
    signals |= {name: values * ~is_talk for name, values in _of_text(look, beside).items()}
    if is_turn.any():
        around, snapshot = (words + meaning) / 2, look.scope.snapshot
        texts, earlier = ([each.text for each in snapshot.passages(some.tolist())] for some in (numbers, beside[:, 1]))
        signals["turn_asking"] = 1.0 * is_turn * list(map(_asks, texts))
        signals["turn_reply"] = around[:, _REACH - 1] * is_turn * list(map(_asks, earlier))
        talk = _of_talk(texts, around, together & look.named[near])
        signals |= {f"turn_{name}": values * is_talk for name, values in talk.items()}
    return signals


def _of_text(look: Look, beside: Numbers) -> Signals:
    """`beside` has each passage between the two before it and the two after it."""
    signals = {"opening": 1.0 * look.scope.snapshot.opens[beside[:, 2]]}
    if look.by_words is not None:
        held = look.held(beside.ravel()).reshape(*beside.shape, len(look.sought))
        rarity = np.array([pair.rarity for pair in look.pairs])
        signals |= {
            "cover": held[:, 2] @ look.worth,
            "cover_before": held[:, 1:3].any(axis=1) @ look.worth,
            "cover_nearby": held.any(axis=1) @ look.worth,
            "pairs": (look.scope.finder.matches(look.pairs, beside[:, 2]) > 0) @ rarity / (rarity.sum() or 1),
        }
    return signals


def _of_talk(texts: list[str], around: Scores, named: Mask) -> Signals:
    """`around` and `named` have a column for each offset."""
    return {
        "after": around[:, _REACH + 1],
        "two_away": np.maximum(around[:, _REACH - 2], around[:, _REACH + 2]),
        "speaker": 1.0 * named[:, _REACH],
        "speaker_nearby": 1.0 * named.any(axis=1),
        "of_oneself": 1.0 * named[:, _REACH] * [bool(_FIRST_PERSON.search(text)) for text in texts],
        "short": np.log(_USUAL_TURN / np.clip(list(map(len, texts)), 20, _USUAL_TURN)),
    }


def _asks(text: str) -> bool:
    return text.endswith(("?", "？"))
