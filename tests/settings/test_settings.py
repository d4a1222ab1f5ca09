import pytest

from vysol_assets.errors import VysolError
from vysol_assets.settings.world import GraphChoice, SplitterChoice, check_world_name


@pytest.mark.parametrize(
    "values",
    [
        {"chunk_size": 0},
        {"chunk_size": 10, "lookback": 10},
        {"overlap": -1},
        {"lookback": -1},
        {"chunk_size": True},
        {"overlap": False},
        {"chunk_size": "4000"},
        {"max_tokens": 0},
        {"tokenizer": "cl100k_base"},
        {"size": 10},
    ],
)
def test_bad_splitter_settings_are_refused(values):
    with pytest.raises(VysolError, match="bad_setting"):
        SplitterChoice(**values).with_defaults()


def test_lookback_and_overlap_follow_the_size():
    assert SplitterChoice().with_defaults().given() == {"chunk_size": 4000, "lookback": 2000, "overlap": 400}
    assert SplitterChoice(chunk_size=1).with_defaults().given() == {"chunk_size": 1, "lookback": 0, "overlap": 0}


@pytest.mark.parametrize("values", [{"subchunk_size": 0}, {"group_id": "a/b"}, {"group_id": "a\n"}, {"extractor": "x"}])
def test_bad_graph_settings_are_refused(values):
    with pytest.raises(VysolError, match="bad_setting"):
        GraphChoice(**values)


@pytest.mark.parametrize("name", ["../x", "", ".", "..", "a/b", "a b", "w\n", "x" * 65, "-w"])
def test_a_world_name_cannot_leave_its_folder(name):
    with pytest.raises(VysolError, match="bad_world_name"):
        check_world_name(name)


@pytest.mark.parametrize(
    ("content", "named"), [("[worlds.w.splitter]\nchunk_size = true", "chunk_size"), ("[world]", "world"), ("[", "")]
)
def test_a_bad_config_file_is_named_with_its_fault(home, content, named):
    home.root.mkdir()
    (home.root / "vysol.toml").write_text(content)
    with pytest.raises(VysolError) as caught:
        home.config()
    assert "vysol.toml: " in caught.value.detail
    assert named in caught.value.detail.partition("vysol.toml: ")[2]
