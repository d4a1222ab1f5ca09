"""What a page's style sheets say that bears on its meaning: scripts, strokes, symbol fonts and lists' numerals.

Only sheets in the page or the book count. No file beside a page is opened.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from vysol_assets.parsing.marks import LOWERED, RAISED, Mark, font_mark

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_RULE = re.compile(r"(?:^|(?<=[{};]))([^{};]++)\{([^{}]*+)\}")
_DECLARATION = re.compile(r"(?<![\w-])([\w-]++)\s*:\s*([^;!]*)")
_BEARS = re.compile(r"vertical-align|text-decoration|list-style|symbol|wingdings|relative|font-variant-position", re.I)
_SHIFT = re.compile(r"(-?[\d.]*\d)(r?em|ex|%|px|pt)")
_EMS = {"em": 1, "rem": 1, "ex": 0.5, "%": 0.01, "px": 1 / 16, "pt": 1 / 12}
_LEAST_SHIFT = 0.2  # ems
_NUMERALS = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_NUMERALS |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_TAGS = {"sup": RAISED, "sub": LOWERED}
# The names that common frameworks give, since a saved page seldom comes with their sheets.
_STRUCK_CLASSES = {"line-through", "text-decoration-line-through", "strikethrough", "strike"}


class Styles:
    """Of two rules, the one with more ids and classes wins, and then the later."""

    def __init__(self, tree: LexborHTMLParser, linked: Iterable[str] = ()) -> None:
        self._by_node: dict[int, dict[str, str]] = {}
        rules = [
            (selector, _declared(block))
            for sheet in (*linked, *(style.text() for style in tree.css("style")))
            for selectors, block in _RULE.findall(_COMMENT.sub("", sheet))
            if _BEARS.search(block)
            for selector in selectors.split(",")
        ]
        for selector, declared in sorted(rules, key=lambda rule: (rule[0].count("#"), rule[0].count("."))):
            with suppress(SelectolaxError):  # such as one of a state or a pseudo-element
                for node in tree.css(re.sub(r"\[(\w+)\|", r"[\1\\:", selector.strip())):
                    self._by_node.setdefault(node.mem_id, {}).update(declared)

    def of(self, node: LexborNode, attributes: dict[str, str | None]) -> dict[str, str]:
        ruled = self._by_node.get(node.mem_id, {})
        return ruled | _declared(own) if (own := attributes.get("style")) else ruled


def _declared(block: str) -> dict[str, str]:
    return {name: value.strip() for name, value in _DECLARATION.findall(block.lower())}


def script(tag: str | None, style: dict[str, str]) -> Mark | None:
    """For an element inside a line."""
    if tag in _TAGS or not style:
        return _TAGS.get(tag or "")
    alignment = style.get("font-variant-position") or style.get("vertical-align", "")
    shift = {"super": 1.0, "sub": -1.0}.get(alignment) or _ems(alignment)
    if "font-size" in style and "display" not in style:  # small type; the rest of such shifts lay a page out
        shift = shift or float(
            alignment in ("top", "text-top") and bool(re.match(r"(x+-)?small|0?\.|\d\d%", style["font-size"]))
        )
        if style.get("position") == "relative":
            shift = shift or _ems(style.get("bottom", "")) or -_ems(style.get("top", ""))
    return None if abs(shift) < _LEAST_SHIFT else RAISED if shift > 0 else LOWERED


def gap(tag: str | None, style: dict[str, str]) -> Mark | None:
    """For an element that is shown apart from its neighbours. One that floats may be a drop capital."""
    is_apart = style.get("display") in ("block", "flex", "grid", "table-cell") and "float" not in style
    return Mark(" ", " ") if is_apart or tag == "button" else None


def _ems(length: str) -> float:
    found = _SHIFT.fullmatch(length)
    return float(found[1]) * _EMS[found[2]] if found and found[1].count(".") < 2 else 0.0


def is_struck(tag: str | None, attributes: dict[str, str | None], style: dict[str, str]) -> bool:
    if decoration := style.get("text-decoration-line") or style.get("text-decoration"):
        return "line-through" in decoration or tag == "del"
    return tag in ("del", "s", "strike") or not _STRUCK_CLASSES.isdisjoint((attributes.get("class") or "").split())


def symbol_font(attributes: dict[str, str | None], style: dict[str, str]) -> Mark | None:
    return font_mark(style.get("font-family") or attributes.get("face"))


def numerals(attributes: dict[str, str | None], style: dict[str, str]) -> str | None:
    """As the `type` of a list names them."""
    words = f"{style.get('list-style-type', '')} {style.get('list-style', '')}".split()
    return next((_NUMERALS[word] for word in words if word in _NUMERALS), attributes.get("type"))
