import subprocess
import sys

import pytest

import vysol_assets
from tests.pipeline import WORLD, commit, ingest, prose, stage, texts
from vysol_assets.knowledge import snapshot

SMALL = {"chunk_size": 500}
ODD = "e\u0301 👩‍👩‍👧 吾輩は猫である。 " * 40


def joined(db):
    query = "SELECT book_number, string_agg(text, '' ORDER BY chunk_number) FROM chunks GROUP BY ALL"
    return dict(db.sql(query).fetchall())


def test_importing_the_package_loads_nothing_else():
    probe = (
        "import sys, vysol_assets; print([m for m in sys.modules if m.startswith(('vysol_assets.', 'duck', 'pand'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"


def test_the_public_names_are_those_promised():
    assert vysol_assets.__all__ == [
        "Text",
        "VysolComponent",
        "VysolError",
        "ask",
        "chunks",
        "connect",
        "diff",
        "entities",
        "episodes",
        "facts",
        "graphiti",
        "ingest",
        "mentions",
        "search",
        "sources",
    ]
    assert all(getattr(vysol_assets, name).__doc__ and name in dir(vysol_assets) for name in vysol_assets.__all__)
    assert not hasattr(vysol_assets, "absent")


def test_an_empty_world_has_empty_tables(catalog):
    ingest(catalog, world="default")
    frames = vysol_assets.sources(), vysol_assets.chunks(), vysol_assets.episodes()
    assert [(len(frame), frame.columns[0]) for frame in frames] == [(0, "book_number")] * 3
    with pytest.raises(vysol_assets.VysolError, match="no_such_world"):
        vysol_assets.connect("mistyped")


def test_chunks_and_episodes_slice_the_parsed_text_in_any_script(catalog, write, monkeypatch):
    paths = write("a'[*].txt", ODD + prose(1)), write("b.txt", prose(2))
    ingest(catalog, *paths, splitter=SMALL, graph={"subchunk_size": 200})
    monkeypatch.setenv("VYSOL_HOME", "elsewhere")
    current, at = texts(catalog), {"home": catalog.home.root}
    chunks, episodes = vysol_assets.chunks(WORLD, **at), vysol_assets.episodes(WORLD, **at)
    assert list(vysol_assets.sources(WORLD, **at).path) == [str(path) for path in paths]
    assert len(episodes) > len(chunks) > 4
    for frame in (chunks, episodes):
        assert frame.groupby("book_number").text.agg("".join).to_dict() == current
        assert all(current[r.book_number][r.start_offset : r.end_offset] == r.text for r in frame.itertuples())


def test_a_connection_blocks_no_commit_and_outlives_the_files_that_gc_removes(catalog, write, vysol):
    ingest(catalog, write("a.txt", prose(1)), write("b.txt", prose(2)), splitter=SMALL)
    before, files = texts(catalog), list(catalog.home.world(WORLD).glob("chunks/*"))
    with vysol_assets.connect(WORLD) as db:
        ingest(catalog, write("a.txt", prose(3)), write("c.txt", prose(4)))
        with vysol_assets.connect(WORLD) as later:
            assert joined(later) == texts(catalog) != before
        vysol("gc")
        assert files and not any(path.exists() for path in files)
        assert joined(db) == joined(db.cursor()) == before
        assert db.sql("SELECT current_setting('autoinstall_known_extensions')").fetchall() == [(False,)]


def test_a_gc_while_the_connection_opens_is_waited_out(catalog, write, vysol, monkeypatch):
    ingest(catalog, write("a.txt", prose(1)), write("b.txt", prose(2)))
    ingest(catalog, write("a.txt", prose(3)))
    mapped = snapshot.mapped
    monkeypatch.setattr(snapshot, "mapped", lambda *given: vysol("gc") and mapped(*given))
    with vysol_assets.connect(WORLD) as db:
        assert joined(db) == texts(catalog)


def test_episodes_agree_with_the_chunks_while_the_graph_lags(catalog, write):
    ingest(catalog, write("a.txt", prose(1)), splitter=SMALL)
    commit(catalog, stage(catalog, write("a.txt", prose(2, 2) + prose(1))))
    episodes, current = vysol_assets.episodes(WORLD), texts(catalog)[1]
    assert list(episodes.text) == [current[row.start_offset : row.end_offset] for row in episodes.itertuples()]
    assert "".join(episodes.text) == prose(1)
