from datetime import UTC, datetime
from itertools import accumulate, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.records import Span
from vysol_assets.splitting import load_counter


def day(number):
    return datetime(2025, 1, number, tzinfo=UTC) if number else None


def tiled(kind, pieces, labels=None, days=None):
    bounds = pairwise([0, *accumulate(map(len, pieces))])
    spans = [
        Span(kind, start, end, labels[n] if labels else "Ann", time=day(days[n]) if days else None)
        for n, (start, end) in enumerate(bounds)
    ]
    return "".join(pieces), f"{kind}s", spans


def test_messages_are_packed_whole_and_an_oversized_one_stands_alone(split):
    chunks = split(*tiled("message", ["aaa\n\n", "bbb\n\n", "c\n\n", "d" * 30, "e\n\n"]), chunk_size=10).chunks
    assert [chunk.text for chunk in chunks] == ["aaa\n\nbbb\n\n", "c\n\n", "d" * 30, "e\n\n"]
    assert [chunk.key for chunk in chunks] == ["k:c0", "k:c1", "k:c2", "k:c3"]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("ab 猫\n", max_size=30).map("Ann: {}\n\n".format), max_size=14),
    st.integers(1, 120),
    st.none() | st.integers(1, 50),
)
def test_appending_a_message_changes_at_most_the_last_chunk(texts, messages, size, max_tokens):
    before = []
    for count in range(len(messages) + 1):
        after = texts(*tiled("message", messages[:count]), chunk_size=size, max_tokens=max_tokens)
        assert after[: len(before[:-1])] == before[:-1]
        before = after
    for chunk in before:
        within = len(chunk) <= size and (not max_tokens or load_counter("cl100k_base")(chunk) <= max_tokens)
        assert chunk.startswith("Ann: ")
        assert within or chunk in messages


def test_a_token_limit_still_packs_messages(texts):
    assert texts(*tiled("message", ["Ann: hello\n\n"] * 6), max_tokens=13) == ["Ann: hello\n\n" * 3] * 2


def test_each_record_is_one_chunk_under_its_own_key(split):
    chunks = split(*tiled("record", ["a", "b" * 50, "c"], ["evidence:7", "", "evidence:9"]), chunk_size=10).chunks
    assert [(chunk.key, chunk.text) for chunk in chunks] == [
        ("evidence:7", "a"),
        ("k:c1", "b" * 50),
        ("evidence:9", "c"),
    ]


def test_a_chunk_takes_its_first_time_else_the_last_before_it_else_that_of_the_source(split):
    conversation = tiled("message", ["hello"] * 10, days=[0, 0, 0, 2, 3, 4, 0, 0, 6, 5])
    chunks = split(*conversation, reference_time=day(1), chunk_size=10).chunks
    assert [chunk.reference_time for chunk in chunks] == [day(1), day(2), day(3), day(4), day(6)]
    assert split(*conversation, chunk_size=10).chunks[0].reference_time is None
    assert split("prose", reference_time=day(9)).chunks[0].reference_time == day(9)


def test_text_beyond_the_spans_is_kept(texts):
    assert texts("aaabbb", "records", [Span("record", 0, 3)]) == ["aaa", "bbb"]
