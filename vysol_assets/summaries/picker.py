"""Summaries with no model: a part's headings, its main entities and its most central sentences."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from vysol_assets.extractors.document import Document
from vysol_assets.extractors.furniture import find_furniture
from vysol_assets.extractors.prose.layout import Sentence, find_sentences, visible_text
from vysol_assets.extractors.prose.voices import find_turns
from vysol_assets.extractors.prose.words import HIDDEN, NEVER_NAMES, word_set
from vysol_assets.extractors.sections import find_sections
from vysol_assets.records import Chunk, Span
from vysol_assets.splitting.stretches import covers, outside
from vysol_assets.summaries.tree import Node

type Names = Counter[tuple[str, str]]
"""How often each entity is written in each form."""

_FURNITURE = "(Licence, contents or the like.)"
# Japanese and Chinese have no spaces, so pairs of characters stand in for words.
_TERM = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2}|[^\W\d_]{4,}")
_EMPTY_WORDS = NEVER_NAMES | word_set(
    "than more most much many very such only even just like other being upon myself himself herself itself said "
    "really ever never still again well made make thing things"
)
# A sentence that leans on the one before it, or on who is speaking, says little alone.
_LEANS = re.compile(r"(?:He|She|It|They|That|These|Those|Such|But|And|So|Then|Thus|However|For example|Otherwise)\b")
_SPOKEN = re.compile(r"[“”\"‘「?!？]|\b[Yy]ou(?:rs?)?\b")
_SENTENCES_OF_A_CHUNK, _SENTENCES_OF_A_FOLD = 2, 4
_MOST_NAMES, _MOST_HEADINGS = 6, 8
_LEAD = 2  # the worth of the sentence under a heading, which says what follows; the first of these is always kept
_SHORTEST, _LONGEST = 30, 400


class _Line(NamedTuple):
    start: int
    text: str
    terms: frozenset[str]
    worth: float  # by its place and its form, whatever its words


class _Gist(NamedTuple):
    terms: Counter[str]
    names: Names
    lines: list[_Line]


class Picker:
    """For one source. `names` are by chunk. A summary shows only words of its own span, so it spoils nothing."""

    method = "local"
    fan = 12

    def __init__(
        self, chunks: Sequence[Chunk], spans: Sequence[Span], conversation: bool, names: Mapping[int, Names]
    ) -> None:
        self._text = text = "".join(chunk.text for chunk in chunks)
        document = Document(text, spans, conversation=conversation)
        sections = find_sections(document)
        self._furniture = find_furniture(document, sections)
        parts = outside(self._furniture, len(text))
        self._visible = visible_text(document, parts)
        turns = find_turns(document, {form for each in names.values() for _, form in each})
        self._speakers = _terms(" ".join({turn.name.text for turn in turns}))
        self._sentences = list(find_sentences(document, self._visible, parts, turns))
        self.headings = [Span("heading", s.start, s.end, f"{s.number} {s.title}".strip(), s.level) for s in sections]
        self._names = names
        self._gists: dict[str, _Gist] = {}

    def summarize(self, nodes: Sequence[Node], known: Mapping[str, str]) -> Iterator[str]:
        for node in nodes:
            gist = (
                _merged([self._gists[child.digest] for child in node.children])
                if node.children
                else self._read(node.first)
            )
            gist = self._without_sequel(node, gist) if node.title and node.children else gist
            names, headings = _main(gist.names), self._headings_in(node)
            stressed = _terms(" ".join([node.title, *headings, *names]))
            lines = _central(gist, stressed, _SENTENCES_OF_A_FOLD if node.children else _SENTENCES_OF_A_CHUNK)
            self._gists[node.digest] = gist._replace(lines=lines)
            listed = [
                f"{label}: {'; '.join(each)}" for label, each in (("Headings", headings), ("About", names)) if each
            ]
            yield "\n".join([*listed, *(line.text for line in lines)]) or self._opening(node.first)

    def _read(self, chunk: Chunk) -> _Gist:
        first, last = (bisect_left(self._sentences, (edge,)) for edge in (chunk.start, chunk.end))
        lines = [
            self._line(sentence, leads=not at or self._sentences[at - 1].role == "heading")
            for at, sentence in enumerate(self._sentences[first:last], first)
            if sentence.end <= chunk.end and self._is_prose(sentence)
        ]
        terms = Counter(term for line in lines for term in line.terms)
        return _Gist(terms, self._names.get(chunk.number, Counter()), lines)

    def _without_sequel(self, node: Node, gist: _Gist) -> _Gist:
        """A section's last chunk may run on into the next section."""
        begun = bisect_left(self.headings, node.first.end, key=lambda span: span.start)
        before = (self.headings[at] for at in reversed(range(begun)))
        end = next((span.end for span in before if span.label == node.title), node.last.end)
        return gist._replace(lines=[line for line in gist.lines if line.start < end] or gist.lines)

    def _is_prose(self, sentence: Sentence) -> bool:
        shown = self._visible[sentence.start : sentence.end]
        legible = len(shown) - shown.count(HIDDEN) - shown.count(" ") > len(shown) / 2
        return sentence.role == "prose" and _SHORTEST <= len(shown) <= _LONGEST and shown[0] != "|" and legible

    def _line(self, sentence: Sentence, *, leads: bool) -> _Line:
        start, end, _, opens, turn = sentence
        text = " ".join(self._text[start:end].split())
        terms = _terms(self._visible[start:end]) - self._speakers
        worth = 1 if turn else _LEAD if leads else 1.25 if opens else 1
        worth *= (0.6 if _LEANS.match(text) else 1) * (0.6 if _SPOKEN.search(text) else 1)
        worth *= 0.6 if text[-1] in ":;," or text[0] in "-*{:" else 1
        return _Line(start, f"{turn.name.text}: {text}" if turn else text, terms, worth)

    def _headings_in(self, node: Node) -> list[str]:
        """The highest of those that begin in it."""
        first, last = (
            bisect_left(self.headings, edge, key=lambda span: span.start) for edge in (node.first.start, node.last.end)
        )
        inside = [span for span in self.headings[first:last] if span.label and not covers(self._furniture, span.start)]
        if [span.label for span in inside] == [node.title]:
            return []
        levels = sorted(span.level for span in inside)
        labels = [span.label for span in inside if span.level <= levels[:2][-1]]  # a lone title says too little
        return labels if len(labels) <= _MOST_HEADINGS else [*labels[: _MOST_HEADINGS - 2], "…", labels[-1]]

    def _opening(self, chunk: Chunk) -> str:
        """For a chunk with no prose, such as code or a table."""
        own = (
            word for word in re.finditer(r"\S+", chunk.text) if not covers(self._furniture, chunk.start + word.start())
        )
        return " ".join(word[0] for word in islice(own, 30))[:_LONGEST] or _FURNITURE


