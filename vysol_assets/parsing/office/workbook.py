"""Writes into a workbook's cells what anydoc would lose: hidden rows, scripts, strokes and formulas with no value."""

import re
from collections.abc import Iterator

from vysol_assets.parsing.archive import Element
from vysol_assets.parsing.marks import SCRIPTS, STRUCK, in_font
from vysol_assets.parsing.office.parts import Parts, attribute, beside, is_on, value

_ONLY_COLOURED = re.compile(r"^[^;<>=]*;\[[A-Za-z]+\d*\](?![^;]*[-−(])")  # as a number below zero may be


def prepare_workbook(parts: Parts, main: str) -> list[Element]:
    """Gives the cells that are struck out as a whole."""
    for sheet in parts[main].iter("{*}sheet"):
        sheet.attrib.pop("state", "")
    sheets = [parts[name] for name in parts.linked(main, "worksheet")]
    for root in (*sheets, *(parts[name] for name in parts.linked(main, "sharedStrings"))):
        for line in root.iter("{*}row", "{*}col"):  # a filter hides rows too
            line.attrib.pop("hidden", "")
        for properties in root.iter("{*}rPr"):
            for piece in properties.itersiblings("{*}t"):
                text = in_font(piece.text or "", value(properties, "rFont"))
                text = SCRIPTS.get(value(properties, "vertAlign") or "", str)(text)
                piece.text = STRUCK(text) if is_on(value(properties, "strike")) else text
        for formula in list(root.iter("{*}f")):
            cell = next(formula.iterancestors())
            if formula.text and cell.get("t") != "str" and not cell.findtext("{*}v"):  # no program has computed it
                set_text(cell, f"={formula.text}")
    for name in parts.linked(main, "styles"):
        for form in parts[name].iter("{*}numFmt"):
            code = _ONLY_COLOURED.sub(r"\g<0>-", form.get("formatCode", ""), count=1)
            form.set("formatCode", code if code.strip(";") else "General")  # `;;;` hides a cell
    struck = {str(number) for name in parts.linked(main, "styles") for number in _struck_styles(parts[name])}
    cells = (cell for root in (sheets if struck else ()) for cell in root.iter("{*}c"))
    return [cell for cell in cells if cell.get("s") in struck and "".join(map(str, cell.itertext()))]


def set_text(cell: Element, text: str) -> None:
    cell.set("t", "inlineStr")
    cell[:] = [beside(cell, "is")]
    cell[0].append(beside(cell, "t", text))


def comments(parts: Parts, main: str) -> Iterator[tuple[str, str]]:
    """Each comment, with the name of its sheet."""
    for sheet in parts[main].iter("{*}sheet"):
        _, part = parts.links(main).get(attribute(sheet, "id") or "", ("", ""))
        for name in parts.linked(part, "comments") if part else ():
            for comment in parts[name].iter("{*}comment"):
                words = "".join(piece.text or "" for piece in comment.iter("{*}t"))
                yield sheet.get("name", ""), f"Comment on {comment.get('ref')}: {words}"


def _struck_styles(styles: Element) -> Iterator[int]:
    fonts = {str(at) for at, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if is_on(value(font, "strike"))}
    return (at for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("fontId") in fonts)
