import pytest
import sentencex
from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.splitting.sentences import MAX_SENTENCE, sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    ("joint", "expected"),
    [
        (" ", ["Mr. Kirwin met Dr. Lee.", "They talked, e.g. about Fig. 3 and v1.2 of it.", "Why?", "Nobody knows."]),
        (" ", ["J. R. R. Tolkien visited the U.S. Senate.", "So did I.", "Tom works at Acme Inc.", "He likes it."]),
        (" ", ["“Stop!” cried the boy.", "“Why?”", "She ran... and ran.", '"Go home."', "(He did.)", "The end."]),
        (" ", ["It was 1818.", "iPhones came later."]),
        (
            " ",
            ['"It points to the wreck.', 'We want it."', "Call os.Path now.", "**Bold.**", "Zoë \ud800 𠮷 ran.", "So."],
        ),
        ("", ["吾輩は猫である。", "「名前は？」", "まだ無い！"]),
        (
            "\r\n",
            ["It was on a dreary night that she came upon the Tin\r\nWoodman, who stood in the rain.", "He wept."],
        ),
        ("\n", ["The door was opened after a long wait by Mr.\nKirwin: he was pale."]),
        ("\n", ["# A title", "Some text", "- one item\n  that wraps", "- another", "1. First step", "2. Second step"]),
        ("\n", ["| a | b |", "|---|---|", "| c | d |", "after the table"]),
        ("\n", ["[2024-03-04T10:00:00Z] Ann: hello there", "[2024-03-04T10:00:09Z] bob: hi"]),
        ("\n", ["Ann: are you coming to the thing at the hall tonight", "Bob: yes"]),
        ("\n", ["Ann Lee", "Bob Stone", "Cy Young"]),
        ("\n\n", ["no full stop", "> a quotation that\n> goes on"]),
    ],
)
def test_text_divides_into_its_sentences(joint, expected):
    assert sentences(joint.join(expected)) == expected


def test_a_long_sentence_is_divided_at_its_pauses():
    parts = sentences("and so it went on and on; " * 100)
    assert len(parts) > 4
    assert all(part.endswith(";") for part in parts)


@pytest.mark.parametrize(("sentence", "joint"), [("猫である。", ""), ("“It was Mr. Lee.", " ")])
def test_the_library_reads_a_long_paragraph_in_bounded_windows_and_no_end_is_lost(monkeypatch, sentence, joint):
    read, segment = [], sentencex.segment
    monkeypatch.setattr(sentencex, "segment", lambda *given: read.append(len(given[1])) or segment(*given))
    text = joint.join([sentence] * 2000)
    assert sentences(text) == [sentence] * 2000
    assert max(read) <= 2 * MAX_SENTENCE and sum(read) < 1.1 * len(text)


FRAGMENTS = ["Mr.", "I", "A", "word", ".", "!", "。", "”", " ", "\n", "\r", "\x0c", "\xa0", "- ", "|", "1.", "x" * 350]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map("".join))
def test_spans_are_trimmed_bounded_and_lose_nothing(text):
    parts = sentences(text)
    assert all(part == part.strip() and 0 < len(part) <= MAX_SENTENCE for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
