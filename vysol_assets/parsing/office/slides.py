"""Writes into slides what anydoc would lose: scripts, symbols, comments, and the slide on which each paragraph is."""

from vysol_assets.parsing.archive import Element
from vysol_assets.parsing.marks import LOWERED, RAISED, font_mark, in_font
from vysol_assets.parsing.office.blocks import Tickets
from vysol_assets.parsing.office.parts import Parts, attribute, issue_ticket, keep_first_choices, remove, text_of

_FURNITURE = ("sldNum", "dt", "ftr", "hdr")


def prepare_slides(parts: Parts, main: str, tickets: Tickets) -> None:
    for tickets.page, entry in enumerate(parts[main].iterfind("{*}sldIdLst/{*}sldId"), 1):
        slide = parts.links(main)[next(str(value) for key, value in entry.items() if str(key).endswith("}id"))][1]
        for name in (slide, *parts.linked(slide, "notesSlide")):
            root = parts[name]
            keep_first_choices(root)
            for holder in list(root.iter("{*}ph")):
                if (
                    holder.get("type") in _FURNITURE
                    and (shape := next(holder.iterancestors("{*}sp"), None)) is not None
                ):
                    remove(shape)
            for paragraph in root.iter("{*}p"):
                for run in paragraph.iterfind("{*}r"):
                    _spell_out(run)
                issue_ticket(tickets, paragraph.iterfind("*/{*}t"))
        for name in parts.linked(slide, "comments"):
            for comment in parts[name].iter("{*}cm"):
                tickets.issue(f"Comment: {comment.findtext('{*}text') or text_of(comment)}")


def _spell_out(run: Element) -> None:
    properties, piece = run.find("{*}rPr"), run.find("{*}t")
    if properties is not None and piece is not None:
        text = in_font(piece.text or "", attribute(properties.find("{*}latin"), "typeface"))
        if text == piece.text and (mark := font_mark(attribute(properties.find("{*}sym"), "typeface"))):
            text = "".join(mark(code) if "\uf020" <= code <= "\uf0ff" else code for code in text)
        shift = float(properties.get("baseline", "0").rstrip("%"))
        piece.text = RAISED(text) if shift > 0 else LOWERED(text) if shift < 0 else text
