"""Writes into a Word document's text what anydoc would lose: scripts, symbols, boxes, comments and margins."""

from collections.abc import Iterator
from functools import cache

from lxml import etree

from vysol_assets.errors import VysolError
from vysol_assets.parsing.archive import Element, local_name
from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.html.reader import page_markdown
from vysol_assets.parsing.marks import SCRIPTS, box, in_font, picture, symbol_field
from vysol_assets.parsing.office.blocks import Tickets
from vysol_assets.parsing.office.numbering import count_as_word_does, spell_out_labels
from vysol_assets.parsing.office.parts import (
    Parts,
    attribute,
    beside,
    is_on,
    issue_ticket,
    keep_first_choices,
    remove,
    text_of,
    value,
)
from vysol_assets.parsing.office.styles import Styles
from vysol_assets.parsing.problems import UNSUPPORTED

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# In half-points.
_LEAST_SHIFT = 6  # smaller ones only adjust a line
_LARGEST_SCRIPT = 20


def prepare_word(parts: Parts, main: str, tickets: Tickets, conversion: Conversion) -> None:
    styles = Styles(next((parts[name] for name in parts.linked(main, "styles")), None))
    font_of = cache(lambda name: next(filter(None, (_font(s.find("{*}rPr")) for s in styles.chain(name))), None))
    for name in (main, *parts.linked(main, "footnotes", "endnotes", "comments", "header", "footer")):
        _accept_changes(parts[name], conversion)
        _join_drop_capitals(parts[name])
        for run in list(parts[name].iter("{*}r")):
            around = next(run.iterancestors("{*}p"), run)
            _spell_out(run, styles, font_of(value(around.find("{*}pPr"), "pStyle")))
    for name in parts.linked(main, "numbering"):
        spell_out_labels(parts[name])
        count_as_word_does(parts[name], parts[main], styles)
    comments = {attribute(note, "id"): note for name in parts.linked(main, "comments") for note in parts[name]}
    count = len(comments)

    def margins(kind: str) -> None:
        """Each distinct line once, but for bare page numbers."""
        lines = (_text(line).strip() for name in parts.linked(main, kind) for line in parts[name].iter("{*}p"))
        for text in dict.fromkeys(lines):
            if any(map(str.isalpha, text)):
                tickets.issue(text)

    conversion.omitted["embedded_object"] += sum(1 for _ in parts[main].iter("{*}OLEObject"))
    margins("header")
    for element in parts[main].iter("{*}p", "{*}altChunk"):
        if local_name(element) == "altChunk":  # content that Word converts only when it opens the file
            _, name = parts.links(main).get(attribute(element, "id") or "", ("", ""))
            if not name.lower().endswith((".htm", ".html", ".xhtml")):
                raise VysolError(UNSUPPORTED, "It embeds another document, which Word converts when it saves the file")
            tickets.issue(page_markdown(parts.archive.read(name), conversion), is_markdown=True)
            continue
        _mark_caption(element, styles)
        issue_ticket(tickets, _own(element, "t"))
        for reference in _own(element, "commentReference"):
            if (comment := comments.pop(attribute(reference, "id"), None)) is not None:
                tickets.issue(f"[^c{count - len(comments)}]: {text_of(comment)}")
    margins("footer")
    for frame in list(parts[main].iter("{*}txbxContent")):  # or it would cut in two the sentence that anchors it
        anchor, paragraph = (next(frame.iterancestors(tag), None) for tag in ("{*}r", "{*}p"))
        if anchor is not None and paragraph is not None and anchor.find("{*}t") is None:
            paragraph.append(anchor)


def _own(parent: Element, name: str) -> Iterator[Element]:
    """A paragraph's elements of one name, without those of its text boxes and formulas."""
    for child in parent:
        tag = local_name(child)
        if tag == name:
            yield child
        elif len(child) and tag not in ("p", "pPr", "rPr", "oMath"):
            yield from _own(child, name)


def _text(paragraph: Element) -> str:
    return "".join(piece.text or "" for piece in _own(paragraph, "t"))


