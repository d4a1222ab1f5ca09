import itertools
import subprocess
import sys

import pytest

from tests.pipeline import WORLD, commit, stage
from tests.searching import indexed

IMPORTED = """
import sys
from vysol_assets.cli.main import main
main(["search", "walrus", "--world", "w"])
print(sorted({"dagster", "graphiti_core", "onnxruntime", "tokenizers", "falkordb", "openai"} & set(sys.modules)))
"""


def test_an_ingest_can_be_searched_with_citations(vysol, write):
    path = write("sea.md", "# Sea\n\n## Seals\n\nThe walrus sleeps.\n")
    vysol("ingest", path, "--extractor", "none")
    finished = vysol("search", "sleeping", "walrus", "--json")
    assert finished.err == ""
    cited = {"kind": "passage", "source": str(path), "book_number": 1, "chunk_number": 1, "section": "Sea > Seals"}
    assert finished.row.items() >= (cited | {"start": 0, "end": 35}).items()
    assert "book 1, chunk 1, Sea > Seals, characters 0 to 35" in vysol("search", "walrus").out


def test_a_commit_that_was_not_indexed_is_caught_up_with(vysol, catalog, write):
    commit(catalog, stage(catalog, write("a.txt", "The walrus sleeps.")))
    assert vysol("search", "walrus", "--world", WORLD, "--json").row["text"] == "The walrus sleeps."


def test_control_characters_do_not_reach_the_terminal(vysol, catalog, write):
    indexed(catalog, write("a\x1b[2J.txt", "The walrus \u202e sleeps. " + "Plain words. " * 9 + "\x1b[31m"))
    out = vysol("search", "walrus", "--world", WORLD).out
    assert "walrus" in out and not {"\x1b", "\u202e"} & set(out)


@pytest.mark.parametrize(
    "words", [[" "], ["a", "--limit", "0"], ["a", "--until", "x"], ["a", "--source", "b"], ["a", "--world", "nope"]]
)
def test_bad_input_is_refused(vysol, catalog, write, words):
    indexed(catalog, write("a.txt", "The walrus sleeps."), world="default")
    assert vysol("search", *words, status=2).out == ""


@pytest.mark.parametrize("words", [["search", "walrus"], ["chunks"], ["episodes"], ["graph"], ["mcp"]])
def test_a_missing_home_is_an_error_and_is_not_made(vysol, home, words):
    assert "[no_such_home]" in vysol(*words, status=2).err
    assert not home.root.exists()


def test_a_keyword_world_loads_neither_dagster_nor_a_model(catalog, write):
    indexed(catalog, write("a.txt", "The walrus sleeps."))
    out = subprocess.run([sys.executable, "-c", IMPORTED], capture_output=True, text=True, check=True).stdout
    assert "The walrus sleeps." in out and out.endswith("[]\n")


def test_a_repeated_filter_means_all_of_its_values(vysol, catalog, write):
    for name in "abc":
        indexed(catalog, write(f"{name}.txt", f"The walrus {name}."), grouping={"session": name, "phase": name})

    def books(*words):
        return sorted(row["book_number"] for row in vysol(*words, "--world", WORLD, "--json").rows)

    for command in (["search", "walrus"], ["chunks"]):
        assert books(*command, "--source", "c.txt", "--source", "1", "--source", "a.txt") == [1, 3]
    for command, flag in itertools.product((["search", "walrus"], ["episodes"]), ("--session", "--phase")):
        assert books(*command, flag, "a", flag, "b") == [1, 2]
    assert books("episodes", "--state", "loaded", "--state", "failed") == [1, 2, 3]
    assert books("episodes", "--group", "*/a/*", "--group", "*/c/*") == [1, 3]


@pytest.mark.parametrize(
    ("words", "flag", "values"),
    [
        (["search", "a"], "--as-of", ("2020-01-01", "2030-01-01")),
        (["search", "a"], "--world", ("default", "other")),
        *((words, "--until", ("1", "2")) for words in (["search", "a"], ["graph"], ["mcp"])),
    ],
)
def test_a_second_bound_or_world_is_refused(vysol, words, flag, values):
    assert f"{flag}: give it only once" in vysol(*words, flag, values[0], flag, values[1], status=2).err
