"""Answering a question from what a search finds: in a model's words, or else by quoting.

A broad question is known by its English wording.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from vysol_assets.index.turns import spoken
from vysol_assets.knowledge.known import Cited
from vysol_assets.retrieval.claims import Claim, Evidence, write_claims
from vysol_assets.retrieval.judge import Judge, glossed
from vysol_assets.retrieval.look import Look
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import Searcher
from vysol_assets.retrieval.shelf import Shelf
from vysol_assets.splitting.numbering import split_number
from vysol_assets.splitting.sentences import sentence_spans
from vysol_assets.world.reader import WorldReader

_BROAD = re.compile(
    r"\b(?:summar(?:y|i[sz]e)|overview|outline|gist|synopsis|plot|recap|overall|(?:main|key|major) (?:\w+ )?"
    r"(?:themes?|points?|ideas?|events?|topics?|arguments?)|what happens in|what (?:is|are|was)\b.* about\W*$)",
    re.IGNORECASE,
)
_NO_SENTENCE = re.compile(r"#{1,6}\s|```|~~~|\{:|[\W_]*$")
_RESULTS, _RESULTS_QUOTED, _SOURCES_SUMMARIZED, _SUMMARIES = 24, 6, 3, 30
_MOST_QUOTES, _SCRAP = 3, 25
_NEARLY_AS_GOOD, _NEW_WORDS = 2.0, 0.12


@dataclass(frozen=True, slots=True)
class Answer:
    """With no claims, the evidence does not answer the question."""

    claims: Sequence[Claim] = ()
    model: str | None = None  # that wrote the claims. With none, they are quotations
    unsupported: int = 0  # the model's claims that were left out, as their citations did not hold
    usage: dict[str, float] = field(default_factory=dict)

    @property
    def answered(self) -> bool:
        return bool(self.claims)

    @property
    def citations(self) -> list[Evidence]:
        """In the order of their numbers in `text`."""
        return list(dict.fromkeys(citation for claim in self.claims for citation in claim.citations))

    @property
    def text(self) -> str:
        if not self.claims:
            return "The evidence that was found does not answer this question."
        numbers = {citation: number for number, citation in enumerate(self.citations, 1)}
        said = [" ".join(claim.text.split()) for claim in self.claims]
        marks = ["".join(f"[{numbers[citation]}]" for citation in claim.citations) for claim in self.claims]
        if self.model:
            return " ".join(map("{} {}".format, said, marks))
        heading = "These are quotations that best match the question. No model wrote an answer."
        return "\n\n".join([heading, *map("“{}” {}".format, said, marks)])

    def __str__(self) -> str:
        return self.text

    def record(self) -> dict[str, Any]:
        cited = [citation.record() for citation in self.citations]
        claims = [{"text": each.text, "citations": [one.record() for one in each.citations]} for each in self.claims]
        shown = {"text": self.text, "answered": self.answered, "model": self.model, "unsupported": self.unsupported}
        return shown | {"claims": claims, "citations": cited}


def answer(reader: WorldReader, searcher: Searcher, question: str, filters: Filters) -> Answer:
    """Its notices join the searcher's."""
    results = searcher.search(question, limit=_RESULTS, filters=filters)
    look, meter, notices = searcher.look, searcher.meter, searcher.notices
    summaries = list(_summaries(reader, look, results)) if look and _BROAD.search(question) else []
    found = Answer()
    if look and (results or summaries):
        if meter.settings.model and meter.calls_left() > 0:
            evidence = [*summaries, *map(Evidence.of, results)]
            claims, unsupported = write_claims(meter, look.question.text, evidence)
            found = Answer(claims, meter.settings.model, unsupported)
        elif summaries:
            found = Answer([Claim(summary.text, (summary,)) for summary in summaries[:_MOST_QUOTES]])
            notices.append("The question is broad, so the quotations are of summaries.")
        else:
            found = Answer(_quotes(look, results, searcher.judge(look.scope, question)))
    if meter.settings.model and meter.calls_left() <= 0 and not found.model:
        notices.append("The limit on calls left none for the model.")
    if found.unsupported:
        notices.append(f"Left out, as their citations did not hold: {found.unsupported} of the model's claims.")
    return replace(found, usage=meter.usage())