def _accept_changes(root: Element, conversion: Conversion) -> None:
    keep_first_choices(root)
    for gone in list(root.iter("{*}del", "{*}rt")):
        conversion.omitted["ruby" if local_name(gone) == "rt" else "tracked_deletion"] += 1
        if (parent := gone.getparent()) is not None and local_name(parent) == "trPr":
            remove(next(parent.iterancestors()))
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in ("del", "moveFrom", "rt", "rubyPr", "sdtPr", "sdtEndPr")))
    for ruby in list(root.iter("{*}ruby")):
        ruby.addprevious(beside(ruby, "t", "".join(piece.text or "" for piece in ruby.iter("{*}t"))))
        remove(ruby)
    etree.strip_tags(root, "{*}sdt", "{*}sdtContent", "{*}customXml", "{*}smartTag")


def _font(properties: Element | None) -> str | None:
    fonts = None if properties is None else properties.find("{*}rFonts")
    return attribute(fonts, "asciiTheme") or attribute(fonts, "ascii")


def _spell_out(run: Element, styles: Styles, paragraph_font: str | None) -> None:
    script = font = None
    own = run.find("{*}rPr")
    for properties in (own, *(style.find("{*}rPr") for style in styles.chain(value(own, "rStyle")))):
        if properties is not None:
            script = script or value(properties, "vertAlign") or _shifted(properties)
            font = font or _font(properties)
    font = font or paragraph_font
    mark = SCRIPTS.get(script or "")
    for child in list(run):
        tag = local_name(child)
        text = in_font(child.text or "", font) if tag == "t" else _drawn(child, tag)
        if text:
            piece = child if tag == "t" else beside(run, "t")
            piece.text = mark(text) if mark else text
            piece.set(_SPACE, "preserve")
            if piece is not child:
                child.addprevious(piece)
    etree.strip_elements(run, "{*}sym", "{*}noBreakHyphen", "{*}tab", "{*}ptab")


def _shifted(properties: Element) -> str | None:
    """Small type that is moved by hand."""
    position, size = (value(properties, name) or "" for name in ("position", "sz"))
    shift = int(position) if position.removeprefix("-").isdecimal() else 0
    least = 2 if size.isdecimal() and int(size) <= _LARGEST_SCRIPT else _LEAST_SHIFT
    return None if abs(shift) < least else "superscript" if shift > 0 else "subscript"


def _drawn(element: Element, tag: str) -> str:
    """What Word shows for an element that holds no text."""
    if tag == "sym":
        return in_font(chr(int(attribute(element, "char") or "FFFD", 16)), attribute(element, "font"))
    if tag == "fldChar" and attribute(element, "fldCharType") == "begin":
        following = next(element.iterancestors()).getnext()
        if following is not None and (sign := symbol_field(following.findtext("{*}instrText") or "")):
            return sign
    if tag == "fldChar" and (field := element.find("{*}ffData/{*}checkBox")) is not None:
        return box(is_on(value(field, "checked") or value(field, "default")))
    if tag == "fldChar" and (field := element.find("{*}ffData/{*}ddList")) is not None:
        chosen = int(value(field, "result") or value(field, "default") or 0)
        return "".join(attribute(entry, "val") or "" for entry in field.findall("{*}listEntry")[chosen : chosen + 1])
    return {"noBreakHyphen": "-", "tab": " ", "ptab": " "}.get(tag, "")


def _join_drop_capitals(root: Element) -> None:
    for frame in list(root.iter("{*}framePr")):
        capital = next(frame.iterancestors("{*}p"), None)
        if capital is not None and attribute(frame, "dropCap") in ("drop", "margin"):
            rest = next(capital.itersiblings("{*}p"), None)
            if rest is not None and (first := next(_own(rest, "t"), None)) is not None:
                first.text = _text(capital) + (first.text or "")
                remove(capital)


def _mark_caption(paragraph: Element, styles: Styles) -> None:
    chain = styles.chain(value(paragraph.find("{*}pPr"), "pStyle"))
    if any((value(style, "name") or "").lower() == "caption" for style in chain):
        above = paragraph.getprevious()
        if above is not None and above.find(".//{*}blip") is not None and (pieces := list(_own(paragraph, "t"))):
            words = picture(_text(paragraph))
            for piece in pieces:
                piece.text, words = words, ""
