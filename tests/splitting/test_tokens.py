import json
import subprocess
import sys
import threading
from statistics import mean

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

from vysol_assets.errors import VysolError
from vysol_assets.splitting import counters, load_counter
from vysol_assets.splitting.prose import prose_ends
from vysol_assets.splitting.windows import TokenWindow

PIECES = [
    "international",
    "ly",
    " ",
    "\n",
    "\n\n",
    "# ",
    "```\n",
    ". ",
    "猫",
    "𠮷",
    "👨‍👩‍👧",
    "<|endoftext|>",
    "-" * 40,
]


@pytest.fixture(scope="module")
def count(split):
    encoding = tiktoken.get_encoding("cl100k_base")
    return lambda text: len(encoding.encode(text, disallowed_special=()))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES), max_size=70).map("".join),
    st.sampled_from(["prose", "markdown"]),
    st.integers(4, 60),
    st.none() | st.integers(1, 200),
)
def test_both_limits_hold_together_with_overlap(texts, count, text, layout, max_tokens, size):
    chunks = texts(text, layout, max_tokens=max_tokens, chunk_size=size, overlap=7)
    assert all(count(chunk) <= max_tokens for chunk in chunks)


def test_special_token_text_is_counted_and_kept_as_ordinary_text(texts):
    assert load_counter("cl100k_base")("<|endoftext|>") == 7
    assert texts("<|endoftext|>", max_tokens=7) == ["<|endoftext|>"]


def test_han_text_keeps_the_limit_and_ends_at_sentences(texts, count):
    text = "".join(chr(0x4E00 + n * 7) + ("。！？"[n % 3] if n % 19 == 18 else "") for n in range(2900)) * 2
    chunks = texts(text, max_tokens=200)
    assert all(count(chunk) <= 200 and chunk[-1] in "。！？" for chunk in chunks[:-1])
    assert mean(map(count, chunks)) > 130, "the lookback must shrink with the window"


def test_text_that_just_fits_is_one_chunk(texts, count, paragraphs):
    for paragraph in paragraphs[:60]:
        assert texts(paragraph, max_tokens=count(paragraph)) == [paragraph]


def test_a_fence_that_just_fits_is_whole(texts, count, paragraphs):
    for paragraph in paragraphs[:60]:
        fence = "```\n" + paragraph.replace(". ", ".\n") + "```\n"
        chunks = texts(paragraphs[0] + fence + "".join(paragraphs[:6]), "markdown", max_tokens=count(fence))
        assert fence in chunks


@pytest.mark.parametrize("size", [2000, 10**9])
def test_the_text_is_counted_only_a_few_times_over(count, paragraphs, size):
    text, counted = "".join(paragraphs), []
    prose_ends(TokenWindow(text, size, size // 2, 250, lambda piece: counted.append(len(piece)) or count(piece)))
    assert sum(counted) < 5 * len(text)


def test_a_character_over_the_token_limit_is_an_error_that_does_not_quote_it(split):
    with pytest.raises(VysolError, match=r"nothing_fits.*offset=1") as raised:
        split("a𠮷", max_tokens=1)
    assert "𠮷" not in raised.value.explain()


def test_sizing_in_characters_imports_no_tokenizer():
    script = """
import sys
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.splitting import split_source
assert split_source(ParsedSource("# A\\n" + "word " * 2000, "text", "markdown"), SplitterChoice().with_defaults(), "k")
assert not {"tiktoken", "tokenizers", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_hugging_face_tokenizer_neither_truncates_nor_pads(texts):
    # This one's file asks for both, at 128 tokens.
    counter = load_counter("hf:Xenova/all-MiniLM-L6-v2")
    assert (counter("lamp"), counter("lamp " * 1000), counter("[SEP]")) == (1, 1000, 3)
    assert load_counter("Xenova/all-MiniLM-L6-v2")("lamp " * 1000) == 1000
    assert max(map(counter, texts("lamp " * 1000, max_tokens=200, tokenizer="hf:Xenova/all-MiniLM-L6-v2"))) <= 200


def test_a_local_tokenizer_is_taken_by_file_or_folder(tmp_path):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    file = tmp_path / "tokenizer.json"
    file.write_text(json.dumps({"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}))
    assert load_counter(f"hf:{file}")("one two three") == load_counter(f"hf:{tmp_path}")("a b c") == 3


def test_a_wrong_name_or_file_is_refused_and_stays_out_of_the_loggable_message(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    for name in ["cl100k", "hf:", f"hf:{tmp_path}", f"hf:{tmp_path}/broken.json"]:
        with pytest.raises(VysolError, match="unknown_tokenizer") as raised:
            load_counter(name)
        assert name in raised.value.explain()
        assert str(tmp_path) not in str(raised.value)


@pytest.mark.parametrize("hangs", [False, True])
def test_a_download_that_fails_or_hangs_is_an_error_with_a_remedy(monkeypatch, hangs):
    released = threading.Event()

    def download(name):
        if hangs:
            released.wait()
        raise ConnectionError("a private address")

    monkeypatch.setattr(tiktoken, "get_encoding", download)
    monkeypatch.setattr(counters, "_PATIENCE_SECONDS", 0.2)
    try:
        with pytest.raises(VysolError, match=r"tokenizer_unavailable.*TIKTOKEN_CACHE_DIR") as raised:
            load_counter("p50k_base")
    finally:
        released.set()
    assert "private" not in raised.value.explain()