def _summaries(reader: WorldReader, look: Look, results: Sequence[Result]) -> Iterator[Evidence]:
    """The widest within the filters, and within the section if the question names one; then those below them."""
    scope, found = look.scope, []
    shelf, wanted = Shelf(reader, scope.filters.until), look.addressed if look.addressed.any() else scope.admitted
    books = dict.fromkeys([*(result.book_number for result in results), *scope.books])
    asked = [{phrase[0] for phrase in each.word.phrases} for each in look.question.words]
    present = [book for book in books if wanted[scope.rows[book]].any()]
    named = [book for book in present[:50] if any(not scope.called(book).isdisjoint(forms) for forms in asked)]
    for source in (scope.books[book] for book in (named or present)[:_SOURCES_SUMMARIZED]):
        above: list[int] = []
        for summary in shelf.summaries(source, 1, None):
            start, end = summary.start_offset, summary.end_offset
            over = scope.passages_over(source, start, end)
            if over and wanted[over].all() and summary.text.strip():
                above = [reach for reach in above if reach > start]
                cited = Cited(source, summary.first_chunk, start, end).record()
                found.append((len(above), Evidence("summary", summary.text, **cited, section=summary.title)))
                above.append(end)
    return (summary for depth, summary in sorted(found, key=lambda pair: pair[0])[:_SUMMARIES] if depth < 2)


def _quotes(look: Look, results: Sequence[Result], judge: Judge | None) -> list[Claim]:
    """The best sentence of the best result, then those that bring more of the question, or are nearly as good."""
    best = [result for result in results if result.kind == "passage"][:_RESULTS_QUOTED]
    found = [(place, *each) for place, result in enumerate(best) for each in _sentences(result)]
    if not found:
        return []
    places, sentences, subjects = zip(*found, strict=True)
    texts = [glossed(look.question, spoken(sentence.text)) for sentence in sentences]
    held = np.array([look.words_in(text) for text in texts], bool).reshape(len(texts), len(look.worth))
    told = list(map("{} {}".format, subjects, texts))
    scores = judge(look.question.text, told) if judge else 10 * (np.array(list(map(look.words_in, told))) @ look.worth)
    if judge and (led := [at for at in range(1, len(texts)) if places[at - 1] == places[at] < _MOST_QUOTES]):
        # The sentence before may name what this one calls "it" or "she". It gets the credit if it adds to that one.
        paired = judge(look.question.text, [f"{told[at - 1]} {texts[at]}" for at in led])
        scores[led] = np.where(paired > scores[np.array(led) - 1], np.maximum(scores[led], paired - 1), scores[led])
    scores = scores - 0.7 * np.array(places) - _NEARLY_AS_GOOD * np.array([len(text) < _SCRAP for text in texts])
    for at, (asking, following) in enumerate(pairwise(sentences)):
        if asking.text.endswith("?") and 0 <= following.start - asking.end < 5:  # it is the reply that answers
            scores[at + 1], scores[at] = max(scores[at : at + 2]), scores[at] - 2 * _NEARLY_AS_GOOD
    order = np.argsort(-scores, kind="stable").tolist()
    chosen = [next(at for at in order if places[at] == places[0])]
    for at in sorted(order, key=lambda at: places[at] != places[0]):
        if places[at] < _MOST_QUOTES and (held[at] & ~held[chosen].any(axis=0)) @ look.worth > _NEW_WORDS:
            chosen.append(at)
    chosen += [at for at in order if at not in chosen and scores[at] > scores.max() - _NEARLY_AS_GOOD]
    chosen = chosen[:_MOST_QUOTES]
    merit = {places[at]: scores[at] for at in reversed(order) if at in chosen}  # of each passage, its best
    return [
        Claim(sentences[at].text, (sentences[at],)) for at in sorted(chosen, key=lambda at: (-merit[places[at]], at))
    ]


def _sentences(result: Result) -> Iterator[tuple[Evidence, str]]:
    """Each with what it stands under: a heading, or a line that ends in a colon. A table's row is one."""
    text, whole, subject, opened = result.text, Evidence.of(result), result.section.rpartition(" > ")[2], None
    headings = result.section.split(" > ")
    lines = (line for line in re.finditer(".+", text) if " ".join(split_number(line[0])).strip() in headings)
    titles = [range(*line.span()) for line in lines]
    spans = [span for span in sentence_spans(text) if not _NO_SENTENCE.match(text, *span)]
    spans = [(start, end) for start, end in spans if not any(start in title and end - 1 in title for title in titles)]
    for (start, end), following in zip(spans, [*spans[1:], None], strict=False):
        opened = start if opened is None else opened
        is_in_row = text[opened] == "|" and following and "\n" not in text[end : following[0]]
        if following and text[end - 1] == ":":
            subject = text[start:end]
        elif not is_in_row:
            yield whole.part(opened, end), subject if subject not in text[opened:end] else ""
            opened = None
