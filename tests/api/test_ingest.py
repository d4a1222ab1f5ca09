"""`vysol_assets.ingest`, `vysol ingest -` and the texts that they take."""

import io
import sys
from datetime import UTC, datetime

import duckdb
import pandas as pd
import pytest

import vysol_assets
from tests.pipeline import WORLD, texts
from vysol_assets import Text, VysolError
from vysol_assets.runtime import ingestion
from vysol_assets.settings.world import AttemptSettings


@pytest.fixture
def in_process(monkeypatch):
    """Spares a process a call."""
    monkeypatch.setattr(ingestion.Ingestion, "run_apart", lambda self, catalog: self.run(catalog, lambda *_: None))


def test_rows_and_files_reach_the_graph_of_another_home_with_the_fields_of_the_command(tmp_path, write, vysol):
    rows = pd.DataFrame(
        {
            "name": [17, "mail/ann@example.org", "scan.pdf"],
            "text": ["The boiler leaks.", "The invoice is late.", "Words of a scan."],
            "time": pd.to_datetime(["2024-03-01T09:30", None, None]),
            "labels": [{"team": "ops"}, None, None],
        }
    )
    home, path = tmp_path / "other", write("a.md", "# Notes\n\nThe roof is sound.")
    done = vysol_assets.ingest(
        [path, *rows.to_dict("records")], WORLD, extractor="none", home=home, chunk_size=500, labels={"run": 1}
    )
    assert (done.sources_added, done.episodes_loaded, done.notices) == (4, 4, [])
    assert vars(done).keys() - {"notices"} == vysol("ingest", path, "--extractor", "none", "--json").row.keys()
    (hit,) = vysol_assets.search("boiler", WORLD, label="team=ops", home=home).itertuples()
    assert (hit.source, hit.time, hit.labels, hit.file_gone) == (
        "text://17",
        datetime(2024, 3, 1, 9, 30, tzinfo=UTC),
        {"run": "1", "team": "ops"},
        False,
    )
    foreseen = vysol_assets.ingest(
        rows.assign(text=rows.text.str.replace("late", "paid")), WORLD, home=home, dry_run=True
    )
    assert (foreseen.files_revised, foreseen.sources_unchanged) == (["text://mail/ann@example.org"], 2)
    assert "example" not in repr(foreseen)


def test_a_run_that_fails_raises_its_code_and_names_the_text_only_in_the_explanation(catalog):
    with pytest.raises(VysolError) as raised:
        vysol_assets.ingest([Text("Fine."), Text(b"%PDF-1.4 cut", "xqz.pdf")], WORLD, extractor="none")
    assert raised.value.code == "damaged_file"
    assert "xqz" not in str(raised.value) and "text://xqz.pdf" in raised.value.explain()
    assert texts(catalog) == {}


@pytest.mark.parametrize(
    ("given", "settings"),
    [
        ([Text("a", "n"), Text("b", "n")], {}),
        (Text("a", "../n"), {}),
        (Text("a", time="yesterday"), {}),
        (Text("\ud800"), {}),
        ({"body": "a"}, {}),
        ([3], {}),
        (Text("a"), {"chunksize": 5}),
        (Text("a", labels={"a b": "c"}), {}),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(catalog, given, settings):
    with pytest.raises(VysolError, match="bad_setting"):
        vysol_assets.ingest(given, WORLD, **settings)
    assert list(catalog.home.attempts.glob("*")) == []


def test_no_rows_take_nothing_and_not_the_worlds_folders(catalog, write, in_process):
    (catalog.home.root / "vysol.toml").write_text(f'[worlds.w]\nfolders = ["{write("a.txt", "Text.").parent}"]')
    assert vysol_assets.ingest([], WORLD, no_graph=True).sources_added == 0
    assert vysol_assets.ingest(world=WORLD, no_graph=True).sources_added == 1


def test_rows_may_come_from_a_query(catalog):
    rows = duckdb.sql(
        "SELECT * FROM (VALUES (17, 'A leak.', MAP {'team': 'ops'}), (NULL, 'Late.', NULL)) t(name, text, labels)"
    )
    added = vysol_assets.ingest(rows, WORLD, extractor="none", dry_run=True).files_added
    assert (added[0], len(added)) == ("text://17", 2)


def test_a_models_folder_is_remembered_in_full(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    asked = AttemptSettings(graph={"embedder": "model"})
    made = ingestion.Ingestion(home, WORLD, [], asked, print)
    assert made.asked.given() == {"graph": {"embedder": str(tmp_path / "model")}}


def test_standard_input_replaces_only_what_has_its_name_and_can_be_forgotten(catalog, vysol, monkeypatch):
    def pipe(content, *words):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return vysol("ingest", "-", "--world", WORLD, "--no-graph", *words)

    pipe(b"First."), pipe(b"Second."), pipe(b"Draft.", "--name", "plan.md"), pipe(b"Final.", "--name", "plan.md")
    assert texts(catalog) == {1: "First.", 2: "Second.", 3: "Final."}
    vysol("forget", "text://plan.md", "--world", WORLD, "--yes")
    assert texts(catalog) == {1: "First.", 2: "Second."}
