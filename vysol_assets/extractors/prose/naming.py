"""What a group of forms is called, and by which keys other sources find it."""

from collections import Counter
from typing import NamedTuple

from vysol_assets.extractors.prose.forms import Form, commonest_kind, likeliest_gender
from vysol_assets.extractors.prose.people import MALE, PersonalName, gender_of


class Entity(NamedTuple):
    key: str
    name: str
    kind: str
    gender: str
    other_keys: tuple[str, ...]


def entity_of(root: Form, group: list[Form], people: dict[Form, PersonalName], gender: str) -> Entity:
    """`root` is the form that the others of `group` joined."""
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
    if root in people and not root.speaks:
        names = {form: people[form] for form in group if form in people}
        fullest = max(names, key=lambda form: (*_fullness(names[form]), len(form.places)))
        if len(names[fullest].parts) == 1 and 10 * len(fullest.places) < sum(len(form.places) for form in names):
            fullest = max(names, key=lambda form: len(form.places))  # one "Miss Alice" does not rename Alice
        key, shorter = _personal_keys(fullest, names[fullest], set(keys), gender)
        keys += shorter
        text = _expected_name(fullest, names)
    return Entity(key, text, kind, gender, tuple(sorted(set(keys) - {key})))


def _fullness(name: PersonalName) -> tuple[bool, bool]:
    return sum(len(part) > 1 for part in name.parts) > 1, len(name.parts) > 1 or name.titled


def _expected_name(fullest: Form, names: dict[Form, PersonalName]) -> str:
    """The full name without its title, unless the source all but never uses that given name, as with Mr. Darcy."""
    name, total = names[fullest], sum(len(form.places) for form in names)
    given = sum(len(form.places) for form, own in names.items() if own.parts[0] == name.parts[0])
    titled = [form for form in names if names[form].titled and 10 * len(form.places) >= total]
    if titled and 30 * given < total:
        return max(titled, key=lambda form: len(form.places)).text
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
