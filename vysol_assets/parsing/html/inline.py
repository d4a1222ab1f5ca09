"""The text within a block, with what its fonts, strokes and positions say."""

import re
from collections.abc import Callable
from functools import partial

from selectolax.lexbor import LexborNode

from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.html import css
from vysol_assets.parsing.html.elements import (
    BLOCKS,
    LISTS,
    entry_of,
    formula_of,
    is_caption_of_picture,
    is_navigation,
    is_unseen,
    note_label,
)
from vysol_assets.parsing.html.lists import Lists
from vysol_assets.parsing.marks import STRUCK, Mark, box, picture
from vysol_assets.parsing.markup import one_line

_SPACES = re.compile(r"[ \t\n\r\f]+")


def nothing() -> None:
    pass


class Inline:
    """Walks elements and gathers their text, until that is taken."""

    def __init__(self, conversion: Conversion, styles: css.Styles, picture_at: Callable[[str], bytes] | None) -> None:
        self._conversion, self._styles, self._picture_at = conversion, styles, picture_at
        self.lists = Lists(styles)
        self.after: list[str] = []  # the words in the pictures of the block
        self._inline: list[str] = []
        self._is_aside = False
        self._marks: tuple[Mark | None, bool] = None, False  # the font, and whether the text is struck

    def take(self) -> str:
        text = "".join(self._inline)
        self._inline.clear()
        return text

    def walk(
        self, root: LexborNode, on_element: Callable[[LexborNode], Callable[[], None] | None], verbatim: bool
    ) -> None:
        """`on_element` returns what to do on leaving the element, or None if it has dealt with the children itself."""
        # A stack of our own, because pages with unclosed tags nest thousands deep.
        stack = [(root.iter(include_text=True), nothing, self._marks)]
        while stack:
            children, leave, self._marks = stack[-1]
            node = next(children, None)
            if node is None:
                stack.pop()
                leave()
            elif node.tag == "-text":
                text = node.text_content or ""
                self._add(text if verbatim else _SPACES.sub(" ", text))
            elif node.is_element_node and not self._is_done_inline(node, attributes := node.attributes):
                style = self._styles.of(node, attributes)
                font, is_struck = self._marks
                marks = self._marks = (
                    css.symbol_font(attributes, style) or font,
                    is_struck or css.is_struck(node.tag, attributes, style),
                )
                if entered := on_element(node):
                    if entered is nothing and (around := css.script(node.tag, style) or css.gap(node.tag, style)):
                        self._inline.append(around.opening)
                        entered = partial(self._inline.append, around.closing)
                    stack.append((node.iter(include_text=True), entered, marks))

    def flat_text(self, root: LexborNode, verbatim: bool = False) -> str:
        """An element's text, with a line break at the edge of each block inside it."""
        outer = self._marks
        nodes = [root, root.parent] if root.parent and root.tag in ("td", "th") else [root]  # a row is not walked
        is_struck = any(css.is_struck(n.tag, n.attributes, self._styles.of(n, n.attributes)) for n in nodes)
        self._marks = outer[0], outer[1] or is_struck
        self.walk(root, self._open_flat, verbatim)
        self._marks = outer
        return self.take()

    def _add(self, text: str) -> None:
        font, is_struck = self._marks
        for mark in filter(None, (font, STRUCK if is_struck else None)):
            text = "\n".join(mark(line) for line in text.split("\n")) if text.strip() else text
        self._inline.append(text)

    def _is_done_inline(self, node: LexborNode, attributes: dict[str, str | None]) -> bool:
        tag = node.tag or ""
        roles = f"{attributes.get('role')} {attributes.get('epub:type')}".split()
        classes = (attributes.get("class") or "").split()
        if tag == "script" and (attributes.get("type") or "").startswith("math/tex"):
            self._add(f"${one_line(node.text())}$")
        elif is_unseen(node, classes):
            pass
        elif is_navigation(node, roles):
            self._conversion.omitted["navigation"] += 1
        elif tag == "rt":
            self._conversion.omitted["ruby"] += 1
        elif tag == "br":
            self._inline.append("\n")
        elif tag in ("img", "image"):
            self._add_picture(attributes)
        elif (tag == "figcaption" or "caption" in classes) and not self._is_aside and is_caption_of_picture(node):
            self._add(f" {picture(self._aside(node))} ")
        elif tag.rpartition(":")[2] == "math":
            self._add(
                formula_of(node) or one_line(attributes.get("alttext") or " ".join(node.text(separator=" ").split()))
            )
        elif "checkbox-on" in classes or "checkbox-off" in classes:  # as Notion exports them
            self._add(f" {box('checkbox-on' in classes)} ")
        elif tag in ("input", "select"):
            self._add(f" {entry} " if (entry := entry_of(node, attributes)) else "")
        elif tag in ("sup", "a") and (label := note_label(node, roles)):
            self._add(f"[{label}]")
        else:
            if attributes.get("aria-checked") in ("true", "false") and not node.css_first("input"):
                self._add(f" {box(attributes['aria-checked'] == 'true')} ")
            return False
        return True

    def _add_picture(self, attributes: dict[str, str | None]) -> None:
        alt = one_line(attributes.get("alt") or "")
        self._add(f" {picture(alt)} " if len(alt) > 1 else alt)  # one letter is a drop capital
        source = attributes.get("src") or attributes.get("xlink:href") or attributes.get("href")
        if source and self._picture_at:
            from vysol_assets.parsing.ocr import words_in_picture

            self.after.append(words_in_picture(self._picture_at(source), self._conversion))

    def _aside(self, node: LexborNode) -> str:
        """An element's text, while that of its block is still being gathered."""
        gathered, self._inline, self._is_aside = self._inline, [], True
        text, self._inline, self._is_aside = self.flat_text(node), gathered, False
        return text

    def _open_flat(self, node: LexborNode) -> Callable[[], None]:
        if node.tag not in BLOCKS:
            return nothing
        self._break_line()
        if node.tag in LISTS:
            self.lists.open(node)
            return self._close_flat_list
        if node.tag == "li":
            self._inline.append(f"{self.lists.next_marker(node)} ")
        return self._break_line

    def _close_flat_list(self) -> None:
        self._break_line()
        self.lists.close()

    def _break_line(self) -> None:
        if self._inline and not self._inline[-1].endswith("\n"):
            self._inline.append("\n")
