"""Files that are moved, renamed or removed, and the labels that they carry."""

import json
import shutil
import textwrap
from functools import partial

import pytest

from tests import pipeline
from tests.graphs import fault_codes
from tests.pipeline import WORLD, forget, ingest, prose, registered, stage, texts
from tests.sessions import chatgpt_conversation, jsonl, openclaw, turns
from vysol_assets.attempt.likeness import UNSKETCHED
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.places import keep_sketches
from vysol_assets.errors import VysolError
from vysol_assets.maintenance.gc import collect
from vysol_assets.maintenance.preview import preview
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.reader import WorldReader

A, B, C = prose(1), prose(2), prose(3)
EDITED = A[:-200] + "A new ending."


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "files"


@pytest.fixture
def take(catalog, folder):
    return lambda *paths, **settings: pipeline.commit(catalog, stage(catalog, *paths or [folder], **settings))


def sources(catalog, world=WORLD):
    with WorldReader(catalog, world) as reader:
        return reader.sources()


def books(catalog):
    return {
        s.book_number: " ".join(each.name.rpartition("/files/")[2] for each in s.at_each_place())
        for s in sources(catalog)
    }


def labels(catalog):
    return {each.path.name: each.labels for source in sources(catalog) for each in source.at_each_place()}


def keys(catalog):
    with WorldReader(catalog, WORLD) as reader:
        return [chunk.key for source in reader.sources() for chunk in reader.chunks(source)]


def configure(catalog, text):
    (catalog.home.root / "vysol.toml").write_text(f"[worlds.w]\n{text}")


def test_a_moved_file_keeps_its_source_and_episodes_and_is_not_parsed(catalog, store, write, folder):
    old, _ = write("old/a.md", A), write("b.md", B)
    ingest(catalog, folder, labels={"kind": "note"}, splitter={"chunk_size": 500})
    before = registered(catalog)
    old.rename(folder / "new.md")
    result = ingest(catalog, folder)
    assert (result["moved"], result["added"], result["episodes_loaded"], result["episodes_withdrawn"]) == (1, 0, 0, 0)
    assert read_attempt(catalog, result["attempt"]).results["parse"]["sources"] == 0
    assert books(catalog) == {1: "b.md", 2: "new.md"}
    assert labels(catalog)["new.md"] == {"kind": "note"}
    assert [(e.uuid, e.key) for e in registered(catalog)] == [(e.uuid, e.key) for e in before]
    assert registered(catalog)[-1].session == "new"
    assert fault_codes(catalog, store) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EDITED, {1: "b.txt"}),
        ("\n\n".join(textwrap.fill(paragraph, 50) for paragraph in EDITED.split("\n\n")), {1: "b.txt"}),
        (A[: len(A) // 3] + B, {1: "a.txt", 2: "b.txt"}),
        (A + B + C, {1: "a.txt", 2: "b.txt"}),
    ],
    ids=["edited", "wrapped anew", "mostly other", "a small part of it"],
)
def test_a_moved_file_that_was_edited_is_known_by_most_of_its_text(catalog, write, take, text, expected):
    take(old := write("a.txt", A))
    old.unlink()
    take(write("b.txt", text))
    assert books(catalog) == expected
    assert list(texts(catalog).values())[-1] == text


def test_a_source_of_format_1_is_sketched_when_it_is_first_needed(catalog, write, take):
    take(old := write("a.txt", A))
    with catalog.write() as db:
        keep_sketches(db, WORLD, {sources(catalog)[0].id: [UNSKETCHED]})
    take(write("c.txt", C))
    old.unlink()
    take(write("b.txt", EDITED))
    assert books(catalog) == {1: "b.txt", 2: "c.txt"}


def test_another_release_replaces_none_that_is_there_labelled_otherwise_or_only_unmounted(catalog, write, take, folder):
    take(write("17.txt", A), labels={"release": "17"})
    take(write("disk/specs/b.txt", B), write("c.txt", C))
    (folder / "17.txt").unlink()
    shutil.rmtree(folder / "disk" / "specs")
    take(write("18.txt", EDITED), labels={"release": "18"})
    take(write("b2.txt", B + "More."), write("c2.txt", C + "More."))
    assert list(books(catalog).values()) == ["17.txt", "disk/specs/b.txt", "c.txt", "18.txt", "b2.txt", "c2.txt"]


