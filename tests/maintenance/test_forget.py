import json
import shutil

import pytest

from tests.graphs import entities, fault_codes, joined_sagas
from tests.pipeline import WORLD, commit, ingest, prepare, prose, stage, texts
from tests.sessions import chatgpt_conversation
from tests.traces import holders
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.step import load_attempt
from vysol_assets.maintenance.gc import collect
from vysol_assets.world.reader import WorldReader

SECRET = "Zqxwyrd"
PRIVATE = f"Anna Berg paid {SECRET} Holt in Oslo since 1990. Anna Berg met Peter Lund.\n"
PUBLIC = "Anna Berg met Peter Lund. Peter Lund lives in Rome since 2001.\n"
IN_WORLD = ("--world", WORLD)


def gc(catalog):
    return collect(catalog, [WORLD], lambda key: False)


@pytest.mark.parametrize("extractor", ["none", "local", "llm"])
def test_after_forget_its_text_is_nowhere_and_the_rest_is_whole(catalog, home, write, server, vysol, extractor):
    filler = "".join(f"Anna Berg wrote letter {number} of a very long series to Peter Lund. " for number in range(40))
    private, public = write("private.md", f"# {SECRET}\n\n{PRIVATE}"), write("public.txt", PUBLIC + filler)
    vysol("ingest", private, public, "--extractor", extractor, "--summaries", *IN_WORLD)
    prepare(catalog, stage(catalog, private))
    held_in = {name.partition("/")[0] for name in holders(home, SECRET)}
    assert held_in >= {"attempts", "worlds"} and ("graph" in held_in or home.graph_url)

    assert "private.md" in vysol("forget", "private.md", *IN_WORLD, status=2).err
    assert len(texts(catalog)) == 2
    assert vysol("forget", "private.md", "--yes", "--json", *IN_WORLD).row["episodes_withdrawn"] == 1
    assert vysol("forget", private, "--yes", "--json", *IN_WORLD).row["episodes_withdrawn"] == 0
    assert holders(home, SECRET) == []
    assert texts(catalog) == {2: PUBLIC + filler}
    assert vysol("verify", "--json").row["ok"]
    with open_store(home) as store:
        assert joined_sagas(store) == [PUBLIC + filler]
        assert not any("Oslo" in name for name in entities(store))

    server.calls.clear()
    assert vysol("ingest", public, "--rebuild", "--json", *IN_WORLD).row["episodes_loaded"] == 1
    assert server.of_kind("ExtractedEdges") == server.of_kind("Summary") == []


def test_a_forgotten_source_comes_back_only_on_purpose_and_keeps_its_number(catalog, write, vysol):
    path = write("a.txt", PRIVATE)
    ingest(catalog, path, write("b.txt", PUBLIC))
    staged_before = stage(catalog, path)
    vysol("forget", 1, "--yes", *IN_WORLD)
    assert commit(catalog, staged_before)["forgotten"] == 1
    assert ingest(catalog, write("a.txt", PRIVATE * 2), revive=False)["forgotten"] == 1
    assert ingest(catalog, path.parent)["forgotten"] == 1
    assert ingest(catalog, path)["episodes_loaded"] == 1
    assert texts(catalog) == {1: PRIVATE * 2, 2: PUBLIC}


def test_forgetting_one_conversation_drops_the_copy_of_the_export_that_held_it(catalog, home, write, vysol):
    def export(*said):
        return json.dumps([{"conversations": [{"from": "human", "value": text}]} for text in said])

    ingest(catalog, write("chats.json", export(PRIVATE, PUBLIC)))
    ingest(catalog, write("chats.json", export(PRIVATE, PUBLIC + "More.")))
    vysol("forget", 1, "--yes", *IN_WORLD)
    assert holders(home, SECRET) == []
    assert "More." in texts(catalog)[2]
    assert vysol("verify", "--json").row["ok"]


def test_forgetting_an_export_reaches_the_conversations_that_an_earlier_one_held_too(catalog, home, write, vysol):
    old, new, other = (chatgpt_conversation([text], f"s{n}") for n, text in enumerate((PRIVATE, SECRET, PUBLIC)))
    ingest(catalog, write("jan/conversations.json", json.dumps([old, other])))
    ingest(catalog, february := write("feb/conversations.json", json.dumps([old, new])))
    assert len(vysol("forget", february, "--yes", "--json", *IN_WORLD).row["sources"]) == 2
    assert ingest(catalog, february.parents[1])["forgotten"] == 3
    assert (list(texts(catalog)), holders(home, SECRET)) == ([2], [])


