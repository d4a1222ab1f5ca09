import pytest

from tests.readings import read, standard
from vysol_assets.extractors.document import Name
from vysol_assets.extractors.keys import name_key

MEANING = "A place where a ship lies."


@pytest.mark.parametrize(
    "entry",
    [
        f"Quiet berth: {MEANING}",
        f"**Quiet berth:** {MEANING}",
        f"- **Quiet berth**: {MEANING}",
        f"Quiet berth:\n\n: {MEANING}",
        "   Quiet berth:  A place where\n      a ship lies.",
        f"3.1.1\nQuiet berth\n{MEANING}",
        f"| Term | Meaning |\n|---|---|\n| Quiet berth | {MEANING} |",
        f"### Quiet berth\n\n{MEANING}",
    ],
)
def test_a_defined_term_has_its_definition_and_its_uses(entry):
    reading = read(standard("The UE shall list the quiet\nberths.", definitions=f"{entry}\n\nNOTE 1: It may be dry."))
    term = reading.thing("quiet berths")
    assert (term.name, term.kind, term.summary) == ("Quiet berth", "Term", MEANING)
    assert not any("NOTE" in name or "purposes" in name for name in reading.names("Term"))


def test_an_abbreviation_and_its_expansion_are_one_node():
    reading = read(standard("The harbour management function shall send a tide table (TT). Both gNBs keep the TT."))
    assert reading.thing("harbour management function") == reading.thing("HMF")
    assert reading.thing("gNBs").name == "NR Node B (gNB)"
    assert reading.thing("TT") == reading.thing("tide table")


def test_brackets_that_abbreviate_nothing_join_nothing():
    assert read(standard("The UE shall use the lower layers (UDP).")).thing("UDP").name == "UDP"


def test_a_file_that_does_not_define_an_abbreviation_can_join_one_that_does():
    user = read("## 1.1 Use\n\nThe HMF shall answer. The HMF shall wait.\n\n## 1.2 More\n\nIt shall stop.").thing("HMF")
    definer = read(standard("Text.")).thing("HMF")
    assert (user.key, user.kind) == (name_key("HMF"), definer.kind)
    assert user.key in definer.other_keys


def test_identifiers_are_told_by_their_shape():
    body = (
        "The UE shall send a DOCKING REQUEST message, start timer T3510 and enter state 5GMM-REGISTERED. "
        "It MUST NOT set max\\_depth, `keel.draft` or tideOffset-r17 above 5 MHz, or else TIDE_ERROR follows.\n\n"
        "```\nnot_this = 1\n```"
    )
    assert read(standard(body)).names("Identifier") == {
        *("DOCKING REQUEST", "T3510", "5GMM-REGISTERED", "max_depth", "keel.draft", "tideOffset-r17", "TIDE_ERROR")
    }


def test_fields_of_one_name_belong_to_their_own_objects():
    def part(title):
        return f"## {title}\n\n| Field | Description |\n|---|---|\n| name | Of the {title}. It MUST be short. |\n\n"

    reading = read(f"# API\n\n{part('Ship')}{part('Port')}The `name` MUST NOT change, and MAY be empty.")
    assert reading.facts("MUST", "MUST_NOT") == [
        ("name (Ship)", "MUST", "Ship"),
        ("name (Port)", "MUST", "Port"),
        ("name (Port)", "MUST_NOT", "Port"),
    ]


def test_a_glossarys_terms_reach_the_prose_around_it():
    story = "I told her that we had found my quiet berth, and she laughed at me. " * 3
    reading = read(f"# Voyage\n\n{story}\n\n# Glossary\n\nQuiet berth: {MEANING}")
    assert reading.thing("quiet berth").summary == MEANING


def test_the_users_own_names_take_part_in_facts():
    text = standard("The UE shall greet the pilot boat.")
    start = text.index("pilot boat")
    reading = read(text, names=[Name(start, start + 10, "pilot boat", "Vessel", "own")])
    assert ("User Equipment (UE)", "MUST", "pilot boat") in reading.facts("MUST")
    assert reading.thing("pilot boat").kind == "Vessel"


GERMAN = """# 1 Anwendungsbereich

Diese Norm gilt für Häfen nach DIN EN 12345.

# 3 Begriffe

## 3.1 Begriffe

Liegeplatz: Ort, an dem ein Schiff liegt.

## 3.2 Abkürzungen

HLS\tHafenleitstelle

# 4 Betrieb

## 4.1 Anlegen

Die HLS muss den Liegeplatz nach 4.2 prüfen, siehe Abschnitt 3.1.

## 4.2 Prüfung

Die HLS darf den Liegeplatz nicht sperren.
"""
JAPANESE = """# 1 適用範囲

この規格は港に適用する。

# 3 用語及び定義

## 3.1 用語

係留地：船が停泊する場所。

## 3.2 略語

HCC\t港湾管制所

# 4 運用

## 4.1 接岸

HCCは4.2節及び第3章に従って係留地を確認しなければならない。

## 4.2 確認

港湾管制所は係留地を閉鎖してはならない。
"""


@pytest.mark.parametrize(
    ("text", "term", "meaning", "actor", "targets"),
    [
        (GERMAN, "Liegeplatz", "Ort, an", "Hafenleitstelle (HLS)", ["DIN EN 12345", "4.2 Prüfung", "3.1 Begriffe"]),
        (JAPANESE, "係留地", "船が停泊", "港湾管制所 (HCC)", ["4.2 確認", "3 用語及び定義"]),
    ],
)
def test_other_languages_are_read_alike(text, term, meaning, actor, targets):
    reading = read(text)
    assert reading.thing(term).summary.startswith(meaning)
    assert reading.targets() == targets
    assert reading.facts("MUST", "MUST_NOT") == [(actor, "MUST", term), (actor, "MUST_NOT", term)]


def test_a_language_with_no_known_words_is_read_by_its_structure():
    terms = "Laituri: Paikka laivalle.\n\nPoiju: Kelluva merkki.\n\nLuotsi: Laivan opas."
    rules = "".join(f"## 2.{n} Sääntö {n}\n\nLuotsi toimii kohdan 2.{n % 4 + 1} mukaan.\n\n" for n in range(1, 5))
    reading = read(f"## 1.1 Käsitteet\n\n{terms}\n\n{rules}")
    assert reading.thing("Poiju").summary == "Kelluva merkki."
    assert reading.targets() == ["2.2 Sääntö 2", "2.3 Sääntö 3", "2.4 Sääntö 4", "2.1 Sääntö 1"]


def test_pandocs_conversion_reads_as_well():
    text = standard("See 3GPP TS 23.888 \\[8\\], subclause 5.4 and annex A.", definitions=f"**Berth:** {MEANING}")
    text = text.replace("\t", " ").replace("[8] 3GPP", "\\[8\\] 3GPP").replace("## Annex", "######## Annex")
    reading = read(text)
    assert {"Berth", "User Equipment (UE)", "NR Node B (gNB)"} <= reading.names("Term")
    assert reading.targets()[:2] == ["3GPP TS 23.888", "5.4 of 3GPP TS 23.888"]
    assert "Annex A Tides" in reading.names("Section")