def test_a_release_that_is_renamed_and_edited_is_known_beside_the_one_before(catalog, write, take):
    take(write("17.txt", A), old := write("18.txt", EDITED))
    old.unlink()
    take(write("latest.txt", f"A preface.\n\n{EDITED}"))
    assert books(catalog) == {1: "17.txt", 2: "latest.txt"}


def test_a_note_from_the_same_template_is_no_edit_of_one_that_was_deleted(catalog, write, take):
    take(gone := write("monday.txt", A + "Rain."), write("tuesday.txt", A + "Sun."))
    gone.unlink()
    take(write("wednesday.txt", A + "Snow."))
    assert list(books(catalog).values()) == ["monday.txt", "tuesday.txt", "wednesday.txt"]


def test_the_note_of_another_day_is_no_edit_of_one_that_was_deleted(catalog, write, take):
    take(gone := write("2026-03-01.txt", A + "Rain."))
    gone.unlink()
    take(write("2026-03-02.txt", A + "Snow."))
    assert list(books(catalog).values()) == ["2026-03-01.txt", "2026-03-02.txt"]


@pytest.mark.parametrize("others", ["deleted too", "moved", "many"])
def test_a_template_is_known_wherever_its_other_notes_are(catalog, write, take, folder, others):
    template, count = "".join(f"Line {n} of the template.\n" for n in range(10)), 20 if others == "many" else 2
    notes = [write(f"old/{n}.txt", f"{template}Day {n}.") for n in range(count)]
    take(*notes, gone := write("monday.txt", f"{template}Call Ann. The boiler leaked all day."))
    for path in [gone, *notes] if others == "deleted too" else [gone]:
        path.unlink()
    if others == "moved":
        (folder / "old").rename(folder / "new")
    write("tuesday.txt", f"{template}Call Ann. Snow.")
    assert (take()["added"], books(catalog)[count + 1]) == (1, "monday.txt")


def test_a_folder_that_has_left_a_link_behind_has_moved(catalog, write, take, folder):
    take(write("notes/a.txt", A), write("notes/b.txt", B))
    (folder / "notes").symlink_to((folder / "notes").rename(folder / "disk"))
    write("disk/a.txt", EDITED)
    take(folder / "notes")
    assert (books(catalog), texts(catalog)) == ({1: "disk/a.txt", 2: "disk/b.txt"}, {1: EDITED, 2: B})


def test_a_file_that_also_answers_to_its_name_in_the_old_case_has_moved(catalog, write, take, folder):
    take(old := write("plan.txt", A))
    if not (new := folder / "Plan.txt").exists():  # as it does where the file system ignores case
        new.hardlink_to(old)
    take(new)
    assert books(catalog) == {1: "Plan.txt"}


def test_duplicates_in_a_renamed_folder_each_keep_their_own_labels(catalog, write, take, folder):
    for release in ("18", "17"):
        take(write(f"old/{release}/scope.txt", A), labels={"release": release})
    take((folder / "old").rename(folder / "new"))
    places = [(each.path.parent.name, each.labels["release"]) for each in sources(catalog)[0].at_each_place()]
    assert places == [("18", "18"), ("17", "17")]


def test_renames_in_a_chain_or_a_ring_carry_each_source_along(catalog, write, take):
    take(write("1.txt", A), write("2.txt", B))
    write("3.txt", B), write("2.txt", A), write("1.txt", C)
    assert (take()["revised"], books(catalog)) == (0, {1: "2.txt", 2: "3.txt", 3: "1.txt"})
    write("2.txt", B), write("3.txt", A)
    assert (take()["revised"], books(catalog)) == (0, {1: "3.txt", 2: "2.txt", 3: "1.txt"})
    assert texts(catalog) == {1: A, 2: B, 3: C}
    assert len(set(keys(catalog))) == 3


@pytest.mark.parametrize(
    ("forgotten", "kept", "text"), [("1.txt", {2: "3.txt"}, B), ("2.txt", {1: "2.txt"}, A)], ids="12"
)
def test_a_forgotten_file_stays_so_among_those_that_are_renumbered(catalog, write, take, forgotten, kept, text):
    take(write("1.txt", A), write("2.txt", B))
    forget(catalog, forgotten)
    write("3.txt", B), write("2.txt", A), write("1.txt", C)
    assert (take()["forgotten"], take()["forgotten"]) == (1, 1)
    assert (books(catalog), list(texts(catalog).values())) == (kept | {3: "1.txt"}, [text, C])


