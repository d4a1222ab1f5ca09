"""How sections are numbered, in headings and in references to them."""

import re
import unicodedata
from itertools import pairwise

_CLAUSES = (
    r"(?:sub-?)?(?:clause|section|chapter|paragraph)s?|(?:unter)?abschnitt(?:e[ns]?|s)?|kapitel|ziffer|chapitres?"
    r"|paragraphes?|cap[ií]tulos?|capitolo|secci[oó]n(?:es)?|cláusulas?|apartados?|sezione|seção|hoofdstuk|rozdział"
    r"|глав[аеуы]|(?:под)?раздел[аеы]?|пункт[аеы]?|sec\.|§§?|箇条"
)
_ANNEXES = r"annex(?:es?)?|appendix|appendices|anhang|anlage|anexo|allegato|bijlage|приложени[еия]|附属書|付録|附录"
_ARTICLES = r"articles?|artikel|art[ií]culos?|articolo|artigo|стать[яеию]|art\."
_VOLUMES = r"part|book|volume|act|teil|buch|partie|livre|tome|parte|libro|часть|книга"
_EPISODES = r"letter|canto|scene|stave|brief|lettre"

REFERRING = rf"{_CLAUSES}|{_ANNEXES}|{_ARTICLES}"
"""The words that stand before a section's number, in lower case."""
_STEP = r"\d{1,3}[A-Za-z]{0,2}"
DOTTED = rf"(?:{_STEP}|[A-Z]{{1,2}})(?:\.{_STEP}){{1,9}}"
ROMAN = r"(?=[IVXLC])C{0,3}(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"
IDEOGRAPHIC = r"第 ?[\d〇零一二三四五六七八九十百千.]{1,12} ?[章節节条條回部編编巻卷話话]|제 ?\d{1,3} ?[장절조]"

_SPELLED = (
    r"(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty[- ]?)?(?:one|two|three|four|five|six|seven|eight|nine)"
    r"|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
LABELLED = (
    rf"(?i:{REFERRING}|{_VOLUMES}|{_EPISODES})(?:[^\S\n]{{1,3}}|(?<=[^A-Za-z]))"
    rf"(?:{DOTTED}|{_STEP}|{ROMAN}|[A-ZА-Я]{{1,2}}|(?i:{_SPELLED}))(?![^\W_]|['’-]\w)|{IDEOGRAPHIC}"
)
DECIMAL = rf"{DOTTED}|\d{{1,3}}(?:[A-Za-z](?=\t))?"

_NUMBERED = re.compile(
    rf"(?P<labelled>{LABELLED})(?:\s*\([^\W\d]{{5,12}}\))?[\s.:：—–-]*"  # Annex B (normative):
    rf"|(?P<decimal>{DECIMAL})(?:\.?\s+|\.?$|\.(?=[^\W\d]))"
    rf"|(?P<roman>{ROMAN}|[A-Z](?=\. \w\w))(?:\.\s+|\.?$|\s*[—–]\s*)"
    # Some converters drop the tab after the number.
    r"|(?P<joined>(?:\d{1,2}|[A-Z](?=\.))(?:[A-Z]?\.\d{1,3})*(?:(?<=\.\d)[A-Z])??)(?=[A-Z][a-z]{2})"
    r"|(?P<acronym>\d{1,2}(?:[A-Z]?\.\d{1,3})+)(?=[A-Z]{3}|[A-Z]{2}\b)"
)
_LABEL = re.compile(rf"(?:(?P<clause>{_CLAUSES})|(?P<annex>{_ANNEXES})|(?P<article>{_ARTICLES}))(?![a-z])\s*")
_COUNTER = re.compile(r"[第제] ?(.+?) ?(?:[章節节장절]|(?P<article>[条條조]))")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_IDEOGRAPHS = "〇一二三四五六七八九"
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine")
_VOLUME = re.compile(rf"(?i:{_VOLUMES})\b|第.*[部編编巻卷]")


def split_number(heading: str) -> tuple[str, str]:
    """A heading's number, or nothing, and its title."""
    match = _NUMBERED.match(heading)
    if not match or not match.lastgroup:
        return "", " ".join(heading.split())
    return " ".join(match[match.lastgroup].split()), " ".join(heading[match.end() :].split())


def number_key(number: str) -> str:
    """The same for a heading's number and for references to it: `Annex B` is the parent of `B.1`."""
    number = unicodedata.normalize("NFKC", number).lower()
    if counter := _COUNTER.fullmatch(number):
        return f"article {counter[1]}" if counter["article"] else counter[1]
    if not (label := _LABEL.match(number)):
        return number
    bare = number[label.end() :]
    # Laws count their articles, and some standards their annexes, apart from their chapters.
    return f"{label.lastgroup} {bare}" if label["article"] or (label["annex"] and bare[:1].isdigit()) else bare


def address_key(number: str) -> str:
    """A `number_key` that is the same for Chapter X, chapter ten and 第十章."""
    label, _, last = number_key(re.sub(r"(?<=ty)[- ](?=[a-z])", "", number.lower())).rpartition(" ")
    if last and re.fullmatch(ROMAN, last.upper()) and not re.match(_ANNEXES, number.lower()):
        values = [_ROMAN_DIGITS[digit] for digit in last]
        last = str(sum(-value if value < after else value for value, after in pairwise([*values, 0])))
    elif re.fullmatch(_SPELLED, last):
        tens, ty, units = last.rpartition("ty")
        value = next((n for n, word in enumerate(_UNITS) if word == units), 0)
        last = str(value + (10 * (2 + _TENS.index(tens)) if ty else 0))
    elif last and (found := re.fullmatch("(?:(.?)(百))?(?:(.?)(十))?([一二三四五六七八九]?)", last)):
        hundreds, tens_, ones = (_IDEOGRAPHS.find(digit or "一") for digit in found.group(1, 3, 5))
        last = str(100 * hundreds * bool(found[2]) + 10 * tens_ * bool(found[4]) + ones * bool(found[5]))
    return f"{label} {last.lstrip('0') if last.isdecimal() and int(last) else last}".strip()


def is_volume(number: str) -> bool:
    """Whether it numbers something that holds chapters."""
    return _VOLUME.match(number) is not None
