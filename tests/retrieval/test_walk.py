import pytest

from tests.pipeline import WORLD, prose
from tests.searching import found, search, searchable
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.retrieval.ranker import Method
from vysol_assets.retrieval.search import Searcher

TOWNS = ["Ashby", "Brill", "Corve", "Denby", "Elham", "Frome", "Goole", "Hythe", "Ilam", "Jarrow", "Kelso", "Leek"]
QUESTION = "Which river flows through the town where the painter of The Grey Heron was born?"
SPEC = """# Relay protocol

## 1 Abbreviations

BSR\tBuffer Status Report

RLF\tRadio Link Failure

## 2 Procedures

### 2.1 Attaching

When a relay is switched on, it shall wait for the time given in subclause 3.2 before it attaches.

### 2.2 Reporting

The relay shall send a BSR every minute.

The relay shall send a list of its neighbours every hour, and shall keep a copy of that list for one week in its own
memory, unless it has been told otherwise.

## 3 Values

### 3.1 Power

The level shall be 20 dBm.

### 3.2 Guard

It shall be 45 seconds.
"""


@pytest.fixture
def gazetteer(write):
    files = [
        write(
            "heron.md", "# The Grey Heron\n\nThe Grey Heron is a picture by the painter Ilse Marrow, born in Wexcombe."
        )
    ]
    files += [
        write(f"{town}.md", f"# {town}\n\nThe river {town}water flows through the town of {town}.") for town in TOWNS
    ]
    return [*files, write("w.md", "# Wexcombe\n\nWexcombe lies on both banks of the river Tarn.")]


@pytest.mark.parametrize("extractor", ["none", "local"])
def test_a_second_hop_is_reached_through_a_name_and_says_so(catalog, gazetteer, extractor):
    searchable(catalog, *gazetteer, extractor=extractor)
    first, second = search(catalog, QUESTION)[:2]
    assert (first.section, first.via) == ("The Grey Heron", None)
    assert (second.section, second.via) == ("Wexcombe", 'title "Wexcombe", from The Grey Heron')
    with Searcher(catalog, WORLD, method=Method(hops=False)) as searcher:
        assert "Tarn" not in repr(searcher.search(QUESTION, limit=5))


def test_filters_bound_both_ends_of_a_hop(catalog, gazetteer):
    searchable(catalog, *gazetteer[:-1])
    searchable(catalog, gazetteer[-1])
    assert "Tarn" not in repr(search(catalog, QUESTION, until=Bound(len(TOWNS) + 1)))
    assert "Heron" not in repr(search(catalog, QUESTION, source=[path.name for path in gazetteer[1:]]))


def test_references_and_abbreviations_are_followed(catalog, write):
    searchable(catalog, write("relay.md", SPEC))
    results = search(catalog, "How long does a relay wait after it is switched on?")
    (hop,) = [result for result in results[:3] if "45 seconds" in result.text]
    assert hop.via == 'reference "3.2 Guard", from 2.1 Attaching'
    assert "send a BSR" in found(catalog, "How often is a buffer status report sent?")[0]


def test_one_name_of_a_character_finds_the_others_once_the_reader_knows_them(catalog, write):
    others = [f"{name} broke a leg on the stairs of the inn." for name in ("Agatha", "Felix", "Justine")]
    filler = (
        " It rained all that week, and the road to the coast was under water for most of it, as it so often is." * 2
    )
    text = "\n\n".join(
        each + filler for each in [*others, "Henry broke a leg on the ice.", "Henry Clerval came home. Clerval slept."]
    )
    searchable(catalog, write("a.txt", text), splitter={"chunk_size": 300})
    assert "on the ice" in found(catalog, "Where did Clerval break a leg?")[0]
    assert "Clerval" not in repr(search(catalog, "Where did Clerval break a leg?", until=Bound(1, 4)))


def test_a_narrator_is_found_by_name_where_the_text_says_i(catalog, write):
    def letter(number, signer, port, cook):
        told = (
            f"I met {cook} in {port}, and I said that I could pay.\n\n{prose(number, 12)}I sailed from {port} in June."
        )
        return f"Letter {number}\n\nDear Anna,\n\n{told}\n\n{prose(-number, 12)}Your loving brother,\n{signer}\n\n"

    text = letter(1, "Robert Walton", "Archangel", "Ivan Petrov") + letter(2, "Edmund Harrow", "Dover", "Mary Dunn")
    searchable(catalog, write("a.txt", text))
    for name, port in (("Walton", "Archangel"), ("Harrow", "Dover")):
        assert f"sailed from {port}" in found(catalog, f"From where did {name} sail in June?")[0]
