"""Which personal names mean one person. Fuller names are settled first, and shorter ones choose among them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from vysol_assets.extractors.prose.forms import Form, likeliest_gender
from vysol_assets.extractors.prose.people import FEMALE, FORMAL, MALE, PersonalName, gender_of, stands_for

_MOST_NAMESAKES = 40  # more are not compared, which keeps the work linear
_BY_GIVEN_NAME = ("sir", "lady", "miss", "saint", "")  # Sir Walter, but not Captain Frederick


@dataclass(eq=False, slots=True)
class Character:
    name: PersonalName  # the fullest
    forms: dict[Form, PersonalName] = field(default_factory=dict)
    gender: str = ""

    @property
    def count(self) -> int:
        return sum(len(form.places) for form in self.forms)

    @property
    def standings(self) -> set[str]:
        return {name.standing for name in self.forms.values() if name.standing}

    def is_near(self, form: Form) -> bool:
        return any(map(form.is_near, self.forms))

    def is_beside(self, form: Form) -> bool:
        """Whether the two often share a sentence, as two people do and two names of one person seldom."""
        shared = sum(len(form.sentences & own.sentences) for own in self.forms)
        return shared > 1 and 6 * shared > min(len(form.places), self.count)


class Cast:
    """The people of one source."""

    def __init__(self, names: dict[Form, PersonalName]) -> None:
        self.characters: list[Character] = []
        self._by_given: defaultdict[str, list[Character]] = defaultdict(list)
        self._by_surname: defaultdict[str, list[Character]] = defaultdict(list)
        self._bare = {name.parts[0]: form for form, name in names.items() if _is_bare(name)}
        for form, name in sorted(names.items(), key=lambda item: _precedence(*item)):
            gender = self._gender(form, name)
            character = None if form.settled or form.speaks and len(name.parts) > 1 else self._find(form, name, gender)
            if not character:
                self.characters.append(character := Character(name))
                if not (name.standing == "mrs" and gender_of(name.parts[0]) == MALE):
                    self._by_given[name.parts[0]].append(character)
                if not _is_bare(name):
                    self._by_surname[name.parts[-1]].append(character)
            character.forms[form] = name
            character.gender = name.gender or character.gender or gender

    def _gender(self, form: Form, name: PersonalName) -> str:
        """Pronouns that follow a name are often another's, so it takes several to tell."""
        given = name.parts[0]
        pronouns = form.pronouns + (self._bare[given].pronouns if given in self._bare else Counter())
        return name.gender or gender_of(given) or (likeliest_gender(pronouns) if pronouns.total() > 5 else "")

    def _find(self, form: Form, name: PersonalName, gender: str) -> Character | None:
        if len(name.parts) > 1:
            if all(len(part) == 1 for part in name.parts):
                return self._by_initials(name)
            fuller = [one for one in self._named(self._by_surname, name.parts[-1]) if _shortens(name, one)]
            return max(fuller, key=lambda one: one.count, default=None)
        word = name.parts[0]
        bearers = [one for one in self._named(self._by_given, word) if _agrees(name, one)]
        if name.titled or name.generation:
            family = [one for one in self._named(self._by_surname, word) if _agrees(name, one)]
            if name.standing in _BY_GIVEN_NAME and not family:
                return max(bearers, key=lambda one: one.count, default=None)
            return self._titled(form, name, family)
        return self._untitled(form, word, gender, [one for one in bearers if len(one.name.parts) > 1])

    def _named(self, index: dict[str, list[Character]], word: str) -> Sequence[Character]:
        return index.get(word, ())[:_MOST_NAMESAKES]

    def _by_initials(self, name: PersonalName) -> Character | None:
        bearers = self._by_surname if len(self._by_surname) < 50 * _MOST_NAMESAKES else {}
        family = (one for surname in bearers if surname[0] == name.parts[-1] for one in bearers[surname])
        matches = [one for one in family if tuple(part[0] for part in one.name.parts) == name.parts]
        return matches[0] if len(matches) == 1 else None

    def _titled(self, form: Form, name: PersonalName, family: list[Character]) -> Character | None:
        """A title and a surname."""
        family = [one for one in family if not one.is_beside(form)]
        if same := [one for one in family if name.standing in one.standings and name.standing != "miss"]:
            # Beside Mr. John Knightley, plain Mr. Knightley is the elder brother.
            family = [one for one in same if len(same) == 1]
        elif name.standing in ("mrs", "lady"):
            unmarried = any("miss" in one.standings for one in self._named(self._by_surname, name.parts[0]))
            # Someone who mostly goes by her given name is more likely the daughter.
            family = [one for one in family if not unmarried and self._familiarity(one) <= 5 * len(form.places)]
            family = family if len(family) == 1 else []
        elif name.standing == "miss":
            # Only the eldest daughter is Miss with the surname alone; her sisters are Miss with their given names.
            return min(family, key=lambda one: (self._as_younger(one), -self._familiarity(one)), default=None)
        return max(family, key=lambda one: (one.gender == name.gender, one.count), default=None)

    def _familiarity(self, one: Character) -> int:
        bare = self._bare.get(one.name.parts[0])
        return len(bare.places) if bare else 0

    def _as_younger(self, one: Character) -> float:
        called = sum(len(form.places) for form, name in one.forms.items() if name.standing == "miss")
        return (called + 1) / (self._familiarity(one) + 1)

    def _untitled(self, form: Form, word: str, gender: str, bearers: list[Character]) -> Character | None:
        """One word: a given name, a surname or a familiar form."""
        # Lady Mary is never plain Mary to the narrator.
        bearers = [one for one in bearers if not _is_always_titled(one) or len(form.places) <= one.count // 20 + 1]
        family = [one for one in self._named(self._by_surname, word) if not one.name.generation or not bearers]
        shared = len(bearers) + len(family) > 1
        if len(family) > 1:
            family = [one for one in family if one.gender != FEMALE] or family
        familiar = [
            one
            for formal in FORMAL.get(word, ())
            for one in self._named(self._by_given, formal)
            if not _is_always_titled(one) and one.is_near(form) and not one.is_beside(form)
        ]
        for group in (bearers, family, familiar):
            group = [one for one in group if not (gender and one.gender) or gender == one.gender]
            if shared or all(len(form.places) > 10 * one.count for one in group):
                group = [one for one in group if one.is_near(form)]
            if group and form.speaks and any(own.speaks for one in group for own in one.forms):
                return None
            if group:
                return min(group, key=lambda one: _prominence(one, by_count=word not in one.name.parts[:-1]))
        return None


def _prominence(one: Character, *, by_count: bool) -> tuple[int, int]:
    """Lowest for the first to be introduced, who keeps the short name; but a surname goes to its chief bearer."""
    return (-(one.count // 5) if by_count else 0, min(form.places[0] for form in one.forms))


def _precedence(form: Form, name: PersonalName) -> tuple[bool | int, ...]:
    spelled = sum(len(part) > 1 for part in name.parts)
    familiar = name.parts[0] in FORMAL
    return (not form.settled, -spelled, -len(name.parts), _is_bare(name), familiar, name.standing != "miss")


def _is_bare(name: PersonalName) -> bool:
    return len(name.parts) == 1 and not name.titled and not name.generation


def _is_always_titled(one: Character) -> bool:
    return all(name.standing in ("sir", "lady", "saint", "mrs") for name in one.forms.values())


def _agrees(name: PersonalName, one: Character) -> bool:
    if name.gender and one.gender and name.gender != one.gender:
        return False
    if name.generation and name.generation != one.name.generation:
        return False
    return not name.standing or not one.standings or name.standing in one.standings


def _shortens(name: PersonalName, one: Character) -> bool:
    """Whether it is that person's name with given names left out or cut short."""
    full = one.name
    wife = "mrs" in (name.standing, full.standing) and name.standing != full.standing
    if not _agrees(name, one) or name.generation != full.generation or (wife and gender_of(name.parts[0]) == MALE):
        return False
    rest = iter(full.parts[:-1])
    return all(any(stands_for(part, own) or stands_for(own, part) for own in rest) for part in name.parts[:-1])
