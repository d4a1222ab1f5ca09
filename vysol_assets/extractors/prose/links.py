"""The facts of a sentence: the relations that it names, and a few pairs of what it speaks of together."""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from vysol_assets.extractors.document import MENTIONED_WITH, Link
from vysol_assets.extractors.prose.relations import named_relations
from vysol_assets.extractors.prose.subjects import SLOT, Statement
from vysol_assets.extractors.prose.voices import MACHINES

_MOST_LINKS = 8
_WORD = re.compile(r"[^\W\d]{2,}")
_WITHIN = re.compile(r",? (?:(?:in|of) (?:the )?(?:[a-z]+ (?:of )?)?)?")


def links_of(statement: Statement) -> list[Link]:
    keys = [slot.entity.key for slot in statement.slots]
    facts: dict[frozenset[str], list[tuple[str, str, str]]] = {}
    if len(set(keys)) > 1:
        for first, relation, second in named_relations(statement):
            facts.setdefault(frozenset((keys[first], keys[second])), []).append((keys[first], relation, keys[second]))
    if any(slot.named for slot in statement.slots) and _WORD.search(statement.outline):
        for one, other in _pairs(statement, keys):
            facts.setdefault(frozenset((one, other)), [(one, MENTIONED_WITH, other)])
    found = dict.fromkeys(fact for pair, said in facts.items() if len(pair) == 2 for fact in said)
    return [Link(*fact, statement.sentence.start, statement.sentence.end) for fact in list(found)[:_MOST_LINKS]]


def _pairs(statement: Statement, keys: list[str]) -> Iterator[tuple[str, str]]:
    """The likeliest first."""
    slots, speaker, voice = statement.slots, statement.speaker, statement.sentence.voice
    if len(set(keys)) == 1:
        if speaker and voice and voice.chat and speaker.name not in MACHINES and not statement.outline.endswith("?"):
            yield speaker.key, keys[0]
        return
    if statement.subject is not None:
        yield from ((keys[statement.subject], key) for key in keys)
    else:
        yield from pairwise(keys)
    gaps = statement.outline.split(SLOT)
    run: list[str] = []
    for number, slot in enumerate(slots):
        if slot.entity.kind != "Location" or not _WITHIN.fullmatch(gaps[number]):
            yield from combinations(run[-4:], 2)
            run = []
        run.append(keys[number])
    yield from combinations(run[-4:], 2)
