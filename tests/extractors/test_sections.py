import pytest

from tests.readings import document, standard
from vysol_assets.extractors.sections import find_sections

BODY = "The ferry left at dawn, and nobody on the quay had a word to say about it. " * 3


def outline(text, file="a.md"):
    return [(section.level, section.number, section.title) for section in find_sections(document(text, file))]


@pytest.mark.parametrize(
    ("heading", "number", "title"),
    [
        ("4.2A\tMooring lines", "4.2A", "Mooring lines"),
        ("5.4EChannel raster", "5.4E", "Channel raster"),
        ("Annex B (informative): Tides", "Annex B", "Tides"),
        ("Chapter 10. The **Iron** Wreck {#wreck}", "Chapter 10", "The Iron Wreck"),
        ("第3章 用語", "第3章", "用語"),
        ("§ 5 Haftung", "§ 5", "Haftung"),
        ("[The `snake_case` field](#x)", "", "The snake_case field"),
        ("5G System", "", "5G System"),
        ("10 Downing Street", "", "10 Downing Street"),
        ("Part of the crew", "", "Part of the crew"),
    ],
)
def test_a_heading_gives_its_number_and_its_plain_title(heading, number, title):
    assert outline(f"# {heading}\n\nText.\n") == [(1, number, title)]


def test_clauses_of_one_markup_level_nest_by_their_numbers():
    sections = {section.number: section for section in find_sections(document(standard("4.1.1\tDeep\n\nText.")))}
    assert sections["4.2A"].path == "4 Procedures > 4.2A Mooring"
    assert sections["4.1.1"].path == "4 Procedures > 4.1 General > 4.1.1 Deep"
    assert sections["4"].end == sections["Annex A"].start


def test_a_kramdown_rfc_is_numbered_as_it_will_be_published():
    text = (
        "---\ntitle: T\nauthor:\n  -\n--- abstract\n\nShort.\n\n--- middle\n\n# One\n\n## Inner {#in}\n\n# Two\n\n"
        '--- back\n\n# Extra\n\n## More\n\n# Thanks\n{: numbered="false"}\n'
    )
    assert [number for _, number, _ in outline(text)] == ["1", "1.1", "2", "Appendix A", "A.1", ""]


def test_plain_text_has_its_chapters_but_not_its_table_of_contents():
    titles = ["Letter 1", "Chapter 1", "Chapter 2"]
    text = "CONTENTS\n\n" + "\n\n".join(titles) + "".join(f"\n\n{title}\n\n{BODY}" for title in titles)
    sections = find_sections(document(text, "a.txt"))
    assert [section.number for section in sections] == titles
    assert all(BODY in text[section.start : section.end] for section in sections)


def test_a_plain_text_rfc_has_its_numbered_headings_and_no_list_items():
    titles = ["1.  Introduction", "1.1.  Terms", "2.  Frames", "Appendix A.  Samples", "A.1.  First"]
    contents = "".join(f"   {title} . . . . . {page}\n" for page, title in enumerate(titles))
    text = contents + "".join(f"\n{title}\n\n   {BODY}\n\n   3.  An item\n" for title in titles)
    assert outline(text, "a.txt") == [
        (1, "1", "Introduction"),
        (2, "1.1", "Terms"),
        (1, "2", "Frames"),
        (1, "Appendix A", "Samples"),
        (2, "A.1", "First"),
    ]


@pytest.mark.parametrize("text", ["1. Eggs\n\n2. Milk\n\n3. Flour\n", f"{BODY}\n\nChapter 3 was the best of them.\n"])
def test_lists_and_sentences_are_no_headings(text):
    assert outline(text, "a.txt") == []
