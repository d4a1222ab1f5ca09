"""The protocol, against a real llama.cpp server. To run it, name `llama-server` in VYSOL_TEST_LLAMA_SERVER."""

import os
from contextlib import closing, contextmanager

import pytest

import vysol_assets
from tests.models.llm.asking import ASKER
from tests.pipeline import WORLD, prose
from tests.searching import searchable
from tests.servers import free_port, running
from vysol_assets.catalog.answers import Answers
from vysol_assets.errors import VysolError
from vysol_assets.models.llm.budget import Budget, Request
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import BadAnswer
from vysol_assets.models.llm.threads import map_in_background
from vysol_assets.settings.extraction import ExtractionSettings
from vysol_assets.settings.llm import ServerSettings
from vysol_assets.summaries.writer import Summary

BINARY = os.environ.get("VYSOL_TEST_LLAMA_SERVER")
pytestmark = [pytest.mark.skipif(not BINARY, reason="opt-in"), pytest.mark.xdist_group("llama.cpp")]
TEXT = "Marta Quill sailed the ferry to Cape Ferrin, where Zoë paid $5 for 吾輩は猫である. "


@contextmanager
def serving(weights, *flags):
    port = free_port()
    with running([BINARY, "--model", weights, "--host", "127.0.0.1", "--port", port, *flags], port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def url(weights):
    with serving(weights, "--ctx-size", 8192, "--parallel", 2, "--no-kv-unified") as address:
        yield address


@pytest.fixture
def connect(catalog, url):
    return lambda base_url=url, **settings: closing(
        Llm(Answers(catalog), Meter(ServerSettings(model="smol", base_url=base_url, **settings)), "")
    )


def request(text):
    return Request("You answer in JSON.", f"Summarize in five words: {text}", Summary)


def test_the_window_is_that_of_one_slot(connect):
    with connect() as llm:
        assert (llm.budget.window, llm.budget.counter.name, llm.concurrency) == (4096, "server", 4)


def test_a_constrained_answer_is_valid_and_its_tokens_were_counted_right(connect):
    with connect() as llm:
        asked = request(TEXT * 3)
        assert llm.ask(asked, ASKER)["summary"]
        assert 0 <= llm.budget.measure(asked) - llm.meter.usage()["llm_prompt_tokens"] <= 32


@pytest.mark.parametrize(("flags", "is_known"), [((), True), (("--parallel", 2, "--kv-unified"), False)])
def test_requests_that_overflow_a_shared_window_together_are_all_answered(connect, weights, flags, is_known):
    def answer(number):
        with pytest.raises(BadAnswer, match="llm_answer_cut"):
            llm.ask(request(f"{number} {TEXT * 12}"), ASKER)

    with serving(weights, "--ctx-size", 1024, *flags) as address, connect(address, max_answer_tokens=3) as llm:
        list(map_in_background(answer, range(2), 2))
        assert (llm.meter.usage()["llm_calls"] == 2) == is_known


def test_its_answers_are_found_at_another_port(connect, weights):
    with connect() as llm:
        answer = llm.ask(request(TEXT), ASKER)
    with serving(weights) as address, connect(address) as llm:
        assert (llm.ask(request(TEXT), ASKER), llm.meter.usage()["llm_calls"]) == (answer, 0)


def test_a_prompt_that_overflows_stops_the_work(connect):
    with connect() as llm:
        llm.budget = Budget(32768, llm.budget.counter, llm.settings)
        with pytest.raises(VysolError, match="llm_overflow"):
            llm.ask(request(TEXT * 200), ASKER)


def test_an_answer_that_is_cut_fails_its_request(connect):
    with connect(max_answer_tokens=3) as llm, pytest.raises(BadAnswer, match="llm_answer_cut"):
        llm.ask(request(TEXT), ASKER)


def test_the_server_takes_the_schema_of_each_of_graphitis_prompts_and_of_each_type_of_attribute(connect):
    from vysol_assets.extractors.llm.ontology import Ontology
    from vysol_assets.extractors.llm.prompts import blanks

    attributes = {kind: {"type": kind} for kind in ("string", "integer", "number", "boolean", "list")}
    settings = ExtractionSettings(entity_types={"Ship": {"description": "A vessel.", "attributes": attributes}})
    for blank in (each for forms in blanks(Ontology(settings)).values() for each in forms):
        with connect(max_answer_tokens=1) as llm, pytest.raises(BadAnswer, match="llm_answer_cut"):
            llm.ask(Request("s", "u", blank.answer), ASKER)


def test_an_answer_fits_the_slot_and_cites_only_its_evidence(catalog, write, url, monkeypatch):
    text = "Marta Quill sold the ferry to Tobias Wren.\n\n" + prose(1, 120)
    searchable(catalog, write("a.txt", text), extractor="none")
    monkeypatch.setenv("VYSOL_LLM_MODEL", "smol")
    monkeypatch.setenv("VYSOL_LLM_BASE_URL", url)
    answer = vysol_assets.ask("To whom did Marta sell the ferry by the river?", WORLD)
    assert answer.usage["llm_calls"] == 1 and answer.usage["llm_prompt_tokens"] > 1000
    assert all(text[cited.start : cited.end] == cited.text for cited in answer.citations)
