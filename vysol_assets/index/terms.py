"""Text to the terms of the keyword index. Stemming, and the stop words that tell languages apart, are Tantivy's.

A few words alone do not tell their language, and are taken for English.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import regex
import tantivy
from tantivy import Filter

ENGLISH = "english"
_BY_STOP_WORDS = (
    *("french", "german", "spanish", "italian", "portuguese", "dutch", "swedish", "danish", "norwegian"),
    *("finnish", "hungarian"),
)
_BY_LETTERS = {"turkish": re.compile("[ğıİ]"), "romanian": re.compile("[șțţ]")}
LANGUAGES = (*_BY_STOP_WORDS, *_BY_LETTERS)
"""Those beside English that share its letters. Their terms bear their mark, as one's stem may be another's word."""
_BY_SCRIPT = ("russian", "greek", "arabic", "tamil")

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could d did do does
    doing done during each for from had has have having he her hers herself him himself his how i if in into is it its
    itself just ll m many may me might much my of on or our ours re s she should so some such t than that the their
    theirs them themselves then there these they this those to too us ve very was we were what when where whether which
    while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
CODE = re.compile(r"(?<![^\W_])[^\W_]++(?:(?:[-._/@\\]|::?|/[._@])[^\W_]++)+")
"""Words that signs join into one: a version, an address, a path, a part number."""

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Scripts that put no space between words, or that join their particles on: kana, Han, Hangul, Thai, Lao and Khmer.
_UNSPACED = re.compile(
    f"[{_HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3\u0e01-\u0e3a\u0e40-\u0e46\u0e81-\u0ec6\u1780-\u17b3]+"
)
_RUBY = re.compile("《[\u3041-\u30fc]{1,20}》|｜")
_UNSEEN = re.compile("[\u00ad\u034f\u0640\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff]")
# Marks that are letters stay: those of й and of kana, and the vowels of India's scripts. Latin's go after stemming.
_MARK = regex.compile(
    r"(?<=[\p{Greek}\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Cyrillic}]\p{M}{0,8})(?!(?<=[иИ])\u0306)\p{Mn}"
    r"|[\p{ccc=7}\p{ccc=9}](?<!\u0bcd)"
)
_ACCENT = re.compile("[\u0300-\u036f]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1fff]")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_JOINED = re.compile(
    r"\b(?=[A-Za-z0-9][a-z]*+[A-Z0-9]|[0-9])"  # which only passes over plain words sooner
    r"[A-Za-z0-9]*?(?:[a-z][A-Z]|[A-Z][A-Z][a-z]{2}|[A-Za-z][0-9]|[0-9][A-Za-z])[A-Za-z0-9]*"
)
_DIGEST = re.compile(r"(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{7,}")
_SHORT_DIGEST = 7  # as git prints it
# The sign in O'Brien and in 1,250 is often left out, and the version in Python3.11 is asked for alone.
_INNER = re.compile(
    r"\b[A-Z]['’][A-Z][a-z]+|(?<![\w,.])[0-9]{1,3}(?:,[0-9]{3})++(?![0-9])|(?<=[A-Za-z])[0-9]++(?:\.[0-9]++)++"
)
_LOOKALIKES = ("\u2010-", "\u2012-", "\u06a9\u0643", "\u06cc\u064a")  # hyphens, and Persian's kaf and yeh
_VERSION = re.compile(r"[vV](?<!\w.)(?=[0-9]+\.[0-9])")
_ANCHOR = re.compile(r"\{:? ?#[\w.:-]+\}")
_SIGN = re.compile(r"(?<![0-9])[\W_]+|[\W_]+(?![0-9])")
_SIGNED = re.compile(r"(?<=[A-Za-z])(\+\+|#)(?![\w#+])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_TERM = 200
_SAMPLE = 400


def terms(text: str, language: str = ENGLISH) -> list[str]:
    text = spaced(text)
    return _marked(_analyzer(language, not text.isascii() and bool(_OTHER_SCRIPT.search(text))).analyze(text), language)


def other_terms(text: str, language: str = ENGLISH) -> list[str]:
    """What else it may be asked for by: parts of joined words, codes without their signs, and words without accents."""
    text = plain(text)
    # Most words are letters alone, with no capital but the first. The patterns find nothing in those, but slowly.
    odd, words = " ".join([word for word in text.split() if not (word.isalpha() and word[1:].islower())]), []
    for pieces in map(parts, _JOINED.findall(odd)):
        words += [*pieces, *(one + other for one, other in pairwise(pieces) if len(one) == 1)]  # OAuth, iPhone
    if not text.isascii():
        words += "".join(_UNSPACED.findall(text))
        words += [bare for word in WORD.findall(text) if language != ENGLISH and (bare := unaccented(word)) != word]
    codes = (term for code in CODE.findall(odd) for term in code_terms(code))
    return [*terms(" ".join(words), language), *codes, *inner_terms(odd)]


def inner_terms(text: str) -> list[str]:
    return [term for found in _INNER.findall(text) for term in code_terms(found.replace(",", ""))]


def code_terms(code: str) -> list[str]:
    """The one term of all its spellings: `KX-450` has that of `kx450`. Between digits, a sign counts."""
    joined = _SIGN.sub("", code)
    return terms(joined)[:1] if joined.isalnum() else [joined.lower()[:_LONGEST_TERM]]


def parts(name: str) -> list[str]:
    """`CSVExporter2` has three. A commit's hash has its short form."""
    if _DIGEST.fullmatch(name):
        return [name[:_SHORT_DIGEST]]
    return _PART.findall(name) if name.isascii() else [name]


