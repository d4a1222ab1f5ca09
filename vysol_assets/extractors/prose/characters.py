"""Which personal names mean one person. Fuller names are settled first, and shorter ones choose among them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from vysol_assets.extractors.prose.forms import Form, likeliest_gender
from vysol_assets.extractors.prose.people import FEMALE, FORMAL, PersonalName, gender_of, stands_for

_MOST_NAMESAKES = 40  # more are not compared, which keeps the work linear
_TOLD_APART = 15  # uses of a title with the full name: more than an introduction needs
_OFFICERS = ("captain", "colonel", "major", "general", "lieutenant", "admiral")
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

    @property
    def in_full(self) -> int:
        return sum(len(form.places) for form, name in self.forms.items() if name.parts[0] == self.name.parts[0])

    @property
    def arrival(self) -> int:
        """Where the given name is first written."""
        return min(form.places[0] for form, name in self.forms.items() if name.parts[0] == self.name.parts[0])

    def called(self, standing: str) -> int:
        return sum(len(form.places) for form, name in self.forms.items() if name.standing == standing)

    def comes_after(self, form: Form) -> bool:
        """Whether most uses of the form lie before this person's arrival."""
        return 2 * bisect_left(form.places, self.arrival) > len(form.places)

    def is_near(self, form: Form) -> bool:
        return any(map(form.is_near, self.forms))


