"""Which forms in a source name one thing.

One form has one meaning in a source. Maiden and married names stay apart, and kinds are the model's, which takes some
products and titles for organizations.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.characters import Cast
from vysol_assets.extractors.prose.forms import Form
from vysol_assets.extractors.prose.naming import Entity, entity_of
from vysol_assets.extractors.prose.people import PersonalName, personal_name
from vysol_assets.extractors.prose.words import MINOR, word_set

_COMPANIES = word_set("company corporation limited co group holdings")


class _Groups:
    """Forms known to mean the same. Two settled forms never do."""

    def __init__(self) -> None:
        self._above: dict[Form, Form] = {}

    def root(self, form: Form) -> Form:
        path = []
        while form in self._above:
            path.append(form)
            form = self._above[form]
        self._above.update(dict.fromkeys(path, form))
        return form

    def join(self, form: Form, to: Form) -> None:
        form, to = self.root(form), self.root(to)
        if form.settled:
            form, to = to, form
        if form is not to and not form.settled:
            self._above[form] = to


def resolve(forms: Sequence[Form], stated: Sequence[tuple[str, str]]) -> dict[Form, Entity]:
    """`stated` are pairs of a form and the name that the text says it stands for."""
    groups, by_key = _Groups(), {form.key: form for form in forms}
    meanings: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for short, full in stated:
        meanings[name_key(short)][name_key(full)] = None
    joins = [
        (by_key[short], by_key[full])
        for short, (full, *more) in meanings.items()
        if not more and short in by_key and full in by_key
    ]
    joins += _variants(by_key)
    taken = {form for form, _ in joins}
    people = _people([form for form in forms if form not in taken or " " in form.key])
    genders = {}
    for character in Cast(people).characters:
        first, *others = character.forms
        joins += [(form, first) for form in others]
        taken.update(character.forms if others else ())
        genders.update(dict.fromkeys(character.forms, character.gender))
    joins += _shortenings(forms, taken, people)
    for form, to in joins:
        groups.join(form, to)
    members = defaultdict(list)
    for form in forms:
        members[groups.root(form)].append(form)
    entities = {root: entity_of(root, group, people, genders.get(root, "")) for root, group in members.items()}
    # What this source tells apart must not be joined by the keys that it offers to others.
    taken_keys = {*by_key, *(entity.key for entity in entities.values())}
    for root, entity in entities.items():
        own = {form.key for form in members[root]}
        free = tuple(key for key in entity.other_keys if key in own or key not in taken_keys)
        entities[root] = entity._replace(other_keys=free)
    return {form: entities[groups.root(form)] for form in forms}


def _variants(by_key: dict[str, Form]) -> Iterator[tuple[Form, Form]]:
    """Forms that differ by a hyphen, a plural or shouting."""
    surnames = {
        key.split()[-1] for key, form in by_key.items() if " " in key and form.kind == "Person" and not form.articles
    }
    for key, form in by_key.items():
        if form.settled:
            continue
        if "-" in key and (spaced := by_key.get(key.replace("-", " "))):
            yield form, spaced
        elif key.isupper() and (quiet := by_key.get(key.lower())):
            if not form.articles and (form.kind == quiet.kind or len(quiet.places) > 10 * len(form.places)):
                yield form, quiet
        elif key.endswith("s"):
            # "The Bennets" are a family, and not Bennet; "the Martians" are more than one of "a Martian".
            one = by_key.get(key[:-1]) or by_key.get(key.removesuffix("es"))
            if (
                one
                and one is not form
                and one.key.split()[-1] not in surnames
                and (one.articles or one.kind != "Person")
            ):
                yield form, one


def _people(forms: Sequence[Form]) -> dict[Form, PersonalName]:
    """The personal names, with words of them that the model took for something else."""
    people = {form: personal_name(form.text) for form in forms if form.kind == "Person" and form.text.strip()}
    people = {form: name for form, name in people.items() if not MINOR.intersection(name.parts[1:]) - {"a"}}
    people = {form: name for form, name in people.items() if not (form.takes_article and form.key.endswith("s"))}
    parts = {part for name in people.values() if name.titled or len(name.parts) > 1 for part in name.parts}
    for form in forms:
        mistaken = form.kind != "Location" or 4 * form.kinds["Person"] > len(form.places)
        if form.key in parts and form not in people and mistaken and not form.settled and not form.articles:
            people[form] = personal_name(form.text)
    return people


def _shortenings(
    forms: Sequence[Form], taken: set[Form], people: dict[Form, PersonalName]
) -> Iterator[tuple[Form, Form]]:
    """A short form joins a longer one if it could be cut from that one alone."""
    longer = defaultdict(list)
    for form in forms:
        for cut in dict.fromkeys(_cuts(form, form in people)):
            longer[cut].append(form)
    for form in forms:
        if form in taken or form.settled or form.speaks:
            continue
        found = [*longer.get((form.key, form.kind), ()), *longer.get((form.key, "any"), ())]
        if form in people and 2 * form.set_off > len(form.places):
            found += longer.get((form.key, "called"), ())
        if form.takes_article:
            found += longer.get((form.key, "the"), ())
        found = sorted(dict.fromkeys(found), key=lambda one: -len(one.places))
        if found and len(found[0].places) > 2 * sum(len(one.places) for one in found[1:]) and form.is_near(found[0]):
            yield form, found[0]


def _cuts(form: Form, is_personal: bool) -> Iterator[tuple[str, str]]:
    """Keys of the short forms that it may have, each with what such a form needs: a kind, "the", or to be called."""
    if form.speaks:
        yield from ((form.key[:length], "called") for length in range(2, min(len(form.key), 7)))  # Mel for Melanie
    words = form.key.replace("-", " ").split()
    if len(words) < 2 or form.kind not in ("Person", "Location", "Organization", "Other"):
        return
    head = " ".join(words[: words.index("of")]) if "of" in words else words[-1]
    if form.kind == "Person" or form.takes_article or "of" in words:
        yield head, "the"
    if is_personal:
        yield words[0], "the"
        return
    if len(initials := "".join(word[0] for word in words if word not in MINOR).upper()) > 1:
        yield initials, "any" if len(initials) > 2 else form.kind
    if form.kind == "Person":
        yield head, "Person"
    elif words[-1] in _COMPANIES:
        yield " ".join(words[:-1]), form.kind
    elif form.kind == "Organization" and "of" not in words and not words[-1].isdigit():
        yield words[0], form.kind