def test_a_file_may_take_the_name_of_one_that_was_forgotten_and_deleted(catalog, write, take, folder):
    take(write("1.txt", C), write("2.txt", A), write("3.txt", B))
    forget(catalog, "1.txt")
    (folder / "2.txt").replace(folder / "1.txt"), (folder / "3.txt").replace(folder / "2.txt")
    assert (take()["moved"], books(catalog)) == (2, {2: "1.txt", 3: "2.txt"})
    write("restored.txt", C)
    take(write("1.txt", EDITED)), take()
    assert texts(catalog) == {2: EDITED, 3: B}


def test_a_file_that_is_copied_and_then_edited_has_not_moved(catalog, write, take):
    take(write("a.txt", A))
    write("backup.txt", A), write("a.txt", B)
    take()
    assert (books(catalog), texts(catalog)) == ({1: "a.txt", 2: "backup.txt"}, {1: B, 2: A})


@pytest.mark.parametrize("text", [A, EDITED], ids=["same", "edited"])
def test_a_duplicate_takes_over_when_the_first_file_is_gone(catalog, write, take, text):
    take(first := write("a.txt", A), write("b.txt", A))
    first.unlink()
    take(write("b.txt", text))
    assert (books(catalog), texts(catalog)) == ({1: "b.txt"}, {1: text})


def test_a_new_suffix_has_the_file_read_again(catalog, write, take):
    take(old := write("a.txt", "# Title\n\nText.\n"))
    take(old.rename(old.with_suffix(".md")))
    assert [(source.path.name, source.layout) for source in sources(catalog)] == [("a.md", "markdown")]


def test_a_moved_session_is_cited_by_its_new_file(catalog, write, take, folder):
    take(old := write("old/s1.jsonl", openclaw(turns(4))))
    take(old.rename(folder / "s1.jsonl"))
    assert [(source.path, source.elsewhere) for source in sources(catalog)] == [(folder / "s1.jsonl", ())]


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_session_that_is_staged_beside_a_new_copy_has_not_moved(catalog, write, take, folder, is_pruned):
    take(first := write("s1.jsonl", openclaw(turns(4))))
    key = stage(catalog, first, write("copy.jsonl", first.read_text()))
    if is_pruned:
        first.unlink()
    assert (pipeline.commit(catalog, key)["moved"], sources(catalog)[0].path) == (0, first)


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_an_inbox_file_keeps_its_source_in_a_home_that_has_moved(tmp_path, carry):
    def take(home, **files):
        with Catalog(Home(home)) as catalog:
            (inbox := home / "inbox" / WORLD).mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                (inbox / f"{name}.txt").write_text(text)
            pipeline.commit(catalog, stage(catalog, inbox))
            return [(source.book_number, source.path, source.elsewhere) for source in sources(catalog)]

    take(tmp_path / "one", a=A, b=B)
    carry(tmp_path / "one", tmp_path / "two")
    inbox = tmp_path / "two" / "inbox" / WORLD
    assert take(tmp_path / "two", b=C) == [(1, inbox / "a.txt", ()), (2, inbox / "b.txt", ())]


def test_a_worker_that_cannot_see_the_folder_knows_the_same_bytes_and_guesses_nothing(catalog, write, take, folder):
    take(old := write("a.txt", A), write("b.txt", B))
    key = stage(catalog, old.rename(folder / "moved.txt"), write("b2.txt", B + "More."))
    shutil.rmtree(folder)
    pipeline.commit(catalog, key)
    assert books(catalog) == {1: "moved.txt", 2: "b.txt", 3: "b2.txt"}


def test_only_a_sync_withdraws_and_a_file_that_comes_back_has_its_number(catalog, store, write, folder):
    gone, _ = write("a.txt", A), write("b.txt", B)
    ingest(catalog, folder, write("../outside.txt", C), labels={"kind": "note"})
    gone.unlink(), (folder.parent / "outside.txt").unlink()
    assert ingest(catalog, folder)["withdrawn"] == 0
    assert [source.is_gone for source in sources(catalog)] == [True, False, True]
    result = ingest(catalog, folder, sync=True)
    assert (result["withdrawn"], result["episodes_withdrawn"], texts(catalog)) == (1, 1, {2: B, 3: C})
    write("a.txt", A)
    assert (ingest(catalog, folder)["episodes_loaded"], texts(catalog)) == (1, {1: A, 2: B, 3: C})
    assert labels(catalog)["a.txt"] == {"kind": "note"}
    assert fault_codes(catalog, store) == set()


