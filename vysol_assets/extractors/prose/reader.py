"""The entities and facts of stories, articles and chats, from the names in them."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from vysol_assets.extractors.document import MENTIONED_WITH, Document, Found, Link, Mention, Section, Stretches, Thing
from vysol_assets.extractors.keys import name_key
from vysol_assets.splitting.sentences import sentence_spans


def read_prose(document: Document, sections: Sequence[Section], parts: Stretches) -> Found:
    """Only `parts` are read."""
    found, things = Found(), {}
    starts = [name.start for name in document.names]
    for first, last in parts:
        for start, end in ((first + a, first + b) for a, b in sentence_spans(document.text[first:last])):
            keys = {}
            for name in document.names[bisect_left(starts, start) : bisect_left(starts, end)]:
                keys[key := name.key or name_key(name.text)] = None
                things.setdefault(key, Thing(key, name.text, name.kind, document.text[start:end]))
                found.mentions.append(Mention(name.start, name.end, name.text, key))
            found.links += [Link(a, MENTIONED_WITH, b, start, end) for a, b in pairwise(keys)]
    found.things = list(things.values())
    return found
