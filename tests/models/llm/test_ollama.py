"""The protocol, against a real Ollama server. To run it, name `ollama` in VYSOL_TEST_OLLAMA."""

import os
import subprocess
from contextlib import closing

import pytest

from tests.models.llm.asking import ASKER, ask
from tests.servers import free_port, running
from vysol_assets.catalog.answers import Answers
from vysol_assets.errors import VysolError
from vysol_assets.models.llm.budget import Budget, Request
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import BadAnswer
from vysol_assets.settings.extraction import ExtractionSettings
from vysol_assets.settings.llm import ServerSettings

BINARY = os.environ.get("VYSOL_TEST_OLLAMA")
pytestmark = [pytest.mark.skipif(not BINARY, reason="opt-in"), pytest.mark.xdist_group("ollama")]
# Ollama takes this for a thinking model. The prompt is longer when it is to think, so the count of tokens tells.
TEMPLATE = """{{ if .Think }}Think step by step. {{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


@pytest.fixture(scope="module")
def url(weights, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ollama"), free_port()
    variables = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    variables |= {"OLLAMA_CONTEXT_LENGTH": "4096", "PATH": os.environ["PATH"]}  # its default without a large GPU
    (folder / "Modelfile").write_text(f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""\nPARAMETER num_thread 1\n')
    with running([BINARY, "serve"], port, env=variables):
        subprocess.run([BINARY, "create", "smol"], cwd=folder, env=variables, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def connect(catalog, url):
    return lambda **settings: closing(
        Llm(Answers(catalog), Meter(ServerSettings(**{"model": "smol", "base_url": url} | settings)), "")
    )


@pytest.mark.parametrize(("setting", "window"), [(None, 8192), (6000, 6000), (4096, 4096)])
def test_the_window_is_raised_as_far_as_the_model_allows_and_stays_so(connect, setting, window):
    with connect(context_window=setting) as llm:
        assert ask(llm, "Marta Quill sailed the ferry to Cape Ferrin.")
        (loaded,) = llm._transport.probe("api/ps")["models"]
        assert llm.budget.window == loaded["context_length"] == window


@pytest.mark.parametrize("window", [None, 4096], ids=["own route", "OpenAI route"])
def test_it_thinks_only_when_asked_or_given_room(connect, window):
    read = []
    for settings in ({}, {"reasoning_tokens": 1}, {"extra_body": {"reasoning_effort": "low"}}):
        with connect(context_window=window, max_answer_tokens=1, **settings) as llm:
            with pytest.raises(BadAnswer, match="llm_answer_cut"):
                ask(llm)
            read.append(llm.meter.usage()["llm_prompt_tokens"])
    assert read[0] < read[1] == read[2]


def test_a_prompt_that_overflows_is_not_cut_in_silence(connect):
    with connect() as llm:
        llm.budget = Budget(32768, llm.budget.counter, llm.settings)
        with pytest.raises(VysolError, match="llm_overflow"):
            ask(llm, "1 " * 9000)


def test_it_takes_the_schema_of_the_longest_of_graphitis_prompts(connect):
    from vysol_assets.extractors.llm import prompts
    from vysol_assets.extractors.llm.ontology import Ontology

    with connect(max_answer_tokens=2) as llm, pytest.raises(BadAnswer, match="llm_answer_cut"):
        llm.ask(Request("s", "u", prompts.blanks(Ontology(ExtractionSettings()))[prompts.EDGES][0].answer), ASKER)


def test_a_wrong_name_and_a_missing_server_are_called_that(connect):
    with pytest.raises(VysolError, match="llm_unknown_model"):
        connect(model="other")
    with pytest.raises(VysolError, match="llm_unavailable"):
        connect(base_url=f"http://127.0.0.1:{free_port()}", retries=0)
