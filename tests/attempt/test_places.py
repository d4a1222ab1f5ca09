"""A file that is as committed is not parsed again, remembers its flags, and may be one of several places of a text."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.graphs import fault_codes, joined_sagas
from tests.pipeline import WORLD, add, commit, forget, ingest, prepare, prose, registered, stage, texts
from tests.sessions import claude_code, claude_code_line, jsonl, research_cycle
from vysol_assets.attempt import parser, preparation
from vysol_assets.attempt.commit import commit_attempt
from vysol_assets.errors import VysolError
from vysol_assets.extractors.versions import EXTRACTOR_VERSIONS
from vysol_assets.parsing.problems import DAMAGED
from vysol_assets.records import ParsedSource
from vysol_assets.world.reader import WorldReader

A, B, C = prose(1), prose(2), prose(3)
IN_WORLD = ("--world", WORLD, "--json")


def twins(write, *names):
    (folder,) = {write(name, A).parent for name in names}
    return folder


def sources(catalog):
    with WorldReader(catalog, WORLD) as reader:
        return reader.sources()


@pytest.fixture
def upgrade(monkeypatch):
    """Makes the reader a better one, which writes in capitals. Returns the names of the files that it then parses."""

    def install():
        parsed, parse = [], preparation.parse_file

        def better(content, origin, *rest):
            parsed.append(origin.name)
            return (replace(source, text=source.text.upper()) for source in parse(content, origin, *rest))

        monkeypatch.setattr(preparation, "parse_file", better)
        monkeypatch.setattr(preparation, "PARSER_VERSION", 99)
        monkeypatch.setitem(parser._IMPROVED_IN, "text", 99)
        return parsed

    return install


def test_a_better_reader_leaves_a_committed_file_alone_until_it_is_forced(catalog, write, vysol, upgrade):
    folder = write("a.txt", A).parent
    ingest(catalog, folder)
    assert vysol("status", *IN_WORLD).row["sources_read_by_older"] == 0
    parsed = upgrade()
    write("b.txt", B)
    report = ingest(catalog, folder)
    assert (report["unchanged"], report["episodes_withdrawn"], parsed) == (1, 0, ["b.txt"])
    assert texts(catalog) == {1: A, 2: B.upper()}
    assert "1 source would be read better now" in vysol("status").out
    assert ingest(catalog, folder, force=True)["revised"] == 1
    assert texts(catalog)[1] == A.upper()
    assert vysol("status", *IN_WORLD).row["sources_read_by_older"] == 0


def test_a_document_that_an_older_converter_read_is_not_converted_again(catalog, write, vysol, monkeypatch):
    path = write("a.html", "<p>It holds 10<sup>6</sup> cells.")
    with monkeypatch.context() as older:
        older.setattr(preparation, "is_slow", lambda *_: False)
        older.setattr(preparation, "parse_file", lambda *_: iter([ParsedSource("106 cells", "html", "markdown")]))
        older.setattr(preparation, "PARSER_VERSION", 2)
        add(catalog, path)
    assert (add(catalog, path)["unchanged"], texts(catalog)) == (1, {1: "106 cells"})
    assert vysol("status", *IN_WORLD).row["sources_read_by_older"] == 1
    add(catalog, path, force=True)
    assert texts(catalog) == {1: "It holds 10^6 cells.\n"}


def test_a_new_sidecar_files_a_source_anew_and_keeps_its_text(catalog, write, vysol, upgrade):
    path = write("a.txt", A)
    ingest(catalog, path)
    upgrade()
    write("vysol.json", '{"session": "Tea"}')
    assert ingest(catalog, path)["episodes_loaded"] == 0
    assert (texts(catalog), {episode.session for episode in registered(catalog)}) == ({1: A}, {"Tea"})
    assert vysol("status", *IN_WORLD).row["sources_read_by_older"] == 1


def test_a_committed_file_that_a_stricter_reader_refuses_stays(catalog, write, monkeypatch):
    def refuse(*_):
        raise VysolError(DAMAGED)

    add(catalog, write("a.txt", A))
    monkeypatch.setattr(preparation, "parse_file", refuse)
    assert add(catalog, write("vysol.json", '{"session": "Tea"}').with_name("a.txt"))["unchanged"] == 1


def test_a_better_extractor_leaves_loaded_episodes_alone_until_a_rebuild(catalog, write, vysol, monkeypatch):
    path = write("a.txt", A)
    ingest(catalog, path)
    monkeypatch.setitem(EXTRACTOR_VERSIONS, "none", 99)
    assert ingest(catalog, path, grouping={"session": "Tea"})["episodes_loaded"] == 0
    assert "1 episode would be extracted better now" in vysol("status").out
    assert ingest(catalog, rebuild=True)["episodes_loaded"] == 1
    assert vysol("status", *IN_WORLD).row["episodes_extracted_by_older"] == 0


def test_a_file_is_parsed_while_an_earlier_attempt_may_still_commit_other_bytes(catalog, write):
    add(catalog, write("a.txt", A))
    earlier, later = (stage(catalog, write("a.txt", text)) for text in (B, A))
    version = prepare(catalog, later)
    commit(catalog, earlier)
    commit_attempt(catalog, later, lambda: version)
    assert texts(catalog) == {1: A}


def test_an_attempt_that_took_a_file_for_committed_is_parsed_again_if_that_has_changed(catalog, write, monkeypatch):
    monkeypatch.setattr(preparation, "contested_files", lambda *_: set())
    add(catalog, write("a.txt", A))
    earlier, later = (stage(catalog, write("a.txt", text)) for text in (B, A))
    version = prepare(catalog, later)
    commit(catalog, earlier)
    with pytest.raises(VysolError, match="world_moved"):
        commit_attempt(catalog, later, lambda: version)
    commit(catalog, later)
    assert texts(catalog) == {1: A}


def test_each_file_remembers_its_own_encoding(catalog, home, write):
    (home.root / "vysol.toml").write_text(f'[worlds.{WORLD}.parsing]\nencoding = "cp1251"')
    add(catalog, write("a.txt", "Kovač".encode("cp1250")), parsing={"encoding": "cp1250"})
    folder = write("b.txt", "Ковач".encode("cp1251")).parent
    add(catalog, folder)
    assert texts(catalog) == {1: "Kovač", 2: "Ковач"}
    write("a.txt", "Kovač říká".encode("cp1250"))
    add(catalog, folder)
    assert texts(catalog)[1] == "Kovač říká"


def test_a_session_keeps_its_tool_text_as_it_grows_or_moves_until_that_is_turned_off(catalog, write):
    def session(*more):
        call = [{"type": "tool_use", "name": "Bash", "input": {"command": "make walrus"}}]
        lines = (claude_code_line(n, "user", text) for n, text in enumerate(more, 2))
        return claude_code(["Build it."]) + jsonl(claude_code_line(1, "assistant", call), *lines)

    add(catalog, write("s1.jsonl", session()), parsing={"include_tools": True})
    for name, more in (("s1.jsonl", ["Again."]), ("moved/s1.jsonl", ["Again.", "Thanks."])):
        assert add(catalog, write(name, session(*more)))["revised"] == 1
        assert "make walrus" in texts(catalog)[1]
    add(catalog, path := write("moved/s1.jsonl", session(*more)), parsing={"include_tools": False})
    add(catalog, path.parents[1])
    assert "make walrus" not in texts(catalog)[1]


def test_parsing_takes_sidecars_and_neighbours_as_they_were_staged(catalog, write, tmp_path):
    write("a.txt.vysol.json", '{"session": "Tea"}')
    key = stage(catalog, write("a.txt", A), research_cycle(tmp_path / "files" / "context"))
    shutil.rmtree(tmp_path / "files")
    write("vysol.json", "not JSON")
    assert commit(catalog, key)["added"] == 10
    assert {(source.grouping.session, source.grouping.phase) for source in sources(catalog)} == {
        ("Tea", ""),
        *(("Vector Stores", phase) for phase in ("initial", "deep", "refinement")),
    }


def test_a_link_that_takes_the_place_of_a_staged_file_is_not_followed(catalog, home, write):
    key = stage(catalog, path := write("a.txt", A))
    shutil.rmtree(home.attempts)
    path.unlink()
    path.symlink_to(write("key", "secret"))
    with pytest.raises(VysolError, match="unreadable_file"):
        commit(catalog, key)


@pytest.mark.parametrize("named", ["the edited file", "the folder", "the folder, forced"])
def test_a_duplicate_keeps_its_text_when_its_twin_is_edited(catalog, store, write, named):
    folder = twins(write, "a.txt", "b.txt", "c.txt")
    ingest(catalog, folder)
    edited = write("a.txt", B)
    report = ingest(catalog, edited if named == "the edited file" else folder, force=named.endswith("forced"))
    assert (report["revised"], report["added"], texts(catalog)) == (1, 1, {1: B, 2: A})
    heir = sources(catalog)[1]
    assert (heir.path.name, [other.path.name for other in heir.elsewhere]) == ("b.txt", ["c.txt"])
    assert registered(catalog)[1].key.startswith("doc:b-")
    assert (joined_sagas(store), fault_codes(catalog, store)) == (sorted([A, B]), set())
    again = ingest(catalog, folder)
    assert (again["unchanged"], again["duplicate"], again["episodes_loaded"]) == (2, 1, 0)


def test_an_edited_duplicate_becomes_a_source_and_twins_edited_alike_stay_one(catalog, write):
    add(catalog, *(write(name, A) for name in ("a.txt", "b.txt", "c.txt")))
    add(catalog, write("c.txt", C))
    assert add(catalog, write("a.txt", B), write("b.txt", B))["duplicate"] == 1
    assert texts(catalog) == {1: B, 2: C}
    assert [[other.path.name for other in source.elsewhere] for source in sources(catalog)] == [["b.txt"], []]


@pytest.mark.parametrize(("gone", "stays"), [("a.txt", "b.txt"), ("b.txt", "a.txt")])
def test_forgetting_one_of_two_twins_leaves_the_other_and_says_so(catalog, write, vysol, gone, stays):
    folder = twins(write, "a.txt", "b.txt")
    ingest(catalog, folder)
    told = vysol("forget", folder / gone, "--yes", *IN_WORLD).row
    assert (told["sources"], told["kept_as"]) == ([str(folder / gone)], [str(folder / stays)])
    assert {row["source"] for row in vysol("search", "river", *IN_WORLD).rows} == {str(folder / stays)}
    write(gone, B)
    assert ingest(catalog, folder)["forgotten"] == 1
    assert list(texts(catalog).values()) == [A]
    ingest(catalog, folder / gone)
    assert sorted(texts(catalog).values()) == sorted([A, B])
    assert vysol("verify", "--json").row["ok"]


def test_forgetting_a_book_by_its_number_forgets_all_its_places_and_later_copies(catalog, write):
    folder = twins(write, "a.txt", "b.txt")
    ingest(catalog, folder)
    forget(catalog, 1)
    write("moved.txt", A)
    assert (add(catalog, folder)["forgotten"], texts(catalog)) == (3, {})


def test_a_duplicate_is_found_by_its_own_name_and_sidecar(catalog, write, vysol):
    write("two/vysol.json", json.dumps({"session": "Tea"}))
    ingest(catalog, write("one/a.txt", A), twin := write("two/b.txt", A), write("one/c.txt", C))
    for filtered in (["--session", "tea"], ["--source", "b.txt"]):
        assert {row["source"] for row in vysol("search", "river", *filtered, *IN_WORLD).rows} == {str(twin)}
    assert [row["book_number"] for row in vysol("episodes", "--session", "tea", *IN_WORLD).rows] == [1]
    assert vysol("status", "--sources", *IN_WORLD).rows[0]["other_paths"] == [str(twin)]


def test_a_copy_is_read_as_its_twin_was_unless_it_is_given_another_encoding(catalog, write):
    add(catalog, write("a.txt", data := "Kovač".encode("cp1250")), parsing={"encoding": "cp1252"})
    twin = write("b.txt", data)
    assert add(catalog, twin)["duplicate"] == 1
    add(catalog, twin, parsing={"encoding": "cp1250"})
    assert texts(catalog) == {1: "Kovaè", 2: "Kovač"}


def test_forgetting_a_damaged_source_keeps_its_twin(catalog, home, write):
    add(catalog, twins(write, "a.txt", "b.txt"))
    shutil.rmtree(home.world(WORLD) / "chunks")
    forget(catalog, "a.txt")
    assert texts(catalog) == {2: A}


def test_a_sidecar_that_links_out_of_its_folder_is_not_read(catalog, write):
    path = write("notes/a.txt", A)
    path.with_name("vysol.json").symlink_to(write("other.json", '{"session": "Tea"}'))
    add(catalog, path.parent)
    assert sources(catalog)[0].grouping.session == ""
