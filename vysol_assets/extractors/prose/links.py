"""The facts of a sentence: the relations that it names, and a few pairs of what it speaks of together."""

import re
from collections.abc import Iterator
from itertools import combinations, islice, pairwise, product

from vysol_assets.extractors.document import MENTIONED_WITH, Link
from vysol_assets.extractors.prose.naming import Entity
from vysol_assets.extractors.prose.relations import named_relations
from vysol_assets.extractors.prose.subjects import SLOT, Slot, Statement
from vysol_assets.extractors.prose.voices import MACHINES

_MOST_LINKS = 16  # of one sentence; twice as many if it defines an article's subject
_MOST_IN_STORY = 4
_FARTHEST = 3  # names between two that are linked, plus one
_REACH = 200  # characters between them
# An article's opening is all about its subject, named or not. What else it names is tied to it, if of these kinds.
_OF_A_TOPIC = {
    "Person": ("Person", "Location", "Organization", "Other"),
    "Organization": ("Person", "Location", "Other"),
    "Location": ("Person", "Location", "Organization"),
}
_WORD = re.compile(r"[^\W\d]{2,}")
_IN_LIST = re.compile(r"""["”]?(?:,|,? and|,? or)["”]? (?:the )?["“]?""")


def links_of(statement: Statement, cast: set[str] | None) -> list[Link]:
    """`cast` has the keys of a story's characters. In a story, a pair says something only of one of them."""
    keys = [slot.entity.key for slot in statement.slots]
    facts: dict[frozenset[str], list[tuple[str, str, str]]] = {}
    if len(set(keys)) > 1:
        for fact in named_relations(statement):
            facts.setdefault(frozenset(fact[::2]), []).append(fact)
    if any(slot.named for slot in statement.slots) and _WORD.search(statement.outline):
        for one, other in _pairs(statement, keys) if cast is None else _of_characters(statement, keys, cast):
            facts.setdefault(frozenset((one, other)), [(one, MENTIONED_WITH, other)])
    found = dict.fromkeys(fact for pair, said in facts.items() if len(pair) == 2 for fact in said)
    most = _MOST_LINKS * (2 if statement.defines else 1)
    return [Link(*fact, statement.sentence.start, statement.sentence.end) for fact in islice(found, most)]


def _of_characters(statement: Statement, keys: list[str], cast: set[str]) -> Iterator[tuple[str, str]]:
    slots, subject = statement.slots, statement.subject
    acting = {
        slot.entity.key
        for at, slot in enumerate(slots)
        if slot.entity.key in cast or (at == subject and slot.entity.kind == "Person")
    }
    pairs = (pair for pair in _pairs(statement, keys) if pair[0] != pair[1] and not acting.isdisjoint(pair))
    return islice({frozenset(pair): pair for pair in pairs}.values(), _MOST_IN_STORY)


def _pairs(statement: Statement, keys: list[str]) -> Iterator[tuple[str, str]]:
    """The likeliest first."""
    slots, speaker, voice = statement.slots, statement.speaker, statement.sentence.voice
    if (topic := statement.topic) and topic.key not in keys:
        yield from (
            (topic.key, slot.entity.key) for slot in slots if slot.entity.kind in _OF_A_TOPIC.get(topic.kind, ())
        )
    if len(set(keys)) == 1:
        if speaker and voice and voice.chat and speaker.name not in MACHINES and not statement.outline.endswith("?"):
            yield speaker.key, keys[0]
        return
    if statement.subject is not None:
        yield from ((keys[statement.subject], key) for key in keys)
    if statement.defines:  # "a village in Kent, England"
        entities = [slot.entity for slot in slots[:_MOST_LINKS]]
        yield from ((one.key, other.key) for one, other in combinations(entities, 2) if _is_apt(one, other))
    lists: list[list[Slot]] = []
    for slot, (before, after) in zip(slots, pairwise(statement.outline.split(SLOT)), strict=True):
        within = before == ", " and slot.entity.kind == "Location" and after not in (" and ", ", and ")  # Lyon, France
        if lists and _IN_LIST.fullmatch(before) and not within:
            lists[-1].append(slot)
        else:
            lists.append([slot])
    if len(lists) == 1:
        yield from pairwise(keys)
    # Members of a list are tied to what stands near the list, and not to each other.
    for distance in range(1, _FARTHEST + 1):
        for left, right in zip(lists, lists[distance:], strict=False):
            for one, other in islice(product(left, right), _MOST_LINKS):
                apt = _is_apt(one.entity, other.entity)
                beside = distance == 1 and (apt or one.entity.kind == "Person" or len(slots) == 2)
                if beside or (apt and other.start - one.end < _REACH):
                    yield one.entity.key, other.entity.key


def _is_apt(one: Entity, other: Entity) -> bool:
    """Two of a kind are seldom related, but for places, which lie in one another."""
    return one.kind != other.kind or one.kind == "Location"
