"""A catalog that does not know the files beside it."""

import shutil

import pytest

from tests.pipeline import prose

A, B, C = prose(1), prose(2), prose(3)


@pytest.fixture
def add(write, vysol):
    return lambda name, text, *more, **expected: vysol(
        "ingest", write(name, text), "--extractor", "none", *more, **expected
    )


def files(home):
    return {path: path.read_bytes() for path in home.worlds.rglob("*") if path.is_file()}


def saved_texts(home):
    return sorted(path.read_text() for path in home.recovered.glob("*/worlds/*/text/*"))


def current_texts(vysol):
    return [row["text"] for row in vysol("chunks", "--json").rows]


@pytest.mark.parametrize("loss", ["deleted", "emptied"])
def test_a_lost_catalog_is_noticed_and_nothing_is_changed_until_it_is_back(home, add, vysol, loss):
    add("a.txt", A)
    catalog, before = home.catalog.read_bytes(), files(home)
    home.catalog.unlink() if loss == "deleted" else home.catalog.write_bytes(b"")
    for flags in ([], ["--repair"]):
        assert "--recover" in vysol("verify", *flags, status=1).out
    assert "catalog_lost" in add("b.txt", B, status=2).err
    assert "catalog_lost" in vysol("gc", status=2).err
    assert files(home) == before
    home.catalog.write_bytes(catalog)
    assert vysol("verify", "--json").row["episodes_loaded"] == 1


def test_with_no_backup_the_text_is_saved_and_can_be_ingested_again(home, add, vysol):
    add("a.txt", A), add("b.txt", B)
    home.catalog.unlink()
    folder = vysol("verify", "--recover", "--json").row["recovered"]["default"]
    assert saved_texts(home) == sorted([A, B])
    vysol("ingest", folder, "--extractor", "none")
    assert current_texts(vysol) == [A, B]
    assert add("a.txt", C, "--json").row["episodes_loaded"] == 1
    assert vysol("verify", "--json").row["ok"]


@pytest.mark.parametrize("world", ["default", "newer"])
def test_an_older_catalog_deletes_nothing_and_recovery_saves_what_it_does_not_know(home, add, vysol, tmp_path, world):
    add("a.txt", A)
    shutil.copy(home.catalog, tmp_path / "backup")
    add("b.txt", B, "--world", world)
    shutil.copy(tmp_path / "backup", home.catalog)
    before = files(home)
    for flags in ([], ["--repair"]) if world == "newer" else (["--repair"],):
        assert "catalog_behind" in vysol("verify", *flags, status=1).out
    assert "catalog_behind" in add("c.txt", C, "--world", world, status=2).err
    if world == "default":
        for words in (["gc"], ["forget", "1", "--yes"]):
            assert "catalog_behind" in vysol(*words, status=2).err
    assert files(home) == before
    assert vysol("verify", "--recover", "--json").row["ok"]
    assert (saved_texts(home), current_texts(vysol)) == ([B], [A])
    assert add("b.txt", B, "--world", world, "--json").row["episodes_loaded"] == 1
    assert vysol("verify", "--json").row["ok"]
