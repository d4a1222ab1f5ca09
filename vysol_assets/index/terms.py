"""Text to the terms of the keyword index. Stemming and folding are Tantivy's."""

import re
import unicodedata

import tantivy

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Scripts that put no space between words, or that join their particles on: kana, Han, Hangul, Thai, Lao and Khmer.
_UNSPACED = re.compile(
    f"[{_HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3\u0e01-\u0e3a\u0e40-\u0e46\u0e81-\u0ec6\u1780-\u17b3]+"
)
_RUBY = re.compile("《[\u3041-\u30fc]{1,20}》|｜")
_JOINED = re.compile(r"\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]*)+")
_HUMP = re.compile(r"[A-Z](?<=[a-z0-9].)")
_PART = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_SIGNED = re.compile(r"(?<=[A-Za-z])(\+\+|#)(?![\w#+])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_TERM = 200

ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(_LONGEST_TERM))
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


def spaced(text: str) -> str:
    """The text as the analyzer needs it: unspaced scripts become overlapping pairs of characters."""
    if "++" in text or "#" in text:
        text = _SIGNED.sub(lambda sign: "sharp" if sign[0] == "#" else "plusplus", text)
    return text if text.isascii() else _UNSPACED.sub(_pairs, _plain(text))


def fragments(text: str) -> str:
    """Parts of words that may be asked for alone: those of camelCase names, and single unspaced characters."""
    joined = _JOINED.findall(text) if _HUMP.search(text) else []
    parts = [part for name in joined for part in _PART.findall(name)]
    if not text.isascii():
        parts += "".join(_UNSPACED.findall(unicodedata.normalize("NFKC", text)))
        parts += map(spaced, (reading.strip("《》") for reading in _RUBY.findall(text)))
    return " ".join(parts)


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def ideographs(text: str) -> list[str]:
    return re.findall(f"[{_HAN}]", _plain(text))


def _plain(text: str) -> str:
    """A reading set in the middle of a Japanese word would part its characters."""
    return unicodedata.normalize("NFKC", _RUBY.sub("", _SURROGATE.sub(" ", text)))


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[at : at + 2] for at in range(max(1, len(run) - 1)))} "
