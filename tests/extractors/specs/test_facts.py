import pytest

from tests.readings import read, standard

UE, HMF, HERE = "User Equipment (UE)", "Harbour Management Function (HMF)", "4.1 General"
BINDING = ("MUST", "MUST_NOT", "SHOULD", "SHOULD_NOT", "MAY", "NEED_NOT", "CONSTRAINS")


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        ("The UE shall not start T3510.", [(UE, "MUST_NOT", "T3510")]),
        ("If the HMF sends a beacon, the UE should stop T3510.", [(UE, "SHOULD", "T3510")]),
        ("A UE that hears the HMF may send a beacon.", [(UE, "MAY", "Beacon")]),
        ("The UE, on hearing the HMF, shall wait until T3510 expires.", [(UE, "MUST", HERE)]),
        ("When the HMF hears a UE, it shall start T3510.", [(HMF, "MUST", "T3510")]),
        ("The UE shall stop T1000 and should not start T2000.", [(UE, "MUST", "T1000"), (UE, "SHOULD_NOT", "T2000")]),
        ("The UE shall:\n\na)\tstop T1000; and\n\nb)\tif T3000 runs:\n\nThen T2000 ends.", [(UE, "MUST", "T1000")]),
        ("The length of a beacon shall be even.", [(HERE, "CONSTRAINS", "Beacon")]),
        ("NOTE:\tThe UE may be asleep.", []),
    ],
)
def test_a_requirement_binds_its_subject(body, facts):
    before = read(standard("Text.")).facts(*BINDING)
    assert [fact for fact in read(standard(body)).facts(*BINDING) if fact not in before] == facts


def test_where_keywords_are_in_capitals_others_bind_nothing():
    text = "# Rules\n\nTCP MUST wait. TCP MUST NOT run. TCP MUST stop. UDP may be late."
    assert {subject for subject, _, _ in read(text).facts(*BINDING)} == {"TCP"}


def test_plain_statements_join_a_pair_once():
    reading = read(standard("The UE tells the HMF of the beacon and the gNB. " * 50))
    assert 1 <= len(reading.facts("MENTIONED_WITH")) <= 3


def test_a_thing_with_no_definition_has_the_sentence_that_says_what_it_is():
    reading = read(standard("The UE starts T3510. T3510 is a guard against silence. T3510 ends."))
    assert reading.thing("T3510").summary == "T3510 is a guard against silence."
