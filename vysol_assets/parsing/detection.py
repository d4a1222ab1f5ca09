"""Names the encoding of bytes that have no byte-order mark and are not UTF-8."""

import re
from contextlib import suppress
from typing import NamedTuple

from vysol_assets.errors import VysolError
from vysol_assets.parsing.oddities import count_oddities, count_strays, is_typeset_english
from vysol_assets.parsing.problems import AMBIGUOUS_ENCODING

_WESTERN = "cp1252"
# Where several give the same text, the first one names it.
_COMMON = (
    *(_WESTERN, "shift_jis", "euc_jp", "gb18030", "cp950", "cp949", "cp1251", "koi8-r", "koi8-u", "cp866"),
    *("cp1250", "iso8859-2", "cp1253", "iso8859-7", "cp1254", "cp1255", "cp1256", "cp1257"),
)
_RARE = (
    *("iso8859-15", "mac-roman", "cp850", "cp437", "cp852", "iso8859-5", "mac-cyrillic", "iso8859-13"),
    *("iso8859-6", "cp1258", "cp874"),
)
# Tried only where the plain encoding fails: elsewhere they differ from it in little more than the shape of a dash.
_EXTENDED = {"shift_jis": ("cp932", "shift_jis_2004"), "euc_jp": ("euc_jis_2004",), "cp950": ("big5hkscs",)}
_MULTIBYTE = (*_EXTENDED, "gb18030", "cp949")
_MODELS = {"shift_jis": "cp932", "euc_jp": "euc_jis_2004", "cp950": "big5hkscs"}
_NO_EVIDENCE = 0.1  # the confidence that chardet gives to a mere fallback
_RARE_WEIGHT = 0.9
_MARGIN = 1.05
_CLOSE = 1.3
_LEAST_SCORE = 0.11
_NOISE = 0.06
_FEWEST_BYTES = 5  # above ASCII, for statistics to name another script
_FEWEST_RARE_BYTES = 12
_SAMPLE_BYTES = 32_000
_ASCII = bytes(range(128))
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
# No multibyte encoding uses a byte below the digits inside a character, so these are safe places to cut.
_SEPARATOR = re.compile(rb"[\0-\x2f]")
_WORD = re.compile(rb"[^\0-\x2f]+")
_ENGLISH = re.compile(rb"(?<!\S)(?:[Tt]he|and|of|with|for|was|is|that|you|it|at|from|this|her|his|have)(?= )")
_KANA = re.compile("[ぁ-ヿ]")
_HIGH_RUN = re.compile(rb"[\x80-\xff]{3}")
_ONE_ACCENT = re.compile(rb"[A-Za-z]{2}[\xe0-\xff](?![\x80-\xff])")
# Seldom Western, but common letters of Turkish, Baltic and Mac text that is read as Western.
_SUSPECT_IN_WESTERN = re.compile(b"[%s]" % "ðþýÐÞÝŽŸ".encode(_WESTERN))
_UTF8_PIECE = re.compile(rb"\xc3[\xa0-\xbc]|\xe2\x80[\x90-\xa6]")


