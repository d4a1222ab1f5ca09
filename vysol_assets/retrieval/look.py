"""The first look: candidates from words, vectors, titles and dates."""

import re
from datetime import date, timedelta

import numpy as np

from vysol_assets.extractors.specs.standards import find_standard
from vysol_assets.index.pages import Codes
from vysol_assets.index.snapshot import NO_TIME
from vysol_assets.index.terms import other_terms, plain, terms
from vysol_assets.index.words import Finder, Mask, Numbers, Scores
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.retrieval.addresses import lies_at
from vysol_assets.retrieval.question import Question
from vysol_assets.retrieval.scope import Scope
from vysol_assets.splitting.dates import Period

_EPOCH = date(1970, 1, 1)
SITTING = 6 * 3600  # turns further apart than this are not one exchange
_DAYS_TO_TELL = 10  # people speak of a day on that day, or in the days after it
_CANDIDATES = 150
_CHARACTERS_READ, _SAMPLE = 40_000, 16  # in a closer look, which then takes a core about a second
_FEW_HOLDERS = 5
_FAINT = 0.1
_BESIDE_AN_ADDRESS = 0.3  # for what only cites the number, as a table of contents does
_READING = {(term,) for term in terms("say show read text state cover describe explain happen summarize summarise")}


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
        self.pairs = [scope.finder.seek(pair) for pair in question.pairs] if words else []
        self._depth = max(_CANDIDATES, wanted)
        self.is_only_address, self.lacking = False, ""  # the standard that it gives an address in, if that is not here
        self.named, self.addressed = self._said_by_named(), self._addressed()
        self.exact = self._exact() * (_BESIDE_AN_ADDRESS if self.addressed.any() else 1)
        self.titled, self.timely = self._under_titles(), self._timeliness()
        self._codes = codes
        self.by_words = self._by_words() if words else None
        self.cosines = None if codes is None else self._cosines(codes)
        self.by_meaning = (
            None if self.cosines is None else _standardized(self.cosines, scope.admitted & snapshot.embedded)
        )
        self.likeness = self._likeness()

    def look_closer(self, best: Numbers, embedder: Embedder) -> None:
        """Where the index has only sums of token vectors, the network reads the passages that lead."""
        assert self._codes is not None and self.by_meaning is not None
        snapshot, admitted = self.scope.snapshot, np.flatnonzero(self.scope.admitted)
        best = best[np.cumsum(snapshot.end[best] - snapshot.start[best]) <= _CHARACTERS_READ]
        sample = admitted[:: -(-len(admitted) // _SAMPLE)]  # it tells what cosine is ordinary
        read = np.union1d(best, sample)
        vectors = embedder.embed([passage.in_context() for passage in snapshot.passages(read.tolist())])
        own, spoken = (vectors @ (code / np.linalg.norm(code)) for code in self._codes[[0, -1]])
        self.cosines = np.zeros(snapshot.count)
        self.cosines[read] = np.where(snapshot.is_turn[read], spoken, own)
        self.by_meaning[read] = _standardized(self.cosines, self.scope.admitted, sample)[read]
        self.likeness = self._likeness()

    def candidates(self) -> Numbers:
        snapshot, admitted = self.scope.snapshot, self.scope.admitted
        found = [self._highest(self.likeness, mask) for mask in (self.exact > 0, self.addressed, self.titled > 0)]
        found += [self._highest(self.likeness + self.timely + self.named, self.timely > 0.3)]
        found += [np.flatnonzero(self.addressed)[: self._depth]]
        if self.by_words is not None:
            found.append(self._highest(self.by_words + self.named, self.by_words > 0))
        if self.by_meaning is not None:
            found.append(self._highest(self.by_meaning + self.named / 2, admitted & snapshot.embedded))
        else:  # no word may match, and then the best guess is the most that they have told
            found.append(self._highest(snapshot.end - snapshot.start, self.named))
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

    def _highest(self, scores: Scores | Numbers, mask: Mask) -> Numbers:
        among = np.flatnonzero(mask)
        return (
            among if len(among) <= self._depth else among[np.argpartition(-scores[among], self._depth)[: self._depth]]
        )

    def _likeness(self) -> Scores:
        dense = (each for each in (self.by_words, self.by_meaning) if each is not None)
        return np.asarray(sum(dense, np.zeros(self.scope.snapshot.count)))

    def _by_words(self) -> Scores:
        """BM25 as a share of the best. The talks of those named, and an addressed section, are searched apart."""
        scope, snapshot = self.scope, self.scope.snapshot
        theirs = scope.admitted & np.isin(snapshot.revision, np.unique(snapshot.revision[self.named]))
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
                        [*self.scope.titles(self.scope.source_of(n)), passage.names, passage.section, passage.text]
                    )
                    for n, passage in zip(numbers.tolist(), snapshot.passages(numbers.tolist()), strict=True)
                )
                holders = numbers[[bool(asked.exactly.search(plain(text))) for text in texts]]
                found[holders] += _FEW_HOLDERS / max(len(holders), _FEW_HOLDERS)
        return found

    def _addressed(self) -> Mask:
        """The sections that the question names, in the sources that it names if it does."""
        scope, snapshot, text, found = self.scope, self.scope.snapshot, self.question.text, self.question.addresses
        if not found:
            return np.zeros(snapshot.count, bool)
        met = np.array([sum(lies_at(path, address.key) for address in found) for path in snapshot.sections])
        met = met[snapshot.section] * scope.admitted
        own = {len(text[:at].split()) - 1 for address in found for at in (address.start + 1, address.end)}
        others = [
            {phrase[0] for phrase in asked.word.phrases if len(phrase) == 1}
            for asked in self.question.words
            if asked.token not in own and _READING.isdisjoint(asked.word.phrases)
        ]
        books = [book for book, rows in scope.rows.items() if scope.admitted[rows].any()]
        votes = {book: sum(not scope.called(book).isdisjoint(forms) for forms in others) for book in books}
        # One word in common with a source's names may be chance.
        having = [book for book in books if met[scope.rows[book]].any() or votes[book] > 1]
        most = max(map(votes.__getitem__, having), default=0)
        chosen = {book for book in having if votes[book] == most}
        if standard := find_standard(text):
            digits = re.findall(r"[0-9]+(?:\.[0-9]+)*", standard.name.removeprefix("3GPP"))[0]
            is_it = {book for book in books if scope.called(book) & {digits, digits.replace(".", "")}}
            chosen = (chosen & is_it or is_it) if is_it or len(books) > 1 else chosen
        for book in set(books) - chosen:
            met[scope.rows[book]] = 0
        self.lacking = standard.name if standard and not met.any() else ""
        self.is_only_address = bool(met.any()) and most == len(others)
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


def _standardized(scores: Scores, admitted: Mask, sample: Numbers | None = None) -> Scores:
    """Cosines, from 0 for one that is ordinary for this query to 1 for the best."""
    held = scores[admitted]
    if not len(held):
        return np.zeros_like(scores)
    # In a world of a few notes the mean is no ordinary cosine, and a trifling lead would look like a wide one.
    ordinary = min((held if sample is None else scores[sample]).mean(), held.max() - 0.2)
    return np.asarray(np.maximum((scores - ordinary) / (held.max() - ordinary), -0.3) * admitted)
