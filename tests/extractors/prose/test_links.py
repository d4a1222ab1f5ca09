import pytest

from tests.extractors.prose.marked import named_facts, pairs, read, read_chat


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "{Ida}, daughter of {Tom} and {Eva}, married {Per}.",
            {"ida DAUGHTER_OF tom", "ida DAUGHTER_OF eva", "ida MARRIED per"},
        ),
        ("{Tom}'s younger sister, {Ida}, sang.", {"ida SISTER_OF tom"}),
        ("{Ida} is {Tom}'s wife.", {"ida WIFE_OF tom"}),
        ("{Ida} founded {O Acme}.", {"ida FOUNDED acme"}),
        ("{O Acme} was founded in 1990 by {Ida}.", {"ida FOUNDED acme"}),
        ("{Ida} was born in {L Oslo} and works for {O Acme}.", {"ida BORN_IN oslo", "ida WORKS_FOR acme"}),
        ("{Ida} (born 3 May 1950 in {L Oslo}) is a painter.", {"ida BORN_IN oslo"}),
        ("Born in {L Oslo}, {Ida} moved to {L Rome}.", {"ida BORN_IN oslo", "ida MOVED_TO rome"}),
        ("{X Tide} is a film directed by {Ida} and written by {Tom}.", {"ida DIRECTED tide", "tom WROTE tide"}),
    ],
)
def test_a_relation_is_named_where_the_words_name_it(text, expected):
    assert named_facts(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "{Ida} never married {Tom}.",
        "{Ida} was not born in {L Oslo}.",
        "Is it true that {Ida} married {Tom}?",
        "If {Ida} married {Tom}, all was lost.",
        "{Ida} married {Tom}'s brother.",
        "A friend of {Ida} founded {O Acme}.",
        "{Ida} lives in a {L London} suburb.",
        "To please {Tom}'s mother, {Ida} stayed.",
    ],
)
def test_a_relation_that_is_denied_asked_or_another_persons_is_not_named(text):
    found = read(text)
    assert found.links
    assert named_facts(found) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{Jane} thanked {Peter}. She walked to {L Oslo}.", {"jane + peter", "jane + oslo"}),
        ("{Jane} sat down.\n\nShe walked to {L Oslo}.", set()),
        ("{Peter} saw an old man. He walked to {L Oslo}.", set()),
        ("We saw {Jane} and {Ruth}. She walked to {L Oslo}.", {"jane + ruth"}),
        ("{Jane} sighed. “She is in {L Oslo} now.”", set()),
        ("{Jane} sighed. ‘She is in {L Oslo} now.’", set()),
        ("{Jane Lund} is a painter.\n\nShe walked to {L Oslo}.", {"jane lund + oslo"}),
        ("{X Tide} is a film. The film was shot in {L Oslo}. The crew left for {L Rome}.", {"oslo + tide"}),
        ("{O Acme} is a firm. A plant opened in {L Oslo}.\n\n# Rivals\n\nOne is in {L Rome}.", {"acme + oslo"}),
    ],
)
def test_a_fact_reaches_the_owner_of_a_pronoun_only_where_that_is_clear(text, expected):
    assert pairs(read(text)) == expected


def test_a_father_and_his_wife_are_not_the_subject_and_his():
    found = read("{Peter Lund} is a poet. He is the son of {Paul Holm} and his wife {Ruth}.")
    assert named_facts(found) == {"peter lund SON_OF paul holm", "ruth WIFE_OF paul holm"}


@pytest.mark.parametrize("mark", ["", "“"])
def test_the_writer_of_a_letter_is_behind_its_i_and_its_frame_states_nothing(mark):
    paragraphs = [
        "Dear {Anna},",
        "{L Bergen}, {L Norway}, 3 May.",
        "At last I arrived in {L Oslo}.",
        "Yours truly,",
        "{Ivo Lund}",
    ]
    found = read("".join(f"{mark}{paragraph}\n\n" for paragraph in paragraphs) + "I went to {L Rome}.")
    assert [link[:3] for link in found.links] == [("ivo lund", "WENT_TO", "oslo")]


def test_the_speaker_of_a_message_is_behind_its_i_and_a_greeting_states_nothing():
    found = read_chat(("Gina", "Good to see you, {Jon}! I work for {O Acme}."), ("Jon", "My sister {Ida} paints."))
    assert named_facts(found) == {"gina WORKS_FOR acme", "ida SISTER_OF jon"}
    assert len(found.links) == 2


def test_a_chat_saved_as_plain_text_has_speakers_but_labelled_notes_have_none():
    assert named_facts(read("{Gina}: I live in {L Oslo}.\n{Jon}: I live in {L Rome}.\n")) == {
        "gina LIVES_IN oslo",
        "jon LIVES_IN rome",
    }
    assert read("Note: I live in {L Oslo}.\nWarning: I live in {L Rome}.\n").links == []


def test_a_long_list_gives_few_facts_and_all_with_its_subject():
    guests = ", ".join(f"{{Gu{first}{second}}}" for first in "abcdef" for second in "klmnop")
    found = read(f"{{Ida}} invited {guests}.")
    assert 0 < len(found.links) <= 16
    assert {link.subject for link in found.links} == {"ida"}
