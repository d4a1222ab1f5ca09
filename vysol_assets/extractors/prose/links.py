"""The facts of a sentence: the relations that it names, and a few pairs of what it speaks of together."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, product

from vysol_assets.extractors.document import MENTIONED_WITH, Link
from vysol_assets.extractors.prose.relations import named_relations
from vysol_assets.extractors.prose.subjects import SLOT, Slot, Statement
from vysol_assets.extractors.prose.voices import MACHINES

_MOST_LINKS = 12  # of one sentence; twice as many if it defines an article's subject
_FARTHEST = 3  # names between two that are linked, plus one
_REACH = 100  # characters between them
_WORD = re.compile(r"[^\W\d]{2,}")
_IN_LIST = re.compile(r"""["”]?(?:,|,? and|,? or)["”]? (?:the )?["“]?""")


def links_of(statement: Statement) -> list[Link]:
    keys = [slot.entity.key for slot in statement.slots]
    facts: dict[frozenset[str], list[tuple[str, str, str]]] = {}
    if len(set(keys)) > 1:
        for fact in named_relations(statement):
            facts.setdefault(frozenset(fact[::2]), []).append(fact)
    if any(slot.named for slot in statement.slots) and _WORD.search(statement.outline):
        for one, other in _pairs(statement, keys):
            facts.setdefault(frozenset((one, other)), [(one, MENTIONED_WITH, other)])
    found = dict.fromkeys(fact for pair, said in facts.items() if len(pair) == 2 for fact in said)
    most = _MOST_LINKS * (2 if statement.defines else 1)
    return [Link(*fact, statement.sentence.start, statement.sentence.end) for fact in islice(found, most)]


def _pairs(statement: Statement, keys: list[str]) -> Iterator[tuple[str, str]]:
    """The likeliest first."""
    slots, speaker, voice = statement.slots, statement.speaker, statement.sentence.voice
    if len(set(keys)) == 1:
        if speaker and voice and voice.chat and speaker.name not in MACHINES and not statement.outline.endswith("?"):
            yield speaker.key, keys[0]
        return
    if statement.subject is not None:
        yield from ((keys[statement.subject], key) for key in keys)
    lists: list[list[Slot]] = []
    for slot, before in zip(slots, statement.outline.split(SLOT), strict=False):
        # "Lyon, France" is no list.
        if lists and _IN_LIST.fullmatch(before) and not (before == ", " and slot.entity.kind == "Location"):
            lists[-1].append(slot)
        else:
            lists.append([slot])
    if len(lists) == 1:
        yield from pairwise(keys)
    # Members of a list are tied to what stands near the list, and not to each other.
    for distance in range(1, _FARTHEST + 1):
        for left, right in zip(lists, lists[distance:], strict=False):
            for one, other in islice(product(left, right), _MOST_LINKS):
                apt = one.entity.kind != other.entity.kind or one.entity.kind == "Location"
                if distance == 1 or (apt and other.start - one.end < _REACH):
                    yield one.entity.key, other.entity.key
