"""A world keeps its splitter version. If a pinned cut moves, add a version; do not change the numbers."""

import pytest

from vysol_assets.errors import VysolError
from vysol_assets.records import ParsedSource
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.splitting import SPLITTER_VERSION, divide, split_source


@pytest.fixture(scope="module")
def samples(paragraphs, split):
    prose = "".join(paragraphs[:14])
    table = "| n | square |\n|---|---|\n" + "".join(f"| {n} | {n * n} |\n" for n in range(120))
    sections = [f"{'#' * (1 + n % 3)} Part {n}\n\n{paragraphs[n][:150]}\n\n" for n in range(16)]
    return {
        "paragraphs": prose,
        "lines": prose.replace(". ", ".\n").replace("\n\n", "\n"),
        "sentences": prose.replace("\n\n", " "),
        "words": prose.replace(".\n\n", " ").replace(".", ""),
        "markdown": "".join(sections) + table + f"\n```\n{paragraphs[0]}```\n",
    }


@pytest.mark.parametrize(
    ("name", "max_tokens", "ends"),
    [
        ("paragraphs", None, [878, 1600, 2233, 3224, 3778, 4541, 5042]),
        ("lines", None, [508, 1234, 2227, 3054, 3912, 4798, 5028]),
        ("sentences", None, [705, 1512, 2324, 3138, 3912, 4628, 5028]),
        ("words", None, [940, 1661, 2237, 2848, 3352, 4108, 4935]),
        ("markdown", None, [843, 1823, 2478, 3455, 4326]),
        ("sentences", 200, [450, 1159, 1999, 2780, 3578, 4210, 5028]),
        ("markdown", 300, [843, 1823, 2315, 2752, 3161, 3455, 3819, 4326]),
    ],
)
def test_version_1_cuts_where_it_always_did(samples, name, max_tokens, ends):
    source = ParsedSource(samples[name], "text", "markdown" if name == "markdown" else "prose")
    settings = SplitterChoice(chunk_size=1000, max_tokens=max_tokens).with_defaults()
    assert [chunk.end for chunk in split_source(source, settings, "k", version=1).chunks] == ends


def test_sub_chunks_are_cut_where_they_always_were(samples):
    assert [end for _, end in divide(samples["lines"], 1000)] == [508, 1234, 2227, 3054, 3912, 4798, 5028]


@pytest.mark.parametrize("version", [0, SPLITTER_VERSION + 1])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(VysolError, match="unknown_splitter_version"):
        split_source(ParsedSource("", "text", "prose"), SplitterChoice().with_defaults(), "k", version)
