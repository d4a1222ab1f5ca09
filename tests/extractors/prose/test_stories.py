import re

import pytest

from tests.extractors.prose.marked import document, named_facts, nodes, pairs, read
from vysol_assets.records import Span

MUSING = "Then I said that my luck could turn, and I kept my counsel. " * 4 + "\n\n"
SUPPER = "Soon {Ruth} came in, and {Ruth} ate, and {Ruth} slept. Then {Peter} sang, {Peter} ate and {Peter} slept.\n\n"


def story(*chapters):
    marked = "".join(f"# Chapter\n\n{MUSING}{SUPPER}{text}\n\n" for text in chapters)
    headings = re.finditer("# Chapter", document(marked).text)
    return read(marked, [Span("heading", *heading.span(), "Chapter", 1) for heading in headings])


def calling(name, times=3):
    return f"“Come here, {{{name}}},” said {{Ruth}}.\n\n" * times


def test_a_story_pairs_its_characters_with_places_but_not_places_or_nations_with_each_other():
    told = "The road ran by {L Oslo} to {L Rome}. At {L Bern}, {Ruth} spoke {X German} to two {X Bavarians}."
    assert pairs(story(told)) == {"bern + ruth"}
    assert not {"German", "Bavarians"} & nodes(story(told)).keys()
    assert "oslo + rome" in pairs(read(told))


def test_the_narrator_is_the_one_who_is_addressed_and_never_spoken_of():
    assert named_facts(story(calling("Ivo") + "I went to {L Oslo}. “I went to {L Rome}.”")) == {"ivo WENT_TO oslo"}
    assert named_facts(story(calling("Peter") + "I went to {L Oslo}.")) == set()
    assert named_facts(story(calling("Ivo") + calling("Per") + "I went to {L Oslo}.")) == set()


def test_a_frame_has_its_own_narrator():
    found = story(calling("Per") + "I went to {L Rome}.", calling("Ivo", 9) + "I went to {L Oslo}.")
    assert named_facts(found) == {"per WENT_TO rome", "ivo WENT_TO oslo"}


def test_a_narrator_who_answers_to_a_given_name_and_a_surname_is_one_person():
    both = calling("Ivo") + calling("Lund")
    found = nodes(story(both, both, "Once {Paul Lund} wrote, and {Madame Lund} too."))
    assert (found["Ivo"], found["Paul Lund"]) == ({"Ivo", "Lund"}, {"Paul Lund"})
    assert nodes(story(both, both))["Ivo"] == {"Ivo"}  # nothing shows that Lund is a surname


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“My brother {Peter} is late,” said {Ruth}.", {"peter BROTHER_OF ruth"}),
        ("“Well,” {Ruth} said, “my brother {Peter} is late.”", {"peter BROTHER_OF ruth"}),
        ("“My brother {Peter} is late,” said {Ruth}’s friend.", set()),
        ("“Well,” said {Ruth}.\n\n“My brother {Peter} is late.”", set()),
        ("It was not true that {Peter}, {Ruth}’s cousin, sang.", {"peter COUSIN_OF ruth"}),
        ("So ended {Ruth}’s journey to {L Oslo}.", {"ruth WENT_TO oslo"}),
        ("In came {Mr. Lund}. We bowed to Mr. and {Mrs. Lund}.", {"mr lund MARRIED mrs lund"}),
        ("{Peter} sat down. He went to {L Oslo}.", set()),
        ("Dear {Ruth},\n\nAll is well here, and the hay is in.\n\nYour loving son,\n\n{Ivo}", {"ivo SON_OF ruth"}),
    ],
)
def test_a_story_names_a_relation_where_it_is_clear_whose_it_is(text, expected):
    assert named_facts(story(text)) == expected
