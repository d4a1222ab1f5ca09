"""What the converters of 3GPP's Word files make of them."""

import pytest

from tests.readings import read, standard

LEAD = "For the purposes of the present document, the following terms apply:\n\n"
LONG = "A ship which is moored in a harbour that has no pilot and is allowed to apply for one"


def defined(reading):
    things = (reading.things[link.subject] for link in reading.found.links if link.relation == "DEFINED_IN")
    return {thing.name: thing.summary for thing in things}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", ["######## {}:\n{}", "# {}:\\\n{}", "{}:\n{}", "# --- {}: {}"])
def test_an_annex_has_its_title_wherever_it_stands(form, newline):
    text = standard("See [8] and annex A.")
    for annex, title in ("Annex A (normative)", "Tides"), ("Annex B (informative)", "Change history"):
        text = text.replace(f"## {annex}:\t{title}", form.format(annex, title))
    reading = read(text.replace("\n", newline))
    assert reading.targets()[1:] == ["3GPP TS 23.888", "Annex A Tides"]
    assert reading.thing("Annex A Tides").summary.startswith("The tables")
    assert "XYZ" not in reading.names("Term")


def test_an_empty_heading_draws_no_reference():
    assert read(standard("See [8].\n\n## ?")).targets() == ["3GPP TS 23.888"] * 2


def test_a_glossary_needs_no_blank_lines():
    entries = f"Other terms are as usual.\nBerth(s): A place.\nNOTE1a:\tIt is wet.\n{LONG}: One that waits."
    found = defined(read(standard("Text.", definitions=entries).replace(LEAD, "")))
    assert (found["Berth"], found[LONG]) == ("A place.", "One that waits.")
    assert not any("NOTE" in name for name in found)


def test_a_borrowed_term_says_where_it_is_defined_and_yields_to_that():
    entries = (
        "Quay: As defined in TS 23.888 [8].\n\nThese terms of TS 23.888 [8] apply:\n\n**Dry dock**  \n**Wet dock**"
    )
    reading = read(standard("Text.", definitions=entries))
    assert {reading.thing(term).summary for term in ("Dry dock", "Wet dock")} == {"Defined in 3GPP TS 23.888."}
    assert (
        reading.thing("Quay").authority < read(standard("Text.", definitions="Quay: A wall.")).thing("Quay").authority
    )


@pytest.mark.parametrize(("gap", "between"), [(" ", "\n"), (" ", "\n\n"), ("", "\n\n")])
def test_abbreviations_need_no_tab(gap, between):
    pairs = [("MTS", "MS Tide Signal"), ("eHM", "Evolved Harbour Master"), ("DQ", "Deep level A mooring quay")]
    pairs += [("5G TT", "5G Tide Table"), ("Open HB", "Open Harbour")] if gap else []
    text = standard("Text.").replace("HMF\tHarbour Management Function", between.join(map(gap.join, pairs)))
    assert {f"{long} ({short})" for short, long in pairs} <= read(text).names("Term")


def test_timers_causes_messages_and_asn1_names_are_whole():
    body = (
        'Start T320 on cause #15 "no berth". Cause #15 and \\#3 (Bad flag) are kept, with *keel-Depth*.\n\n'
        "A TUG MOORING DENY message has TUG-ReadyList-r16 and tideLevel-gNB, for $T_{high\\_tide}$."
    )
    assert read(standard(body)).names("Identifier") == {
        *("T320", 'cause #15 "no berth"', 'cause #3 "Bad flag"', "keel-Depth"),
        *("TUG MOORING DENY", "TUG-ReadyList-r16", "tideLevel-gNB"),
    }


@pytest.mark.parametrize(
    "table",
    [
        "+-----+\n| ***keel-Depth*** |\n|     |\n| This IE shall  |\n| be short.  |\n+-----+",
        "| Ship field descriptions |\n|---|\n| <b><i>keel-Depth</i></b><br>This IE shall be short. |",
        "| Name | P | Description | NEW USE |\n|-|-|-|-|\n| keel-Depth | M | This IE shall be short. | x |",
    ],
)
def test_a_table_describes_and_binds_its_fields(table):
    reading = read(standard(table))
    assert defined(reading)["keel-Depth"] == "This IE shall be short."
    assert ("keel-Depth", "MUST", "4.1 General") in reading.facts("MUST")
    assert "NEW" not in reading.names("Term")


def test_labels_steps_and_footnotes_are_no_entities():
    body = "It has:\n\nDirection: UE to network\n\n1.\tUE to HMF: It is sent on at once.\n\n[1] It is so for all ships."
    reading = read(standard(body))
    assert not {"Direction", "UE to HMF"} & set(defined(reading))
    assert reading.names("Document") == {"3GPP TS 24.999", "3GPP TS 23.888"}


@pytest.mark.parametrize("item", ["\n\n1\\> {}", "\n\n\\- {}", "\na)\t{}"])
def test_items_inherit_a_requirement_until_their_list_ends(item):
    body = f"The UE shall do the following:{item.format('start T301;')}\n\nShips wait.{item.format('T302 runs.')}"
    assert [about for bound, _, about in read(standard(body)).facts("MUST") if about[0] == "T"] == ["T301"]


def test_a_definition_permits_nothing():
    assert not read(standard("Text.", definitions="Berth: A place. A UE may rest there.")).facts("MAY")


def test_summaries_say_something():
    text = standard("The HMF is the keeper of berths. The UE shall:\n\n1>\tstart timer T301;")
    reading = read(text.replace("Contents", "User Equipment (UE) in harbours, by ACME\n\nContents"))
    assert {form: reading.thing(form).summary for form in ("UE", "HMF", "T301", "3.1 Definitions", "4 Procedures")} == {
        "UE": "UE stands for User Equipment.",
        "HMF": "HMF stands for Harbour Management Function. The HMF is the keeper of berths.",
        "T301": "start timer T301;",
        "3.1 Definitions": "Lists Beacon. (3GPP TS 24.999)",
        "4 Procedures": "Covers General; Docking; Mooring. (3GPP TS 24.999)",
    }
    assert "ACME" not in reading.names("Term")


def test_a_clause_does_not_lie_within_one_of_another_number():
    assert "Hint" not in defined(read("## 3.1 Definitions\n\nBerth: A place.\n\n#### 5.1.2 Use\n\nHint: Be brief."))


def test_a_rule_book_in_plain_text_is_read_past_its_underlines():
    rules = "".join(
        f"1.{n}. Rule {n:02}\n{'~' * len(f'1.{n}. Rule 00')}\n\nShips must obey section 1.1.\n\n" for n in range(1, 13)
    )
    assert read(rules, "rules.txt").targets() == ["1.1 Rule 01"] * 11
