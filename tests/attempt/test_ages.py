"""Text that an edit adds has the time of that edit."""

import os
import shutil
from datetime import UTC, datetime

import pytest

import vysol_assets
from tests.pipeline import WORLD, ingest, registered

FERRY, BRIDGE, MILL = "The ferry crosses the river.", "The bridge fell into the river.", "The mill is on the river."


@pytest.fixture
def edit(catalog, write):
    def saved(year, *paragraphs, **settings):
        path = write("notes.md", "\n\n".join(paragraphs) + "\n")
        os.utime(path, (time := datetime(year, 6, 1, tzinfo=UTC).timestamp(), time))
        return ingest(catalog, path, **settings)

    return saved


def known_by(year):
    found = " ".join(vysol_assets.search("river", WORLD, as_of=f"{year}-12-31")["text"])
    return [sentence for sentence in (FERRY, BRIDGE, MILL) if sentence in found]


@pytest.mark.parametrize("head", ["# Notes", "---\ndate: 2020-06-01\n---"])
def test_as_of_shows_each_paragraph_from_the_day_on_which_it_was_added(edit, head):
    edit(2020, head, FERRY)
    edit(2022, head, FERRY, BRIDGE)
    edit(2024, head, MILL, FERRY, BRIDGE)
    edit(2025, head, MILL, FERRY, BRIDGE, force=True)
    assert [known_by(year) for year in (2019, 2021, 2023, 2024)] == [
        [],
        [FERRY],
        [FERRY, BRIDGE],
        [FERRY, BRIDGE, MILL],
    ]


def test_a_date_that_the_writer_moves_dates_the_whole_text(edit):
    edit(2020, "---\ndate: 2010-01-01\n---", FERRY)
    edit(2024, "---\ndate: 2012-01-01\n---", FERRY, BRIDGE)
    assert [known_by(2011), known_by(2012)] == [[], [FERRY, BRIDGE]]


def test_only_the_episodes_with_new_text_get_the_later_time(catalog, edit):
    edit(2020, FERRY, BRIDGE, splitter={"chunk_size": 40})
    edit(2022, FERRY, BRIDGE, MILL)
    assert [episode.reference_time.year for episode in registered(catalog)][::2] == [2020, 2022]


def test_neither_a_corrected_sidecar_nor_a_repair_makes_later_text_older(home, edit, write, vysol):
    write("vysol.json", '{"time": "2020-06-01T00:00:00Z"}')
    edit(2020, FERRY)
    edit(2022, FERRY, BRIDGE)
    write("vysol.json", '{"time": "2020-06-02T00:00:00Z"}')
    edit(2022, FERRY, BRIDGE)
    assert known_by(2021) == [FERRY]
    for folder in ("chunks", "copies"):
        shutil.rmtree(home.world(WORLD) / folder)
    write("notes.md", f"{FERRY}\n\n{BRIDGE}\n\n{MILL}")
    vysol("verify", "--repair")
    assert known_by(2021) == []
