import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.corpus import CORPUS, needs_corpus
from vysol_assets.records import Span

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
REFERENCE = MarkdownIt("commonmark").enable("table")
HEADER = "| name | value |\n|---|--:|\n"


def rows(count):
    return "".join(f"| row {n} | {n * n} |\n" for n in range(count))


def fence(lines, mark="```"):
    return f"{mark}py\n" + "".join(f"\t# note\xa0{n}\n\n" for n in range(lines)) + f"{mark}\n"


def words(count):
    return "word " * count + "\n\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# One\n## Two ##\n   ###\tC#\n####### no\n#no\n    # code", [(1, "One"), (2, "Two"), (3, "C#")]),
        ("# Last", [(1, "Last")]),
        ("One\n===\n\ntwo\nlines\n---\n", [(1, "One"), (2, "two lines")]),
        ("text\n\n---\n\n- item\n---\n> quote\n---\n\n    code\n---\n# A\n---\n", [(1, "A")]),
        (HEADER + rows(1) + "---\n", []),
        ("~~~\n# note\n```\n# note\n~~~\n# A\n", [(1, "A")]),
        ("````\n```\n# note\n```\n````\n# A\n", [(1, "A")]),
        ("- item\n\n  ```\n  # note\n  ```\n# A\n", [(1, "A")]),
        ("- ```sh\n  # note\n  ```\n# A\n", [(1, "A")]),
        ("1. ```\n   never closed\n# A\n", [(1, "A")]),
        ("> ```\n> never closed\n\n# A\n", [(1, "A")]),
        ("```\n``` no closer\n    ```\n# note\n", []),
        ("```code``` in a line\n# A\n", [(1, "A")]),
        ("    ```\n# A\n", [(1, "A")]),
        ("<!--\n# note\n-->\n<PRE>\n# note\n</pre>\n# A\n", [(1, "A")]),
        ("<table><tr><td>\n\n# A\n\n</td></tr></table>\n", [(1, "A")]),
        ("---\n# comment\ntitle: x\n---\n# A\n", [(1, "A")]),
        ("+++\n# comment\ntitle = 'x'\n+++\n# A\n", [(1, "A")]),
        ("---\n\n# A\n\n---\n", [(1, "A")]),
        ("# A\r\n\r\n```\r\n# note\r\n```\r\nB\r\n---\r\n", [(1, "A"), (2, "B")]),
    ],
)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_headings_are_told_from_their_look_alikes(split, mark, text, expected):
    assert [(span.level, span.label) for span in split(mark + text, "markdown").headings] == expected


def test_a_heading_span_covers_its_own_lines(split):
    text = "intro\n\n## A\n\n\nB\n=\ntext\n# C"
    assert [text[span.start : span.end] for span in split(text, "markdown").headings] == ["## A\n", "B\n=\n", "# C"]


def test_a_higher_heading_outranks_a_lower_one_and_that_a_paragraph(texts):
    low = "### Low\n\n" + words(4) + words(4) + words(30)
    assert texts(words(22) + "## High\n\n" + words(2) + low, "markdown", chunk_size=200)[0] == words(22)
    assert texts(words(22) + words(2) + low, "markdown", chunk_size=200)[0] == words(22) + words(2)


def test_small_sections_are_packed_together(texts):
    chunks = texts("".join(f"## Part {n}\n\n{words(3)}" for n in range(40)), "markdown", chunk_size=300)
    assert all(chunk.startswith("## ") and chunk.count("## ") >= 5 for chunk in chunks[:-1])


@pytest.mark.parametrize("lookback", [0, 10, 100])
@pytest.mark.parametrize("heading", ["# A\n\n## B\n\n", "Title\n-----\n"])
def test_a_heading_stays_with_its_text(texts, heading, lookback):
    for before in range(80, 200):
        chunks = texts("x" * before + "\n\n" + heading + words(80), "markdown", chunk_size=200, lookback=lookback)
        assert any(heading + "w" in chunk for chunk in chunks)


@pytest.mark.parametrize(
    "block",
    [
        fence(12),
        fence(12, "~~~~"),
        HEADER + rows(9),
        "> ```\n" + "> quoted code\n" * 11 + "> ```\n",
        "<table>\n" + "<tr><td>cell</td></tr>\n\n" * 6 + "</table>\n",
    ],
)
def test_a_block_that_fits_is_never_cut(texts, block):
    for before in range(45):
        chunks = texts(words(before) + "## Title\n\n" + block + "\n" + words(50), "markdown", chunk_size=200)
        assert any("## Title\n\n" + block in chunk for chunk in chunks)


def test_a_long_fence_is_cut_between_lines(split):
    chunks = split("# Code\n\n" + fence(90), "markdown", chunk_size=200).chunks
    assert len(chunks) > 5
    assert all(chunk.text.endswith("\n") and "note" in chunk.text and chunk.context == "Code" for chunk in chunks)


def test_later_pieces_of_a_table_carry_its_header_as_context_only(split):
    text = "# A\n\n## B\n\n" + HEADER + rows(60) + "\n" + words(70)
    first, *later, last = split(text, "markdown", chunk_size=200).chunks
    pieces = [chunk for chunk in later if chunk.text.startswith("| row")]
    assert HEADER + rows(1) in first.text
    assert len(pieces) >= 4
    assert all(chunk.context == "A > B\n" + HEADER.rstrip() and "name" not in chunk.text for chunk in pieces)
    assert all(chunk.text.endswith("\n") for chunk in pieces)
    assert (first.context, last.context) == ("A", "A > B")


