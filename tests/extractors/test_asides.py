import pytest

from tests.extractors.prose.marked import document, named_facts, nodes
from tests.readings import read, standard


@pytest.mark.parametrize(
    "text",
    [
        "[{O OCR}]\n{Ada} works for {O Bolt}.",
        "{Ada} works for ~~{O Acme}~~ {O Bolt}.",
        "~~{Bo} left. He works\nfor {O Acme}.~~ {Ada} works for {O Bolt}.",
        "![{Bo} works for {O Acme}]()\n\n{Ada} works for {O Bolt}.",
        "Type `~~a` there. {Ada} works for {O Bolt}. Type `b~~` there.",
    ],
)
def test_only_what_a_text_states_is_read(text):
    found = read(document(text)).found
    assert (set(nodes(found)), named_facts(found)) == ({"Ada", "Bolt"}, {"ada WORKS_FOR bolt"})


@pytest.mark.parametrize("empty", ["[ ]", "☐"])
def test_no_relation_is_named_after_an_empty_box(empty):
    found = read(document(f"- [x] {{Ada}} works for {{O Bolt}}.\n- {empty} {{Bo}} works for {{O Acme}}.")).found
    assert named_facts(found) == {"ada WORKS_FOR bolt"}


def test_a_struck_requirement_binds_nobody():
    body = "[OCR]\nThe UE shall send 10^6 Beacons. STRIKEThe HMF shall send a Beacon, as in clause 4.2.STRIKE"
    reading = read(standard(body).replace("STRIKE", "~~"))
    stated = (reading.text[link.start : link.end] for link in reading.found.links if link.relation == "MUST")
    assert {text for text in stated if "Beacon" in text} == {"The UE shall send 10^6 Beacons."}
    assert not any("Docking" in target for target in reading.targets())
