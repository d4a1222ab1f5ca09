"""A Word document's styles."""

from functools import cache

from lxml import etree

from vysol_assets.parsing.archive import Element
from vysol_assets.parsing.office.parts import attribute, value


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = {} if root is None else {attribute(each, "styleId"): each for each in root.iterfind("{*}style")}
        self.chain = cache(self._chain)
        for style in self._styles.values():  # Word forgives a circle, and anydoc does not
            if self._styles.get(value(self._chain(attribute(style, "styleId"))[-1], "basedOn")) is style:
                etree.strip_elements(style, "{*}basedOn")

    def _chain(self, style_id: str | None) -> list[Element]:
        """The style, and those on which it is based."""
        found: list[Element] = []
        while (style := self._styles.get(style_id)) is not None and style not in found:
            found.append(style)
            style_id = value(style, "basedOn")
        return found
