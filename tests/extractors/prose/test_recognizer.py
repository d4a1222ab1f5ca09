import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import CORPUS, needs_corpus
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.prose.recognizer import load_recognizer
from vysol_assets.models.onnx.runtime import Model


def mentions(text):
    return load_recognizer().names(text)


def names(text):
    return [mention.text for mention in mentions(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Then Dorothy and Toto met the Tin Woodman.", ["Dorothy", "Toto", "Tin Woodman"]),
        ("The Wicked Witch of the West hated Dorothy’s dog.", ["Wicked Witch of the West", "Dorothy"]),
        ("Mr. Kirwin spoke to Zoë about the Tin\r\nWoodman.", ["Mr. Kirwin", "Zoë", "Tin Woodman"]),
        ("He wrote to Zoe\u0308 and to Don Quixote. Don’t ask.", ["Zoë", "Don Quixote"]),
        ("In Kansas Dorothy lived with Aunt Em.", ["Kansas", "Dorothy", "Aunt Em"]),
        ("Meanwhile Clerval had met Dorothy of Kansas.", ["Clerval", "Dorothy", "Kansas"]),
        ("Captain Mara Venn took a train from King's Cross.", ["Captain Mara Venn", "King's Cross"]),
        ("Ask Ludwig van Beethoven or J. R. R. Tolkien.", ["Ludwig van Beethoven", "J. R. R. Tolkien"]),
        ("We met **Jean-Luc O'Brien**'s team in [Oslo](https://example.org/Bergen).", ["Jean-Luc O'Brien", "Oslo"]),
        ("She moved to Stratford-upon-Avon with a non-English cook.", ["Stratford-upon-Avon", "English"]),
        ("They bowed to the Queen, and the Queen frowned.", ["Queen", "Queen"]),
        ("[2024-03-04T10:00:00Z] Priya: hi\n[2024-03-04T10:00:05Z] System: hello", ["Priya"]),
        ("Use Redis here. Install Docker first. Invite Maria Lopez.", ["Redis", "Docker", "Maria Lopez"]),
        ("The client MUST retry, and MAY stop. See Section 4.", []),
    ],
)
def test_names_are_whole_and_separate(text, expected):
    assert names(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Ask Maria.\n\n```python\n# Written by John Smith in London\n```\n\nOr ask Peter.",
        "Ask Maria for it:\n```\n\nJohn Smith\n```\nOr ask Peter about `John Smith`.",
        "// John Smith wrote this\n```\n\nAsk Maria or Peter.",
        "// John Smith wrote this\n```\nAsk Maria or Peter.\n```c\n// John Smith",
        "Ask Maria.\n\n````md\n```\nJohn Smith\n```\n````\nOr ask Peter.",
        "[2024-03-04T10:00:00Z] Maria: ```sql\n-- by John Smith\n[2024-03-04T10:01:00Z] Peter: thanks",
        "Ask Maria.\n\n~~~\n\nOr ask Peter.\n\n~~~\n",
    ],
)
def test_code_is_not_read_even_when_the_text_begins_or_ends_inside_it(text):
    assert names(text) == ["Maria", "Peter"]


def test_mentions_have_kinds_and_code_point_offsets():
    text = "🙂 Nothing here. 𝒜 note: Angela Merkel visited Siemens in Munich. “Go,” said the Hatter."
    assert [(text[m.start : m.end], m.kind) for m in mentions(text)] == [
        ("Angela Merkel", "Person"),
        ("Siemens", "Organization"),
        ("Munich", "Location"),
        ("Hatter", "Person"),
    ]


def test_a_long_text_with_no_full_stop_is_read_to_its_end():
    assert names("and then we walked with Anna a little further " * 300 + "to see Peter") == ["Anna"] * 300 + ["Peter"]


def test_words_of_many_pieces_do_not_overflow_the_model():
    text = " ".join(f"Qx{number}zj7k" for number in range(70)) + " and at last we saw Peter."
    assert names(text)[-1] == "Peter"


@pytest.mark.parametrize("text", ["", "吾輩は猫である。" * 100, "all in lower case", "It rained. Then I left."])
def test_text_that_can_hold_no_name_never_reaches_the_model(text, monkeypatch):
    monkeypatch.setattr(Model, "run", lambda *_: pytest.fail("the model was run"))
    assert mentions(text) == []


def test_nine_in_ten_labelled_names_are_found_and_nine_in_ten_found_are_right():
    wanted, found = set(), set()
    for line in Path(__file__).with_name("labelled_names.txt").read_text(encoding="utf-8").splitlines()[1:]:
        wanted |= {(line, name) for name in re.findall(r"\{(.*?)\}", line)}
        found |= {(line, name) for name in names(re.sub("[{}]", "", line))}
    assert len(wanted & found) >= 0.9 * max(len(wanted), len(found)) > 40


FRAGMENTS = ["Anna", "Mr.", " of ", "Oslo", "'s", " ", "\n", "\n```\n", "`", "*", "](x)", ".", "\x00", "\ud800", "İ"]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), min_size=5, max_size=20).map("".join))
def test_any_text_gives_ordered_mentions_inside_it(text):
    found = mentions(text)
    assert found == mentions(text)
    edges = [0, *(edge for mention in found for edge in mention[:2]), len(text)]
    assert edges == sorted(edges)
    assert all(name_key(mention.text).strip() for mention in found)


@needs_corpus
def test_the_people_and_places_of_a_real_book_are_found():
    book = (CORPUS / "txt" / "frankenstein-utf8-bom-crlf.txt").read_bytes().decode("utf-8-sig")
    assert {"Elizabeth Lavenza", "Henry Clerval", "Geneva", "Cornelius Agrippa"} <= set(names(book[40_000:60_000]))
