from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extractors.prose.marked import document, nodes, read, read_chat
from vysol_assets.extractors.prose.reader import read_prose


def test_chatter_is_no_entity():
    found = read_chat(
        ("Gina", "{Wow Jon}, that is big. {Congrats}! It rains, {O BTW}. {Humbling}, really."),
        ("Jon", "{Awesome Gina}! We meet on {X Mondays}."),
        ("Assistant", "1. **{Error Handling}**: it now waits for {O Redis}."),
        ("System", "Be brief."),
    )
    assert nodes(found) == {name: {name} for name in ("Gina", "Jon", "Assistant", "Redis")}


@pytest.mark.parametrize(
    "text",
    [
        "![{L Alfama} at dusk](a.png)",
        "## The {O Rabbit Sends} In A Bill",
        "{O Illo15}",
        "By nature she feared {X Nature}.",
    ],
)
def test_pictures_pieces_of_headings_and_plain_words_are_no_entities(text):
    assert list(nodes(read(f"{text}\n\nThen {{Ida}} left."))) == ["Ida"]


def test_in_talk_about_code_a_lone_name_is_a_person_only_if_it_is_treated_as_one():
    found = read_chat(("User", "So {Priya} says that `make` fails."), ("Assistant", "Now {Pytest} passes."))
    kinds = {thing.name: thing.kind for thing in found.things}
    assert (kinds["Priya"], kinds["Pytest"]) == ("Person", "Other")


def test_a_name_is_found_where_the_model_missed_it():
    assert [mention.start for mention in read("Then {Ida} left. Ida came back.").mentions] == [5, 15]


def test_only_the_given_parts_are_read():
    source = document("Then {Ida} met {Tom}. Then {Eva} met Ida. Then {Tom} left.")
    found = read_prose(source, [], [(0, 17), (36, len(source.text))])
    assert [mention.text for mention in found.mentions] == ["Ida", "Tom", "Tom"]


def test_a_summary_is_the_sentences_that_say_who_someone_is():
    walks = "".join(f"We walked with {{Ida}} for {number} miles along the shore. " for number in range(30))
    [ida] = read(f"{walks}{{Ida}} was the daughter\nof a miller. {walks}").things
    assert "Ida was the daughter of a miller." in ida.summary
    assert len(ida.summary) <= 500


def test_the_source_that_defines_a_thing_has_most_authority():
    ida, oslo = read("# {Ida Lund}\n\n{Ida Lund} (1900–1980) was a painter from {L Oslo}.").things
    assert ida.authority == 9 > oslo.authority


def test_an_article_names_its_subject_after_its_title_however_much_is_blank():
    title = "# Song" + " " * 500_000  # as where another reader has taken the rest
    assert list(nodes(read(f"{title}\n\nLet It Rain is a song."))) == ["Let It Rain"]
    assert not nodes(read(f"{title}\n\nnothing follows."))


PIECES = [
    *("{Ana}", "{Mr. Lund}", "{Ana Lund}", "{L Oslo}", "{O UK}", "{=k Ana}", "{X s}", "{Mr.}", "{'s}", "{X -}", "{2}"),
    *("Ana: ", "Dear Ana,\n", "Yours,\n", "[[", "]]", "|", " (UK)", '"', "“", "**", "# ", "`", "\x01", "![", "]"),
    *(" ", " ", ". ", ", ", "\n", "\n\n", " 2", "the 1999 ", "I ", "her ", " married ", " is a ", "'s son ", "Wow "),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), min_size=8, max_size=40).map("".join))
def test_any_text_gives_a_consistent_graph(marked):
    found, source = read(marked), document(marked)
    keys = [thing.key for thing in found.things]
    assert sorted(keys) == sorted({mention.key for mention in found.mentions})
    assert all(link.subject != link.object and {link.subject, link.object} <= set(keys) for link in found.links)
    assert all(0 <= mention.start < mention.end <= len(source.text) for mention in found.mentions)
    assert all(one.end <= other.start for one, other in pairwise(found.mentions))
    assert {(name.start, name.key) for name in source.names if name.key} <= {(m.start, m.key) for m in found.mentions}
