import pytest

import vysol_assets
from tests.pipeline import WORLD, prose
from tests.searching import found, search, searchable
from vysol_assets.retrieval.addresses import addresses

NOVEL = "".join(
    f"CHAPTER {numeral}\n\n{prose(n, 2)}Marta Quill met {guest} in Oslo.\n\n"
    for n, (numeral, guest) in enumerate([("I", "Tobias Wren"), ("II", "Ilse Marrow"), ("III", "Odile Finch")])
)


def spec(name, other):
    titles = {
        "1": "Scope",
        "4": "Timers",
        "4.3": "General",
        "4.3.1": "Start",
        "4.3.2": "Stop",
        "5": "Errors",
        "5.1": "General",
    }
    cite = f"See section 4.3.2 of {other}, and subclause 4.3.2."
    return "".join(
        f"## {n}\t{title}\n\n{cite if n == '1' else f'Clause text of {name}, {title}.'}\n\n"
        for n, title in titles.items()
    )


@pytest.fixture
def specs(catalog, write):
    files = write("rfc7001.md", spec("one", "RFC 7002")), write("24501-h90.md", spec("two", "RFC 7001"))
    searchable(catalog, *files, extractor="none")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("what does subclause 4.2A.1 say", ["4.2a.1"]),
        ("§7.2 and Annex C", ["7.2", "c"]),
        ("Book II, chapter twenty-one", ["book 2", "21"]),
        ("第十二章", ["12"]),
        ("5.4", ["5.4"]),
        ("the letter I wrote about Python 3.12", []),
    ],
)
def test_addresses_are_read_as_people_write_them(text, keys):
    assert [address.key for address in addresses(text)] == keys


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_an_address_goes_to_its_section_in_the_document_that_is_named(catalog, specs, mode):
    assert {result.section for result in search(catalog, "subclause 4.3.2", mode=mode)[:2]} == {
        "4 Timers > 4.3 General > 4.3.2 Stop"
    }
    assert "of one, Stop" in found(catalog, "What does section 4.3.2 of RFC 7001 say?", mode=mode)[0]
    assert "of two, Stop" in found(catalog, "TS 24.501 clause 4.3.2", mode=mode)[0]
    with pytest.warns(UserWarning, match="no such section of 3GPP TS 38.331"):
        vysol_assets.search("TS 38.331 clause 4.3.2", WORLD, mode=mode)


def test_a_section_is_read_by_its_number_or_title(specs, vysol):
    def read(*flags, status=0):
        return vysol("read", "rfc7001.md", "--world", WORLD, "--json", *flags, status=status)

    whole = read().row["text"]
    assert whole == spec("one", "RFC 7002")
    for name in ("4.3", "section 4.3", "4.3 general", "Timers > General"):
        row = read("--section", name).row
        assert row["text"] == whole[row["start"] : row["end"]] == whole[whole.index("## 4.3\t") : whole.index("## 5\t")]
    assert len(read("--section", "General").rows) == 2
    assert read("--start", 3, "--end", 10).row["text"] == whole[3:10]
    assert [row["number"] for row in read("--outline", "--until", "1:4.3.1").rows] == ["1", "4", "4.3", "4.3.1"]
    assert read("--section", "4.9", status=2).row["code"] == "no_such_section"
    assert read("--section", "5", "--until", "1:clause 4", status=2).row["code"] == "no_such_section"
    assert read("--start", -1, status=2).row["code"] == "no_such_span"
    assert read("--until", "clause 4", status=2).row["code"] == "bad_bound"  # both books have one


@pytest.mark.parametrize("chunk_size", [300, 4000])
def test_a_chapter_of_plain_text_is_an_address_a_filter_and_a_bound(catalog, write, vysol, chunk_size):
    searchable(catalog, write("a.txt", NOVEL), splitter={"chunk_size": chunk_size})
    opening = found(catalog, "chapter 2", limit=2)
    assert opening[0].startswith("CHAPTER II") and NOVEL.index(opening[0]) < NOVEL.index(opening[1])
    assert set(vysol_assets.search("Oslo", WORLD, section="chapter two").section) == {"CHAPTER II"}
    for mode in ("hybrid", "graph"):
        seen = " ".join(
            vysol_assets.search("Whom did Marta Quill meet?", WORLD, mode=mode, until="chapter 2", context=3).text
        )
        assert "Ilse Marrow" in seen and "Odile" not in seen and "III" not in seen
    assert set(vysol_assets.entities(WORLD, until="1:chapter 1").name) == {"Marta Quill", "Tobias Wren", "Oslo"}
    assert (
        vysol("read", 1, "--until", "Chapter II", "--world", WORLD, "--json").row["text"]
        == NOVEL.partition("CHAPTER III")[0]
    )
    assert (
        vysol("search", "Oslo", "--section", "chapter 9", "--world", WORLD, "--json", status=2).row["code"]
        == "no_such_section"
    )


def test_an_annex_answers_to_its_letter_though_that_is_a_numeral(catalog, write):
    text = "".join(f"## Annex {letter} (normative):\tCodes\n\nCodes of kind {letter}.\n\n" for letter in "BCD")
    searchable(catalog, write("a.md", text), extractor="none")
    assert [result.text[-2] for result in search(catalog, "codes", section=("C",))] == ["C"]
