"""Applying the user's corrections to one source. Ignored facts are left out later, when entities have their names."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ahocorasick_rs import AhoCorasick

from vysol_assets.extractors.document import ABBREVIATED, Name
from vysol_assets.extractors.keys import name_key
from vysol_assets.knowledge.tables import USERS_AUTHORITY, FactRow, MentionRow, Rows, ThingRow
from vysol_assets.settings.corrections import Corrections

# Scripts that have no spaces have no edges of words either.
_LETTER = r"[^\W_\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


class Corrector:
    def __init__(self, corrections: Corrections) -> None:
        # Names that are kept apart though they fold alike are told by their very spelling.
        self._exact = {
            name
            for names in corrections.apart
            for number, name in enumerate(names)
            if name_key(name) in map(name_key, names[:number])
        }
        self._ignored = set(map(self._form, corrections.ignore))
        self._apart = [list(map(self._form, names)) for names in corrections.apart]
        self._named = {self._form(name): names[0] for names in corrections.sames() for name in names}
        self._kinds = {self._named[self._form(each.name)]: each.kind for each in reversed(corrections.names)}
        self._sought: dict[str, list[tuple[re.Pattern[str], str]]] = defaultdict(list)  # by first word
        for listed in corrections.names:
            for written in (listed.name, *listed.aliases):
                for form in dict.fromkeys((written, written[0].upper() + written[1:])):
                    self._sought[form.split()[0]].append((_pattern(form), self._named[self._form(listed.name)]))
        self._first_words = list(self._sought)
        self._finder = AhoCorasick(self._first_words) if self._sought else None

    def with_listed(self, text: str, names: Sequence[Name]) -> list[Name]:
        """The model's names, and the user's. Of two that overlap the longer stays, and of equals the user's."""
        taken: list[Name] = []
        for name in sorted([*self._scan(text), *names], key=lambda name: (name.start, -name.end, not name.key)):
            if not taken or taken[-1].end <= name.start:
                taken.append(name)
            elif name.end - name.start > taken[-1].end - taken[-1].start:
                taken[-1] = name
        return taken

    def correct(self, rows: Rows, node: Callable[[str], str]) -> Rows:
        """`node` gives the UUID of a name's key."""
        if not (self._ignored or self._apart or self._named):
            return rows
        rows = self._parted(rows, node)
        forms = self._forms(rows)
        named = {
            thing.key: self._named[form]
            for thing in rows.things
            for form in reversed([*forms[thing.key], *self._halves(thing)])
            if form in self._named
        }
        keys = {key: node(self._form(name)) for key, name in named.items()}
        shunned = set(map(node, self._ignored))

        def corrected(thing: ThingRow) -> ThingRow:
            held = forms[thing.key]
            # Sources that lack the name which was merged still know it by its old key.
            claims = dict.fromkeys([*thing.other_keys, *([thing.key] if thing.key in named else [])])
            others = {node(form) for group in self._apart if not held.keys().isdisjoint(group) for form in group}
            for group in self._apart:
                others.update([key for key in map(node, group) if key in claims][1:])
            thing = thing._replace(
                other_keys=tuple(key for key in claims if key not in others and key not in shunned),
                ignored=self._form(thing.name) in self._ignored,
            )
            if name := named.get(thing.key):
                thing = thing._replace(key=keys[thing.key], name=name, ignored=self._form(name) in self._ignored)
            return thing._replace(kind=self._kinds[name], authority=USERS_AUTHORITY) if name in self._kinds else thing

        ends = ((f, keys.get(f.subject_key, f.subject_key), keys.get(f.object_key, f.object_key)) for f in rows.facts)
        return Rows(
            list(map(corrected, rows.things)),
            [mention._replace(key=keys.get(mention.key, mention.key)) for mention in rows.mentions],
            [f._replace(subject_key=a, object_key=b) for f, a, b in ends if a != b or f.subject_key == f.object_key],
            rows.sections,
        )

    def _form(self, name: str) -> str:
        return f"={name}" if name in self._exact else name_key(name)

    def _halves(self, thing: ThingRow) -> list[str]:
        """The forms in `User Equipment (UE)`. One that is listed has taken its mentions from the term."""
        found = ABBREVIATED.fullmatch(thing.name) if thing.kind == "Term" else None
        halves = list(map(self._form, found.groups() if found else ()))
        return [form for form in halves if not any(form in group for group in self._apart)]

    def _scan(self, text: str) -> Iterator[Name]:
        for word, start, _ in self._finder.find_matches_as_indexes(text, overlapping=True) if self._finder else ():
            for pattern, name in self._sought[self._first_words[word]]:
                if found := pattern.match(text, start):
                    yield Name(start, found.end(), " ".join(found[0].split()), self._kinds[name], self._form(name))

    def _forms(self, rows: Rows) -> dict[str, dict[str, str]]:
        """By key, each form with its first spelling. The thing's own name comes first."""
        forms: dict[str, dict[str, str]] = defaultdict(dict)
        for key, text in dict.fromkeys([*((t.key, t.name) for t in rows.things), *(m[:2] for m in rows.mentions)]):
            forms[key].setdefault(self._form(text), text)
        return forms

    def _leaving(self, key: str, held: Sequence[str], node: Callable[[str], str]) -> set[str]:
        """The forms that may not stay with the others of a thing."""
        own = next((form for form in held if node(form) == key), held[0])
        leaving = {form for form in held if form in self._ignored and form != own}
        leaving |= {form for form in held if form[1:] in self._exact}
        for group in self._apart:
            present = [form for form in group if form in held]
            leaving.update(set(present) - {own} if own in present else present[1:])
        return {form for form in leaving if node(form) != key}

    def _parted(self, rows: Rows, node: Callable[[str], str]) -> Rows:
        forms = self._forms(rows)
        leaving = {key: left for key, held in forms.items() if (left := self._leaving(key, list(held), node))}
        places: dict[str, list[MentionRow]] = defaultdict(list)  # by the old key, its mentions under their new ones
        mentions = []
        for mention in sorted(rows.mentions, key=lambda mention: mention.start_offset):
            if (old := mention.key) in leaving:
                form = self._form(mention.text)
                places[old].append(mention := mention._replace(key=node(form) if form in leaving[old] else old))
            mentions.append(mention)

        def meant(key: str, fact: FactRow) -> str:
            """Whom the sentence names or, behind a pronoun, who was last named."""
            if not (held := places.get(key)):
                return key
            first = bisect_left(held, fact.start_offset, key=lambda mention: mention.start_offset)
            after = bisect_right(held, fact.end_offset - 1, key=lambda mention: mention.start_offset)
            return held[first if first < after else max(0, first - 1)].key

        facts = [f._replace(subject_key=meant(f.subject_key, f), object_key=meant(f.object_key, f)) for f in rows.facts]
        said = {key: fact.text for fact in reversed(facts) for key in (fact.subject_key, fact.object_key)}
        things = []
        for thing in rows.things:
            if thing.key not in leaving:
                things.append(thing)
                continue
            for key, text in {mention.key: mention.text for mention in reversed(places[thing.key])}.items():
                if key != thing.key:
                    summary = " ".join(said.get(key, "").split())
                    things.append(ThingRow(key, thing.group_id, text, thing.kind, summary, thing.chunk_number))
                else:
                    things.append(thing._replace(name=text) if self._form(thing.name) in leaving[key] else thing)
        return Rows(things, mentions, facts, rows.sections)


def _pattern(form: str) -> re.Pattern[str]:
    """The words, across a line break too, and not inside a longer word."""
    before, after = (bool(re.match(_LETTER, edge)) for edge in (form[0], form[-1]))
    words = r"\s+".join(map(re.escape, form.split()))
    return re.compile(f"(?<!{_LETTER})" * before + words + f"(?!{_LETTER})" * after)