def test_a_sync_withdraws_nothing_from_a_folder_that_is_empty_or_missing(catalog, write, take, folder):
    configure(catalog, f'folders = ["{folder / "disk"}"]')
    take(write("disk/a.txt", A), write("other/b.txt", B), write("c.txt", C))
    shutil.rmtree(folder / "disk"), (folder / "other" / "b.txt").rename(folder / "other" / ".hidden")
    assert take(folder / "other", sync=True)["withdrawn"] == 0
    assert take(sync=True)["withdrawn"] == 1
    assert texts(catalog) == {1: A, 3: C}


def test_a_sync_keeps_a_source_that_another_file_holds_and_revives_none_that_is_forgotten(catalog, write, take, folder):
    take(first := write("a.txt", A), write("../copy/a.txt", A), second := write("b.txt", B), write("c.txt", C))
    first.unlink(), second.unlink()
    take(sync=True)
    assert [(s.book_number, s.path.parent.name, s.elsewhere) for s in sources(catalog)] == [
        (1, "copy", ()),
        (3, "files", ()),
    ]
    forget(catalog, "b.txt")
    write("b.txt", B)
    assert take(sync=True)["forgotten"] == 1


def test_an_attempt_staged_before_brings_back_no_file_that_has_moved_or_left(catalog, write, take, folder):
    take(moved := write("a.txt", A), gone := write("b.txt", B))
    late = stage(catalog, write("a.txt", EDITED), write("b.txt", C))
    write("a.txt", A), moved.rename(folder / "new.txt"), gone.unlink()
    take(sync=True)
    assert pipeline.commit(catalog, late)["outdated"] == 2
    assert (books(catalog), texts(catalog)) == ({1: "new.txt"}, {1: A})


def test_a_dry_run_names_the_files_and_changes_nothing(catalog, write, take, folder):
    take(write("a.txt", A), write("b.txt", B), write("c.txt", C))
    (folder / "a.txt").rename(folder / "d.txt"), (folder / "b.txt").unlink(), write("c.txt", "C."), write("e.txt", "E.")
    found = preview(catalog, WORLD, [folder], AttemptSettings(sync=True, graph={"extractor": "none"}), print)
    assert [found[f"files_{kind}"] for kind in ("added", "revised", "withdrawn", "moved")] == [
        *([str(folder / name)] for name in ("e.txt", "c.txt", "b.txt")),
        [{"from": str(folder / "a.txt"), "to": str(folder / "d.txt")}],
    ]
    assert texts(catalog) == {1: A, 2: B, 3: C}


def test_patterns_choose_among_a_folders_files_but_not_those_that_are_named(catalog, write, take, folder):
    configure(catalog, f'folders = ["{folder}"]\ninclude = ["*.md"]\nexclude = ["node_modules/", "/sub/draft*"]')
    for n, name in enumerate(["a.md", "a.txt", "sub/b.md", "sub/draft.md", "sub/node_modules/c.md"]):
        write(name, f"Text {n}.")
    take(folder / "sub"), take(), take(folder / "a.txt")
    assert list(books(catalog).values()) == ["sub/b.md", "a.md", "a.txt"]


def test_a_flag_outranks_a_sidecar_and_that_a_folder_and_no_change_of_them_parses(catalog, write, take, folder):
    configure(catalog, f'folders = [{{path = "{folder}", labels = {{a = "folder", b = "folder", c = 18}}}}]')
    write("x.txt", A), write("copy.txt", A), write("x.txt.vysol.json", '{"labels": {"a": "sidecar", "b": "sidecar"}}')
    take(), take(folder / "x.txt", labels={"a": "flag"}), take()
    assert labels(catalog) == {
        "x.txt": {"a": "flag", "b": "sidecar", "c": "18"},
        "copy.txt": {"a": "folder", "b": "folder", "c": "18"},
    }
    write("x.txt.vysol.json", '{"labels": {"b": "other"}}')
    key = stage(catalog, folder / "x.txt", labels={"c": ""})
    pipeline.commit(catalog, key)
    assert read_attempt(catalog, key).results["parse"]["sources"] == 0
    assert labels(catalog)["x.txt"] == {"a": "flag", "b": "other"}


