import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.readings import read, standard
from vysol_assets.extractors.specs.genre import is_technical

MANUAL = "The `open()` call takes `path`, `max_depth` and `onClose`, and returns a `Handle`.\n\n" * 20


@pytest.mark.parametrize("text", [standard("The UE shall wait. " * 20), MANUAL])
def test_specifications_and_manuals_need_no_name_model(text):
    assert is_technical(text)
    assert read(text).found.mentions


@pytest.mark.parametrize(
    "text",
    [
        '"I shall go," said Mara, "and you shall stay." She took her coat. ' * 30,
        "NASA and the ESA launched the probe from Kourou in 1997, and the BBC covered it. " * 30,
        f"[2026-03-01T09:00:00Z] User: {MANUAL}",
        "",
    ],
)
def test_stories_articles_and_chats_do(text):
    assert not is_technical(text)


PIECES = [
    *standard("See [8], clause 4.2.").splitlines(),
    *"\n\n\t:|`*[](){}#",
    "{{a}}",
    "1.",
    "第3章",
    "İ",
    "MUST",
    "\f",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=60), st.sampled_from(["a.md", "a.txt"]), st.integers(0, 2000))
def test_any_text_and_any_prefix_can_be_read(pieces, file, length):
    read("\n".join(pieces)[:length], file)


def test_time_grows_in_step_with_odd_text():
    started = time.process_time()
    for piece in ("[", "A ", "1.", "a_", " ", "| a ", "clause 1, ", "**a", "(AB ", "shall ", "x:\n"):
        read(standard(piece * 4000, definitions=piece * 4000))
    assert time.process_time() - started < 10
