"""A document and its sections as things, and the ways in which references name them."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Document, Section, Thing
from vysol_assets.extractors.furniture import FRONT_MATTER
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.sections import title_below
from vysol_assets.extractors.specs.standards import own_standard
from vysol_assets.extractors.specs.view import paragraphs, summary_of
from vysol_assets.splitting.numbering import number_key

ITSELF = 30  # the authority of a source about its own name and sections
_ANCHOR = re.compile(r"\{:? ?#([\w.:-]+)|<a (?:name|id)=\"([^\"]+)\"")
_TITLE = re.compile(r"^title: *[\"']?(.+?)[\"']?\s*$", re.MULTILINE)
_SENTENCE = re.compile(r"[^|].{15,}?[.:。]", re.DOTALL)
_MOST_LISTED = 6


class Outline:
    """Sections are known by their place in `sections`."""

    def __init__(self, document: Document, sections: Sequence[Section], view: str) -> None:
        self.sections, self._view = sections, view
        self._starts = [section.start for section in sections]
        text = document.text
        self._ends = [*self._starts[1:], len(text)][: len(sections)]
        marked = {span.start: span.end for span in document.spans if span.kind == "heading"}
        self.heading_ends: list[int] = []
        for start, end in zip(self._starts, self._ends, strict=True):
            line_end = marked.get(start) or text.find("\n", start, end) % (end + 1)
            self.heading_ends.append(
                min(below.end() if (below := title_below(text, start, line_end)) else line_end, end)
            )
        self.titles = Counter(section.title for section in sections)
        self.parents: list[int | None] = []
        self._subtitles: defaultdict[int | None, list[str]] = defaultdict(list)
        for section in sections:
            above = len(self.parents) - 1 if self.parents else None
            while above is not None and sections[above].level >= section.level:
                above = self.parents[above]
            self.parents.append(above)
            self._subtitles[above] += [section.title] if section.title and not is_void(section) else []
        self._identify(document)
        self.by_number: dict[str, int] = {}
        self.by_anchor: dict[str, int] = {}
        self.keys: list[str] = []
        self._slugs: list[str] = []
        seen: Counter[str] = Counter()
        for at, section in enumerate(sections):
            slug = re.sub(r"[^\w -]", "", f"{section.number} {section.title}".strip().lower()).replace(" ", "-")
            self._slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)  # as GitHub counts repeats
            seen[slug] += 1
            number = number_key(section.number)
            is_first = number != "" and self.by_number.setdefault(number, at) == at
            self.keys.append(f"section:{self.name}:{number if is_first else '#' + self._slugs[at]}")
            self.by_anchor.setdefault(self._slugs[at], at)
            self.by_anchor.setdefault(re.sub(r"[^\w -]", "", section.title.lower()).replace(" ", "-"), at)
        self.by_anchor.pop("", None)
        for at, end in enumerate(self.heading_ends):
            line_below = text.find("\n", end + 1, end + 200)
            for anchor in _ANCHOR.finditer(
                text, self._starts[at], max(end, line_below if text.startswith("{:", end + 1) else 0)
            ):
                self.by_anchor[anchor[1] or anchor[2]] = at

    def _identify(self, document: Document) -> None:
        front = FRONT_MATTER.match(document.text)
        self._has_front_matter = front is not None
        stated = _TITLE.search(front[0]) if front else None
        first = self.sections[0] if self.sections else None
        title = stated[1] if stated else first.title if first and first.level == 1 and not first.number else ""
        body = next((section.start for section in self.sections if section.number), len(document.text))
        standard = own_standard(document, body)
        self.is_standard = standard is not None
        self.name = standard.key if standard else document.identity
        self._other_names = [name_key(name) for name in (title, document.file) if name]
        shown = standard.name if standard else title or document.title or document.file or "Untitled"
        others = tuple(f"document:{name}" for name in self._other_names)
        # The title page of a standard often has only its number, where a list of references has its title.
        summary = title if standard and stated else ""
        self.thing = Thing(
            f"document:{self.name}", shown, "Document", summary, ITSELF if summary or not standard else 2, others
        )

    def cover(self) -> int:
        """Where a standard's title page ends, with its publisher's address and disclaimers. An abstract is text."""
        first = next((each for each in self.sections if each.number or each.title.lower() == "introduction"), None)
        if not (self.is_standard and first and first.number in ("", "1")):
            return 0
        return 0 if self._has_front_matter or "abstract" in self._view[: first.start].lower() else first.start

    def at(self, offset: int) -> int | None:
        return after - 1 if (after := bisect_right(self._starts, offset)) else None

    def key_at(self, offset: int) -> str:
        """Of the section there, or of the document."""
        return self.thing.key if (at := self.at(offset)) is None else self.keys[at]

    def lineage(self, at: int | None) -> Iterator[int]:
        """A section and those above it."""
        while at is not None:
            yield at
            at = self.parents[at]

    def owner(self, at: int) -> int:
        """The nearest section whose title says what it is about, as "General" or "Fixed Fields" does not."""
        return next((above for above in self.lineage(at) if self.titles[self.sections[above].title] == 1), at)

    def body(self, at: int) -> tuple[int, int]:
        """Without its heading and the sections below it."""
        return self.heading_ends[at], self._ends[at]

    def opening(self, at: int) -> tuple[int, int] | None:
        """Its first paragraph of sentences, which may lie in its first subsection."""
        for each in range(at, min(at + 2, len(self.sections))):
            if self._starts[each] < self.sections[at].end:
                for start, end in paragraphs(self._view, *self.body(each)):
                    if _SENTENCE.match(self._view, start, min(end, start + 1000)):
                        return start, end
        return None

    def scope(self) -> str:
        """What the document says of itself, as its first clause begins."""
        openings = map(self.opening, range(self.by_number.get("1", 0), len(self.sections)))
        return summary_of(self._view, *opening) if (opening := next(filter(None, openings), None)) else ""

    def section_thing(self, at: int, entries: Sequence[str]) -> Thing:
        """`entries` are those of a glossary or a list of references, whose opening words are the same everywhere."""
        section = self.sections[at]
        name = f"{section.number} {section.title}".strip()
        if not section.number and (owner := self.owner(at)) != at:
            name = f"{name} ({self.sections[owner].title})"
        opening, below = self.opening(at), self._subtitles[at]
        if entries:
            about = f"Lists {_first_of(entries)}."
        elif below and not (opening and opening[0] < self._ends[at]):
            about = f"Covers {_first_of(below)}."
        else:
            about = summary_of(self._view, *opening, 200) if opening else ""
        summary = f"{about} ({self.thing.name})" if about else f"A section of {self.thing.name}."
        places = [f"#{self._slugs[at]}", *([number_key(section.number)] if section.number else [])]
        others = (f"section:{name}:{place}" for name in self._other_names for place in places)
        return Thing(self.keys[at], name or self.thing.name, "Section", summary, ITSELF, tuple(others))


def is_void(section: Section) -> bool:
    return section.title.lower().rstrip(".") in ("void", "reserved")


def _first_of(names: Sequence[str]) -> str:
    return "; ".join(names[:_MOST_LISTED]) + (f" and {more} more" if (more := len(names) - _MOST_LISTED) > 0 else "")
