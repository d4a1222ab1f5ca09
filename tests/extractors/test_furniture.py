import pytest

from tests.readings import document, read, standard
from vysol_assets.extractors.document import Name
from vysol_assets.extractors.furniture import find_furniture
from vysol_assets.extractors.sections import find_sections
from vysol_assets.splitting.stretches import outside

STORY = "Mara rowed across the sound before the wind rose, and said nothing of the letter. " * 8


def kept(text, file="a.md"):
    source = document(text, file)
    parts = outside(find_furniture(source, find_sections(source)), len(text))
    return " ".join("".join(text[start:end] for start, end in parts).split())


@pytest.mark.parametrize(
    "text",
    [
        f"A book\n\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n\nProduced by Tom\n\n{STORY}\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK X ***\n\nTerms of use",
        f"---\nauthor: Tom\n---\n{STORY}",
        f"Copyright © 2020 Tom.\nAsk Tom first.\n\n{STORY}",
        f"- [One](#one)\n- [Two](#two)\n  - [Three](#three)\n- [Four](#four)\n\n{STORY}",
        f"{STORY}\n\n## License\n\nMIT, by Tom.",
    ],
)
def test_only_the_story_is_left(text):
    assert kept(text) == STORY.strip()


def test_running_headers_go():
    numbered = "".join(f"{STORY}\n\n{page} THE SOUND\n\n" for page in range(10, 14))
    fed = f"{STORY}\n\fThe Sound, by Tom\n\n" * 4
    assert kept(numbered, "a.txt") == kept(fed, "a.txt") == (STORY * 4).strip()


@pytest.mark.parametrize(
    "text",
    ["# Changelog\n\nTom added oars.", f"# Law\n\n## Copyright\n\n{STORY}", "Pears\t4\nPlums\t9\nFigs\t2\nLimes\t1"],
)
def test_what_a_text_is_about_stays(text):
    assert kept(text) == " ".join(text.split())


def test_furniture_gives_no_entities():
    assert not {"XYZ", "CR"} & read(standard("Text.")).names("Term")
    text = f"Copyright 2020 Tom.\n\n{STORY}"
    names = [Name(text.index(name), text.index(name) + len(name), name, "Person") for name in ("Tom", "Mara")]
    assert read(text, names=names).names("Person") == {"Mara"}