class Cast:
    """The people of one source."""

    def __init__(self, names: dict[Form, PersonalName]) -> None:
        self.characters: list[Character] = []
        self._by_given: defaultdict[str, list[Character]] = defaultdict(list)
        self._by_surname: defaultdict[str, list[Character]] = defaultdict(list)
        self._by_initials: defaultdict[str, list[Character]] = defaultdict(list)
        self._bare = {name.parts[0]: form for form, name in names.items() if _is_bare(name)}
        givens = {name.parts[0] for name in names.values() if len(name.parts) > 1}
        for form in sorted(names, key=lambda form: _precedence(form, names[form], givens)):
            name = names[form]
            gender = self._gender(form, name)
            # The Jon who speaks in a chat is not the Jon Stewart of whom it speaks.
            character = (None if form.settled or form.speaks else self._find(form, name)) or self._add(name)
            character.forms[form] = name
            character.gender = name.gender or character.gender or gender

    def _add(self, name: PersonalName) -> Character:
        self.characters.append(character := Character(name))
        if not name.is_husbands and (len(name.parts) > 1 or name.standing in _BY_GIVEN_NAME):
            self._by_given[name.parts[0]].append(character)
        if name.nickname:
            self._by_given[name.nickname].append(character)
        if not _is_bare(name):
            self._by_surname[name.parts[-1]].append(character)
        self._by_initials["".join(part[0] for part in name.parts)].append(character)
        return character

    def _gender(self, form: Form, name: PersonalName) -> str:
        """Pronouns that follow a name are often another's, so it takes several to tell."""
        given = name.parts[0]
        pronouns = form.pronouns + (self._bare[given].pronouns if given in self._bare else Counter())
        return name.gender or gender_of(given) or (likeliest_gender(pronouns) if pronouns.total() > 5 else "")

    def _find(self, form: Form, name: PersonalName) -> Character | None:
        if len(name.parts) > 1:
            if all(len(part) == 1 for part in name.parts):
                spelled = self._by_initials.get("".join(name.parts), [])
                return spelled[0] if len(spelled) == 1 else None
            fuller = [one for one in _named(self._by_surname, name.parts[-1]) if _shortens(name, one)]
            return max(fuller, key=lambda one: one.count, default=None)
        word = name.parts[0]
        bearers = [one for one in _named(self._by_given, word) if _agrees(name, one)]
        formal = [one for given in FORMAL.get(word, ()) for one in _named(self._by_given, given)]
        formal = [one for one in formal if _agrees(name, one) and not _is_always_titled(one)]
        formal = [one for one in formal if one.is_near(form)]
        if name.titled or name.generation:
            family = [one for one in _named(self._by_surname, word) if _agrees(name, one)]
            if name.standing in _BY_GIVEN_NAME and not family:
                return max(bearers or formal, key=lambda one: one.count, default=None)
            return self._titled(form, name, family)
        return (
            self._by_given_name(form, [one for one in bearers if len(one.name.parts) > 1])
            or max(formal, key=self._weight, default=None)
            or self._by_surname_alone(form, _named(self._by_surname, word))
        )

    def _titled(self, form: Form, name: PersonalName, family: list[Character]) -> Character | None:
        """A title and a surname."""
        uses = len(form.places)
        family = [one for one in family if not one.name.is_husbands]
        if name.standing == "miss":
            # Only the eldest daughter is Miss with the surname alone; her sisters are Miss with their given names.
            family = [one for one in family if one.called("miss") < max(3, uses / 6)]
            return min(family, key=lambda one: (one.called("miss") + 1) / self._weight(one), default=None)
        if same := [one for one in family if name.standing in one.standings]:
            # Beside a frequent Mr. John Knightley, plain Mr. Knightley is his elder brother.
            same = [one for one in same if name.standing != "mr" or one.called("mr") < _TOLD_APART]
            return max(same, key=self._weight, default=None)
        if name.standing in _OFFICERS:  # a woman of that rank would have been introduced with it
            family = [one for one in family if one.gender != FEMALE]
        chief = max(family, key=lambda one: (one.gender == name.gender, self._weight(one)), default=None)
        if chief and name.standing in ("mr", "mrs", "lady"):
            # Someone who nearly always goes by a given name is more likely the child.
            if self._weight(chief) - chief.count > 5 * uses:
                return None
            unmarried = any("miss" in one.standings for one in _named(self._by_surname, name.parts[0]))
            if name.gender == FEMALE and (unmarried or len(family) > 1 or uses > 5 * self._weight(chief)):
                return None
            if chief.comes_after(form) and (name.gender == FEMALE or chief.gender != name.gender):
                return None
        return chief

    def _weight(self, one: Character) -> int:
        """Mentions, with those of the given name alone, which may not be settled yet."""
        bare = self._bare.get(one.name.parts[0]) if len(one.name.parts) > 1 else None
        return one.count + (len(bare.places) if bare and bare not in one.forms else 0)

    def _by_given_name(self, form: Form, bearers: list[Character]) -> Character | None:
        """The first to be introduced keeps the short name; if all are hardly named, the one of the chief family."""
        uses = len(form.places)
        # Lady Mary is never plain Mary to the narrator.
        bearers = [one for one in bearers if not _is_always_titled(one) or uses <= one.count // 20 + 1]
        bearers = [one for one in bearers if uses <= 3 * one.in_full or self._may_own(one, form)]
        bearers = [one for one in bearers if one.is_near(form)] or bearers
        most = max((one.in_full for one in bearers), default=0)
        bearers = sorted((one for one in bearers if 5 * one.in_full >= most), key=lambda one: one.arrival)
        if uses > 10 * most:
            return max(bearers, key=lambda one: sum(kin.count for kin in self._family(one)), default=None)
        return bearers[0] if bearers else None

    def _family(self, one: Character) -> Sequence[Character]:
        return _named(self._by_surname, one.name.parts[-1])

    def _may_own(self, one: Character, given: Form) -> bool:
        """Whether a much used given name may be that of someone seldom named in full."""
        related = len(self._family(one)) > 1
        return one.is_near(given) and (related or not one.comes_after(given))

    def _by_surname_alone(self, form: Form, family: Sequence[Character]) -> Character | None:
        """In a family it is a man's, and not that of one who is hardly named."""
        family = [one for one in family if one.gender != FEMALE or not one.comes_after(form)]
        if len(_named(self._by_surname, form.key)) > 1:
            family = [one for one in family if one.gender != FEMALE] or family
            family = [one for one in family if len(form.places) <= 5 * self._weight(one)]
        family = [one for one in family if one.is_near(form)] or family
        return min(family, key=lambda one: (-(self._weight(one) // 5), one.arrival), default=None)


def _named(index: dict[str, list[Character]], word: str) -> Sequence[Character]:
    return index.get(word, ())[:_MOST_NAMESAKES]


def _precedence(form: Form, name: PersonalName, givens: set[str]) -> tuple[bool | int, ...]:
    spelled = sum(len(part) > 1 for part in name.parts)
    familiar = name.parts[0] in FORMAL
    fullness = (-spelled, len(name.parts[0]) == 1, -len(name.parts))
    return (
        not form.settled,
        *fullness,
        familiar,
        _is_bare(name),
        not (name.standing == "miss" and name.parts[0] in givens),
        -len(form.places),
    )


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
    if not _agrees(name, one) or name.generation != full.generation or name.is_husbands != full.is_husbands:
        return False
    if name.titled and not stands_for(name.parts[0], full.parts[0]) and not stands_for(full.parts[0], name.parts[0]):
        return False
    if name.parts[0] in FORMAL and name.parts[0] != full.parts[0] and full.standing in ("sir", "lady"):
        return False
    if 2 < len(name.parts) != len(full.parts):  # George W. Bush is not George H. W. Bush
        return False
    rest = iter(full.parts[:-1])
    return all(any(stands_for(part, own) or stands_for(own, part) for own in rest) for part in name.parts[:-1])
