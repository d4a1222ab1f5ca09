"""A source's sections, numbered as references to them count."""

import html
import re
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Document, Section
from vysol_assets.extractors.furniture import FRONT_MATTER, end_of_work
from vysol_assets.records import Span
from vysol_assets.splitting.headings import unmarked_headings
from vysol_assets.splitting.numbering import number_key, split_number
from vysol_assets.splitting.outline import MAX_TITLE

_MARKUP = re.compile(
    r"`(?P<code>[^`]++)`|\\(?P<escaped>[^\w\s]|_)|\{[#:.-][^{}]*+\}|!\[[^\[\]]*+\]\([^()]*+\)"
    r"|\[(?P<link>[^\[\]]*+)\](?:\([^()]*+\)|\[[^\[\]]*+\])|</?(?:a|span|b|i|em|strong|code|su[bp]|br|img)\b[^<>]*+>"
    r"|\\(?=\r?\n|\Z)|\*+|(?<!\w)_+(?=\w)|(?<=[^\W_])_+(?!\w)|¶"
)
# kramdown-rfc, in which RFCs are written, numbers the headings of the middle and letters those of the back.
_MIDDLE, _BACK = (re.compile(rf"\n--- {part}[ \t\r]*\n") for part in ("middle", "back"))
_UNNUMBERED = re.compile(r"\{:[^{}\n]{0,80}(?:numbered=\"?false|unnumbered)|\{-\}")
_TOO_DEEP = re.compile(r"#(?<![^\n]#)#{6,8}[ \t]([^\n]++)$", re.MULTILINE)  # for Markdown, though converters write them
_DEEPEST = 12
_DASH = re.compile(r"^[-–—]{1,3}\s+")  # in place of a number, or what a converter made of a rule above the heading
_LINE_BELOW = re.compile(r"[ \r]*+\n(?:\r?\n)?([^\s#|][^\n]{0,200}+)(?<![.:])(?<![.:]\r)$", re.MULTILINE)


def find_sections(document: Document) -> list[Section]:
    """In order, parents first."""
    text = document.text
    body = front.end() if (front := FRONT_MATTER.match(text)) else 0
    headings = sorted(span for span in document.spans if span.kind == "heading" and span.start >= body)
    if not document.conversation:
        headings += (
            [Span("heading", *deep.span(), deep[1].strip(), 6) for deep in _TOO_DEEP.finditer(text)] if headings else []
        )
        unmarked = unmarked_headings(text[: end_of_work(text)], headings)
        text = text if headings else text[: end_of_work(text)]  # the licence is no part of the last chapter
        headings = sorted([*headings, *unmarked])
    sections: list[Section] = []
    above: list[int] = []
    levels: dict[str, int] = {}
    for heading, (number, title) in zip(headings, _numbered(text, headings), strict=True):
        key = number_key(number)
        # Converters often give clauses of every depth one level.
        level = max(heading.level, min(levels.get(key.rpartition(".")[0], 0) + 1, _DEEPEST))
        if key.isalpha() and " " in number:  # 3GPP styles an annex as a heading of the eighth level
            level = min(level, levels.get("1", level))
        if "." in key:  # nor does an excerpt's 5.1.2 lie within the 3.2 before it
            chapter = key.partition(".")[0]
            others = (at for at in above if number_key(sections[at].number).partition(".")[0] not in ("", chapter))
            level = min([level, *(sections[at].level for at in others if "." in sections[at].number)])
        levels |= {key: level} if key else {}
        while above and sections[above[-1]].level >= level:
            ended = above.pop()
            sections[ended] = sections[ended]._replace(end=heading.start)
        path = " > ".join([*([sections[above[-1]].path] if above else []), f"{number} {title}".strip()])
        above.append(len(sections))
        sections.append(Section(heading.start, len(text), level, number, title, path))
    return sections


def without_markup(text: str) -> str:
    """A line of Markdown as it is shown."""
    shown = _MARKUP.sub(lambda mark: mark["code"] or mark["escaped"] or without_markup(mark["link"] or ""), text)
    return html.unescape(shown).strip() if "&" in shown and ";" in shown else shown.strip()


def title_below(text: str, start: int, end: int) -> re.Match[str] | None:
    """The rest of a heading such as `Annex A (normative):`, which converters leave on the next line."""
    line = text[start:end].rstrip()
    label = without_markup(line.lstrip("# ")[:MAX_TITLE])
    return _LINE_BELOW.match(text, start + len(line)) if label.endswith(":") and not split_number(label)[1] else None


def _label(text: str, heading: Span) -> str:
    below = title_below(text, heading.start, heading.end)
    label = f"{heading.label} {below[1]}" if below else heading.label
    return _DASH.sub("", without_markup(label[:MAX_TITLE].replace("\\ ", " ")))


def _numbered(text: str, headings: Sequence[Span]) -> list[tuple[str, str]]:
    labels = [_label(text, heading) for heading in headings]
    if FRONT_MATTER.match(text) and (middle := _MIDDLE.search(text)):
        numbers = _counted(text, headings, middle.start())
        return [(number, " ".join(label.split())) for number, label in zip(numbers, labels, strict=True)]
    split = [split_number(label) for label in labels]
    if sum(bool(number) for number, _ in split) > 1:
        return split
    # Alone, "10 Downing Street" is a title.
    is_title = [
        number.isascii() and number.isalnum() and label.startswith((f"{number} ", f"{number}. "))
        for (number, _), label in zip(split, labels, strict=True)
    ]
    return [("", label) if whole else pair for whole, label, pair in zip(is_title, labels, split, strict=True)]


def _counted(text: str, headings: Sequence[Span], middle: int) -> Iterator[str]:
    back = found.start() if (found := _BACK.search(text)) else len(text)
    counts: list[int] = []
    in_back, unnumbered = False, _DEEPEST
    for heading in headings:
        if heading.start > back and not in_back:
            counts, in_back = [], True
        if heading.level <= unnumbered:
            is_marked = _UNNUMBERED.search(heading.label) or _UNNUMBERED.match(
                text[heading.end : heading.end + 100].lstrip()
            )
            unnumbered = heading.level if is_marked else _DEEPEST
        if heading.start < middle or heading.level >= unnumbered:
            yield ""
            continue
        counts = [*counts, *[0] * heading.level][: heading.level]
        counts[-1] += 1
        first = chr(ord("A") + (counts[0] - 1) % 26) if in_back else str(counts[0])
        yield f"Appendix {first}" if in_back and len(counts) == 1 else ".".join([first, *map(str, counts[1:])])
