"""How English names people: titles, given names and their familiar forms."""

import re
from typing import NamedTuple

from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.words import PARTICLES, word_set

MALE, FEMALE = "m", "f"

# Titles of one standing may be one person's; a Sir is never Mr., nor a Miss Mrs., nor the captain the general.
_STANDINGS = {
    ("mr", MALE): "mr mister monsieur m. herr signor senor master",
    ("mrs", FEMALE): "mrs madame madam mme frau signora senora widow",
    ("miss", FEMALE): "miss mademoiselle mlle fraulein senorita",
    ("sir", MALE): "sir lord count duke baron earl viscount marquis king prince emperor",
    ("lady", FEMALE): "lady dame countess duchess baroness viscountess queen princess empress",
    ("captain", ""): "captain capt captains",
    ("colonel", ""): "colonel col",
    ("major", ""): "major maj",
    ("general", ""): "general gen",
    ("lieutenant", ""): "lieutenant lt",
    ("admiral", ""): "admiral",
    ("commander", ""): "commander cmdr",
    ("sergeant", ""): "sergeant sgt",
    ("doctor", ""): "dr doctor",
    ("saint", ""): "st saint",
    ("", MALE): "uncle father brother squire",
    ("", FEMALE): "ms aunt auntie mother sister granny grandma dowager",
    ("", ""): "professor prof president senator governor judge inspector detective reverend rev bishop pope nurse "
    "cousin honourable hon right old young little mx prime minister",
}
_TITLES = {title: meaning for meaning, titles in _STANDINGS.items() for title in titles.split()}
_NICKNAME = re.compile(r'(?<=\w) "([^"]+)" ')
_JOINED_INITIALS = re.compile(r"(?<=\b[A-Z]\.)(?=[A-Z])")
_GENERATION = word_set("jr sr ii iii iv vi vii viii ix xi xii xiii xiv xv xvi")

_GIVEN = {
    MALE: "abraham:abe albert:bert,bertie alexander:alex,alec,sandy alfred:alf,alfie andrew:andy anthony:tony arthur "
    "benjamin:ben,benny charles:charlie,charley,chuck christopher:chris,kit daniel:dan,danny david:dave,davy "
    "edward:ed,eddie,ned,ted,teddy francis:frank frederick:fred,freddy,freddie george:georgie gregory:greg "
    "henry:harry,hal,hank jacob:jake james:jim,jimmy,jem,jamie john:jack,johnny jonathan:jon joseph:joe,joey "
    "kenneth:ken laurence:laurie,larry matthew:matt michael:mike,mick nathaniel:nat,nate nicholas:nick patrick:paddy "
    "paul peter:pete philip:phil,pip richard:dick,rick robert:bob,bobby,rob ronald:ron samuel:sam,sammy stephen:steve "
    "theodore:theo thomas:tom,tommy timothy:tim walter:walt william:will,bill,billy,willie,willy",
    FEMALE: "abigail:abby alice anne:annie,nan,nancy barbara:babs caroline:carrie catherine:kitty,kate,cathy,katie "
    "charlotte:lottie deborah:deb,debbie dorothy:dolly,dot eleanor:nell,nelly,ellie ellen:nell,nelly emily "
    "elizabeth:lizzy,lizzie,liz,eliza,beth,betty,betsy,bess,bessie frances:fanny harriet:hattie helen isabella:bella "
    "jane:janet,janey jennifer:jen,jenny jessica:jess josephine:jo,josie judith:judy katherine:kitty,kate,kathy,katie "
    "margaret:meg,maggie,peggy,madge martha:patty mary:molly,polly patricia:trish rachel rebecca:becky,becca ruth "
    "samantha:sam sarah:sally sophia:sophy,sophie susan:sue,susie,susy victoria:vicky",
}
FORMAL: dict[str, list[str]] = {}
"""The given names that a familiar form may stand for."""
_GENDERS: dict[str, str] = {}
for _gender, _entries in _GIVEN.items():
    for _formal, *_familiar in (re.split("[:,]", entry) for entry in _entries.split()):
        _GENDERS[_formal] = _gender
        for _form in _familiar:
            FORMAL.setdefault(_form, []).append(_formal)
            _GENDERS[_form] = _gender if _GENDERS.get(_form, _gender) == _gender else ""


class PersonalName(NamedTuple):
    titles: int  # how many words they take
    standing: str
    gender: str  # by its titles
    parts: tuple[str, ...]  # in lower case; a particle is one part with what follows it, as in "de lacey"
    generation: str  # such as jr or iii
    nickname: str  # as in Edward "Ned" Kelly

    @property
    def titled(self) -> bool:
        return self.titles > 0

    @property
    def is_husbands(self) -> bool:
        """As in Mrs. Charles Musgrove."""
        return self.standing == "mrs" and len(self.parts) > 1 and gender_of(self.parts[0]) == MALE


def personal_name(text: str) -> PersonalName:
    standing = gender = generation = ""
    quoted = _NICKNAME.search(text)
    words = _JOINED_INITIALS.sub(" ", _NICKNAME.sub(" ", text)).split()
    count = len(words)
    while len(words) > 1 and (title := _title(words)):
        standing, gender = title[0] or standing, title[1] or gender
        del words[0]
    titles = count - len(words)
    parts: list[str] = []
    for word in (name_key(word).lower() for word in words):
        if parts and parts[-1] in PARTICLES:
            parts[-1] += f" {word}"
        elif parts and (word in _GENERATION or word[0].isdigit()):
            generation = word
        else:
            parts.append(word)
    return PersonalName(titles, standing, gender, tuple(parts), generation, name_key(quoted[1]) if quoted else "")


def _title(words: list[str]) -> tuple[str, str] | None:
    if words[0] == "M.":  # before several words it is more often an initial
        return _TITLES["m."] if len(words) == 2 else None
    return _TITLES.get(name_key(words[0]).lower())


def gender_of(word: str) -> str:
    """Of a common given name or a title, in lower case; else empty."""
    return _GENDERS.get(word) or _TITLES.get(word, ("", ""))[1]


def stands_for(short: str, full: str) -> bool:
    """Whether one part of a name is the other, or its initial or familiar form."""
    return short == full or (len(short) == 1 and full.startswith(short)) or full in FORMAL.get(short, ())
