"""Makes a Word document's lists come out of anydoc with the numbers that Word draws."""

import re

from vysol_assets.parsing.archive import Element, local_name
from vysol_assets.parsing.marks import BOXES, in_font, spelled
from vysol_assets.parsing.office.blocks import PADDED
from vysol_assets.parsing.office.parts import attribute, beside, set_value, value
from vysol_assets.parsing.office.styles import Styles


def spell_out_labels(numbering: Element) -> None:
    """A bullet that is a box stays one, and a number keeps the zero before it."""
    for definition in numbering.iter("{*}abstractNum"):
        levels = definition.findall("{*}lvl")
        padded = "".join(str(at) for at, level in enumerate(levels, 1) if value(level, "numFmt") == "decimalZero")
        for level in levels:
            label = value(level, "lvlText") or ""
            sign = spelled(in_font(label, attribute(level.find("{*}rPr/{*}rFonts"), "ascii")))
            if value(level, "numFmt") == "bullet" and sign in BOXES:
                set_value(level, "numFmt", "decimal")
                set_value(level, "lvlText", sign)
            elif padded:
                set_value(level, "lvlText", re.sub(f"%[{padded}]", rf"{PADDED}\g<0>", label))


def count_as_word_does(numbering: Element, root: Element, styles: Styles) -> None:
    """Lists of one definition count on from each other, unless one starts again. anydoc counts each by itself."""
    lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
    counting: dict[str | None, str] = {}  # the list that now counts for each definition
    begun: set[str] = set()
    for own in root.iter("{*}pPr"):
        found = [own.find("{*}numPr"), *(style.find("{*}pPr/{*}numPr") for style in styles.chain(value(own, "pStyle")))]
        number, level = (next(filter(None, (value(each, name) for each in found)), "") for name in ("numId", "ilvl"))
        if number not in lists or local_name(next(own.iterancestors())) != "p":
            continue
        definition = value(lists[number], "abstractNumId")
        overrides = [each for each in lists[number].iterfind("{*}lvlOverride") if len(each)]
        is_own = any(each.find("{*}lvl") is not None for each in overrides)
        if definition not in counting or is_own or (overrides and number not in begun):
            counting[definition] = number
        begun.add(number)
        if (numbered := found[0]) is None:
            own.append(numbered := beside(own, "numPr"))
        set_value(numbered, "numId", counting[definition])
        if level:
            set_value(numbered, "ilvl", level)
