"""The entities and facts of a source's technical parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from vysol_assets.extractors.document import Document, Found, Link, Mention, Name, Section, Stretches, Thing
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.specs.bibliography import declared_documents, listed_documents
from vysol_assets.extractors.specs.facts import SAYS_WHAT, Facts
from vysol_assets.extractors.specs.genre import technical_parts
from vysol_assets.extractors.specs.glossary import Definition, is_glossary, laid_out
from vysol_assets.extractors.specs.lexicon import Lexicon
from vysol_assets.extractors.specs.outline import Outline, is_void
from vysol_assets.extractors.specs.references import References
from vysol_assets.extractors.specs.tables import header_rows
from vysol_assets.extractors.specs.terms import in_sentences, in_title, in_use
from vysol_assets.extractors.specs.view import masked, sentences, shown, view_of
from vysol_assets.splitting.stretches import covers, merged, outside, overlaps

_BRACES = re.compile(r"(?:\{\{|\[\[)[!?<]?|\}\}|\]\]")
_FIRST_LINE = re.compile(r"\S[^\n]{0,100}")
_FORMULA = re.compile(r"\$(?=[^$`\n]{0,300}?(?:[_^]\{|\\[a-z]))[^\s$`][^$`\n]{0,300}+\$")
_PROPER = ("Person", "Location", "Organization")


class Reading(NamedTuple):
    found: Found
    prose: Stretches  # what is left for the rules of prose
    settled: list[Name]  # the terms and identifiers that are named there


def read_technical(document: Document, sections: Sequence[Section], furniture: Stretches) -> Reading:
    view, length = view_of(document, furniture), len(document.text)
    outline = Outline(document, sections, view)
    glossaries = [
        (section.start, outline.body(at)[1]) for at, section in enumerate(sections) if is_glossary(outline, at)
    ]
    chosen = merged([*technical_parts(document, outline, view), *glossaries])
    unread = [*furniture, (0, outline.cover())]
    technical = outside(merged([*outside(chosen, length), *unread]), length)
    prose = outside(merged([*chosen, *unread]), length)
    reader = _Reader(document, outline, view, technical)
    settled = reader.read(prose)
    return Reading(reader.found(), prose, settled)


class _Reader:
    def __init__(self, document: Document, outline: Outline, view: str, parts: Stretches) -> None:
        self._document, self._outline, self._view, self._parts = document, outline, view, parts
        self._lexicon = Lexicon(view, outline)
        self._things: dict[str, Thing] = {}
        self._mentions: list[Mention] = []
        self._links: list[Link] = []
        self._entries: defaultdict[str, list[str]] = defaultdict(list)  # of glossaries and lists of references

    def read(self, prose: Stretches) -> list[Name]:
        outline, parts = self._outline, self._parts
        headings = [(section.start, end) for section, end in zip(outline.sections, outline.heading_ends, strict=True)]
        body = masked(self._view, headings, " ")
        body, references, taken = self._read_references(body) if parts else (body, [], [])
        words = masked(
            body, [*taken, *header_rows(body), *(formula.span() for formula in _FORMULA.finditer(body))], "\0"
        )
        learned = self._lexicon.learn(list(self._definitions(body, words)))
        heads = [mention for definition, key in learned for mention in self._heads(definition, key)]
        named = self._lexicon.mentions(words, parts, prose)
        own = [Mention(name.start, name.end, name.text, name.key) for name in self._document.names if name.key]
        mentions = apart(own, heads, named, self._proper_names(words))
        mentions = [mention for mention in mentions if covers(parts, mention.start)]
        for name in self._document.names:
            if name.key and covers(parts, name.start):
                self._things.setdefault(name.key, Thing(name.key, name.text, name.kind))
        meanings = sorted(
            (*each.meaning, key) for each, key in learned if each.meaning and each.how in ("glossary", "field")
        )
        facts = Facts(body, outline, mentions, references, meanings)
        self._links += facts.of(parts)
        for things in self._things, self._lexicon.things:
            for key, thing in things.items():
                rank, start, end = facts.telling.get(key, (-1, 0, 0))
                if not thing.summary or (rank == SAYS_WHAT and " stands for " in thing.summary):
                    things[key] = thing._replace(summary=f"{thing.summary} {shown(body, start, end)}".strip())
        linked = {reference.start for reference in references}
        self._mentions += [
            *references,
            *(each for each in mentions if not (each.start in linked and each.key.startswith("section:"))),
        ]
        self._link_definitions(learned, {mention.key for mention in mentions})
        things = self._lexicon.things
        return [
            Name(start, end, text, things[key].kind, key)
            for start, end, text, key in named
            if key in things and things[key].authority != 1 and covers(prose, start)
        ]

    def found(self) -> Found:
        """With the sections that are technical or referred to, and without the things that are never named."""
        outline, text = self._outline, self._document.text
        things = self._things | self._lexicon.things
        used = {mention.key for mention in self._mentions}.union(*((link[0], link[2]) for link in self._links))
        for at, section in enumerate(outline.sections):
            if outline.keys[at] in used or (covers(self._parts, section.start) and not is_void(section)):
                things[outline.keys[at]] = thing = outline.section_thing(at, self._entries[outline.keys[at]])
                heading = f"{section.number} {section.title}".strip() or thing.name
                self._mentions.append(Mention(section.start, outline.heading_ends[at], heading, thing.key))
        own, share = outline.thing, sum(end - start for start, end in self._parts) / max(1, len(text))
        if own.key in used or share > (0 if outline.is_standard else 0.5):
            things[own.key] = own._replace(summary=own.summary or outline.scope())
            start = 0 if outline.cover() else self._parts[0][0]
            line = _FIRST_LINE.search(self._view, start)
            self._mentions.append(Mention(*(line.span() if line else (start, start + 1)), own.name, own.key))
        mentioned = {mention.key for mention in self._mentions}
        links = [link for link in self._links if link.subject in mentioned and link.object in mentioned]
        return Found([thing for key, thing in things.items() if key in mentioned], sorted(self._mentions), links)

    def _read_references(self, body: str) -> tuple[str, list[Mention], list[tuple[int, int]]]:
        """The text without its list of references, the references in it, and the words that only refer."""
        text, outline = self._document.text, self._outline
        entries = listed_documents(body, text)
        labels = dict(declared_documents(text)) | {entry.label: entry.document for entry in entries}
        for start, end, _, document in (entry for entry in entries if covers(self._parts, entry.start)):
            self._keep(document)
            self._entries[outline.key_at(start)].append(document.name)
            self._mentions.append(Mention(start, end, document.name, document.key))
            if document.key != outline.thing.key:
                self._links.append(Link(outline.thing.key, "REFERS_TO", document.key, start, end))
        body = masked(body, (entry[:2] for entry in entries), " ")
        references, taken = [], []
        for start, end, target, is_link in References(body, outline, labels).find(text):
            if covers(self._parts, start):
                key = outline.keys[target] if isinstance(target, int) else self._keep(target)
                references.append(Mention(start, end, _BRACES.sub("", shown(body, start, end)) or key, key))
                taken += [] if is_link else [(start, end)]
        return body, references, taken

    def _keep(self, thing: Thing) -> str:
        if thing.key not in self._things or thing.authority > self._things[thing.key].authority:
            self._things[thing.key] = thing
        return thing.key

    def _definitions(self, body: str, words: str) -> Iterator[Definition]:
        outline, edges = self._outline, self._parts
        has_glossary = any(is_glossary(outline, at) for at in range(len(outline.sections)))
        yield from in_use(masked(words, outside(edges, len(words)), "\0")) if edges else ()
        cuts = sorted({*(edge for part in edges for edge in part), *(section.start for section in outline.sections)})
        for start, end in (piece for piece in pairwise(cuts) if covers(edges, piece[0])):
            at = outline.at(start)
            yield from laid_out(body, outline, start, end, has_glossary)
            yield from in_sentences(body, start, end)
            if at is not None and outline.sections[at].start == start and not is_glossary(outline, at):
                yield from filter(None, [in_title(self._view, outline, at)])

    def _heads(self, definition: Definition, key: str) -> Iterator[Mention]:
        """Where a definition names its thing, in full and in short."""
        how, term, start, end, meaning, short = definition
        if how not in ("glossary", "field", "abbreviation") or not meaning:
            return
        for form in filter(None, (term, short)):
            # Where markup or a line break divides it, the whole of the entry's head stands for it.
            at = self._view.find(form, start, min(meaning[1], end + 200))
            yield Mention(at, at + len(form), form, key) if at >= 0 else Mention(start, end, form, key)

    def _link_definitions(self, learned: Iterable[tuple[Definition, str]], mentioned: set[str]) -> None:
        done = set()
        for (how, term, start, _, meaning, short), key in sorted(learned, key=lambda pair: pair[0].start):
            place = self._outline.key_at(start)
            if meaning and how != "borrowed" and key in mentioned and (key, place) not in done:
                done.add((key, place))
                if how != "sentence" and is_glossary(self._outline, self._outline.at(start)):
                    self._entries[place].append(short or term)
                spans = sentences(self._view, meaning[0], min(meaning[1], meaning[0] + 700)) or [meaning]
                # "REQUIRED." alone defines nothing.
                first = spans[0][0], next((end for _, end in spans if end - spans[0][0] > 20), spans[-1][1])
                relation, begin = ("DESCRIBED_IN", first[0]) if how == "title" else ("DEFINED_IN", min(start, first[0]))
                self._links.append(Link(key, relation, place, begin, first[1]))

    def _proper_names(self, words: str) -> Iterator[Mention]:
        """People, places and organizations, where the model has read the text: the parties of a contract, say."""
        for start, end, text, kind, key in self._document.names:
            if not key and kind in _PROPER and text.istitle() and covers(self._parts, start) and words[start].isalpha():
                yield Mention(start, end, text, self._keep(Thing(name_key(text), text, kind)))


def apart[T: (Mention, Name)](*ranks: Iterable[T]) -> list[T]:
    """In order, without those that overlap one of an earlier rank."""
    kept: list[T] = []
    for rank in ranks:
        taken, end = merged(each[:2] for each in kept), 0
        for each in sorted(rank, key=lambda each: (each.start, -each.end)):
            if each.start >= end and not overlaps(taken, each.start, each.end):
                kept.append(each)
                end = each.end
    return sorted(kept)
