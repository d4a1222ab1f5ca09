"""Counts what people do not write but a wrong encoding does, such as `cafÈ`, `by³o` or `Zoы`.

Letter statistics say nothing about a file with one accent in it. The shape of the word around the accent does.
"""

import re
import unicodedata
from functools import cache

_SHAPES = {
    character: shape
    for shape, characters in {
        " ": "\t\n\r\f\v\x1b\x1a\0\xa0\xad‘´–—…·•°®™©µ×№",  # may touch a letter on either side
        "q": "“”«»‹›",  # never between letters
        "'": "’",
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
    | (?<![aAlLcCm])m                     # a combining mark on nothing
    """,
    re.VERBOSE,
)


def count_oddities(text: str) -> int:
    return len(_ODD.findall(text.translate({ord(character): _shape(character) for character in set(text)})))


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
