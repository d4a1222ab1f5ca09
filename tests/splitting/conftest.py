import random

import pytest

from tests.tiktoken_cache import use_tiktoken_cache
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.splitting import split_source


def _split(text, layout="prose", spans=(), reference_time=None, **choice):
    settings = SplitterChoice(**choice).with_defaults()
    source = ParsedSource(text, "text", layout, spans=tuple(spans), reference_time=reference_time)
    result = split_source(source, settings, "k")
    position = 0
    for number, chunk in enumerate(result.chunks, 1):
        assert (chunk.number, chunk.start) == (number, position)
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.overlap_text == text[max(0, chunk.start - settings.overlap) : chunk.start]
        assert layout in ("messages", "records") or len(chunk.text) <= settings.chunk_size
        position = chunk.end
    assert position == len(text)
    return result


@pytest.fixture(scope="session")
def split():
    """`split_source` on a text, holding every result to exact rejoining, true offsets and the size limit."""
    use_tiktoken_cache()
    return _split


@pytest.fixture(scope="session")
def texts(split):
    return lambda *arguments, **choice: [chunk.text for chunk in split(*arguments, **choice).chunks]


@pytest.fixture(scope="session")
def paragraphs():
    """300 paragraphs of made-up sentences. Only `random()` is used, as its sequence is the same in every Python."""
    draw = random.Random(1).random
    words = ["the", "keeper", "lit", "a", "lamp", "over", "grey", "water", "and", "Zoë", "counted", "ships", "slowly"]

    def sentence():
        return " ".join(words[int(draw() * len(words))] for _ in range(4 + int(draw() * 14))).capitalize() + "."

    return [" ".join(sentence() for _ in range(1 + int(draw() * 12))) + "\n\n" for _ in range(300)]