class _Reading(NamedTuple):
    encoding: str
    oddities: int
    score: float


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32 with its byte order, if the bytes read as ordinary text in one."""
    head = data[:4096]
    shares: dict[str, tuple[float, float]] = {}
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if text := head.decode(encoding, "replace"):
            plain = sum(" " <= character <= "~" or character in "\t\r\n" for character in text)
            shares[encoding] = sum(map(_is_everyday, text)) / len(text), plain / len(text)
    if not shares:
        return None
    best = max(shares, key=lambda encoding: sum(shares[encoding]))
    everyday, plain_share = shares[best]
    if plain_share > 0.5 and everyday > 0.8:
        return best
    # Pairs of ASCII letters read as Han characters, so text with a stray NUL must be told apart.
    narrow = head.decode("utf-8", "replace")
    is_narrow = sum(character.isalpha() or character.isspace() for character in narrow) > 0.75 * len(narrow)
    return best if everyday > 0.95 and not is_narrow and len(set(head)) > 4 else None


def bare_japanese(data: bytes) -> str | None:
    """UTF-16 that has no NUL to give it away: one line of Japanese, whose kana share their high byte."""
    for encoding in ("utf-16-le", "utf-16-be") if len(data) % 2 == 0 and b"\n" not in data else ():
        text = data[:4096].decode(encoding, "replace")
        if 3 * len(_KANA.findall(text)) > len(text) > 2 and all(map(_is_everyday, text)):
            return encoding
    return None


def _is_everyday(character: str) -> bool:
    if character < "\u3400" or "\uff00" <= character < "\ufff0" or "\U0001f000" <= character < "\U0001fb00":
        return character.isprintable() or character in "\t\r\n\xa0\u3000\u200c\u200d"
    return any(len(character.encode(name, "ignore")) == 2 for name in ("gb2312", "shift_jis", "big5", "euc_kr"))


def legacy_encoding(data: bytes) -> str:
    """The one code page or multibyte encoding in which the bytes read well, else a refusal that names the rivals."""
    sample = _sample(data)
    words = b" ".join(word for word in _WORD.findall(sample) if not word.isascii())
    readings = _readings(data, sample, words)
    high_bytes = len(_HIGH_BYTE.findall(sample))
    fewest = min(reading.oddities for reading in readings)
    sound = [reading for reading in readings if reading.oddities <= fewest + high_bytes // 50]
    chosen = _typeset(readings, words) or _western(sound, sample, words)
    if chosen is None and (winner := _winner(sound, words)) and not _is_outscored(winner, readings[0]):
        chosen = winner
    is_mixed = chosen is not None and chosen.encoding == _WESTERN and _UTF8_PIECE.search(data)
    tolerated = high_bytes // 10
    if chosen and chosen.encoding == _WESTERN:
        tolerated = max(tolerated, len(_ONE_ACCENT.findall(words)) // 2)
    if chosen and chosen.oddities <= tolerated and not is_mixed:
        return chosen.encoding
    rivals = [reading.encoding for reading in (sound if len(sound) > 1 else readings)[:4]]
    line = data.count(b"\n", 0, next(_HIGH_BYTE.finditer(data)).start()) + 1
    raise VysolError(AMBIGUOUS_ENCODING, f"It is not UTF-8, from line {line} on; it may be {' or '.join(rivals)}")


def _is_outscored(chosen: _Reading, likeliest: _Reading) -> bool:
    """Whether the chosen reading won only because a far likelier one has odd words, as Hebrew in visual order has."""
    return likeliest.score > max(2 * _LEAST_SCORE, 1.5 * chosen.score)


def _typeset(readings: list[_Reading], words: bytes) -> _Reading | None:
    """English with curly quotes in a Mac or East Asian encoding. Its letters, and so its statistics, fit any."""
    if any(reading.encoding == _WESTERN and not reading.oddities for reading in readings):
        return None
    typeset = [reading for reading in readings if is_typeset_english(words.decode(reading.encoding, "ignore"))]
    fewest = min((reading.oddities for reading in typeset), default=0)
    typeset = [reading for reading in typeset if reading.oddities == fewest]
    return typeset[0] if len(typeset) == 1 else None


def _western(sound: list[_Reading], sample: bytes, words: bytes) -> _Reading | None:
    """Windows-1252 is by far the commonest, so it stands unless there is evidence against it."""
    western = next((reading for reading in sound if reading.encoding == _WESTERN), None)
    if western is None or _SUSPECT_IN_WESTERN.search(words):
        return None
    # The accents of English are those of loans and names, which the statistics credit to any language that has them.
    is_english = 12 * len(_ENGLISH.findall(sample)) > len(sample.split())
    if is_english and not western.oddities and not _HIGH_RUN.search(words):
        return western
    best = sound[0]
    # Statistics are of letters, so they say little of a dash or a currency sign.
    has_letters = any(character.isalpha() for character in words.decode(_WESTERN, "ignore") if not character.isascii())
    # A lone accented letter is also a whole word in Russian or Greek.
    is_thin = all(len(word) == 1 for word in words.split()) and len(words) < 2 * _FEWEST_BYTES
    if (
        best is western
        or is_thin
        or (best.score < (_NOISE if has_letters else _LEAST_SCORE) and not _HIGH_RUN.search(words))
    ):
        return western
    return western if western.score * (_MARGIN if best.score >= _LEAST_SCORE else _CLOSE) >= best.score else None


def _winner(sound: list[_Reading], words: bytes) -> _Reading | None:
    close = [reading for reading in sound if reading.score * _CLOSE >= sound[0].score]
    close = [reading for reading in close if reading.oddities == min(other.oddities for other in close)]
    strays = {reading: count_strays(words.decode(reading.encoding, "ignore")) for reading in close}
    close = [reading for reading in close if strays[reading] <= 2 * min(strays.values())]
    best = close[0]
    if best.encoding not in _RARE:
        close = [reading for reading in close if reading.encoding not in _RARE]
    evidence = len(words.translate(None, _ASCII))
    is_latin = best.encoding in ("cp1250", "iso8859-2", "cp1254", "cp1257")
    is_latin = is_latin or (best.encoding == _WESTERN and not _SUSPECT_IN_WESTERN.search(words))
    if evidence < (_FEWEST_RARE_BYTES if best.encoding in _RARE else 0 if is_latin else _FEWEST_BYTES):
        return None
    if best.encoding in _RARE and best.oddities > evidence // 50:
        return None
    if len(close) == 1:
        return best if best.score >= _LEAST_SCORE else None
    # The words that differ, without all the text on which the rivals agree, tell them apart more sharply.
    names = [reading.encoding for reading in close]
    disputed = [word for word in words.split() if len({word.decode(name, "replace") for name in names}) > 1]
    scores = _scores(b" ".join(disputed), names)
    is_clear = all(
        scores[best.encoding] > scores[name] * (1 / _RARE_WEIGHT if name in _RARE else _CLOSE) for name in names[1:]
    )
    return best if is_clear and best.score >= _LEAST_SCORE else None


def _sample(data: bytes) -> bytes:
    """The bytes above ASCII with the words around them: a long ASCII stretch says nothing."""
    pieces: list[bytes] = []
    position = 0
    for _ in range(_SAMPLE_BYTES // 100):
        if not (high := _HIGH_BYTE.search(data, position)):
            break
        after = _SEPARATOR.search(data, high.end() + 60, high.end() + _SAMPLE_BYTES)
        end = after.start() if after else high.start() + _SAMPLE_BYTES
        pieces.append(data[max(position, high.start() - 60) : end])
        position = end
        if sum(map(len, pieces)) >= _SAMPLE_BYTES:
            break
    # A line that repeats is no new evidence.
    return b"\n".join(dict.fromkeys(b"\n".join(pieces).splitlines()))


def _readings(data: bytes, sample: bytes, words: bytes) -> list[_Reading]:
    """Each distinct text that the bytes can be, the likeliest first."""
    names: dict[int, str] = {}
    high = data.translate(None, _ASCII)
    distinct = bytes(byte for byte in range(128, 256) if byte in high)  # all that a code page can get wrong
    for encoding in _COMMON + _RARE:
        for name in (encoding, *_EXTENDED.get(encoding, ())):
            with suppress(UnicodeDecodeError):
                names.setdefault(hash((data if encoding in _MULTIBYTE else distinct).decode(name)), name)
                break
    scores = _scores(sample, list(names.values()))
    readings = [_Reading(name, count_oddities(words.decode(name, "ignore")), scores[name]) for name in names.values()]
    return sorted(readings, key=lambda reading: -reading.score)


def _scores(sample: bytes, encodings: list[str]) -> dict[str, float]:
    import chardet

    scores = {}
    for name in encodings:
        # One at a time, because the library stops at the first multibyte encoding that fits.
        model = _MODELS.get(name, name)
        found = chardet.detect(sample, include_encodings=[model], no_match_encoding=model, empty_input_encoding=model)
        confidence = 0.0 if found["confidence"] == _NO_EVIDENCE else found["confidence"]
        scores[name] = confidence * (_RARE_WEIGHT if name in _RARE else 1)
    return scores
