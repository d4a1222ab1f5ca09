import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.errors import VysolError
from vysol_assets.splitting import divide

any_text = st.lists(st.sampled_from(["word", " ", "\n", "\n\n", ". ", "猫", "e\u0301"]), max_size=60).map("".join)


def parts(text, size, fits=None):
    return [text[start:end] for start, end in divide(text, size, fits)]


def within_bytes(most):
    return most and (lambda part: len(part.encode()) <= most)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(any_text, any_text, st.integers(1, 50), st.none() | st.integers(3, 50))
def test_parts_rejoin_fit_and_outlast_appending(text, more, size, most):
    found = parts(text, size, within_bytes(most))
    assert "".join(found) == text
    assert all(len(part) <= size and (part or not text) for part in found)
    assert not most or all(map(within_bytes(most), found))
    assert parts(text + more, size, within_bytes(most))[: len(found) - 1] == found[:-1]


@pytest.mark.parametrize("text", ["", "a\n\nb\n\nc\n\nd"])
def test_text_that_fits_is_one_span(text):
    assert divide(text, 10) == divide(text, 10, lambda part: True) == [(0, len(text))]


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("aaa\n\n", "bbbbbbbb\nccc. "),
        ("aaa\n", "bbbbbbbb. ccc "),
        ("aa. " + "b" * 14 + " ", ""),
        ("aa. " + "b" * 16, ""),
        ("\n\n" + "b" * 18, ""),
        ("b" * 18, "👨‍👩‍👧"),
    ],
)
def test_blank_lines_come_first_then_newlines_then_a_cut_near_the_limit(first, rest):
    assert parts(first + rest + "z" * 30, 20)[0] == first


def test_the_costly_test_is_asked_only_a_few_times_a_part(paragraphs):
    asked = []
    found = parts("".join(paragraphs), 10_000, lambda part: asked.append(part) or len(part) <= 3000)
    assert len(asked) <= 7 * len(found)
    assert sum(map(len, found)) / len(found) > 0.6 * 3000


def test_an_edit_leaves_distant_parts_alone(paragraphs):
    text = "".join(paragraphs)
    before = set(parts(text, 5000))
    changed = [len(set(parts(text[:at] + "Added. " * 40 + text[at:], 5000)) - before) for at in range(0, 99_000, 1000)]
    assert len(before) > 20
    assert 1 <= sum(changed) / len(changed) <= 3, "always taking the last boundary changes five"


def test_a_test_that_accepts_nothing_is_an_error():
    with pytest.raises(VysolError, match="nothing_fits"):
        divide("text", 10, lambda part: False)


@pytest.mark.parametrize("size", [0, -1, True])
def test_the_size_must_be_positive(size):
    with pytest.raises(VysolError, match="bad_setting"):
        divide("text", size)
