"""Summaries with no model: the sentences whose words are most typical of their part of the text."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from vysol_assets.extractors.prose.words import HIDDEN, NEVER_NAMES, readable
from vysol_assets.splitting.sentences import sentence_spans
from vysol_assets.summaries.tree import Node

# Japanese and Chinese have no spaces, so pairs of characters stand in for words.
_TERM = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2}|[^\W\d_]{4,}")
_SENTENCES_OF_A_CHUNK, _SENTENCES_OF_A_FOLD = 2, 4
_SHORTEST, _LONGEST = 30, 400


class Picker:
    method = "local"
    fan = 12

    def summarize(self, nodes: Sequence[Node], known: Mapping[str, str]) -> Iterator[str]:
        for node in nodes:
            if node.children:
                sentences = [line for child in node.children for line in known[child.digest].splitlines()]
                yield _typical(sentences, _SENTENCES_OF_A_FOLD)
            else:
                yield _typical(_sentences(node.first.text), _SENTENCES_OF_A_CHUNK)


def _sentences(text: str) -> list[str]:
    """Its prose if it has any; else whatever there is."""
    prose, spans = readable(text), sentence_spans(text)
    whole = [
        (start, end)
        for start, end in spans
        if _SHORTEST <= end - start <= _LONGEST
        and text[start] not in "|#"
        and len(prose[start:end].replace(HIDDEN, "").replace(" ", "")) > (end - start) / 2
    ]
    return [" ".join(text[start : min(end, start + _LONGEST)].split()) for start, end in whole or spans[:20]]


def _typical(sentences: Sequence[str], count: int) -> str:
    terms = {sentence: set(_TERM.findall(sentence.lower())) - NEVER_NAMES for sentence in sentences}
    weights = Counter(term for held in terms.values() for term in held)
    chosen: set[str] = set()
    for _ in range(min(count, len(terms))):
        best = max(
            (sentence for sentence in terms if sentence not in chosen),
            key=lambda sentence: sum(weights[term] for term in terms[sentence]) / math.sqrt(len(terms[sentence]) + 4),
        )
        chosen.add(best)
        for term in terms[best]:  # so that the next sentence says something else
            weights[term] //= 2
    return "\n".join(sentence for sentence in terms if sentence in chosen)
