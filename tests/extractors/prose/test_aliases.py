import pytest

from tests.extractors.prose.marked import nodes, read, read_chat


def told(*names):
    return " ".join(f"Then came {{{name}}} as well." for name in names)


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("Henry Clerval", ["Henry Clerval", "Clerval", "Henry"]),
        ("Robert Walton", ["R. Walton", "Robert Walton", "Captain Walton", "Walton", "R.W."]),
        ("Edith R. Calloway", ["Edith R. Calloway", "Edith Calloway", "Dr. Calloway"]),
        ("Elizabeth Marsh", ["Miss Elizabeth Marsh", "Elizabeth", "Lizzy", "Miss Lizzy"]),
        ("Sir Hugo de Vere", ["Sir Hugo de Vere", "Sir Hugo", "de Vere"]),
        ("Theo", ["THEO", "Theo"]),
        ("Mr. Crane", ["Mr. Silas Crane", *["Mr. Crane"] * 40]),
    ],
)
def test_a_character_is_one_node_with_the_name_that_a_reader_expects(name, forms):
    assert nodes(read(told(*forms))) == {name: set(forms)}


@pytest.mark.parametrize(
    "forms",
    [
        ["Mr. Bennet", "Mrs. Bennet", "Miss Bennet"],
        ["Edith Calloway", "Martin Calloway"],
        ["John Marsh", "Mrs. John Marsh"],
        ["Sir Walter Marsh", "Mr. Marsh"],
        ["Sir Thomas Marsh", "Tom Marsh"],
        ["General Marsh", "Captain Marsh"],
        ["Fanny Marsh", "Captain Marsh"],
        [*["Mr. Marsh"] * 3, "Wren Marsh"],
        ["George W. Bush", "George H. W. Bush"],
        ["Ivo Lund Jr.", "Ivo Lund Sr."],
        ["Lady Mary Grey", *["Mary"] * 9],
        [*["Mr. John Marsh"] * 20, "Mr. Marsh"],
    ],
)
def test_relatives_and_namesakes_stay_apart(forms):
    assert len(read(told(*forms)).things) == len(set(forms))


def test_miss_with_a_surname_is_the_sister_who_is_not_called_by_her_given_name():
    found = nodes(read(told("Miss Ruth Marsh", "Miss Ruth", "Ruth", "Jane Marsh", "Jane", "Miss Marsh")))
    assert found["Jane Marsh"] == {"Jane Marsh", "Jane", "Miss Marsh"}


def test_a_son_who_goes_by_his_given_name_is_not_his_father():
    assert nodes(read(told("Henry Marsh", *["Henry"] * 9, "Mr. Marsh")))["Mr. Marsh"] == {"Mr. Marsh"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We saw a {White Rabbit}. Off ran the {X Rabbit}.", {"White Rabbit": {"White Rabbit", "Rabbit"}}),
        ("Down came the {X Martians}, and a {X Martian} spoke.", {"Martian": {"Martian", "Martians"}}),
        (
            "We met {Marsh}, {Ida Marsh} and the {Marshes}.",
            {"Ida Marsh": {"Marsh", "Ida Marsh"}, "Marshes": {"Marshes"}},
        ),
        ("We saw {X Voyager} 1 pass and {X Voyager} 2 turn.", {"Voyager 1": {"Voyager 1"}, "Voyager 2": {"Voyager 2"}}),
        ("We gave {Ana} 2 apples and {O Acme} 3 days.", {"Ana": {"Ana"}, "Acme": {"Acme"}}),
        ("It lay in {L Fairy}-land, by a {L Paris}-style inn.", {"Fairy-land": {"Fairy-land"}, "Paris": {"Paris"}}),
        ("We met {Irish Prime Minister Ana Byrne}.", {"Irish": {"Irish"}, "Ana Byrne": {"Ana Byrne"}}),
        ("Down the {L Long Road} is a novel.", {"Down the Long Road": {"Down the Long Road"}}),
        ("We told {Ada} of the {O ADA}.", {"Ada": {"Ada"}, "ADA": {"ADA"}}),
        ("We use {O Halden Systems}, as {O Halden} is cheap.", {"Halden Systems": {"Halden Systems", "Halden"}}),
        (
            "Ask the {O Office} for {O Rail Safety} (ORS). Then the {O ORS} replies.",
            {"Office for Rail Safety": {"Office for Rail Safety", "ORS"}},
        ),
        ("We read {Sam Clemens}, also known as {Mark Twain}.", {"Sam Clemens": {"Sam Clemens", "Mark Twain"}}),
        ("We saw [[{Cornelia Voss}|{Nell}]]. Then {Nell} left.", {"Cornelia Voss": {"Cornelia Voss", "Nell"}}),
        ("We asked [[people/Imogen Hart#{X Early Career}]] on [[2024-01-02]].", {"Imogen Hart": {"Imogen Hart"}}),
        ('We read "The {X Old Man} and the {X Sea}" twice.', {"Old Man and the Sea": {"Old Man and the Sea"}}),
    ],
)
def test_forms_fold_where_the_text_shows_that_they_mean_the_same(text, expected):
    assert nodes(read(text)) == expected


def test_a_speaker_may_be_called_by_a_short_name_but_is_not_a_famous_namesake():
    found = read_chat(("Jon", "Thanks, {Mel}! I saw {Jon Stewart} today."), ("Melanie", "Good for you."))
    assert nodes(found) == {"Jon": {"Jon"}, "Melanie": {"Mel", "Melanie"}, "Jon Stewart": {"Jon Stewart"}}


def test_another_source_can_find_a_person_by_shorter_keys():
    [thing] = read(told("Captain Robert Walton")).things
    assert thing.key == "robert walton"
    assert {"walton", "robert", "mr walton", "captain robert walton"} <= set(thing.other_keys)


def test_what_a_source_tells_apart_is_not_joined_by_the_keys_that_it_offers():
    father, daughter = read(told("Marsh", "Marsh", "Marsh", "Caroline Marsh")).things
    assert father.key == "marsh" and father.key not in daughter.other_keys


def test_one_formal_address_does_not_give_a_character_its_key():
    assert [thing[:2] for thing in read(told("Miss Alice", *["Alice"] * 20)).things] == [("alice", "Alice")]


def test_settled_names_keep_their_keys_and_take_part_in_facts():
    found = read("# {=one Wow}\n\nThen {=two Henry} met {=three Henry Clerval}. Later {Clerval} left.")
    assert [mention.key for mention in found.mentions] == ["one", "two", "three", "three"]
    assert [link[:3] for link in found.links] == [("two", "MET", "three")]
