"""Counts what people do not write but a wrong encoding does, such as `cafÈ`, `by³o` or `Zoы`.

Letter statistics say nothing about a file with one accent in it. The shape of the word around the accent does.
"""

import re
import unicodedata
from collections import Counter
from functools import cache

_SHAPES = {
    character: shape
    for shape, characters in {
        " ": "\t\n\r\f\v\x1b\x1a\0\xa0\xad‘´–—…·•°®™©µ×№",  # may touch a letter on either side
        "q": "“”«»‹›",  # never between letters
        "'": "’",
        "f": "ςךםןףץ",  # letters that only end a word
        "<": "£¥§¿¡„‚",  # never follows a letter
        ">": "²³ºª€¢†‡",  # never begins a word
    }.items()
    for character in characters
}
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "BOPOMOFO")
_ODD = re.compile(
    r"""
      x                                   # controls, private use, unassigned
    | [aAlL](?=[cC]) | [cC](?=[aAlL])     # two alphabets in a word
    | [al](?=L) | l(?=A) | c(?=C)         # a capital inside a word
    | [AL]L(?=[al]{2}) | (?<=[AL]{2})l    # two capitals, then small letters
    | [aAlLcC](?=[s<]) | [s>](?=[aAlLcC]) # a symbol against a letter
    | (?<=[aAlLcC])q(?=[alc])
    | (?<![cC])'(?=[cC])                  # Greek's two code pages swap this with a capital
    | (?<![aAlL])[lL]{3,}(?![aAlL])       # a word of nothing but accents
    | [lL]{5}
    | (?<=[aA])[hk](?=a) | (?<=a)k | k(?=[ah]) | (?<=h)k  # a lone Han character or half-width kana in a word
    | f(?=[cCfaAlL]) | (?<![cC])f         # a final letter out of place
    | (?<![aAlLcCfm])m                    # a combining mark on nothing
    """,
    re.VERBOSE,
)
# Each reading of Central European bytes is made of sound words, but only one keeps to a single language's letters.
_ALPHABETS = (
    *("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ", "âçğıîöşûüi̇"),
    *("ąčęėįšųūž", "āčēģīķļņšūž", "äõöüšž", "áæðéíóöúýþ", "àâæçèéêëîïôùûüÿœ", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú"),
    *("àèéìíòóùúçïü", "åäæöøé"),
)
# People do list their alphabet's accents, to see whether they survive.
_RECITED = re.compile(r"\b(?:äöüß?|áéíóú[üñ]*|àèìòù|âêîôû|æøå|åäö)+\b", re.IGNORECASE)
_SYMBOLS = re.compile("[¡-¿]{4,}")  # two Han characters, read as Western
_TYPOGRAPHY = re.compile("[‘’“”–—―…•]")
_WELL_PLACED = re.compile(r"[a-z]’(?:s|t|d|m|ll|re|ve)\b|[a-z!?;][’”](?!\w)|(?<!\S)[”’–—](?!\S)|[a-z][–—][a-z]")


def count_oddities(text: str) -> int:
    text = _RECITED.sub(" ", text)
    jumbles = sum(len(set(run)) > 2 for run in _SYMBOLS.findall(text))
    return jumbles + len(_ODD.findall(text.translate({ord(character): _shape(character) for character in set(text)})))


def count_strays(text: str) -> int:
    """The accented Latin letters that the best-fitting language does not have."""
    letters = Counter(character for character in text.lower() if _shape(character) == "l")
    return letters.total() - max(sum(letters[letter] for letter in alphabet) for alphabet in _ALPHABETS)


def is_typeset_english(text: str) -> bool:
    """Whether what lies beyond ASCII is mostly quotes and dashes, standing where they belong."""
    beyond = len(text) - len(text.encode("ascii", "ignore"))
    placed = len(_WELL_PLACED.findall(text))
    return placed >= max(2, beyond / 4) and len(_TYPOGRAPHY.findall(text)) > 0.6 * beyond


@cache
def _shape(character: str) -> str:
    """a, A: ASCII letter. l, L: other Latin. c, C: other alphabet. h: CJK. k: half-width kana. s: symbol. m: mark."""
    if character in _SHAPES:
        return _SHAPES[character]
    category = unicodedata.category(character)
    if category in ("Cc", "Co", "Cn", "Cs") or character in "\ufffd¤":
        return "x"
    if character.isascii():
        return "a" if character.islower() else "A" if character.isupper() else " "
    name = unicodedata.name(character, "")
    if category[0] == "M":
        return "m"
    if name.startswith("HALFWIDTH"):
        return "k"
    if name.startswith(_CJK):
        return "h" if category[0] == "L" else "q"
    if category[0] == "L" and character not in "ƒˆˇ":
        shape = "l" if name.startswith("LATIN") else "c"
        return shape.upper() if category == "Lu" else shape
    return "s" if ord(character) < 0x500 or 0x2000 <= ord(character) < 0x3000 else "q"
