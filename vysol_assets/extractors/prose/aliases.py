"""Which forms in a source name one thing, and what that thing is called."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.characters import Cast
from vysol_assets.extractors.prose.forms import Form, commonest_kind, likeliest_gender
from vysol_assets.extractors.prose.people import MALE, PersonalName, gender_of, personal_name
from vysol_assets.extractors.prose.words import MINOR, word_set

_COMPANIES = word_set("company corporation limited co group holdings")


class Entity(NamedTuple):
    key: str
    name: str
    kind: str
    gender: str
    other_keys: tuple[str, ...]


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
    joins = [(by_key[short], by_key[full]) for short, (full, *more) in meanings.items() if not more and short in by_key and full in by_key]
    joins += _variants(by_key)
    taken = {form for form, _ in joins}
    people = _people([form for form in forms if form not in taken])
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
    entities = {root: _entity(root, group, people, genders.get(root, "")) for root, group in members.items()}
    return {form: entities[groups.root(form)] for form in forms}


def _variants(by_key: dict[str, Form]) -> Iterator[tuple[Form, Form]]:
    """Forms that differ by a hyphen, a plural or shouting."""
    surnames = {key.split()[-1] for key, form in by_key.items() if " " in key and form.kind == "Person" and not form.articles}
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
            if one and one is not form and one.key.split()[-1] not in surnames and (one.articles or one.kind != "Person"):
                yield form, one


def _people(forms: Sequence[Form]) -> dict[Form, PersonalName]:
    """The personal names, with words of them that the model took for something else."""
    people = {form: personal_name(form.text) for form in forms if form.kind == "Person" and form.text.strip('" ')}
    people = {form: name for form, name in people.items() if not MINOR.intersection(name.parts[1:]) - {"a"}}
    people = {form: name for form, name in people.items() if not (form.takes_article and form.key.endswith("s"))}
    parts = {part for name in people.values() if name.titled or len(name.parts) > 1 for part in name.parts}
    for form in forms:
        mistaken = form.kind != "Location" or 4 * form.kinds["Person"] > len(form.places)
        if form.key in parts and form not in people and mistaken and not form.settled and not form.articles:
            people[form] = personal_name(form.text)
    return people


def _shortenings(forms: Sequence[Form], taken: set[Form], people: dict[Form, PersonalName]) -> Iterator[tuple[Form, Form]]:
    """A short form joins a longer one if it could be cut from that one alone."""
    longer = defaultdict(list)
    for form in forms:
        for cut in dict.fromkeys(_cuts(form, form in people)):
            longer[cut].append(form)
    for form in forms:
        if form in taken or form.settled or form.speaks:
            continue
        found = [*longer.get((form.key, form.kind), ()), *longer.get((form.key, "any"), ())]
        if form.takes_article:
            found += longer.get((form.key, "the"), ())
        found = sorted(dict.fromkeys(found), key=lambda one: -len(one.places))
        if found and len(found[0].places) > 2 * sum(len(one.places) for one in found[1:]) and form.is_near(found[0]):
            yield form, found[0]
    speakers = [form for form in forms if form.speaks]
    if len(speakers) < 20:
        for form in people:
            called = [one for one in speakers if len(form.key) > 1 and one.key.startswith(form.key)]
            if len(called) == 1 and form not in taken and not form.speaks:
                yield form, called[0]


def _cuts(form: Form, is_personal: bool) -> Iterator[tuple[str, str]]:
    """Keys of the short forms that it may have, each with the kind that such a form needs, or "the" for an article."""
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


def _entity(root: Form, group: list[Form], people: dict[Form, PersonalName], gender: str) -> Entity:
    kinds: Counter[str] = Counter()
    pronouns: Counter[str] = Counter()
    for form in group:
        kinds.update(form.kinds)
        pronouns.update(form.pronouns)
    person = any(form.speaks for form in group) or (root in people and root.kind == "Person")
    kind = root.kind if root.settled else "Person" if person else commonest_kind(kinds)
    if kind == "Person":
        gender = gender or gender_of(root.key.partition(" ")[0]) or likeliest_gender(pronouns)
    if root.settled:
        return Entity(root.key, root.text, kind, gender, ())
    text, key, keys = root.text, root.key, [form.key for form in group]
    if root in people:
        names = {form: people[form] for form in group if form in people}
        fullest = max(names, key=lambda form: (_is_full(names[form]), len(names[form].parts) > 1 or names[form].titled, len(form.places)))
        key, shorter = _personal_keys(fullest, names[fullest], set(keys), gender)
        keys += shorter
        text = _expected_name(fullest, names)
    return Entity(key, text, kind, gender, tuple(sorted(set(keys) - {key})))


def _is_full(name: PersonalName) -> bool:
    return sum(len(part) > 1 for part in name.parts) > 1


def _expected_name(fullest: Form, names: dict[Form, PersonalName]) -> str:
    """The full name without its title, unless the source all but never uses that given name, as with Mr. Darcy."""
    name, total = names[fullest], sum(len(form.places) for form in names)
    if len(name.parts) > 1:
        rare = 30 * sum(len(form.places) for form, own in names.items() if own.parts[0] == name.parts[0]) < total
    else:
        rare = 10 * len(fullest.places) < total
    titled = [form for form in names if names[form].titled and 10 * len(form.places) >= total]
    if rare and (titled or len(name.parts) == 1):
        return max(titled or names, key=lambda form: len(form.places)).text
    keeps_title = len(name.parts) == 1 or name.standing in ("sir", "lady", "saint") or name.is_husbands
    words = fullest.text.split()[0 if keeps_title else name.titles :]
    shouted = len(words) > 1 and fullest.text.isupper() and not name.generation
    return " ".join(word.title() if shouted else word for word in words)


def _personal_keys(form: Form, name: PersonalName, written: set[str], gender: str) -> tuple[str, list[str]]:
    """A person's key, which has no title if it needs none, and the keys that another source may use."""
    given, surname = name.parts[0], name.parts[-1]
    if name.generation or name.standing == "saint" or name.is_husbands:
        return form.key, []
    if len(name.parts) == 1:
        return form.key, [surname] if name.titled and name.standing not in ("mrs", "miss", "lady") else []
    shorter = [surname, f"{given} {surname}", *([f"mr {surname}"] if gender == MALE else [])]
    if len(given) > 1 and (surname not in written or given in written):
        shorter.append(given)
    return (" ".join(name.parts) if name.titled or name.nickname else form.key), [] if form.takes_article else shorter
