import csv
import json
import re

import pytest

from tests.corpus import CORPUS, needs_corpus
from tests.documents import read, read_all, refusal

pytestmark = needs_corpus

CASES = CORPUS.parent / "cases"


def phrases():
    if not CORPUS.is_dir():
        return []
    with (CORPUS / "SOURCES.tsv").open(encoding="utf-8") as table:
        rows = list(csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    return [(row[0], row[4]) for row in rows if not row[0].startswith("transcripts/")]


@pytest.mark.parametrize(("name", "phrase"), phrases())
def test_each_document_gives_its_phrase_or_its_cause(name, phrase):
    if "image-only" in phrase:
        assert "We scrouched down and laid still." in read(CORPUS / name).text
    elif phrase.startswith("REJECT"):
        assert refusal(CORPUS / name).code == "encrypted_file"
    else:
        assert phrase in re.sub(r"[\s|]+", " ", read(CORPUS / name).text)


def cases():
    listed = CASES / "cases.jsonl"
    found = map(json.loads, listed.read_text().splitlines()) if listed.exists() else ()
    return [case for case in found if not case["path"].startswith("transcripts/")]


@pytest.mark.parametrize("case", cases(), ids=lambda case: case["path"])
def test_each_case_is_read_rightly(case):
    text = " ".join(word for source in read_all(CASES / case["path"]) for word in source.text.split())
    assert [pattern for pattern in case["has"] if not re.search(pattern, text)] == []
    assert [pattern for pattern in case["lacks"] if re.search(pattern, text)] == []


def test_a_book_has_a_span_for_each_page_and_chapter():
    spans = read(CORPUS / "pdf/alice-69p.pdf").spans
    assert [span.level for span in spans if span.kind == "page"] == list(range(1, 70))
    assert sum(span.label.startswith("CHAPTER") for span in spans) == 12


def test_the_cells_of_a_dense_table_add_up_to_their_row_s_total():
    rows = [line.split("\t") for line in read(CORPUS / "pdf/nics-table-1p.pdf").text.splitlines()]
    for state in ("Alabama", "Guam", "Hawaii", "Wyoming"):
        *cells, total = [int(cell.replace(",", "") or 0) for row in rows if row[0] == state for cell in row[1:]]
        assert sum(cells) == total


@pytest.mark.parametrize(
    ("name", "encodings"),
    [
        ("txt/frankenstein-utf8-bom-crlf.txt", ["cp1252", "latin-1", "utf-16-be"]),
        ("txt/wagahai-ja-utf8-crlf.txt", ["shift_jis", "euc_jp", "gb18030", "utf-16-le", "utf-32-be"]),
    ],
)
def test_a_whole_book_survives_other_encodings(write, name, encodings):
    text = read(CORPUS / name).text
    for encoding in encodings:
        data = text.encode(encoding, "ignore")
        is_same = read(write("a.txt", data)).text == data.decode(encoding)  # apart, or a failure would diff two books
        assert is_same, encoding
