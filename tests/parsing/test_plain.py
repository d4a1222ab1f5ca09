from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import read
from vysol_assets.parsing.document import clean_text

PAYLOAD = "iVBORw0KGgo" * 8
MARKDOWN = (
    "---\ntitle: 'Zoë''s notes'\ndate: 2024-03-01\n---\n\n# One\n\nFirst.\n\n```\n\tif\xa0x:  \n```\n\n## Two\n\nLast."
)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.MD", MARKDOWN.encode()),
        ("a.md", MARKDOWN.encode("utf-8-sig")),
        ("a.md", MARKDOWN.replace("\n", "\r\n").encode("utf-16")),
        ("a.markdown", MARKDOWN.replace("\n", "\r").encode("cp1252")),
    ],
)
def test_markdown_as_people_save_it_gives_the_same_source(write, name, data):
    source = read(write(name, data))
    assert source == read(write("clean.md", MARKDOWN))
    assert (source.text, source.layout) == (MARKDOWN, "markdown")
    assert (source.grouping.session, source.reference_time) == ("Zoë's notes", datetime(2024, 3, 1, tzinfo=UTC))


def test_a_date_with_two_meanings_is_passed_over(write):
    assert read(write("a.md", "---\ndate: 01/02/2024\n---\nText")).reference_time is None


def test_a_large_inline_image_leaves_its_alt_text_and_is_counted(write):
    source = read(write("a.md", f"Before. ![A map](data:image/png;base64,{'QUJD' * 500_000}) After."))
    assert source.text == "Before. ![A map](data:image/png;base64,[omitted]) After."
    assert source.omitted == {"data_uri": 1}


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (f'<img src="DATA:image/png;BASE64,{PAYLOAD}==">', '<img src="DATA:image/png;BASE64,[omitted]">'),
        (f"(data:image/png;base64,{PAYLOAD}\n{PAYLOAD}\nQUJD) next", "(data:image/png;base64,[omitted]) next"),
        (f"[a]: data:image/png;base64,{PAYLOAD}\nNext line", "[a]: data:image/png;base64,[omitted]\nNext line"),
        ("(data:image/svg+xml,<svg a='1 2'></svg>) next", "(data:image/svg+xml,[omitted]) next"),
    ],
)
def test_a_payload_ends_where_the_text_goes_on(text, cleaned):
    assert clean_text(text) == (cleaned, {"data_uri": 1})


@pytest.mark.parametrize("text", ["The data: 1, 2", "metadata:a/b;base64,QUJD", "data:text/plain,hello", "data:,x"])
def test_what_only_looks_like_a_payload_is_kept(text):
    assert clean_text(text) == (text, {})


def test_nul_and_lone_surrogates_are_replaced_and_counted(write):
    source = read(write("a.txt", "One \0 and two \ud800 in a line of text.".encode("utf-16", "surrogatepass")))
    assert source.text == "One \ufffd and two \ufffd in a line of text."
    assert source.omitted == {"nul": 1, "lone_surrogate": 1}


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(["data:", "image/png", ";base64,", PAYLOAD, "\0", "\ud83d", "\ude00", *"é )\n,="])))
def test_cleaning_gives_storable_text_and_counts_every_change(pieces):
    text = "".join(pieces)
    cleaned, counts = clean_text(text)
    assert b"\0" not in cleaned.encode()
    assert cleaned.count("\ufffd") == counts.get("nul", 0) + counts.get("lone_surrogate", 0)
    assert cleaned.count("[omitted]") == counts.get("data_uri", 0)
    assert counts or cleaned.encode("utf-16") == text.encode("utf-16", "surrogatepass")


def test_a_log_that_a_crash_padded_with_nul_is_still_text(write):
    source = read(write("app.log", "Started up.\n" + "\0" * 512 + "Started again.\n"))
    assert (source.text.replace("\ufffd", ""), source.omitted) == ("Started up.\nStarted again.\n", {"nul": 512})
