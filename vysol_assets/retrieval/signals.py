"""The first look: candidates from words, vectors, titles and dates, and the signals that each answers the question."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np

from vysol_assets.index.pages import Codes
from vysol_assets.index.snapshot import NO_TIME
from vysol_assets.index.terms import other_terms, plain, terms
from vysol_assets.index.words import Finder, Mask, Numbers, Scores
from vysol_assets.retrieval.addresses import lies_at
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.splitting.dates import Period

type Signals = dict[str, np.ndarray]
type Weights = Mapping[str, float]

_EPOCH = date(1970, 1, 1)
SITTING = 6 * 3600  # turns further apart than this are not one exchange
_REACH = 8
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_DAYS_TO_TELL = 10  # people speak of a day on that day, or in the days after it
_USUAL_TURN = 300
_CANDIDATES = 150
_FEW_HOLDERS = 5
_FAINT = 0.1
_READING = {(term,) for term in terms("say show read text state cover describe explain happen summarize summarise")}
_FIRST_PERSON = re.compile(r"\b(?:I|me|[Mm]y|[Ww]e|[Oo]ur)\b")
# No set of questions has enough of these to fit them. They are on the scale of the fitted scores, of log odds.
_EXACT, _OWN_DAY, _FURNITURE = 10.0, 4.0, -3.5


def weighed(signals: Signals, weights: Weights) -> Scores:
    return np.asarray(sum(weights.get(name, 0.0) * values for name, values in signals.items()))


def neighbours(scope: Scope, numbers: Numbers, offsets: Numbers) -> tuple[Numbers, Mask]:
    """For each passage and offset, the passage there, and whether it is admitted and part of the same sitting."""
    snapshot = scope.snapshot
    wanted = numbers[:, None] + offsets
    near = np.clip(wanted, 0, snapshot.count - 1)
    together = snapshot.revision[near] == snapshot.revision[numbers, None]
    together &= np.abs(snapshot.time[near].astype(float) - snapshot.time[numbers, None]) <= SITTING
    return near, together & (near == wanted) & scope.admitted[near]


class Look:
    """Its arrays have an element for each passage of the index."""

    def __init__(self, scope: Scope, question: Question, *, words: bool, codes: Codes | None, wanted: int) -> None:
        """`codes` holds the question's vector, and then any that turns are to be held against instead."""
        self.scope, self.question, snapshot = scope, question, scope.snapshot
        self.sought = [scope.finder.seek(asked.word) for asked in question.words]
        worth = np.array([asked.weight * word.rarity for asked, word in zip(question.words, self.sought, strict=True)])
        self.worth = worth / (worth.sum() or 1)
        """Each word's share of the question."""
        # In a turn, a speaker's name is mostly the other one's greeting.
        worth = worth * [_FAINT if asked.is_aside else 1 for asked in question.words]
        self._spoken_worth = worth / (worth.sum() or 1)
        self._pairs = [scope.finder.seek(pair) for pair in question.pairs] if words else []
        self._depth = max(_CANDIDATES, wanted)
        self._named, self.exact, self.addressed = self._said_by_named(), self._exact(), self._addressed()
        self._titled, self._timely = self._under_titles(), self._timeliness()
        self.cosines = None if codes is None else self._cosines(codes)
        self._words = self._by_words() if words else None
        self._meaning = (
            None if self.cosines is None else _standardized(self.cosines, scope.admitted & snapshot.embedded)
        )
        self.likeness = sum(dense for dense in (self._words, self._meaning) if dense is not None) + np.zeros(
            snapshot.count
        )

    def candidates(self) -> Numbers:
        snapshot, admitted = self.scope.snapshot, self.scope.admitted
        found = [self._highest(self.likeness, mask) for mask in (self.exact > 0, self.addressed, self._titled > 0)]
        found += [self._highest(self.likeness + self._timely + self._named, self._timely > 0.3)]
        found += [np.flatnonzero(self.addressed)[: self._depth]]
        if self._words is not None:
            found.append(self._highest(self._words + self._named, self._words > 0))
        if self._meaning is not None:
            found.append(self._highest(self._meaning + self._named / 2, admitted & snapshot.embedded))
        else:  # no word may match, and then the best guess is the most that they have told
            found.append(self._highest(snapshot.end - snapshot.start, self._named))
        numbers = np.unique(np.concatenate(found))
        near, together = neighbours(self.scope, numbers[snapshot.is_turn[numbers]], np.arange(-2, 3))
        return np.union1d(numbers, near[together & snapshot.is_turn[near]])

    def held(self, numbers: Numbers) -> Mask:
        """A row for each passage: which of the question's words it has."""
        return self.scope.finder.matches(self.sought, numbers) > 0

    def words_in(self, text: str) -> list[bool]:
        """Which of the question's words a text has."""
        languages = self.scope.snapshot.words.languages
        held = {(term,) for language in languages for term in (*terms(text, language), *other_terms(text, language))}
        return [not held.isdisjoint(asked.word.phrases) for asked in self.question.words]

    def signals(self, numbers: Numbers) -> Signals:
        """Where the question names someone who speaks, turns have signals of their own."""
        is_talk = self.scope.snapshot.is_turn[numbers] & bool(self.question.spoken)
        near, together = neighbours(self.scope, numbers, _OFFSETS)
        # Where words or vectors are not searched, the other stands in for them.
        words, meaning = (
            np.where(together, (self.likeness if dense is None else dense)[near], 0.0)
            for dense in (self._words, self._meaning)
        )
        nearness = 1 - np.abs(_OFFSETS) / (2 * _REACH)
        own = {"words": words[:, _REACH], "meaning": meaning[:, _REACH]}
        own |= {"words_nearby": (words * nearness).max(axis=1), "meaning_nearby": (meaning * nearness).max(axis=1)}
        beside = np.where(together, near, numbers[:, None])[:, _REACH - 2 : _REACH + 3]
        signals = own | {name: values * ~is_talk for name, values in self._of_text(beside).items()}
        if is_talk.any():
            spoken = {"meaning": own["meaning"]} | self._of_talk(
                numbers, (words + meaning) / 2, together & self._named[near]
            )
            signals |= {f"turn_{name}": values * is_talk for name, values in spoken.items()}
        return signals | {"title": self._titled[numbers], "timely": self._timely[numbers]}

    def _of_text(self, beside: Numbers) -> Signals:
        """`beside` has each passage between the two before it and the two after it."""
        signals = {"opening": 1.0 * self.scope.snapshot.opens[beside[:, 2]]}
        if self._words is not None:
            held = self.held(beside.ravel()).reshape(*beside.shape, len(self.sought))
            rarity = np.array([pair.rarity for pair in self._pairs]) / (sum(pair.rarity for pair in self._pairs) or 1)
            signals |= {
                "cover": held[:, 2] @ self.worth,
                "cover_before": held[:, 1:3].any(axis=1) @ self.worth,
                "cover_nearby": held.any(axis=1) @ self.worth,
                "pairs": (self.scope.finder.matches(self._pairs, beside[:, 2]) > 0) @ rarity,
            }
        return signals

    def _of_talk(self, numbers: Numbers, around: Scores, named_around: Mask) -> Signals:
        texts, earlier = (
            [passage.text for passage in self.scope.snapshot.passages(each.tolist())]
            for each in (numbers, np.maximum(numbers - 1, 0))
        )
        return {
            "itself": np.ones(len(numbers)),
            "before": around[:, _REACH - 1],
            "reply": around[:, _REACH - 1] * [text.endswith(("?", "？")) for text in earlier],
            "after": around[:, _REACH + 1],
            "two_away": np.maximum(around[:, _REACH - 2], around[:, _REACH + 2]),
            "speaker": 1.0 * self._named[numbers],
            "speaker_nearby": 1.0 * named_around.any(axis=1),
            "of_oneself": 1.0 * self._named[numbers] * [bool(_FIRST_PERSON.search(text)) for text in texts],
            "asking": np.array([text.endswith(("?", "？")) for text in texts], float),
            "short": np.log(_USUAL_TURN / np.clip(list(map(len, texts)), 20, _USUAL_TURN)),
        }

    def promised(self, numbers: Numbers) -> Scores:
        """Added to any score, so that an exact code or the very day's note leads, and a table of contents does not."""
        is_turn, aside = self.scope.snapshot.is_turn[numbers], self.scope.snapshot.aside[numbers]
        is_of_the_day = (self._timely[numbers] == 1) & ~is_turn & ~aside
        is_of_the_role = self._named[numbers] & (not self.question.spoken)  # "What did the assistant suggest?"
        return np.asarray(self.exact[numbers] * _EXACT + is_of_the_day * _OWN_DAY + is_of_the_role + aside * _FURNITURE)

    def _highest(self, scores: Scores | Numbers, mask: Mask) -> Numbers:
        among = np.flatnonzero(mask)
        return (
            among if len(among) <= self._depth else among[np.argpartition(-scores[among], self._depth)[: self._depth]]
        )

    def _by_words(self) -> Scores:
        """BM25 as a share of the best. The talks of those named, and an addressed section, are searched apart."""
        scope, snapshot = self.scope, self.scope.snapshot
        theirs = scope.admitted & np.isin(snapshot.revision, np.unique(snapshot.revision[self._named]))
        shares = np.zeros(snapshot.count)
        for mask, worth in ((scope.admitted, self.worth), (theirs, self._spoken_worth), (self.addressed, self.worth)):
            if mask.any():
                finder = scope.finder if np.array_equal(mask, scope.admitted) else Finder(snapshot.words, mask)
                hits, scores = finder.best(zip(self.sought, worth.tolist(), strict=True), 2 * self._depth)
                shares[mask] = 0
                shares[hits] = scores / scores.max(initial=1e-9)
        return shares

    def _cosines(self, codes: Codes) -> Scores:
        snapshot = self.scope.snapshot
        usable = self.scope.admitted & snapshot.embedded
        apart = usable & snapshot.is_turn & (len(codes) > 1)
        cosines = snapshot.similarities(codes[:1], usable & ~apart)
        return usable * (np.where(apart, snapshot.similarities(codes[1:], apart), cosines) if apart.any() else cosines)

    def _said_by_named(self) -> Mask:
        snapshot = self.scope.snapshot
        named = np.zeros(snapshot.count, bool)
        for speaker, revision in self.question.speakers:
            named |= (snapshot.speaker == speaker) & (revision is None or snapshot.revision == revision)
        return named & self.scope.admitted

    def _under_titles(self) -> Scores:
        """The share of the question that a passage's title is."""
        shares = np.zeros(self.scope.snapshot.count)
        for homes, tokens in self.question.titles:
            share = self.worth[[asked.token in tokens for asked in self.question.words]].sum()
            for home in homes:
                shares[home.start : home.stop] = np.maximum(shares[home.start : home.stop], share)
        return shares * self.scope.admitted

    def _exact(self) -> Scores:
        """1 for each code that a passage has as it was asked for, and less where many do."""
        snapshot, found = self.scope.snapshot, np.zeros(self.scope.snapshot.count)
        for asked, word in zip(self.question.words, self.sought, strict=True):
            if asked.exactly and word.holders:
                numbers, _ = self.scope.finder.best(zip(self.sought, self.worth.tolist(), strict=True), 100, word)
                texts = (
                    " ".join(
                        [*self.scope.labels(self.scope.source_of(n)), passage.names, passage.section, passage.text]
                    )
                    for n, passage in zip(numbers.tolist(), snapshot.passages(numbers.tolist()), strict=True)
                )
                holders = numbers[[bool(asked.exactly.search(plain(text))) for text in texts]]
                found[holders] += _FEW_HOLDERS / max(len(holders), _FEW_HOLDERS)
        return found

    def _addressed(self) -> Mask:
        """The sections that the question names, in the sources that it names if it does."""
        scope, snapshot, question = self.scope, self.scope.snapshot, self.question
        self.is_only_address = False
        if not question.addresses:
            return np.zeros(snapshot.count, bool)
        met = np.array(
            [sum(lies_at(path, address.key) for address in question.addresses) for path in snapshot.sections]
        )
        met = met[snapshot.section] * scope.admitted
        books = [(book, rows) for book, rows in scope.rows.items() if scope.admitted[rows].any()]
        own = {
            len(question.text[:at].split()) - 1
            for address in question.addresses
            for at in (address.start + 1, address.end)
        }
        forms = [
            {phrase[0] for phrase in asked.word.phrases if len(phrase) == 1}
            for asked in question.words
            if asked.token not in own and _READING.isdisjoint(asked.word.phrases)
        ]
        calls = np.array([[not scope.called(book).isdisjoint(each) for each in forms] for book, _ in books], bool)
        votes = calls.reshape(len(books), len(forms)).sum(axis=1)
        has = np.array([met[rows].any() for _, rows in books])
        for (_, rows), count in zip(books, votes, strict=True):
            met[rows] *= count == (votes.max() if votes.max() > 1 else votes[has].max(initial=0))
        self.is_only_address = votes.max() == len(forms)
        return np.asarray(met == max(met.max(), 1))

    def _timeliness(self) -> Scores:
        """From 1 for a passage of the very time that the question names, to 0. A long period counts for less."""
        if not self.question.periods:
            return np.zeros(self.scope.snapshot.count)
        days, position = np.unique(self.scope.snapshot.day, return_inverse=True)
        fits = [
            0.0 if day == NO_TIME else max(_fit(_EPOCH + timedelta(day), period) for period in self.question.periods)
            for day in days.tolist()
        ]
        return np.asarray(np.array(fits, float)[position] * self.scope.admitted)


def _fit(day: date, period: Period) -> float:
    first, length = period.first.toordinal(), (period.last - period.first).days
    since = day.toordinal() - first
    if period.recurs:
        since = (day.replace(year=period.first.year).toordinal() - first + 30) % 366 - 30
    away = max(0, since - length) / _DAYS_TO_TELL + max(0, -since) / (_DAYS_TO_TELL / 3)
    return (1.0 if length < 7 else 0.8 if length < 100 else 0.3) * (0.8 * 0.4**away if away else 1.0)


def _standardized(scores: Scores, admitted: Mask) -> Scores:
    """Cosines, from 0 for one that is ordinary for this query to 1 for the best."""
    held = scores[admitted]
    if not len(held):
        return np.zeros_like(scores)
    # In a world of a few notes the mean is no ordinary cosine, and a trifling lead would look like a wide one.
    ordinary = min(held.mean(), held.max() - 0.2)
    return np.asarray(np.maximum((scores - ordinary) / (held.max() - ordinary), -0.3) * admitted)
