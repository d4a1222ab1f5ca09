"""Spells out what a page says by position, font or stroke: raised, lowered and struck text, boxes and pictures.

A reader puts each piece of such text between two noncharacters, which no converter touches. `spelled` joins the
pieces that meet, as the `1` and `6` of an exponent may, and writes them in characters.
"""

import re
from typing import NamedTuple


class Mark(NamedTuple):
    opening: str
    closing: str

    def __call__(self, text: str) -> str:
        return f"{self.opening}{text}{self.closing}" if text else ""


RAISED = Mark("\ufdd0", "\ufdd1")
LOWERED = Mark("\ufdd2", "\ufdd3")
STRUCK = Mark("\ufdd4", "\ufdd5")
SYMBOL = Mark("\ufdd6", "\ufdd7")  # set in the Symbol font, whose `m` draws μ
DINGBAT = Mark("\ufdd8", "\ufdd9")  # in Wingdings
DINGBAT_2 = Mark("\ufdda", "\ufddb")

SCRIPTS = {"superscript": RAISED, "subscript": LOWERED}  # as Office names them
BOXES = ("☐", "☑", "☒", "✓", "✗")

_ANY = re.compile("[\ufdd0-\ufddb]")
_FRACTION = re.compile(rf"(\d?){RAISED(r'(\d+)')}[/⁄]{LOWERED(r'(\d+)')}")
_LOW_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Raised by custom, and the same on the line: ordinals, signs, and notes' marks that have brackets of their own.
_AS_ON_THE_LINE = re.compile(r"st|nd|rd|th|ST|ND|RD|TH|er|re|[eè]me|[ºª]|TM|\[.*\]|[^\w+−–-]+|[.,]")
_CODE_POINTS = [*range(0x20, 0x7F), *range(0xA0, 0xFF)]
_SYMBOLS = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\ufffd⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"
)
_FONTS = {
    SYMBOL: dict(zip(map(chr, _CODE_POINTS), _SYMBOLS, strict=True)),
    DINGBAT: dict(zip(" (*JKLlnopqrvwx\x9f¡§¨ØßàáâèïðûüýþF", " ☎✉☺😐☹●■☐☐☐☐❖◆☒•○▪☐➢←→↑↓➔⇦⇨✗✓☒☑☞", strict=True)),
    DINGBAT_2: dict(zip(" OPQRST£\x97\x98\x99", " ✗✓☒☑☒☒☐•●○", strict=True)),
}
_BY_NAME = {"symbol": SYMBOL, "symbolmt": SYMBOL, "wingdings": DINGBAT, "wingdings2": DINGBAT_2}
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL\s+(\d{1,5})\b.*?\\f\s*"([^"]*)"', re.DOTALL)
_LONGEST_LABEL = 500  # the graph's rules pass over no longer one


def font_mark(name: str | None) -> Mark | None:
    """The mark for a font that draws other signs than its codes name."""
    return _BY_NAME.get(re.sub(r"^\w{6}\+|[-,].*|[\s'\"]", "", name).lower()) if name else None


def in_font(text: str, name: str | None) -> str:
    mark = font_mark(name)
    return mark(text) if mark else text


def symbol_field(instruction: str) -> str:
    """The sign that Word draws for a SYMBOL field, which has no result of its own."""
    field = _SYMBOL_FIELD.match(instruction)
    return in_font(chr(int(field[1])), field[2]) if field and 0x20 <= int(field[1]) < 0xD800 else ""


def box(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"


def picture(words: str) -> str:
    """A picture's description or caption."""
    words = " ".join(spelled(words).replace("[", "(").replace("]", ")").split())
    pieces = re.findall(rf"\S.{{0,{_LONGEST_LABEL - 1}}}(?= |$)|\S+", words)
    return " ".join(f"![{piece}]()" for piece in pieces)


def spelled(text: str) -> str:
    if not _ANY.search(text):
        return text
    for mark, signs in _FONTS.items():
        text = _pieces(mark).sub(lambda found, signs=signs: _drawn(found[1], signs), text)  # type: ignore[misc]
    # Scripts that are struck piece by piece must still meet.
    for mark in (STRUCK, RAISED, LOWERED):
        text = re.sub(
            f"{mark.closing}( ?){mark.opening}" if mark is STRUCK else f"{mark.closing}(){mark.opening}", r"\1", text
        )
    text = _FRACTION.sub(lambda found: f"{found[1]}{' ' * bool(found[1])}{found[2]}/{found[3]}", text)
    count = 1
    for _ in range(4):  # the innermost first
        if count:
            text, count = _SCRIPT.subn(_script, text)
    text = _pieces(STRUCK).sub(lambda found: re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", found[1]), text)
    return _ANY.sub("", text)


def _pieces(mark: Mark) -> re.Pattern[str]:
    return re.compile(f"{mark.opening}([^{mark.opening}{mark.closing}]*){mark.closing}")


_SCRIPT = re.compile(f"([{RAISED.opening}{LOWERED.opening}])([^\ufdd0-\ufdd3]*)[{RAISED.closing}{LOWERED.closing}]")


def _drawn(codes: str, signs: dict[str, str]) -> str:
    """Programs store such a font's codes either as they are or from U+F000 on."""
    plain = (chr(ord(code) - 0xF000) if "\uf020" <= code <= "\uf0ff" else code for code in codes)
    return "".join(signs.get(code, code if code > "\xff" or code.isspace() else "\ufffd") for code in plain)


def _script(found: re.Match[str]) -> str:
    whole, words = found[2], found[2].strip()
    following = found.string[found.end() : found.end() + 1] if whole.endswith(words) else " "
    if not words or _AS_ON_THE_LINE.fullmatch(words):
        return whole
    if found[1] == LOWERED.opening and words.isascii() and words.isdigit():
        return whole.translate(_LOW_DIGITS)
    is_closed = words.isalnum() and not following.isalnum()
    sign = "^" if found[1] == RAISED.opening else "_"
    return whole.replace(words, sign + (words if is_closed else f"({words})"), 1)