def test_later_pieces_of_an_html_table_carry_its_header(split):
    header = "<table>\n<tr><th>name</th></tr>"
    text = header + "\n<tr><td>cell</td></tr>" * 30 + "\n</table>\n"
    assert {chunk.context for chunk in split(text, "markdown", chunk_size=200).chunks[1:]} == {"\n" + header}


def test_a_row_longer_than_the_lookback_stays_whole(texts):
    chunks = texts(HEADER + ("| a | b |\n| " + "long " * 36 + "| b |\n") * 5, "markdown", chunk_size=200)
    assert all(chunk.endswith("|\n") for chunk in chunks)


def test_context_is_the_heading_path_where_the_chunk_starts(split):
    text = "".join(f"{title}\n\n{words(30)}" for title in ["# A", "### B", "## C", "### D", "# E"])
    contexts = [chunk.context for chunk in split(text, "markdown", chunk_size=200).chunks]
    assert contexts == ["A", "A > B", "A > C", "A > C > D", "E"]


def test_context_is_bounded(split):
    titles = "".join("#" * level + " " + "title " * 500 + "\n\n" for level in range(1, 7))
    text = titles + "| wide " * 3000 + "|\n" + "|---" * 3000 + "|\n" + rows(900)
    assert 1900 < max(len(chunk.context) for chunk in split(text, "markdown").chunks) <= 2000


def test_a_padded_header_loses_its_padding_before_its_names(split):
    text = f"| {'name':600} | {'value':600} |\n|{'-' * 602}|{'-' * 602}|\n" + rows(900)
    assert split(text, "markdown").chunks[-1].context == "\n| name | value |\n|---|---|"


def test_headings_from_a_parser_bound_chunks_and_give_context(split):
    text = words(25) + "Chapter 1\n" + words(25) + "# not Markdown\n" + words(25)
    spans = [Span("heading", 127, 137, "Chapter 1", 1), Span("heading", 264, 264, "Not in the text", 2)]
    chunks, headings = split(text, "prose", [Span("page", 0, len(text), level=1), *spans[::-1]], chunk_size=200)
    assert headings == spans
    assert [(c.start, c.context) for c in chunks] == [(0, ""), (127, "Chapter 1"), (264, "Chapter 1 > Not in the text")]


@pytest.mark.parametrize(
    "unit", ["# a\n", "#", "`", "```a\n", "- ", "- a\n---\n", "|-", "| a | b |\n", "<!--\n", "<table>\n", "\n"]
)
def test_endless_repetition_gives_full_chunks(texts, unit):
    assert len(texts(HEADER + unit * (200_000 // len(unit)), "markdown")) <= 52


MARKS = ["\n", "\n", "\n\n", "# ", "#", "```", "~~~", "---", "===", "|", "- ", "> ", "    ", "\t", "\r", "text", "é"]
MARKS += ["<!--", "-->", "<table>", "</th></tr>", "</table>", "a: b", "\ufeff", "<ſcript>"]


@seeded
@given(st.lists(st.sampled_from(MARKS), max_size=80).map("".join), st.integers(1, 80), st.integers(0, 79))
def test_any_markup_rejoins_within_the_limit(split, text, size, lookback):
    result = split(text, "markdown", chunk_size=size, lookback=lookback % size)
    assert result == split(text, "markdown", chunk_size=size, lookback=lookback % size)
    assert all(0 <= span.start < span.end <= len(text) for span in result.headings)


def assert_agrees_with_commonmark(split, text, size):
    chunks, headings = split(text, "markdown", chunk_size=size)
    offsets = [0, *(index + 1 for index, character in enumerate(text) if character == "\n"), len(text)]
    spans = [(t.type, t.tag, offsets[t.map[0]], offsets[t.map[1]]) for t in REFERENCE.parse(text) if t.map]
    assert [(f"h{h.level}", h.start, h.end) for h in headings] == [s[1:] for s in spans if s[0] == "heading_open"]
    for kind, _, start, end in spans:
        for cut in (chunk.end for chunk in chunks if start < chunk.end < end and kind in ("fence", "table_open")):
            assert end - start > size
            assert text[cut - 1] == "\n" or text.find("\n", cut) - text.rfind("\n", 0, cut) > size


BLOCKS = ["# A\n", "### B ##\n", "\nC\n===\n", "\nD\n---\n", "\n---\n", words(3), words(30), "line\n", fence(2)]
BLOCKS += [fence(14), fence(3, "~~~"), f"````\n{fence(1)}````\n", f"\n{HEADER}{rows(2)}\n", f"\n{HEADER}{rows(20)}\n"]


@seeded
@given(st.lists(st.sampled_from(BLOCKS), max_size=14).map("".join), st.integers(20, 300))
def test_generated_documents_agree_with_commonmark(split, text, size):
    assert_agrees_with_commonmark(split, text, size)


@needs_corpus
@pytest.mark.parametrize("name", ["node-addon-api-object-wrap.md", "openapi-3.2.0.md", "rust-rfc-2094-nll.md"])
@pytest.mark.parametrize("size", [700, 4000])
def test_real_documents_agree_with_commonmark(split, name, size):
    assert_agrees_with_commonmark(split, (CORPUS / "md" / name).read_text(encoding="utf-8"), size)
