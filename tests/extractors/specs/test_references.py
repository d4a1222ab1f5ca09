import pytest

from tests.readings import read, standard

OTHER = "3GPP TS 23.888"


@pytest.mark.parametrize(
    ("words", "targets"),
    [
        ("subclause~4.2A", ["4.2A Mooring"]),
        ("clauses 4.2, 4.2A and 3.1", ["4.2 Docking", "4.2A Mooring", "3.1 Definitions"]),
        ("clause 4, 20 times", ["4 Procedures"]),
        ("annex~A", ["Annex A Tides"]),
        ("4.2", ["4.2 Docking"]),
        ("figure 4.2 and table 4.2-1, at 4.2 volts", []),
        ("clause 4.2 of the Harbours Act", []),
        ("clause 4.2 of the present document", ["4.2 Docking"]),
        ("3GPP~TS~23.888~[8]", [OTHER]),
        ("clause 4.2 of 3GPP~TS~23.888~[8]", [f"4.2 of {OTHER}"]),
        ("TS 23.888 [8], subclauses 4.2 and 4.3", [f"4.2 of {OTHER}", f"4.3 of {OTHER}"]),
        ("clause 4.2 of oneM2M TS-0001 [8]", [f"4.2 of {OTHER}"]),
        ("[8], subclause 5.4", [f"5.4 of {OTHER}"]),
        ("[8] and clause 4.2", [OTHER, "4.2 Docking"]),
        ("clause 5.2, TS 23.888 [8]", [f"5.2 of {OTHER}"]),
        ("clause 5.2 [8]", [f"5.2 of {OTHER}"]),
        ("[8, clause 5.2]", [f"5.2 of {OTHER}"]),
        ("clause 5 of [4, TS 23.888]", [f"5 of {OTHER}"]),
        ("clause 4.2 step 3 of TS 23.888", [f"4.2 of {OTHER}"]),
        ("clause 4.2, TS 23.888 clause 7", ["4.2 Docking", f"7 of {OTHER}"]),
        ("clause 4.2 of \\[77\\] or [77], clause 4.2", []),
        ("clauses 3.1-4.2", ["3.1 Definitions", "4.2 Docking"]),
        ("this:\n\n| Volts | Type/Reference |\n|-|-|\n| 3.1 | Berth 4.2 |\n\nNo more", ["4.2 Docking"]),
        ("ETSI TS 123 888", [OTHER]),
        ("Section 3 of [RFC0791]", ["3 of RFC 791"]),
        ("[this](https://www.rfc-editor.org/rfc/rfc791#section-3.1)", ["3.1 of RFC 791"]),
    ],
)
def test_a_reference_leads_where_its_reader_would_go(words, targets):
    assert read(standard(f"It is described in {words}.")).targets() == [OTHER, *targets]


def test_a_standard_is_summed_up_by_its_scope():
    assert read(standard("Text.")).thing("3GPP TS 24.999").summary.startswith("The present document specifies how")


def test_a_reference_is_cited_to_its_sentence():
    reading = read(standard("Ships come. See clause 4.2. Ships go."))
    link = next(link for link in reading.found.links if link.object.endswith(":4.2") and link.relation == "REFERS_TO")
    assert reading.text[link.start : link.end] == "See clause 4.2."
    assert reading.things[link.subject].name == "4.1 General"


@pytest.mark.parametrize(("number", "file"), [("23.888", "a.md"), ("", "23888-h10.md")])
def test_a_clause_of_another_file_is_the_node_that_that_file_makes(number, file):
    cited = read(standard("See clause 4.2A of [8].")).thing("clause 4.2A of [8]")
    own = read(standard("Text.", number), file).thing("4.2A Mooring")
    assert cited.key == own.key
    assert cited.authority < own.authority


def rfc(number, body):
    front = f"---\ntitle: Tides\nnumber: {number}\nipr: trust\nnormative:\n  BASE:\n    seriesinfo:\n      RFC: 7001\n"
    rules = "A ship MUST float. A ship MUST NOT sink. It MAY rest."
    return f"{front}--- abstract\n\n--- middle\n\n# Start\n\n{rules} {body}\n\n## Ebb Tide {{#ebb}}\n\n{rules}\n"


def test_kramdown_references_resolve_within_and_across_files():
    citing = read(rfc(7002, "See {{ebb}}, {{Section 1.1 of BASE}}, {{!OLD=RFC0768}} and {{fig-one}}."))
    assert citing.targets() == ["1.1 Ebb Tide", "1.1 of RFC 7001", "RFC 768"]
    assert read(rfc(7001, "")).thing("1.1 Ebb Tide").key in citing.things


@pytest.mark.parametrize("line", ["* RFC 7001", "RFC 7001 Explained"])
def test_a_line_that_only_begins_with_a_number_does_not_say_what_a_text_is(line):
    assert "RFC 7001" not in read(f"{line}\n\n# 1. Ships\n\nThey float.\n\n# 2. Tides").names("Document")


def test_notes_on_a_standard_are_not_that_standard():
    reading = read("# Notes\n\nRFC 7001 says that ships MUST float, MUST NOT sink and MAY rest.", "rfc7001-notes.md")
    assert reading.names("Document") == {"Notes", "RFC 7001"}


def test_a_link_to_another_file_can_join_its_section():
    rules = "It MUST float. It MUST NOT sink. It MAY rest."
    link = read(f"# A\n\n{rules} See [there](../b.md#ebb-tide).").thing("there")
    assert link.key in read(f"# B\n\n## Ebb Tide\n\n{rules}", "b.md").thing("Ebb Tide").other_keys
