"""The names within a scope, and where each leads: to its other forms, its title, its definition, or a cited section.

Only admitted passages give or receive a name, so the filters bound whatever is reached through one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vysol_assets.index.terms import WORD, spaced, unaccented
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.retrieval.scope import Scope
from vysol_assets.splitting.numbering import split_number

type Key = tuple[str, ...]

_LONGEST = 12  # words
_MOST_HOMES = 8  # a title that more sections share, such as "General", names nothing
_MOST_FORMS = 6
_QUALIFIER = re.compile(r" \([^()]*\)$|, .*")
_BOOK = 1 << 40
_PLACE = f"book_number * {_BOOK} + start_offset"
_FORMS = f"""
    WITH admitted AS (SELECT unnest($starts::BIGINT[]) AS first, unnest($ends::BIGINT[]) AS after),
        said AS (SELECT entity_id, text, {_PLACE} AS place FROM internal.mentions WHERE kind <> 'Section'),
        forms AS (
            SELECT entity_id, text, count(*) AS uses FROM said ASOF JOIN admitted ON place >= first
            WHERE place < after GROUP BY ALL
        )
    SELECT entity_id, list(text ORDER BY uses DESC, text)[:{_MOST_FORMS * 3}] FROM forms
    GROUP BY entity_id ORDER BY sum(uses) DESC, entity_id"""
_DEFINITIONS = f"SELECT subject_id, {_PLACE} FROM facts WHERE relation IN ('DEFINED_IN', 'DESCRIBED_IN') ORDER BY 2"
_REFERENCES = f"""
    WITH headings AS (
        SELECT entity_id AS object_id, {_PLACE} AS target FROM internal.mentions
        SEMI JOIN sections USING (book_number, start_offset) WHERE kind = 'Section'
    )
    SELECT DISTINCT {_PLACE}, target FROM facts JOIN headings USING (object_id)
    WHERE relation = 'REFERS_TO' ORDER BY ALL"""

# The ends of a fact that its sentence does not name: a pronoun stands for them.
_UNNAMED = f"""
    WITH ends AS (
        SELECT unnest([subject_id, object_id]) AS entity_id, {_PLACE} AS place, end_offset - start_offset AS length,
            regexp_matches(text, '\\b(I|[Mm]y|me)\\b') AS is_first_person
        FROM internal.supports WHERE verbatim
    ), said AS (SELECT entity_id, {_PLACE} AS named_at FROM internal.mentions WHERE kind = 'Person')
    SELECT ends.entity_id, place, is_first_person
    FROM ends ASOF LEFT JOIN said ON ends.entity_id = said.entity_id AND place <= named_at
    WHERE ends.entity_id IN (SELECT entity_id FROM said) AND (named_at IS NULL OR named_at >= place + length)
    ORDER BY ALL"""


@dataclass(slots=True)
class Name:
    forms: list[str] = field(default_factory=list)  # those of its entity, the commonest first
    titled: list[range] = field(default_factory=list)  # the passages under it as a title
    defined: list[range] = field(default_factory=list)
    implied: list[range] = field(default_factory=list)  # those in which a pronoun stands for it
    narrated: list[range] = field(default_factory=list)  # the sections in which it is "I"


def words_of(text: str) -> list[str]:
    return WORD.findall(spaced(text))


def key_of(words: Sequence[str]) -> Key:
    return tuple(unaccented(word).lower() for word in words)


class Names:
    def __init__(self, scope: Scope, knowledge: Knowledge | None) -> None:
        """Without `knowledge`, it knows only titles."""
        self._scope = scope
        self._names: dict[Key, Name] = defaultdict(Name)
        self.cited: dict[int, list[tuple[int, range]]] = defaultdict(list)
        """For a passage, the offset of each sentence that refers to a section, and that section's passages."""
        self._numbers = np.concatenate([np.zeros(0, np.int64), *(np.r_[rows] for rows in scope.rows.values())])
        books = np.repeat(list(scope.rows), [rows.stop - rows.start for rows in scope.rows.values()]).astype(np.int64)
        self._starts, self._ends = (
            books * _BOOK + edge[self._numbers] for edge in (scope.snapshot.start, scope.snapshot.end)
        )
        self._openings = np.append(np.flatnonzero(scope.snapshot.opens), scope.snapshot.count)
        self._add_titles()
        if knowledge:
            self._add_entities(knowledge)
            pairs = np.array(knowledge.rows(_REFERENCES), np.int64).reshape(-1, 2)
            for place, origin, target in zip(
                pairs[:, 0].tolist(), self._at(pairs[:, 0]), self._at(pairs[:, 1]), strict=True
            ):
                if min(origin, target) >= 0:
                    self.cited[origin].append((place % _BOOK, self._section_from(target)))
        self._names = dict(self._names)
        self._openers = {key[0] for key in self._names if key}

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, Name]]:
        """Each name among these words that lies within no longer one, with the places of its start and end."""
        keys, reached = key_of(words), 0
        for start, opener in enumerate(keys):
            ends = range(min(len(keys), start + _LONGEST), max(start, reached), -1) if opener in self._openers else ()
            if end := next((end for end in ends if keys[start:end] in self._names), None):
                yield start, end, self._names[keys[start:end]]
                reached = end

    def _add_titles(self) -> None:
        scope = self._scope
        titled: dict[Key, dict[int, range]] = defaultdict(dict)
        under = [
            (split_number(scope.snapshot.sections[scope.snapshot.section[first]].rpartition(" > ")[2])[1], first, after)
            for first, after in pairwise(self._openings.tolist())
            if scope.admitted[first]
        ]
        for book, rows in scope.rows.items():
            if scope.admitted[rows].any():
                source = scope.books[book]
                own = [label for label in scope.titles(source) if label not in source.path.parts[:-1]]
                under += [(label, rows.start, rows.stop) for label in own]
        for title, first, after in under:
            for form in {title, _QUALIFIER.sub("", title)}:
                titled[key_of(words_of(form))][first] = range(first, after)
        for key, homes in titled.items():
            if len(homes) <= _MOST_HOMES:
                self._names[key].titled = list(homes.values())

    def _add_entities(self, knowledge: Knowledge) -> None:
        admitted = self._scope.admitted[self._numbers]
        edges = np.flatnonzero(np.diff(admitted, prepend=False, append=False))
        stretches = {"starts": self._starts[edges[::2]].tolist(), "ends": self._ends[edges[1::2] - 1].tolist()}
        definitions, defined = knowledge.rows(_DEFINITIONS), defaultdict[str, list[range]](list)
        numbers = self._at(np.array([place for _, place in definitions], np.int64))
        for (entity, _), number in zip(definitions, numbers, strict=True):
            defined[entity] += [range(number, number + 1)] if number >= 0 else []
        implied, narrated = self._behind_pronouns(knowledge)
        for entity, written in knowledge.rows(_FORMS, **stretches):
            forms = {key_of(words_of(form)): form for form in reversed(written)}
            commonest = list(dict.fromkeys(form for form in written if form in forms.values()))[:_MOST_FORMS]
            # A narrator may only ever sign in full, and is asked for by surname.
            for key in [*forms, *(key[-1:] for key in forms if narrated[entity])]:
                if not (name := self._names[key]).forms:  # a form that several share is the most mentioned one's
                    name.forms, name.defined = commonest, defined[entity][:_MOST_HOMES]
                    name.implied, name.narrated = implied[entity], narrated[entity]

    def _behind_pronouns(self, knowledge: Knowledge) -> tuple[dict[str, list[range]], dict[str, list[range]]]:
        """A section's narrator is the one who is "I" in most of its facts that have one."""
        rows, snapshot = knowledge.rows(_UNNAMED), self._scope.snapshot
        implied, narrated = defaultdict[str, list[range]](list), defaultdict[str, list[range]](list)
        voices: dict[int, Counter[str]] = defaultdict(Counter)
        numbers = self._at(np.array([place for _, place, _ in rows], np.int64))
        for (entity, _, is_first_person), number in zip(rows, numbers, strict=True):
            if number >= 0 and not snapshot.is_turn[number]:
                implied[entity].append(range(number, number + 1))
                voices[int(self._openings[np.searchsorted(self._openings, number, "right") - 1])][entity] += (
                    is_first_person
                )
        for first, counts in voices.items():
            ((entity, count),) = counts.most_common(1)
            if count > 1 and 2 * count > counts.total():
                narrated[entity].append(self._section_from(first))
        return implied, narrated

    def _at(self, places: np.ndarray) -> list[int]:
        """The passage at each place, or -1 if it is not admitted."""
        at = np.minimum(np.searchsorted(self._ends, places, "right"), len(self._ends) - 1)
        is_there = (self._starts[at] // _BOOK == places // _BOOK) & (places < self._ends[at])
        return list(np.where(is_there & self._scope.admitted[self._numbers[at]], self._numbers[at], -1).tolist())

    def _section_from(self, first: int) -> range:
        return range(first, int(self._openings[np.searchsorted(self._openings, first, "right")]))
