"""Writes into an OpenDocument's text what anydoc would lose: scripts, symbols, boxes, comments and margins."""

import re
from collections.abc import Iterator

from lxml import etree

from vysol_assets.parsing.archive import Element, local_name
from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.marks import BOXES, LOWERED, RAISED, STRUCK, Mark, box, font_mark
from vysol_assets.parsing.office.blocks import Tickets
from vysol_assets.parsing.office.parts import Parts, attribute

_FURNITURE = ("page-number", "date-time", "footer", "header")


def prepare_opendocument(parts: Parts, kind: str, tickets: Tickets, conversion: Conversion) -> list[tuple[str, str]]:
    """Gives a spreadsheet's comments, each with the name of its sheet."""
    root = parts["content.xml"]
    roots = [parts["styles.xml"], root] if "styles.xml" in parts.archive else [root]
    styles = {attribute(style, "name"): style for each in roots for style in each.iter("{*}style")}
    conversion.omitted["tracked_deletion"] += sum(1 for _ in root.iter("{*}deletion"))
    conversion.omitted["ruby"] += sum(1 for _ in root.iter("{*}ruby-text"))
    etree.strip_elements(root, "{*}tracked-changes", "{*}ruby-text", with_tail=False)
    etree.strip_elements(root, "{*}page-number", with_tail=False)
    for span in root.iter("{*}span", "{*}p"):
        for mark in _marks(attribute(span, "style-name"), styles):
            span.text = mark(span.text or "")
            for child in span:
                child.tail = mark(child.tail or "")
                child.text = mark(child.text or "") if local_name(child) == "a" else child.text
    _tick_boxes(root)
    _keep_box_bullets(roots)
    if kind == "ods":
        return _prepare_cells(root, styles)
    margins = (line for page in roots[0].iter("{*}master-page") for line in page.iter("{*}p") if kind == "odt")
    for text in dict.fromkeys("".join(_own_text(line)) for line in margins):
        if any(map(str.isalpha, text)):
            tickets.issue(text)
    for element in root.iter("{*}page", "{*}p", "{*}h"):
        if local_name(element) == "page":
            tickets.page += 1
        elif (text := "".join(_own_text(element))).strip():
            above = list(element.iterancestors())
            if any(local_name(each) == "annotation" for each in above):
                tickets.issue(f"Comment: {text}")
            elif not any(local_name(each) == "note" or attribute(each, "class") in _FURNITURE for each in above):
                element.text = tickets.issue(text) + (element.text or "")
    etree.strip_elements(root, "{*}annotation", with_tail=False)
    return []


def _prepare_cells(root: Element, styles: dict[str | None, Element]) -> list[tuple[str, str]]:
    for element in root.iter("{*}table-row", "{*}table-column", "{*}table-properties"):
        for key in [key for key in element.attrib if str(key).endswith(("}visibility", "}display"))]:
            del element.attrib[key]
    lines = {
        name: attribute(style.find("{*}text-properties"), "text-line-through-style") for name, style in styles.items()
    }
    comments = []
    for sheet in root.iter("{*}table"):
        for cell in sheet.iter("{*}table-cell"):
            for line in cell.iterfind("{*}p"):
                text = "".join(_own_text(line))
                if (attribute(cell, "value") or "").startswith("-") and not re.search("[-−(]", text):
                    line.text = f"-{line.text or ''}"  # it is only shown in red
                if lines.get(attribute(cell, "style-name")) not in (None, "none"):
                    line.text, line[:] = STRUCK("".join(_own_text(line))), []
            if note := " ".join("".join(_own_text(line)) for line in cell.iterfind("{*}annotation/{*}p")):
                comments.append((attribute(sheet, "name") or "", f"Comment: {note}"))
    etree.strip_elements(root, "{*}annotation", with_tail=False)
    return comments


def _keep_box_bullets(roots: list[Element]) -> None:
    bullets = {
        attribute(style, "name"): attribute(style.find("{*}list-level-style-bullet"), "bullet-char")
        for root in roots
        for style in root.iter("{*}list-style")
    }
    for items in roots[-1].iter("{*}list"):
        if (sign := bullets.get(attribute(items, "style-name"))) in BOXES:
            for line in items.iterfind("{*}list-item/{*}p[1]"):
                line.text = f"{sign} {line.text or ''}"


def _own_text(element: Element) -> Iterator[str]:
    """Without that of the notes, comments and shapes in it."""
    yield element.text or ""
    for child in element:
        if local_name(child) in ("s", "tab", "line-break"):
            yield " "
        elif ":text:" in str(child.tag) and local_name(child) != "note":
            yield from _own_text(child)
        yield child.tail or ""


def _marks(name: str | None, styles: dict[str | None, Element]) -> list[Mark]:
    position = font = None
    for _ in range(8):  # a style may be its own ancestor
        if name is None or (style := styles.get(name)) is None:
            break
        properties = style.find("{*}text-properties")
        position, font = position or attribute(properties, "text-position"), font or attribute(properties, "font-name")
        name = attribute(style, "parent-style-name")
    shift = re.match(r"(sub|-0*[1-9])|super|0*[1-9]", position or "")
    # A font that is declared twice gets a number after its name.
    found = font_mark(font) or font_mark((font or "").removesuffix("1")), shift and (LOWERED if shift[1] else RAISED)
    return [mark for mark in found if mark]


def _tick_boxes(root: Element) -> None:
    states = {
        attribute(field, "id"): attribute(field, "current-state") == "checked"
        or attribute(field, "current-selected") == "true"
        for field in root.iter("{*}checkbox", "{*}radio")
    }
    for control in root.iter("{*}control", "{*}fieldmark"):
        if (name := attribute(control, "control")) and name in states:
            control.tail = box(states[name]) + (control.tail or "")
        elif "FORMCHECKBOX" in (attribute(control, "type") or ""):
            ticked = any((attribute(p, "name"), attribute(p, "value")) == ("Checkbox_Checked", "true") for p in control)
            control.tail = box(ticked) + (control.tail or "")