def _terms(text: str) -> frozenset[str]:
    return frozenset(_TERM.findall(text.lower())) - _EMPTY_WORDS


def _merged(gists: Sequence[_Gist]) -> _Gist:
    whole = _Gist(Counter(), Counter(), [line for gist in gists for line in gist.lines])
    for gist in gists:
        whole.terms.update(gist.terms)
        whole.names.update(gist.names)
    return whole


def _main(names: Names) -> list[str]:
    """The most mentioned entities, each in its commonest form here: its own name may be given only later."""
    uses: Counter[str] = Counter()
    forms: dict[str, str] = {}
    for (entity, form), count in names.most_common():
        uses[entity] += count
        forms.setdefault(entity, form)
    return list(dict.fromkeys(forms[entity] for entity, _ in uses.most_common(_MOST_NAMES)))


def _central(gist: _Gist, stressed: frozenset[str], count: int) -> list[_Line]:
    """In order. A word counts by how many other sentences share it, and more if a heading or a main name has it."""
    lines = {line.text: line for line in gist.lines}
    terms = {term for line in lines.values() for term in line.terms}
    weights = {
        term: math.log(gist.terms[term] + 1) * (2 if term in stressed else 1) + (term in stressed) for term in terms
    }
    chosen = [lines.pop(text) for text in [text for text, line in lines.items() if line.worth == _LEAD][:1]]
    while lines and len(chosen) < count:
        best = max(
            lines.values(),
            key=lambda line: (
                line.worth * math.fsum(map(weights.__getitem__, line.terms)) / (len(line.terms) + 6) ** 0.8
            ),
        )
        chosen.append(lines.pop(best.text))
        for term in best.terms:  # so that the next sentence says something else
            weights[term] /= 2
    return sorted(chosen)
