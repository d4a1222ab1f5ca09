import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

import vysol_assets
from tests.pipeline import commit, prose, stage
from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import VysolError
from vysol_assets.settings.home import MARK

READERS = [
    *(["search", "river"], ["chunks"], ["episodes"], ["sql", "SELECT 1"], ["graph"], ["summary", "1"], ["mcp"]),
    *(["retry"], ["forget", "1", "--yes"], ["status"], ["verify"], ["gc"]),
]


def listing(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))}


def staged_by_git(folder):
    for words in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return subprocess.check_output(["git", "ls-files"], cwd=folder, text=True).split()


@pytest.mark.parametrize("name", ["graph/temp-2025.txt", "prices.csv", "worlds/earth/chunks/0.dat"])
def test_a_folder_that_holds_other_files_is_refused_and_left_as_it_was(home, write, vysol, name):
    (home.root / name).parent.mkdir(parents=True)
    (home.root / name).write_text("mine")
    before = listing(home.root)
    assert "Set VYSOL_HOME to a new or empty folder" in vysol("ingest", write("a.txt", prose(1)), status=2).err
    assert listing(home.root) == before


def test_a_database_that_only_has_the_name_of_the_catalog_is_left_as_it_was(home, write, vysol):
    home.root.mkdir()
    with closing(sqlite3.connect(home.catalog)) as db:
        db.execute("CREATE TABLE products (name)")
    before = listing(home.root)
    for words in (["ingest", write("a.txt", prose(1))], ["status"]):
        assert "folder_in_use" in vysol(*words, status=2).err
    assert listing(home.root) == before


@pytest.mark.parametrize("held", [None, "inbox/w/a.txt", "samples/a.txt", "vysol.toml", ".gitignore"])
def test_a_new_home_is_private_and_git_ignores_it(home, tmp_path, write, held):
    if held:
        (home.root / held).parent.mkdir(parents=True)
        (home.root / held).write_text("# mine")
    with Catalog(home) as catalog:
        commit(catalog, stage(catalog, write("a.txt", prose(1))))
    assert stat.S_IMODE(home.root.stat().st_mode) == 0o700
    assert staged_by_git(tmp_path) == ["files/a.txt"]
    assert held is None or (home.root / held).read_text().startswith("# mine")


def test_a_home_among_other_files_hides_only_its_own_from_git(catalog, home, tmp_path, write):
    commit(catalog, stage(catalog, write("a.txt", prose(1))))
    for name in (MARK, ".gitignore"):
        (home.root / name).unlink()
    (home.root / "prices.csv").write_text("1")
    Catalog(home, create=False).close()
    assert staged_by_git(tmp_path) == ["files/a.txt", "home/.gitignore", "home/prices.csv"]


def test_access_that_the_owner_has_granted_since_stays(catalog, home):
    home.root.chmod(0o770)
    Catalog(home).close()
    assert stat.S_IMODE(home.root.stat().st_mode) == 0o770


@pytest.mark.parametrize("words", READERS, ids=lambda words: words[0])
def test_a_missing_home_or_world_is_an_error_and_reading_makes_none(home, vysol, words):
    assert "[no_such_home]" in vysol(*words, status=2).err
    assert not home.root.exists()
    Catalog(home).close()
    assert "[no_such_world]" in vysol(*words, "--world", "default", status=2).err


@pytest.mark.parametrize("name", ["connect", "sources", "search"])
def test_python_refuses_a_missing_home_too(home, name):
    with pytest.raises(VysolError, match="no_such_home"):
        getattr(vysol_assets, name)("default")
    assert not home.root.exists()
