"""Documents whose names are marked by the test, so that no model runs.

{Ana} is a person, {L Oslo} a location, {O Acme} an organization, {X Hamlet} something else, and {=key Ana} is settled.
"""

import re
from collections import defaultdict

from vysol_assets.extractors.document import MENTIONED_WITH, Document, Name
from vysol_assets.extractors.prose.reader import read_prose
from vysol_assets.extractors.sections import find_sections
from vysol_assets.records import Span

_MARK = re.compile(r"\{(?:([LOX]) |=(\S+) )?([^{}]+)\}")
_KINDS = {None: "Person", "L": "Location", "O": "Organization", "X": "Other"}


def document(marked, spans=()):
    names, removed = [], 0
    for mark in _MARK.finditer(marked):
        start = mark.start() - removed
        names.append(Name(start, start + len(mark[3]), mark[3], _KINDS[mark[1]], mark[2] or ""))
        removed += len(mark[0]) - len(mark[3])
    return Document(_MARK.sub(r"\3", marked), spans, names)


def read(marked, spans=()):
    source = document(marked, spans)
    return read_prose(source, find_sections(source), [(0, len(source.text))])


def read_chat(*messages):
    marked, spans, end = "", [], 0
    for speaker, said in messages:
        message = f"[2024-03-04T10:00:00Z] {speaker}: {said}\n\n"
        start, end = end, end + len(document(message).text)
        spans.append(Span("message", start, end, speaker))
        marked += message
    return read(marked, spans)


def nodes(found):
    """Each thing's name, with the forms in which it is written."""
    forms = defaultdict(set)
    for mention in found.mentions:
        forms[mention.key].add(mention.text)
    return {thing.name: forms[thing.key] for thing in found.things}


def facts(found):
    return {(link.subject, link.relation, link.object) for link in found.links}


def named_facts(found):
    return {" ".join(fact) for fact in facts(found) if fact[1] != MENTIONED_WITH}


def pairs(found):
    return {" + ".join(sorted((link.subject, link.object))) for link in found.links}