def test_a_file_at_hand_that_was_never_ingested_does_not_stand_for_its_namesake(catalog, write, vysol, monkeypatch):
    ingest(catalog, write("work/notes.md", PUBLIC))
    monkeypatch.chdir(write("garden/notes.md", PRIVATE).parent)
    assert "garden/notes.md was never ingested" in vysol("forget", "notes.md", "--yes", *IN_WORLD, status=2).err
    assert texts(catalog) == {1: PUBLIC}


def test_forgetting_one_source_leaves_the_earlier_revisions_of_others_to_gc(catalog, write, vysol):
    for text in (PUBLIC, PUBLIC * 2):
        ingest(catalog, write("a.txt", PRIVATE), write("b.txt", text))
    vysol("forget", "a.txt", "--yes", *IN_WORLD)
    assert gc(catalog)["revisions_dropped"] == 1


def test_gc_drops_a_superseded_revision_once_the_graph_has_let_go_of_it(catalog, home, write):
    ingest(catalog, write("a.txt", PRIVATE), write("b.md", f"# Title\n\n{prose(1)}"), splitter={"chunk_size": 500})
    key = stage(catalog, write("a.txt", PUBLIC))
    commit(catalog, key)
    assert gc(catalog)["revisions_dropped"] == 0
    load_attempt(catalog, key)
    with WorldReader(catalog, WORLD) as reader:
        taken_before = reader.sources()[1]
        assert gc(catalog)["revisions_dropped"] == 1
        assert reader.text(taken_before) == f"# Title\n\n{prose(1)}"
        assert [span.label for span in reader.spans(taken_before)] == ["Title"]
    assert holders(home, SECRET) == []
    assert set(gc(catalog).values()) == {0}
    with open_store(home) as store:
        assert fault_codes(catalog, store) == set()


def test_gc_on_an_empty_home_creates_nothing(home, vysol):
    assert "no_such_home" in vysol("gc", status=2).err
    assert not home.root.exists()


def test_several_names_are_forgotten_together_or_not_at_all(catalog, write, vysol):
    ingest(catalog, *(write(f"{name}.txt", prose(name, 1)) for name in "abcd"))
    for unknown in ("missing.txt", ""):
        assert "no_such_source" in vysol("forget", "a.txt", unknown, "--yes", *IN_WORLD, status=2).err
    assert len(texts(catalog)) == 4
    assert vysol("forget", "a.txt", 3, 1, "--yes", "--json", *IN_WORLD).row["episodes_withdrawn"] == 2
    assert list(texts(catalog)) == [2, 4]


def test_a_folder_that_is_gone_takes_its_duplicates_along_but_not_one_outside(catalog, home, write, vysol):
    inside = {"a.txt": PRIVATE, "deep/a.txt": PRIVATE, "b.txt": PUBLIC, "c.txt": PUBLIC}
    first, *_ = (write(f"notes/{name}", text) for name, text in inside.items())
    folder = first.parent
    ingest(catalog, folder, outside := write("notes-2/b.txt", PUBLIC))
    shutil.rmtree(folder)
    report = vysol("forget", folder, "--yes", "--json", *IN_WORLD).row
    assert (len(report["sources"]), report["kept_as"]) == (4, [str(outside)])
    assert vysol("forget", folder, "--yes", "--json", *IN_WORLD).row["episodes_withdrawn"] == 0
    assert (list(texts(catalog).values()), holders(home, SECRET)) == ([PUBLIC], [])
    assert vysol("verify", "--json").row["ok"]


def test_a_name_of_both_a_folder_and_a_source_is_refused_without_a_slash(catalog, write, vysol, monkeypatch):
    note = write("notes.md", PUBLIC)
    ingest(catalog, note, write("notes/a.txt", PRIVATE), write("other/b.txt", prose(1, 1)))
    monkeypatch.chdir(note.parent)
    assert "ambiguous_source" in vysol("forget", "notes", "--yes", *IN_WORLD, status=2).err
    vysol("forget", "notes/", "other", "--yes", *IN_WORLD)
    assert texts(catalog) == {1: PUBLIC}
