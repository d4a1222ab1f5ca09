"""Relations that custom states without a verb: "Mr. and Mrs. Lund", and "Your loving son" under a letter."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from vysol_assets.extractors.document import Link
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.dialogue import Named
from vysol_assets.extractors.prose.layout import Sentence
from vysol_assets.extractors.prose.relations import KIN, kinship
from vysol_assets.extractors.prose.voices import SALUTATION, Voice

_HUSBAND = re.compile(r"\b(Mr|Dr|Colonel|Captain|Admiral|Lord|Monsieur)\.?\s+and\s+$")
_SIGNED_AS = re.compile(rf"\b[Yy]our\s(?:[a-z]+,?\s){{0,4}}({KIN}),\W*$")


def couples(visible: str, named: Named, sentences: Sequence[Sentence]) -> Iterator[Link]:
    """Each once, where it is first written."""
    forms, uses = Counter((name.text, entity) for name, entity in named), Counter(entity for _, entity in named)
    # A Mr. Lund who mostly goes by his given name may be the son.
    people = {name_key(text): entity for (text, entity), count in forms.items() if 3 * count > uses[entity]}
    seen = set()
    for name, wife in named:
        if name.text.startswith(("Mrs", "Lady ", "Madame ")) and wife not in seen:
            title = _HUSBAND.search(visible, max(0, name.start - 20), name.start)
            husband = title and people.get(name_key(f"{title[1]} {name.text.partition(' ')[2]}"))
            if husband and husband != wife:
                seen.add(wife)
                sentence = sentences[bisect_left(sentences, name.end, key=lambda one: one.start) - 1]
                yield Link(husband.key, "MARRIED", wife.key, sentence.start, sentence.end)


def correspondents(visible: str, named: Named, voices: Sequence[Voice]) -> Iterator[Link]:
    """What the writer of a letter is to the one whom it greets."""
    starts = [name.start for name, _ in named]
    for letter in voices:
        greeting = None if letter.chat else SALUTATION.match(visible, letter.start)
        closing = greeting and _SIGNED_AS.search(visible, max(letter.start, letter.end - 100), letter.name.start)
        first, last = bisect_left(starts, letter.start), bisect_left(starts, letter.name.start)
        if greeting and closing and first < last < len(named) and starts[first] < greeting.end():
            reader, writer = named[first][1], named[last][1]
            if reader.kind == "Person" and reader != writer and starts[last] < letter.name.end:
                yield Link(writer.key, kinship(closing[1]), reader.key, closing.start(), letter.name.end)
