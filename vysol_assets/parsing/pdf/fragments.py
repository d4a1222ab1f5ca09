"""A page's text as runs of words with their places, in the order in which they were drawn."""

import math
import re
from itertools import groupby, pairwise

import pypdfium2 as pdfium

from vysol_assets.parsing.layout import WIDEST_SPACE, Fragment
from vysol_assets.parsing.marks import LOWERED, RAISED, STRUCK, Mark, spelled
from vysol_assets.parsing.pdf.bidi import RIGHT_TO_LEFT, line_fragments
from vysol_assets.parsing.pdf.drawings import Rule, Rules
from vysol_assets.parsing.pdf.formulas import with_formulas
from vysol_assets.parsing.pdf.glyphs import GONE
from vysol_assets.parsing.pdf.words import LEAST_SHIFT, LINE_END_HYPHENS, Word, WordReader

_SPELLED_OUT = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "\uf0b7": "•", GONE: ""}
    | dict.fromkeys(LINE_END_HYPHENS, "-")
)
_NARROWEST_SPACE = 0.17  # ems


def spelled_out(text: str) -> str:
    return spelled(text).translate(_SPELLED_OUT)


def page_fragments(
    page: pdfium.PdfTextPage, characters: str, rules: Rules, is_right_to_left: bool
) -> list[Fragment] | None:
    """The fragments, or None if the text runs down the page, as Japanese and Chinese may."""
    reader = WordReader(page, characters)
    lines = [(line, list(reader.words(*line.span()))) for line in re.finditer(r"[^\r\n]+", characters)]
    if not all(math.isfinite(word.left + word.right + word.baseline + word.size) for _, line in lines for word in line):
        return None
    fragments: list[Fragment] = []
    for has_both_ways, group in groupby(lines, _has_both_ways):
        run = list(group)
        if has_both_ways:
            fragments += line_fragments(page, characters, range(run[0][0].start(), run[-1][0].end()), is_right_to_left)
        else:
            words = [word for _, line in run for word in line]
            _strike(words, rules, page, characters)
            fragments += _joined(with_formulas(words, rules, _text))
    for order, fragment in enumerate(fragments):
        fragment.text, fragment.order = spelled_out(fragment.text), order
    return None if reader.downward * 2 > len(characters) else [each for each in fragments if each.text.strip()]


def _has_both_ways(line: tuple[re.Match[str], list[Word]]) -> bool:
    return RIGHT_TO_LEFT.search(line[0][0]) is not None and not any(word.turn for word in line[1])


def _text(words: list[Word]) -> str:
    return spelled(" ".join(fragment.text for fragment in _joined(words)))


def _strike(words: list[Word], rules: Rules, page: pdfium.PdfTextPage, characters: str) -> None:
    """A rule strikes letters if it runs through their middles, and through little else, as a chart's grid does."""
    crossed: dict[Rule, list[Word]] = {}
    for word in words:
        for rule in rules.between(word.baseline - 0.5 * word.size, word.baseline - 0.15 * word.size):
            if word.turn == 0 and rule.left < word.right and word.left < rule.right:
                crossed.setdefault(rule, []).append(word)
    struck: set[int] = set()
    for rule, under in crossed.items():
        if sum(min(word.right, rule.right) - max(word.left, rule.left) for word in under) > 0.6 * (
            rule.right - rule.left
        ):
            indexes = (index for word in under for index in word.indexes)
            struck.update(at for at in indexes if rule.left < sum(page.get_charbox(at)[::2]) / 2 < rule.right)
    for word in (word for under in crossed.values() for word in under):
        word.text = "".join(STRUCK(characters[at]) if at in struck else characters[at] for at in word.indexes)


def _script(word: Word | Fragment, base: Word | Fragment) -> Mark | None:
    rise, share = (base.baseline - word.baseline) / base.size, word.size / base.size
    if share < 0.45 or share > 1.05 or (share < 0.55 and base.text.isupper() and len(base.text) == 1):
        return None  # the last is a drop capital
    if word.text.isupper() and -0.5 < (word.left - base.right) / base.size < -0.2:
        return None  # kerned into a logo
    if share > 0.92:  # type of full size must be well off the line, and touch what it follows
        rise = rise if abs(rise) > 0.24 and abs(word.left - base.right) < 0.1 * base.size else 0
    return RAISED if 0.18 < rise < 0.7 else LOWERED if -0.55 < rise < -LEAST_SHIFT else None


def _joined(words: list[Word]) -> list[Fragment]:
    fragments: list[Fragment] = []
    script: Word | None = None  # the start of the one that the last fragment ends in
    for before, word in pairwise([*words[:1], *words]):
        line = fragments[-1] if fragments and fragments[-1].turn == word.turn else None
        gap = (word.left - line.right) / max(word.size, line.size) if line else math.inf
        mark = inner = None
        if line and script:
            inner = _script(word, script) if word.size < script.size and gap > -0.1 else None
            mark = _script(script, line) if inner or word.baseline == script.baseline else None
        mark = mark or (_script(word, line) if line else None)
        is_stacked = script and mark and script.left - word.size < word.left and gap < 0  # as in x with both
        if not (line and (is_stacked or -1 < gap < WIDEST_SPACE) and (mark or _goes_on(line, word))):
            fragments.append(Fragment(word.text, word.left, word.right, word.baseline, word.size, 0, word.turn))
            script = None
            continue
        is_cut = mark or script or word.baseline != before.baseline or not (word.indexes and before.indexes)
        lead = None if mark or len(line.text) > 6 or word.size <= line.size else _script(line, word)
        space = "" if is_cut and gap < _NARROWEST_SPACE and not (word.is_spaced or lead) else " "
        if lead:  # the line opens with one, as a note does
            line.text, line.size, line.baseline = lead(line.text), word.size, word.baseline
        elif not mark and len(word.text) > len(line.text):  # a large initial does not speak for its line
            line.size, line.baseline = word.size, word.baseline
        text = space + (inner(word.text) if inner else word.text)
        line.text += mark(text) if mark else text
        line.right = max(word.right, line.right)
        script = script if inner else word if mark else None
    return fragments


def _goes_on(line: Fragment, word: Word) -> bool:
    smaller, larger = sorted((word.size, line.size))
    is_after_script = len(line.text) <= 6 and line.size < word.size and _script(line, word)
    return bool(is_after_script) or abs(word.baseline - line.baseline) < 0.5 * smaller + 0.1 * larger