def plain(text: str) -> str:
    """As it reads: without what is invisible or only marks up, and without marks that people leave out."""
    if not text.isascii():
        text = _UNSEEN.sub("", _SURROGATE.sub(" ", text))
        if _OTHER_SCRIPT.search(text):
            text = _MARK.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFKC", text)
        for pair in _LOOKALIKES:  # `translate` takes a hundred times as long
            text = text.replace(pair[0], pair[1])
    return _VERSION.sub("", _ANCHOR.sub("", text) if "{" in text else text)


def spaced(text: str) -> str:
    """Unspaced scripts become overlapping pairs of characters. A reading within a Japanese word would part them."""
    text = plain(text)
    if "++" in text or "#" in text:
        text = _SIGNED.sub(lambda sign: "sharp" if sign[0] == "#" else "plusplus", text)
    return text if text.isascii() else _UNSPACED.sub(_pairs, _RUBY.sub("", text))


def readings(text: str) -> list[str]:
    return [] if text.isascii() else terms(" ".join(reading.strip("《》｜") for reading in _RUBY.findall(text)))


def ideographs(text: str) -> list[str]:
    return [] if text.isascii() else re.findall(f"[{_HAN}]", text)


def unaccented(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def language_of(text: str, before: str = ENGLISH) -> str:
    """Text that gives no sign, such as a table's, is in the language of the text `before` it."""
    words = {word for word in re.findall(r"[^\W\d_]+", text[:_SAMPLE].lower()) if len(word) > 1}
    english = len(words & STOP_WORDS)
    if 5 * english > max(len(words), 15):
        return ENGLISH
    counts = {ENGLISH: english} | {name: len(words) - len(content_words(words, name)) for name in _BY_STOP_WORDS}
    counts |= {name: 2 * len(letters.findall(text, 0, _SAMPLE)) for name, letters in _BY_LETTERS.items()}
    best = max(counts, key=lambda name: (counts[name], name == before))
    return best if counts[best] > 1 else before


def content_words(words: Iterable[str], language: str) -> list[str]:
    """Those of these lower-case words that are no stop words of a language other than English."""
    return _stopper(language).analyze(" ".join(words)) if language not in (ENGLISH, *_BY_LETTERS) else list(words)


def language_mark(language: str) -> str:
    return "" if language == ENGLISH else f"{language[:3]}:"


def _marked(found: list[str], language: str) -> list[str]:
    return [mark + term for term in found] if (mark := language_mark(language)) else found


@cache
def _analyzer(language: str, other_scripts: bool) -> tantivy.TextAnalyzer:
    own = [Filter.ascii_fold(), Filter.stemmer(language)]
    steps = [Filter.remove_long(_LONGEST_TERM), Filter.lowercase(), *(own if language == ENGLISH else own[::-1])]
    builder = tantivy.TextAnalyzerBuilder(
        tantivy.Tokenizer.regex(WORD.pattern) if other_scripts else tantivy.Tokenizer.simple()
    )
    for step in [*steps, *map(Filter.stemmer, _BY_SCRIPT if other_scripts else ())]:  # each touches only its own script
        builder = builder.filter(step)
    return builder.build()


@cache
def _stopper(language: str) -> tantivy.TextAnalyzer:
    return tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace()).filter(Filter.stopword(language)).build()


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[at : at + 2] for at in range(max(1, len(run) - 1)))} "
