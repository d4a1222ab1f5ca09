"""The bullets and numbers of lists."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from vysol_assets.parsing.html import css
from vysol_assets.parsing.html.elements import children_of
from vysol_assets.parsing.markup import numeral


@dataclass(slots=True)
class _List:
    next_number: int | None  # None for bullets
    step: int
    numerals: str


class Lists:
    """Those that are open, the outermost first."""

    def __init__(self, styles: css.Styles) -> None:
        self._styles = styles
        self._lists: list[_List] = []

    @property
    def depth(self) -> int:
        return max(len(self._lists) - 1, 0)

    def open(self, node: LexborNode) -> None:
        attributes = node.attributes
        step = -1 if "reversed" in attributes else 1
        first = _number(attributes.get("start"), len(children_of(node, "li")) if step < 0 else 1)
        numerals = css.numerals(attributes, self._styles.of(node, attributes)) or ""
        is_counted = node.tag == "ol" or numerals in ("1", "a", "A", "i", "I")
        self._lists.append(_List(first if is_counted else None, step, numerals))

    def next_marker(self, item: LexborNode) -> str:
        if not self._lists or (above := self._lists[-1]).next_number is None:
            return "-"
        number = _number(item.attributes.get("value"), above.next_number)
        above.next_number = number + above.step
        numerals = css.numerals(item.attributes, self._styles.of(item, item.attributes)) or above.numerals
        return f"{numeral(number, numerals)}."

    def close(self) -> None:
        self._lists.pop()


def _number(text: str | None, default: int) -> int:
    return int(found[0]) if (found := re.match(r"\s*-?[0-9]{1,8}", text or "")) else default
