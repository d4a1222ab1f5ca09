"""What changed between two revisions, or two sources: a row for each section, with its changed words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.knowledge.known import fold
from vysol_assets.retrieval.alignment import Hunk, changed_words, in_order
from vysol_assets.retrieval.pairing import Pairing, Part, Side
from vysol_assets.retrieval.shelf import Shelf

_AROUND = 50  # characters
_MARKS = re.compile(r"[\s#*_\ufeff]*")
_AFTER_NUMBER = re.compile(r"[.:]?")


class Edit(NamedTuple):
    """`removed` and `added` are the texts at its offsets. `before` and `after` are a few words of the new one."""

    removed: str
    added: str
    before: str
    after: str
    old_start: int | None
    old_end: int | None
    new_start: int | None
    new_end: int | None


@dataclass(frozen=True, slots=True)
class Difference:
    change: Literal["added", "removed", "changed", "renumbered", "moved"]
    section: str  # its path: the new one, if there is one
    renumbered: bool  # also where it has changed besides
    old: dict[str, Any] | None
    new: dict[str, Any] | None
    edits: list[Edit]

    def record(self) -> dict[str, Any]:
        shown = {field.name: getattr(self, field.name) for field in fields(self)}
        return shown | {"edits": [edit._asdict() for edit in self.edits]}


def compared(shelf: Shelf, name: str, other: str | None, revision: str | None) -> tuple[Source, Source]:
    """The old and the new, as any door names them."""
    if other is not None and revision is not None:
        raise VysolError(BAD_SETTING, "Give another source or a revision, but not both")
    if other is not None:
        return shelf.one(name), shelf.one(other)
    if revision is not None:
        return shelf.cited(name, revision)
    return shelf.before(source := shelf.one(name)), source


def differences(shelf: Shelf, old_source: Source, new_source: Source) -> Iterator[Difference]:
    """In the order of the new one. What was removed comes where it stood."""
    old, new = _sides(shelf, old_source, new_source)
    pairs = Pairing(old, new).pairs
    steady, origins = dict(in_order(sorted(pairs.items()))), {b: a for a, b in pairs.items()}

    def cite(source: Source, part: Part) -> dict[str, Any]:
        named = {"section": part.path, "number": part.number or None, "title": part.title}
        return shelf.citation(source, part.start, part.end) | named

    def removed(first: int) -> Iterator[Difference]:
        for at in range(first, len(old.parts)):
            if at in steady:
                break
            if at not in pairs:
                part = old.parts[at]
                edit = Edit(old.text[part.start : part.end], "", "", "", part.start, part.end, None, None)
                yield Difference("removed", part.path, False, cite(old_source, part), None, [edit])

    yield from removed(0)
    for b, part in enumerate(new.parts):
        if (a := origins.get(b)) is None:
            edit = Edit("", new.text[part.start : part.end], "", "", None, None, part.start, part.end)
            yield Difference("added", part.path, False, None, cite(new_source, part), [edit])
            continue
        was, renumbered = old.parts[a], old.parts[a].number != part.number
        hunks = () if old.digests[a] == new.digests[b] else changed_words(old.words(a), new.words(b))
        edits = [_edit(old.text, was, new.text, part, hunk) for hunk in hunks]
        if edits or renumbered or a not in steady:
            cited = cite(old_source, was), cite(new_source, part)
            yield Difference(
                "changed" if edits else "renumbered" if renumbered else "moved", part.path, renumbered, *cited, edits
            )
        if a in steady:
            yield from removed(a + 1)


def _sides(shelf: Shelf, old: Source, new: Source) -> list[Side]:
    """Where the bound cuts one, the other ends at the same place. If one has no parts, both are compared whole."""
    texts = [shelf.whole(source)[: shelf.reach(source, other)] for source, other in ((old, new), (new, old))]
    parts = [_parts(shelf, source, text) for source, text in zip((old, new), texts, strict=True)]
    sides = []
    for text, own in zip(texts, parts if all(parts) else ([], []), strict=True):
        opening = own[0].start if own else len(text)
        sides.append(Side(text, [Part(0, opening, 0), *own] if text[:opening].strip() else own))
    return sides


def _parts(shelf: Shelf, source: Source, text: str) -> list[Part]:
    if messages := [span for span in shelf.messages(source) if span.start < len(text)]:
        return [Part(start, min(end, len(text)), start, "", who, who, (who,)) for _, start, end, who, *_ in messages]
    sections, parts = [each for each in shelf.sections(source) if each.start < len(text)], []
    above: list[tuple[int, str]] = []
    ends = (end for _, end in pairwise([*(section.start for section in sections), len(text)]))
    for (start, _, level, number, title, path), end in zip(sections, ends, strict=True):
        above = [*(each for each in above if each[0] < level), (level, fold(title or number))]
        words = _past(_MARKS, text, start, end)
        if number and text.startswith(number, words, end):
            words = _past(_AFTER_NUMBER, text, words + len(number), end)
        # A chapter that has only a number is not known by it, as all the later ones may have shifted.
        titles = (*(name for _, name in above[:-1]), fold(title))
        parts.append(Part(start, end, words, number, title, path, titles))
    return parts


def _past(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    return found.end() if (found := pattern.match(text, start, end)) else start


def _edit(old: str, was: Part, new: str, part: Part, hunk: Hunk) -> Edit:
    a, a_end = was.words + hunk.old_start, was.words + hunk.old_end
    b, b_end = part.words + hunk.new_start, part.words + hunk.new_end
    before, after = new[max(part.start, b - _AROUND) : b], new[b_end : min(part.end, b_end + _AROUND)]
    before = before.split(" ", 1)[-1] if len(before) == _AROUND else before
    after = after.rsplit(" ", 1)[0] if len(after) == _AROUND else after
    return Edit(old[a:a_end], new[b:b_end], before, after, a, a_end, b, b_end)
