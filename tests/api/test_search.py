import pytest

import vysol_assets
from tests.pipeline import WORLD, ingest, texts
from vysol_assets.index.upkeep import index_lock


def test_results_are_a_frame_of_citations_within_the_bound(catalog, write):
    ingest(catalog, write("a.txt", "The goat ate the charter."), write("b.txt", "The goat was never found."))
    with index_lock(catalog, WORLD), pytest.warns(UserWarning, match="index"):
        empty = vysol_assets.search("goat", WORLD)
    found = vysol_assets.search("goat", WORLD, as_of="2999-01-01")
    assert (len(empty), list(empty.columns)) == (0, list(found.columns))
    assert sorted(found.book_number) == [1, 2]
    assert all(texts(catalog)[row.book_number][row.start : row.end] == row.text for row in found.itertuples())
    assert list(vysol_assets.search("goat", WORLD, until=1).book_number) == [1]
    assert list(vysol_assets.search("goat", WORLD, source=2).book_number) == [2]
    assert sorted(vysol_assets.search("goat", WORLD, source=["a.txt", 2]).book_number) == [1, 2]


@pytest.mark.parametrize("given", [{"as_of": "June"}, {"until": 0}, {"mode": "fuzzy"}, {"limit": 0}])
def test_bad_arguments_are_refused(catalog, write, given):
    ingest(catalog, write("a.txt", "The goat ate the charter."))
    with pytest.raises(vysol_assets.VysolError, match="bad_"):
        vysol_assets.search("goat", WORLD, **given)
