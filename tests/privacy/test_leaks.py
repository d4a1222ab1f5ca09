import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.privacy import leaks
from vysol_assets.privacy.leaks import readings, shared_names, shared_windows
from vysol_assets.privacy.wording import Wording

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)
# Long runs of few characters, two of which share a low byte, make near misses common.
repetitive = st.lists(st.tuples(st.sampled_from("=\u013d \U0001f600\udc80"), st.integers(1, 70)), max_size=6).map(
    lambda runs: "".join(character * count for character, count in runs)
)


@seeded
@given(st.lists(repetitive, max_size=3), st.lists(repetitive, max_size=4))
def test_the_search_agrees_with_trying_every_window(logs, texts):
    expected = {
        (text_number, log_number)
        for text_number, text in enumerate(texts)
        for log_number, log in enumerate(logs)
        if any(text[start : start + 64] in log for start in range(len(text) - 63))
    }
    assert shared_windows(logs, enumerate(texts)) == expected


def test_64_characters_are_found_at_every_offset_and_63_at_none(monkeypatch):
    monkeypatch.setattr(leaks, "_PIECE", 100)
    text = " ".join(map(str, range(100)))
    for start in range(len(text) - 63):
        logs = [f"<{text[start : start + 64]}>", f"<{text[start : start + 63]}>"]
        assert shared_windows(logs, [(0, "x" * 67), (7, text)]) == {(7, 0)}


def test_a_window_does_not_run_from_one_text_into_the_next():
    assert shared_windows(["a" * 32 + "b" * 32], enumerate(["a" * 64, "b" * 64])) == set()


def test_a_million_equal_characters_are_told_from_a_near_miss():
    logs = [("=" * 63 + " ") * 10_000, "=" * 1_000_000]
    assert shared_windows(logs, [(0, "=" * 1_000_000)]) == {(0, 1)}


def test_names_are_found_inside_words_unless_tiny_or_part_of_a_world_name():
    log = "read xchapter-one.mdx, a, 12 of my-notes and oz.txt"
    names = ["chapter-one.md", "a", "1", "re", "notes", "oz.txt", "absent.md", ""]
    assert shared_names([log], names, ["my-notes", "oz"]) == {("chapter-one.md", 0), ("a", 0), ("oz.txt", 0)}


@pytest.mark.parametrize(
    "escape", [repr, ascii, json.dumps, quote, lambda text: repr(text.encode()), lambda text: repr(json.dumps(text))]
)
@settings(seeded, max_examples=30)
@given(st.text(st.sampled_from("ab\\nu\"'\n\r\t\0\x85é/東\u2028\U0001f600")))
def test_escaped_text_is_read_back(escape, text):
    assert any(text in reading for reading in readings(escape(text)))


@pytest.mark.parametrize(
    ("line", "is_wording"),
    [
        ("Zebra ferry 12 is late at my-world.", True),
        ("Zebra ferry 12 is late at Quayside.", False),
        ("Zebra ferry", True),
        ("Zebra", False),
        ("Zebra 12", False),
        ("ferry is late", False),
    ],
)
def test_wording_is_known_from_a_source_file_without_an_import(tmp_path, line, is_wording):
    (tmp_path / "lazy.py").write_text('LATE = (\n    "Zebra "\n    f"ferry {number} is late at %s."\n)\nNAME = "Zebra"')
    assert Wording([tmp_path], ["my-world"]).rest_of(line) == (None if is_wording else line)
