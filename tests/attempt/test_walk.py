import pytest

from tests.pipeline import prose
from vysol_assets.attempt.walk import walk
from vysol_assets.catalog.connection import Catalog
from vysol_assets.settings.home import Home


@pytest.fixture
def names(home):
    def walked(*paths, links=None, most=None):
        return [path.name for path in walk(paths, home, "w", ([] if links is None else links).append, most)]

    return walked


def test_folders_are_walked_in_natural_order(write, names):
    for name in ("ch10.txt", "ch2.txt", "Ch3.txt", "part 10/a.txt", "part 9/b.txt", "1.txt"):
        write(name, "x")
    folder = write("ch1.txt", "x").parent
    assert names(folder) == ["1.txt", "ch1.txt", "ch2.txt", "Ch3.txt", "ch10.txt", "b.txt", "a.txt"]


def test_hidden_and_temporary_files_are_taken_only_when_named(write, names):
    hidden = write(".hidden.txt", "x")
    for name in ("~$draft.docx", "a.txt~", "b.TMP", ".git/config", "kept.txt"):
        write(name, "x")
    assert names(hidden.parent, hidden) == ["kept.txt", ".hidden.txt"]


def test_a_file_comes_once_though_it_is_named_twice_or_links_loop(write, names):
    file = write("a.txt", "x")
    (file.parent / "loop").symlink_to(file.parent)
    (file.parent / "b.txt").symlink_to(file)
    assert names(file, file.parent) == ["a.txt"]


def test_a_folder_with_too_many_files_is_not_listed_to_its_end(write, names):
    files = [write(f"{number}.txt", "x") for number in range(20)]
    assert len(names(files[0].parent, most=5)) == 6


@pytest.mark.parametrize("target", ["../outside/id_ed25519", "../outside", ".env", "../nowhere"])
def test_a_link_that_leads_out_of_the_folder_is_passed_over_unless_it_is_named(write, names, target):
    folder, links = write("notes/a.md", "x").parent, []
    write("outside/id_ed25519", "key"), write("notes/.env", "key")
    (folder / "notes.md").symlink_to(target)
    (folder / "alias.md").symlink_to("a.md")
    assert names(folder, links=links) == ["a.md"]
    assert links == [folder / "notes.md"]
    assert names(folder / "notes.md") == [target.rpartition("/")[2].replace("outside", "id_ed25519")]


def test_no_walk_enters_the_stores_of_any_home_or_the_inbox_of_another_world(home, tmp_path, names):
    for root in (home.root, tmp_path / "other"):
        Catalog(Home(root)).close()
        for name in ("inbox/w/own", "inbox/v/foreign", "worlds/w/copies/copy", "recovered/w/saved", "samples/sample"):
            (root / name).parent.mkdir(parents=True)
            (root / f"{name}-{root.name}.txt").write_text("x")
    assert names(tmp_path) == ["own-home.txt", "sample-home.txt", "sample-other.txt"]
    assert names(home.inbox) == ["own-home.txt"]
    assert names(home.inbox / "v") == ["foreign-home.txt"]


def test_ingest_and_the_sensor_name_the_link_that_they_pass_over(home, write, vysol):
    folder = home.inbox / "default"
    folder.mkdir(parents=True)
    (folder / "a.md").write_text(prose(1))
    (folder / "notes.md").symlink_to(write("id_ed25519", "key"))
    ingested = vysol("ingest", folder, "--no-graph", "--json")
    assert ingested.row["sources_added"] == 1
    for told in (ingested.err, vysol("status").err):
        assert f"{folder / 'notes.md'}: Passed over. It is a link" in told
