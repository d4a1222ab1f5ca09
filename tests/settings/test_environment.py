import pytest

from vysol_assets.errors import VysolError
from vysol_assets.settings.home import Home


def test_a_variable_outranks_the_file_and_an_empty_one_is_unset(home, monkeypatch):
    home.root.mkdir()
    (home.root / "vysol.toml").write_text('[llm]\nmodel = "filed"\nretries = 1\nconcurrency = 2')
    for name, value in {"MODEL": " ", "RETRIES": " 3 ", "CONCURRENCY": "", "CHECK_TRUNCATION": "False"}.items():
        monkeypatch.setenv(f"VYSOL_LLM_{name}", value)
    settings = home.llm()
    assert (settings.model, settings.retries, settings.concurrency, settings.check_truncation) == ("filed", 3, 2, False)
    assert Home(home.root, server={"retries": 4}).llm().retries == 4


def test_a_bad_variable_is_named_and_its_value_is_not(home, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_RETRIES", "sk-pasted-here")
    with pytest.raises(VysolError) as refusal:
        home.llm()
    assert "VYSOL_LLM_RETRIES" in refusal.value.explain()
    assert "sk-pasted" not in refusal.value.explain()


def test_a_key_is_not_read_from_the_file_or_shown(home, monkeypatch):
    monkeypatch.setenv("VYSOL_LLM_API_KEY", "sk-secret")
    assert "sk-secret" not in repr(home.llm())
    home.root.mkdir()
    (home.root / "vysol.toml").write_text('[llm]\napi_key = "sk-secret"')
    with pytest.raises(VysolError, match="bad_setting"):
        home.llm()
