import pytest

import vysol_assets
from tests.pipeline import WORLD, commit, prose, resolve, stage

SHARED = "# Common\n\nThe timer is shared."


@pytest.fixture
def releases(catalog, write):
    """Each has a file of its own, and a copy of one that they share."""
    for release in ("17", "18"):
        own = write(f"specs/rel-{release}/nas.md", f"The timer of release {release}.")
        shared = write(f"specs/rel-{release}/deep/common.md", SHARED)
        commit(
            catalog, stage(catalog, own, shared, world="default", labels={"release": release, f"in{release}": "yes"})
        )
    return own.parents[1]


def test_a_filter_matches_either_place_of_a_source_and_cites_that_one(releases, vysol):
    def found(*flags):
        rows = vysol("search", "timer", "--json", *flags).rows
        return sorted((row["source"].removeprefix(f"{releases}/"), row["labels"]["release"]) for row in rows)

    eighteen = [("rel-18/deep/common.md", "18"), ("rel-18/nas.md", "18")]
    assert found("--label", "release=18") == found("--label", "release=18", "--label", "in18=yes") == eighteen
    for name in (releases / "rel-18", "rel-18", "specs/rel-18/", "*-18", "rel-18/*.md", f"{releases}/rel-18/**/*.md"):
        assert found("--source", name) == eighteen
    assert found("--source", 2, "--label", "release=18") == eighteen[:1]
    assert len(found("--label", "release=17", "--label", "release=18")) == 3
    assert list(vysol_assets.search("timer", label={"release": 18}).labels) == [{"in18": "yes", "release": "18"}] * 2
    assert "in18=yes, release=18" in vysol("ask", "What is the timer?", "--label", "release=18").out


def test_a_filter_that_nothing_fits_is_an_error(releases, vysol):
    def error(*flags):
        return vysol("search", "timer", *flags, status=2).err

    assert "release=17, release=18" in error("--label", "release=19")
    assert "no_such_label" in error("--label", "in17=yes", "--label", "in18=yes")
    assert "release=18" not in error("--label", "release=19", "--until", 1)
    assert "bad_setting" in error("--label", "release")
    assert all("no_such_source" in error("--source", name) for name in ("rel-1", "*.pdf", "[", ""))


def test_sources_are_listed_with_title_date_and_labels_and_a_lost_file_is_told(releases, vysol):
    (releases / "rel-17" / "nas.md").unlink()
    rows = vysol("status", "--sources", "--json").rows
    assert [(row["title"], row["file_gone"]) for row in rows] == [("nas", True), ("Common", False), ("nas", False)]
    assert f"Common, {rows[1]['date'][:10]}, in17=yes, release=17" in vysol("status", "--sources").out
    assert vysol("search", "timer").out.count("its file is gone") == 1
    assert vysol("sql", "SELECT book_number FROM sources WHERE labels['release'] = '18'", "--json").row == {
        "book_number": 3
    }


def test_labels_choose_the_sources_that_entities_come_from(catalog, write, vysol):
    for part, text in (("one", "Ann Archer met Bob Baker in Rome."), ("two", "Ann Archer met Carl Cooper in Oslo.")):
        resolve(catalog, write(f"{part}.md", f"# The {part}\n\n{text}\n\n{prose(1, 1)}"), labels={"part": part})
    entity = vysol("entities", "Ann", "--world", WORLD, "--label", "part=two", "--json").row
    assert entity["mentions"] == 1 and {fact["labels"]["part"] for fact in entity["facts"]} == {"two"}
    assert set(vysol_assets.facts(WORLD, label="part=two").revision) == {entity["facts"][0]["revision"]}
