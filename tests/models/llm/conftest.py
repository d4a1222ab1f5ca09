import pytest

from tests.models.llm.smol_gguf import convert
from vysol_assets.catalog.answers import Answers
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.meter import Meter


@pytest.fixture
def connect(catalog, home, server, monkeypatch):
    opened = []

    def open_llm(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"VYSOL_LLM_{name.upper()}", str(value))
        opened.append(Llm(Answers(catalog), Meter(home.llm()), ""))
        return opened[-1]

    yield open_llm
    for llm in opened:
        llm.close()


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    convert(file := tmp_path_factory.mktemp("model") / "smol.gguf")
    return file
