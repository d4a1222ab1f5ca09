"""The entities and facts of stories, articles and chats, from the names in them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

from vysol_assets.extractors.document import Document, Found, Mention, Name, Section, Stretches, Thing
from vysol_assets.extractors.prose.aliases import resolve
from vysol_assets.extractors.prose.dialogue import Dialogue, Named
from vysol_assets.extractors.prose.forms import Form, find_forms
from vysol_assets.extractors.prose.households import correspondents, couples
from vysol_assets.extractors.prose.layout import find_sentences, visible_text
from vysol_assets.extractors.prose.links import links_of
from vysol_assets.extractors.prose.marks import marked_names, overlay
from vysol_assets.extractors.prose.narrators import Narrators, is_story
from vysol_assets.extractors.prose.portraits import Portraits
from vysol_assets.extractors.prose.sifting import sift
from vysol_assets.extractors.prose.subjects import Follower
from vysol_assets.extractors.prose.voices import find_voices

_FEWEST_USES = 3  # of a character's name; one who is named less is only alluded to


def read_prose(document: Document, sections: Sequence[Section], parts: Stretches) -> Found:
    """Only `parts` are read."""
    visible = visible_text(document, parts)
    voices = find_voices(document)
    sentences = list(find_sentences(document, visible, parts, voices))
    speakers = {voice.name.text for voice in voices if voice.chat}

    given = _inside(document.names, parts)
    guessed = [name for name in given if not name.key and not visible[name.start].isspace()]
    marked, stated = marked_names(visible, guessed)
    story = not speakers and is_story(visible, guessed)
    names = overlay(marked, sift(visible, guessed, sentences, speakers, story=story))
    names = overlay(_inside([voice.name for voice in voices], parts), (name for name in names if name.text))
    names = overlay([name for name in given if name.key], names)

    forms = find_forms(visible, names, speakers)
    named = _meanings(names, forms, stated)
    dialogue = Dialogue(visible, named)
    narrators = Narrators(visible, named if story else [], sections, dialogue)
    if same := narrators.same():
        named = _meanings(names, forms, [*stated, *same])
        dialogue = Dialogue(visible, named)
        narrators = Narrators(visible, named, sections, dialogue)
    uses = Counter(entity.key for _, entity in named if entity.kind == "Person")
    cast = {key for key, count in uses.items() if count >= _FEWEST_USES} if story else None

    found = Found(mentions=[Mention(name.start, name.end, name.text, entity.key) for name, entity in named])
    starts, ends = [name.start for name in names], [name.end for name in names]
    follower, portraits = Follower(visible, dialogue, story=story), Portraits(document.text)
    first_said: dict[str, tuple[int, int]] = {}
    for sentence in sentences:
        speaker = narrators.at(sentence.start)
        if sentence.voice:
            label = sentence.voice.name
            at = bisect_right(ends, label.start)
            speaker = named[at][1] if at < len(names) and starts[at] < label.end else None
        inside = named[bisect_left(starts, sentence.start) : bisect_left(starts, sentence.end)]
        if sentence.role == "prose":
            first_said.update({entity.key: sentence[:2] for _, entity in inside if entity.key not in first_said})
        if statement := follower.read(sentence, inside, speaker):
            found.links += (links := links_of(statement, cast))
            portraits.consider(statement, links)
    found.links += [*couples(visible, named, sentences), *correspondents(visible, named, voices)]
    for key, entity in {entity.key: entity for _, entity in named}.items():
        summary, authority = portraits.summary(key, first_said.get(key, (0, 0))), portraits.authority(key)
        found.things.append(Thing(key, entity.name, entity.kind, summary, authority, entity.other_keys))
    return found


def _meanings(names: Sequence[Name], forms: Sequence[Form], stated: Sequence[tuple[str, str]]) -> Named:
    meanings = resolve(list(dict.fromkeys(forms)), stated)
    return [(name, meanings[form]) for name, form in zip(names, forms, strict=True)]


def _inside(names: Sequence[Name], parts: Stretches) -> list[Name]:
    starts = [start for start, _ in parts]
    return [name for name in names if (at := bisect_right(starts, name.start)) and name.end <= parts[at - 1][1]]
