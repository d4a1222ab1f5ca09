import os

import pytest

from tests.pipeline import commit, prose, stage, texts
from vysol_assets.cli.main import main

A, B = prose(1), prose(2)
NONE = ("--extractor", "none")


def test_the_commands_agree_on_what_was_ingested(write, vysol):
    folder = write("10.txt", A).parent
    write("2.md", f"# Title\n\n{B}")
    first = vysol("ingest", folder, *NONE, "--chunk-size", 900, "--json").row
    chunks, episodes = vysol("chunks", "--json").rows, vysol("episodes", "--json").rows
    assert (first["sources_added"], first["chunks"], first["episodes_loaded"]) == (2, len(chunks), len(chunks))
    assert "".join(chunk["text"] for chunk in chunks if chunk["book_number"] == 2) == A
    assert sorted((e["key"], e["text"], e["state"]) for e in episodes) == sorted(
        (c["key"], c["text"], "loaded") for c in chunks
    )
    split = vysol("split", folder / "2.md", "--json").rows
    assert [shown.items() <= kept.items() for shown, kept in zip(split, chunks, strict=False)] == [True] * len(split)
    assert split[1]["context"] == "Title"
    assert vysol("verify", "--json").row.items() >= {"ok": True, "problems": []}.items()
    assert str(folder / "10.txt") in vysol("status", "--attempt", first["attempt"]).out

    again = vysol("ingest", folder, "--json").row
    assert (again["sources_added"], again["sources_unchanged"], again["episodes_loaded"]) == (0, 2, 0)
    assert again["episodes_skipped"] == len(chunks)


def test_a_commit_without_the_graph_is_finished_by_the_next_run(home, write, vysol):
    assert vysol("ingest", write("a.txt", A), "--no-graph", "--json").row["episodes_loaded"] == 0
    assert not home.graph.exists()
    assert vysol("verify", "--json").row["ok"]
    assert vysol("ingest", write("a.txt", A), *NONE, "--json").row["episodes_loaded"] == 1


BAD = {
    "empty.txt": (b"", "empty"),
    "binary.txt": (bytes(range(256)) * 8, "binary"),
    "film.mp4": (b"\0\0\0\x18ftypmp42" + bytes(64), "unsupported"),
}


@pytest.mark.parametrize("name", [*BAD, "missing.txt", "pipe.txt"])
def test_bad_input_fails_the_whole_attempt_with_file_and_cause(catalog, home, write, vysol, name):
    good = write("good.txt", A)
    content, cause = BAD.get(name, (None, "missing" if name == "missing.txt" else "unreadable"))
    if content is not None:
        write(name, content)
    elif name == "pipe.txt":
        os.mkfifo(good.parent / name)
    failed = vysol("ingest", good, good.parent / name, *NONE, "--json", status=2)
    assert str(good.parent / name) in failed.err
    assert cause in failed.err.partition(name)[2]
    assert all(row["kind"] == "input" for row in failed.rows)
    assert (texts(catalog, "default"), list(home.attempts.iterdir())) == ({}, [])


def test_skip_bad_takes_the_rest_and_lists_what_it_left_out(catalog, write, vysol):
    paths = [write(name, content) for name, (content, _) in BAD.items()]
    paths.append(paths[0].with_name("missing.txt"))
    done = vysol("ingest", *paths, write("good.txt", A), write("same.txt", A), "--skip-bad", "--no-graph", "--json")
    assert [file["path"] for file in done.row["left_out"]] == list(map(str, paths))
    assert all(path.name in done.err for path in paths)
    assert "same.txt: a duplicate of" in done.err
    assert texts(catalog, "default") == {1: A}


@pytest.mark.parametrize(
    "flags",
    [
        ("--world", "../x"),
        ("--chunk-size", 0),
        ("--lookback", 4000),
        ("--overlap", -1),
        ("--subchunk-size", 0),
        ("--extractor", "x"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(home, write, vysol, flags):
    assert vysol("ingest", write("a.txt", A), *flags, status=2).out == ""
    assert not home.root.exists()


def test_limits_are_settings_and_refuse_before_any_run(home, write, vysol):
    home.root.mkdir()
    (home.root / "vysol.toml").write_text("[worlds.default.parsing]\nmax_files = 1\nmax_document_bytes = 100")
    assert "limit is 100" in vysol("ingest", write("a.txt", A), status=2).err
    assert "too_many_files" in vysol("ingest", write("b.txt", "x").parent, status=2).err
    assert not home.dagster.exists()


def test_a_dry_run_counts_new_and_known_episodes_and_stores_nothing(home, write, vysol):
    flags = (*NONE, "--chunk-size", 500, "--json")
    planned = vysol("ingest", write("a.txt", A), *flags, "--dry-run").row
    assert not home.root.exists()
    assert planned["episodes_new"] == vysol("ingest", write("a.txt", A), *flags).row["episodes_loaded"]
    planned = vysol("ingest", write("a.txt", A + B), *flags, "--dry-run").row
    done = vysol("ingest", write("a.txt", A + B), *flags).row
    assert (planned["episodes_new"], planned["episodes_known"]) == (done["episodes_loaded"], done["episodes_skipped"])
    assert done["episodes_skipped"]


def test_a_mistyped_world_is_an_error_that_lists_the_real_ones(catalog, write, vysol):
    commit(catalog, stage(catalog, write("a.txt", A), world="books"))
    assert "books" in vysol("chunks", "--world", "boks", status=2).err


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_control_characters_do_not_reach_the_terminal(write, capfd, flags):
    assert (
        main(
            [
                "split",
                str(write("a\x1b[2J.txt", "Some plain text, then \x1b[31mred\x9b \u202e and more plain text.")),
                *flags,
            ]
        )
        == 0
    )
    printed = capfd.readouterr().out
    assert "\\u001b[31mred" in printed
    assert not set(printed) & set("\x1b\x9b\u202e")


def test_a_revised_source_is_not_counted_as_added_too(write, vysol):
    for text in ("One.", "Two."):
        report = vysol("ingest", write("a.txt", text), "--no-graph", "--json").row
    assert (report["sources_added"], report["sources_revised"]) == (0, 1)


def test_a_graph_that_fails_its_check_fails_the_command(write, store, vysol):
    words = ["ingest", write("a.txt", "One."), "--extractor", "none", "--json"]
    vysol(*words)
    store.write("vysol_default", ["MATCH (p:Episodic) SET p.content = 'other'"], {})
    failed = vysol(*words, status=1)
    assert (failed.row["code"], failed.row["sources_unchanged"]) == ("graph_incomplete", 1)
    assert "verify --repair" in failed.err


def test_a_refusal_is_a_json_record_too(write, vysol):
    assert vysol("ingest", write("a.txt", " "), "--json", status=2).row["code"] == "empty_file"


def test_a_file_name_cannot_forge_a_line_of_status(write, vysol):
    name = "a\nWorld forged: \x1b[2J.txt"
    attempt = vysol("ingest", write(name, "One."), write(f"e{name}", " "), "--skip-bad", "--no-graph", "--json")
    shown = [vysol("status", *more).out for more in (["--sources"], ["--attempt", attempt.row["attempt"]])]
    for text in (attempt.err, *shown):
        assert "World forged" in text and "\nWorld forged" not in text and "\x1b" not in text
