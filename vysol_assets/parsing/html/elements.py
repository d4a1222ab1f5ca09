"""What single elements mean: furniture, captions, formulas, the fields of forms and the marks of notes."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from vysol_assets.parsing.converter import formula
from vysol_assets.parsing.marks import box
from vysol_assets.parsing.markup import one_line


def tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = {f"h{level}": level for level in range(1, 7)}
LISTS = tags("ul ol menu")
BLOCKS = tags(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer"
    " form header hgroup hr legend li main nav p pre section summary table td text th tr ul ol menu h1 h2 h3 h4 h5 h6"
)
_UNSEEN = tags("head title script style template iframe noembed datalist rp annotation annotation-xml")
_NAVIGATION = tags(
    "navigation menu menubar search doc-toc doc-pagelist doc-pagebreak doc-backlink toc page-list landmarks backlink"
)
# The same formula again, as a picture or as loose glyphs.
_REPEATS = tags("katex-html mwe-math-fallback-image-inline mwe-math-fallback-image-display MathJax_Preview")
_PERMALINKS = tags("¶ # § 🔗 \u200b \uf0c1")
_TOGGLE = re.compile(r"toggle|\bnav\b", re.IGNORECASE)
_ASKS = re.compile("enabl|disabl|requir|need|without|support|browser|turn|a[ck]tiv|attiv|habilit", re.IGNORECASE)


def children_of(node: LexborNode, *names: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in names]


def is_unseen(node: LexborNode, classes: list[str]) -> bool:
    return node.tag in _UNSEEN or not _REPEATS.isdisjoint(classes) or _says_nothing(node)


def is_navigation(node: LexborNode, roles: list[str]) -> bool:
    return node.tag == "nav" or _is_heading_control(node) or not _NAVIGATION.isdisjoint(roles)


def _is_heading_control(node: LexborNode) -> bool:
    """A button beside a heading's title, such as one that copies its link. An accordion's button is the title."""
    parent = node.parent if node.tag == "button" else None
    if parent is None or parent.tag not in HEADINGS:
        return False
    return any(part.tag != "button" and part.text(strip=True) for part in islice(parent.iter(include_text=True), 8))


def _says_nothing(node: LexborNode) -> bool:
    """A heading's link to itself, or a `noscript` that asks for scripts. Some pages have all their content in one."""
    if node.tag == "noscript":
        text = one_line(node.text())
        return not text or (len(text) < 300 and "javascript" in text.lower() and bool(_ASKS.search(text)))
    return node.tag == "a" and node.text(deep=False).strip() in _PERMALINKS and _is_local(node)


def is_caption_of_picture(caption: LexborNode) -> bool:
    figure = caption.parent
    return figure is not None and any(
        part.tag == "img" or (part.tag in ("a", "picture", "span") and children_of(part, "img"))
        for part in islice(figure.iter(), 4)
    )


def formula_of(math: LexborNode) -> str:
    if source := math.css_first("annotation[encoding='application/x-tex']"):
        return f"${one_line(source.text())}$"
    return formula(re.sub(r"(</?)\w+:", r"\1", (math.html or "").replace("&nbsp;", "\xa0")))


def entry_of(field: LexborNode, attributes: dict[str, str | None]) -> str:
    """What a form's field shows."""
    kind = (attributes.get("type") or "text").lower()
    if field.tag == "select":
        return ", ".join(option.text() for option in field.css("option[selected]"))
    if kind in ("checkbox", "radio"):  # some only open a menu
        names, is_ticked = f"{attributes.get('class')} {attributes.get('id')}", "checked" in attributes
        return "" if _TOGGLE.search(names) and not (is_ticked or "task" in names) else box(is_ticked)
    return "" if kind in ("hidden", "password", "submit", "button", "reset", "image") else attributes.get("value") or ""


def _is_local(link: LexborNode) -> bool:
    return "#" in (link.attributes.get("href") or "")


def note_label(node: LexborNode, roles: list[str]) -> str | None:
    """The number of a note's reference, which would otherwise run into the word before it."""
    # Only children are looked at: a search of all descendants is quadratic where tags are left unclosed.
    inner = children_of(node, "a" if node.tag == "sup" else "sup")
    link = (inner[0] if node.tag == "sup" else node) if inner else None
    is_reference = "noteref" in roles or "doc-noteref" in roles or (link is not None and _is_local(link))
    return label if is_reference and (label := node.text().strip()).isdecimal() else None
