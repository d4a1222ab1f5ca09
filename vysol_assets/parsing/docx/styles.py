"""What a paragraph's style and numbering make of it: a heading, a list item, code, or plain text."""

import re
from typing import NamedTuple

from vysol_assets.parsing.archive import Element

_CODE_STYLES = ("source code", "html preformatted", "preformatted text", "code", "code block")
_LEVELS = 9
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


class Format(NamedTuple):
    heading_level: int  # 0 for none
    label: str  # the number or bullet that Word draws before the text
    depth: int
    is_code: bool


def attribute(element: Element, name: str) -> str | None:
    """An attribute in any namespace: strict and transitional documents name theirs differently."""
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), None)


def value(parent: Element | None, *path: str) -> str | None:
    """The `val` of the element at a path of local names."""
    found = None if parent is None else parent.find("/".join(f"{{*}}{step}" for step in path))
    return None if found is None else attribute(found, "val")


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 9 else default


def _by(root: Element | None, tag: str, key: str) -> dict[str | None, Element]:
    return {} if root is None else {attribute(element, key): element for element in root.iterfind(f"{{*}}{tag}")}


class Styles:
    """Ask about paragraphs in document order, because each numbered one advances its list."""

    def __init__(self, styles: Element | None, numbering: Element | None) -> None:
        self._styles = _by(styles, "style", "styleId")
        self._definitions = _by(numbering, "abstractNum", "abstractNumId")
        self._lists = _by(numbering, "num", "numId")
        self._counters: dict[str | None, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()
        self._inherited: dict[str | None, tuple[str | None, str | None, str | None, bool]] = {}

    def format_of(self, paragraph: Element) -> Format:
        own = paragraph.find("{*}pPr")
        style = value(own, "pStyle")
        if style not in self._inherited:
            self._inherited[style] = self._inherit(style)
        outline, list_id, level, is_code = self._inherited[style]
        outline_level = _number(value(own, "outlineLvl") or outline, _LEVELS)
        list_id = value(own, "numPr", "numId") or list_id
        depth = min(_number(value(own, "numPr", "ilvl") or level, 0), _LEVELS - 1)
        label = self._label(list_id, depth) if list_id else ""
        return Format(outline_level + 1 if outline_level < _LEVELS else 0, label, depth, is_code)

    def _inherit(self, style_id: str | None) -> tuple[str | None, str | None, str | None, bool]:
        outline = list_id = level = None
        is_code = False
        seen = set()
        while style_id and style_id not in seen:
            seen.add(style_id)
            style = self._styles.get(style_id)
            # Ids are translated with Word's interface; the names of built-in styles are not.
            name = (value(style, "name") or style_id).lower()
            numbered = re.fullmatch(r"heading ?([1-9])", name)
            by_name = str(int(numbered[1]) - 1) if numbered else "0" if name == "title" else None
            outline = outline or value(style, "pPr", "outlineLvl") or by_name
            list_id = list_id or value(style, "pPr", "numPr", "numId")
            level = level or value(style, "pPr", "numPr", "ilvl")
            is_code = is_code or name in _CODE_STYLES
            style_id = value(style, "basedOn")
        return outline, list_id, level, is_code

    def _label(self, list_id: str, depth: int) -> str:
        instance = self._lists.get(list_id)
        definition_id = value(instance, "abstractNumId")
        levels = _by(self._definitions.get(definition_id), "lvl", "ilvl")
        overrides = _by(instance, "lvlOverride", "ilvl")
        for override in overrides.values():
            levels |= _by(override, "lvl", "ilvl")
        level = levels.get(str(depth))
        if level is None:
            return ""
        if value(level, "numFmt") == "bullet":
            return "-"

        def start(at: int) -> int:
            return _number(value(levels.get(str(at)), "start"), 1)

        # Lists of one definition count on from each other, unless one says that it starts again.
        counters = {at: count for at, count in self._counters.get(definition_id, {}).items() if at <= depth}
        counters[depth] = counters[depth] + 1 if depth in counters else start(depth)
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            counters[depth] = _number(value(overrides.get(str(depth)), "startOverride"), counters[depth])
        self._counters[definition_id] = counters

        def spelled(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            style = None if level.find("{*}isLgl") is not None else value(levels.get(str(at)), "numFmt")
            return _spell(counters.setdefault(at, start(at)), style or "decimal")

        return " ".join(re.sub(r"%([1-9])", spelled, (value(level, "lvlText") or "")[:100]).split())


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    text = f"{number:02}" if style == "decimalZero" else str(number)
    if style.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for worth, letters in _ROMAN:
            count, number = divmod(number, worth)
            text += letters * count
    return text.upper() if style.startswith("upper") else text