@pytest.mark.parametrize("given", [["a"], {"a b": "c"}, {"a": 1.10}, {"a": "b\nc"}])
def test_a_bad_label_is_refused_with_its_sidecar(catalog, write, given):
    write("vysol.json", json.dumps({"labels": given}))
    with pytest.raises(VysolError) as raised:
        stage(catalog, write("a.txt", A))
    assert raised.value.code == "bad_sidecar"


def test_a_coding_session_has_its_project_and_last_branch(catalog, write, take):
    def said(n, role, branch):
        record = {"type": role, "uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "sessionId": "s1"}
        return record | {"cwd": "/src/ledger", "gitBranch": branch, "message": {"role": role, "content": f"Turn {n}."}}

    take(write("s1.jsonl", jsonl(said(0, "user", "main"), said(1, "assistant", "fix"))))
    assert labels(catalog) == {"s1.jsonl": {"project": "ledger", "branch": "fix"}}


def test_a_world_is_split_again_without_its_files_and_then_knows_them(catalog, write, take, folder):
    files = {"a.md": f"# One\n\n{A}# Two\n\n{B}", "b.txt": B, "s1.jsonl": openclaw(turns(9)), "twin.txt": B}
    take(write("forgotten.txt", C))
    forget(catalog, "forgotten.txt")
    take(*(write(*file) for file in files.items()), labels={"kind": "note"})
    take(world="direct", splitter={"chunk_size": 300})
    shutil.rmtree(folder)
    again = partial(ingest, catalog, world="new", from_world=WORLD, splitter={"chunk_size": 300})
    assert (again()["added"], again()["unchanged"]) == (3, 3)

    def described(world):
        with WorldReader(catalog, world) as reader:
            kept = (source for source in reader.sources() if source.path.name != "forgotten.txt")
            return [(s.name, list(reader.chunks(s)), reader.spans(s), s.first_modified) for s in kept]

    assert described("new") == described("direct")
    assert [(s.book_number, s.labels["kind"]) for s in sources(catalog, "new")] == [(n, "note") for n in (2, 3, 4)]
    for file in (files | {"s1.jsonl": openclaw(turns(10)), "forgotten.txt": C}).items():
        write(*file)
    result = take(world="new")
    assert [result[name] for name in ("added", "revised", "unchanged", "duplicate", "forgotten")] == [0, 1, 2, 1, 1]
    with pytest.raises(VysolError) as raised:
        stage(catalog, world="direct", from_world=WORLD)
    assert raised.value.code == "world_not_new"


def test_ingest_with_no_path_takes_the_worlds_folders_and_says_what_moved_and_left(catalog, vysol, write, folder):
    ingest = partial(vysol, "ingest", "--world", WORLD, "--no-graph")
    assert "list folders under [worlds.w]" in ingest(status=2).err
    configure(catalog, f'folders = ["{folder}", "unmounted"]\nsync = true')
    write("a.txt", A), write("b.txt", B)
    assert "unmounted, a folder of world w, is missing" in ingest("--label", "release=18").err
    (folder / "a.txt").rename(folder / "c.txt"), (folder / "b.txt").unlink()
    assert f"withdraw  {folder / 'b.txt'}" in ingest("--dry-run", "--extractor", "none").out
    done = ingest("--json")
    assert (done.row["sources_moved"], done.row["sources_withdrawn"]) == (1, 1)
    assert f"a.txt is now {folder / 'c.txt'}" in done.err
    assert labels(catalog) == {"c.txt": {"release": "18"}}


def test_a_world_made_from_another_keeps_no_export_in_which_a_forgotten_conversation_lies(catalog, write, take):
    for said in (["The xqzword.", "Yes."], ["The xqzword.", "Yes.", "And more.", "No."]):
        talks = [chatgpt_conversation(said, "one"), chatgpt_conversation(turns(2), "two")]
        take(write("conversations.json", json.dumps(talks)))
    pipeline.commit(catalog, stage(catalog, world="new", from_world=WORLD))
    forget(catalog, "1", "new")
    collect(catalog, ["new"], lambda attempt: False, only_forgotten=True)
    kept = (path for path in catalog.home.world("new").rglob("*") if path.is_file())
    assert not [path for path in kept if b"xqzword" in path.read_bytes()]
