import random
from collections import Counter
from itertools import accumulate
from statistics import mean

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import CORPUS, needs_corpus
from vysol_assets.errors import VysolError
from vysol_assets.splitting import cut_points

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
GRAPHEMES = [
    "a",
    "e\u0301\u0323",
    "👨‍👩‍👧‍👦",
    "🇩🇪",
    "🇫🇷",
    "👍🏽",
    "𠮷",
    "葛\U000e0100",
    "\u1100\u1161\u11a8",
    "1\ufe0f\u20e3",
]
PIECES = [*GRAPHEMES, "word", " ", "\t", "\xa0", "\n", "\n\n", "\r\n", " \n", ". ", "。", "」", "\ud800", "\0"]
any_text = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)


@seeded
@given(any_text, st.integers(1, 60), st.integers(0, 59), st.integers(0, 90))
def test_chunks_rejoin_keep_the_limit_and_repeat(split, text, size, lookback, overlap):
    choice = {"chunk_size": size, "lookback": lookback % size, "overlap": overlap}
    chunks = split(text, **choice).chunks
    assert chunks == split(text, **choice).chunks
    assert [chunk.end for chunk in chunks] == cut_points(text, size, lookback % size)


@seeded
@given(any_text, any_text, st.integers(1, 60))
def test_appending_changes_only_the_last_chunk(text, more, size):
    settled = cut_points(text, size, size // 2)[:-1]
    assert cut_points(text + more, size, size // 2)[: len(settled)] == settled


@seeded
@given(st.lists(st.sampled_from([*GRAPHEMES, " \u0301", "\r\n", "。\ufe0f"]), max_size=40), st.integers(7, 30))
def test_no_cut_falls_inside_a_grapheme_that_fits(pieces, size):
    text = "".join(pieces)
    assert set(cut_points(text, size, size // 2)) <= set(accumulate(map(len, regex.findall(r"\X", text))))


def test_a_grapheme_over_the_limit_is_cut_at_the_limit():
    assert cut_points("e" + "\u0301" * 9, 4, 2) == [4, 8, 10]


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("aaaa\n\n", "b\nc. d e"),
        ("aaaa\n \t\n", "b\nc. d e"),
        ("aaaa\n\n\n\n", "b\nc. d e"),
        ("aaaa\r\n\r\n", "b\nc. d e"),
        ("aaaa\n", "bb. c d e"),
        ("aaaa. ", "b c d e"),
        ("“aaa?” ", "b c d e"),
        ("aaaa. ", "Mr. B c d"),
        ("吾輩は猫である。", "名 前 は"),
        ("「猫である！？」", "名 前 は"),
        ("aaaa.b ", "c\xa0d"),
        ("a" * 16, ""),
    ],
)
def test_the_best_boundary_wins_and_its_separator_stays_behind(texts, first, rest):
    assert texts(first + rest + "z" * 20, chunk_size=16, lookback=12)[0] == first


def test_a_closing_quote_is_not_parted_from_its_sentence(texts):
    assert texts("猫だ。「名前はない。」と言う", chunk_size=10, lookback=9)[0] == "猫だ。"


def test_the_lookback_includes_its_ends_and_nothing_before():
    assert cut_points("aaaa\n\n" + "b" * 8, 10, 4)[0] == 6
    assert cut_points("aaa\n\n" + "b" * 8, 10, 4)[0] == 10
    assert cut_points("aaaaaa b\n\n" + "b" * 8, 10, 4)[0] == 10


def test_short_text_is_one_chunk_and_empty_text_is_none(texts):
    assert texts("one\n\ntwo", chunk_size=8) == ["one\n\ntwo"]
    assert texts("") == cut_points("", 10, 5) == []


def test_identical_chunks_have_their_own_keys_and_offsets(split):
    chunks = split("The lamp is lit. " * 50, chunk_size=40).chunks
    assert {chunk.text for chunk in chunks} == {"The lamp is lit. " * 2}
    assert [(chunk.key, chunk.start) for chunk in chunks] == [(f"k:c{n}", 34 * n) for n in range(25)]


@pytest.mark.parametrize("unit", ["a", "\n", " ", ".", "。", "\u0301", "🇩", "👨\u200d"])
def test_a_million_of_one_thing_gives_full_chunks(texts, unit):
    assert len(texts(unit * (1_000_000 // len(unit)))) == 250


@pytest.mark.parametrize(("size", "lookback"), [(0, 0), (True, 0), (10, 10), (10, -1), (10, False)])
def test_bad_sizes_are_refused(size, lookback):
    with pytest.raises(VysolError, match="bad_setting"):
        cut_points("text", size, lookback)


def changed_by_an_edit(texts, text, layout):
    before = Counter(texts(text, layout))
    places = random.Random(0).choices(range(len(text)), k=80)
    edited = (text[:at] + "Words put in. " * 21 + "Added." + text[at:] for at in places)
    return mean((Counter(texts(other, layout)) - before).total() for other in edited)


def test_an_edit_disturbs_only_its_neighbourhood(texts, paragraphs):
    assert 1 <= changed_by_an_edit(texts, "".join(paragraphs), "prose") <= 2


@needs_corpus
@pytest.mark.parametrize(
    "name",
    [
        "txt/frankenstein-utf8-bom-crlf.txt",
        "txt/wagahai-ja-utf8-crlf.txt",
        "md/node-addon-api-object-wrap.md",
        "md/openapi-3.2.0.md",
        "md/rust-rfc-2094-nll.md",
    ],
)
def test_real_files_give_full_chunks_that_survive_edits(texts, name):
    text = (CORPUS / name).read_text(encoding="utf-8-sig")
    layout, fill = ("markdown", 0.7) if name.endswith(".md") else ("prose", 0.72)
    assert mean(map(len, texts(text, layout))) >= fill * 4000
    assert changed_by_an_edit(texts, text, layout) <= 2
