import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.defs.audit import windows, wording
from vysol_assets.defs.audit.escapes import readings
from vysol_assets.defs.audit.phrases import shared_phrases
from vysol_assets.defs.audit.windows import shared_windows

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
    monkeypatch.setattr(windows, "_BATCH", 100)
    text = " ".join(map(str, range(100)))
    for start in range(len(text) - 63):
        logs = [f"<{text[start : start + 64]}>", f"<{text[start : start + 63]}>"]
        assert shared_windows(logs, [(0, "x" * 67), (7, text)]) == {(7, 0)}


def test_a_window_does_not_run_from_one_text_into_the_next():
    assert shared_windows(["a" * 32 + "b" * 32], enumerate(["a" * 64, "b" * 64])) == set()


def test_a_million_equal_characters_are_told_from_a_near_miss():
    logs = [("=" * 63 + " ") * 10_000, "=" * 1_000_000]
    assert shared_windows(logs, [(0, "=" * 1_000_000)]) == {(0, 1)}


@pytest.mark.parametrize("padding", [0, 300_000])
def test_names_are_found_inside_words_unless_tiny_or_part_of_a_world_name(padding):
    log = "." * padding + "read xchapter-one.mdx, a, 12 of my-notes and oz.txt"
    names = ["chapter-one.md", "a", "1", "re", "notes", "oz.txt", "absent.md", ""]
    assert shared_phrases([log], names, ["my-notes", "oz"]) == {("chapter-one.md", 0), ("a", 0), ("oz.txt", 0)}


@pytest.mark.parametrize(
    "escape", [repr, ascii, json.dumps, quote, lambda text: repr(text.encode()), lambda text: repr(json.dumps(text))]
)
@settings(seeded, max_examples=30)
@given(st.text(st.sampled_from("ab\\nu\"'\n\r\t\0\x85é/東\u2028\U0001f600")))
def test_escaped_text_is_read_back(escape, text):
    assert any(text in reading for reading in readings(escape(text)))


def test_a_problem_is_known_from_its_source_file_without_an_import(tmp_path, monkeypatch):
    (tmp_path / "lazy.py").write_text(
        'LATE = Problem(\n    "late", "It is " "late.",\n    "Go \\"home\\".", Kind.INPUT\n)\n'
    )
    monkeypatch.setattr(wording, "_PACKAGE", tmp_path)
    assert wording._source_wording.__wrapped__().problems == {("late", "It is late.", 'Go "home".')}
