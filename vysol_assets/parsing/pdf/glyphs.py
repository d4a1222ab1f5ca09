"""A page's characters as they are meant: with their accents on, and with the signs that symbol fonts draw."""

import ctypes
import re
import unicodedata

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vysol_assets.parsing.marks import in_font, spelled

GONE = "\ufdef"  # stands where a character has joined another, so that the indexes stay PDFium's

# TeX draws an accent, or the stroke of ≠, as a glyph of its own.
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛\u0338",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328\u0338",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_MAY_BE_A_SIGN = re.compile("[A-Za-z\uf020-\uf0ff]")
_REACH = 120  # indexes; PDFium moves a capital's accent, which is drawn apart, to the end of its line


def page_characters(page: pdfium.PdfTextPage, has_symbol_font: bool) -> str:
    """The page's text, with one character at each of PDFium's indexes."""
    count = page.count_chars()
    text: str = page.get_text_range(errors="surrogatepass") if count > 0 else ""
    if len(text) != count:
        codes = (raw.FPDFText_GetUnicode(page.raw, index) for index in range(count))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    if has_symbol_font:
        text = _MAY_BE_A_SIGN.sub(lambda code: spelled(in_font(code[0], _font(page, code))), text)
    characters = list(text)
    for accent in _ACCENT.finditer(text):
        _put_on_its_letter(page, characters, accent.start())
    return "".join(characters)


def _font(page: pdfium.PdfTextPage, code: re.Match[str]) -> str:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(page.raw, code.start(), name, len(name), None)
    # LibreOffice draws the letters of Symbol from a font of its own, and leaves them their codes.
    return "Symbol" if name.value.endswith(b"OpenSymbol") and code[0].isascii() else name.value.decode("latin-1")


def _put_on_its_letter(page: pdfium.PdfTextPage, characters: list[str], at: int) -> None:
    left, bottom, right, top = page.get_charbox(at)
    is_apart = any(raw.FPDFText_IsGenerated(page.raw, index) for index in (at - 1, at + 1))
    reach = _REACH if is_apart and characters[at] not in "`^~" else 2
    for index in sorted(range(max(at - reach, 0), min(at + reach + 1, len(characters))), key=lambda to: abs(to - at)):
        if not (characters[index].isalpha() or characters[at] == "\u0338") or characters[index] in _ACCENTS:
            continue
        start, low, end, high = page.get_charbox(index, loose=True)
        if start < (left + right) / 2 < end and low - (high - low) / 8 < top and bottom < high + (high - low) / 8:
            joined = unicodedata.normalize("NFC", characters[index].replace("ı", "i") + _ACCENTS[characters[at]])
            first, last = sorted((at, index))
            is_next = not "".join(characters[first + 1 : last]).strip()
            if is_next:
                characters[first : last + 1] = GONE * (last + 1 - first)
            if len(joined) == 1:
                characters[index], characters[at] = joined, GONE
            elif is_next:
                characters[first], characters[last] = joined[0], joined[1]
            return
