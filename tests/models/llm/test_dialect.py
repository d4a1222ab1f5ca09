"""What each kind of server is sent."""

import json
import threading

import pytest
from pydantic import BaseModel

from tests.models.llm.asking import ASKER, ask
from tests.scripted_llm import completion
from vysol_assets.errors import VysolError
from vysol_assets.models.llm.budget import Request
from vysol_assets.models.llm.threads import map_in_background


class Names(BaseModel):
    names: list[str]


def refusing(message):
    return 400, {"error": {"message": message}}, {}


@pytest.mark.parametrize(("flavour", "most"), [("openai", None), ("llama.cpp", 200)])
def test_the_model_is_shown_the_schema_and_only_a_local_server_is_to_enforce_its_limits(connect, server, flavour, most):
    server.flavour, request = flavour, Request("system", "user", Names)
    server.faults.append(completion('{"names": []}'))
    connect().ask(request, ASKER)
    (call,) = server.calls
    assert call.prompt.endswith(request.schema)
    assert call.body["response_format"]["json_schema"]["schema"]["properties"]["names"].get("maxItems") == most


@pytest.mark.parametrize(("share", "is_shown"), [(0.75, True), (0.95, False)])
def test_a_full_prompt_fits_a_server_that_adds_the_schema_once_more(connect, server, share, is_shown):
    server.flavour, server.window = "vllm", 1000
    llm = connect(prompt_share=share)
    assert ask(llm, "word " * (llm.budget.room - 130))
    assert (server.rejected, "Answer in JSON" in server.calls[0].prompt) == ([], is_shown)


def test_parameters_that_a_server_refuses_are_put_another_way(connect, server):
    complaints = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0",
        "response_format": "This response_format type is unavailable now",
    }
    server.intercept = lambda call: next(
        (refusing(said) for name, said in complaints.items() if name in call.body), None
    )
    llm = connect()
    assert ask(llm)
    server.calls.clear()
    assert ask(llm, "other text")
    assert [set(call.body) for call in server.calls] == [{"model", "messages", "max_completion_tokens"}]


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        ("max_tokens is too large: 16384. This model supports at most 4096 completion tokens", [4096]),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 4096]", [4096]),
        ("It has a maxOutputTokens value of 16384 but the supported range is from 1 to 4097 (exclusive)", [4096]),
        ("max_tokens is out of range", [8192, 4096]),
    ],
)
def test_a_lower_cap_on_answers_is_learned_once(connect, server, message, asked):
    server.window = 100_000
    server.intercept = lambda call: refusing(message) if call.body["max_tokens"] > 4096 else None
    llm = connect(context_window=100_000)
    assert ask(llm) and ask(llm, "other text")
    assert [call.body["max_tokens"] for call in server.calls] == [16384, *asked, 4096]


def test_other_fields_are_passed_on(connect, server, home):
    (home.root / "vysol.toml").write_text('[llm.extra_body]\nreasoning_effort = "low"\nprovider = { only = ["a"] }')
    ask(connect())
    ask(connect(extra_body=json.dumps({"seed": 1})))
    first, second = (call.body for call in server.calls)
    assert (first["reasoning_effort"], first["provider"], second["seed"]) == ("low", {"only": ["a"]}, 1)


@pytest.mark.parametrize(
    ("settings", "effort"),
    [({}, "none"), ({"reasoning_tokens": 100}, None), ({"extra_body": '{"reasoning_effort": "low"}'}, "low")],
)
def test_ollama_thinks_only_when_asked_or_given_room(connect, server, settings, effort):
    server.flavour = "ollama"
    ask(connect(context_window="", **settings))
    assert server.calls[0].body.get("reasoning_effort") == effort


@pytest.mark.parametrize(
    ("usual", "longest", "setting", "window", "route"),
    [
        (4096, 40_000, "", 16384, "/api/chat"),
        (4096, 8192, "", 8192, "/api/chat"),
        (4096, 40_000, 20_000, 20_000, "/api/chat"),
        (4096, 40_000, 4000, 4000, "/v1/chat/completions"),
        (4096, 4096, "", 4096, "/v1/chat/completions"),
        (8192, 40_000, "", 8192, "/v1/chat/completions"),
    ],
)
def test_ollama_is_asked_for_a_window_where_its_own_is_too_small(
    connect, server, usual, longest, setting, window, route
):
    server.flavour, server.usual_window, server.longest_window = "ollama", usual, longest
    server.loaded, server.window = True, 30_000  # as another client left it
    llm = connect(context_window=setting)
    assert ask(llm)
    assert (llm.budget.window, server.window, server.requests[-1][0]) == (window, max(window, usual), route)


def test_requests_take_turns_in_the_window_that_llama_cpps_own_slots_share(connect, server):
    server.flavour, server.latency = "llama.cpp", 0.02
    llm = connect()
    list(map_in_background(lambda number: ask(llm, number), range(4), 4))
    assert server.most_at_once == 1


@pytest.mark.parametrize(("slots", "longest"), [(2, 16384), (4, 1000)])
def test_those_that_fit_together_or_have_slots_of_their_own_run_together(connect, server, slots, longest):
    server.flavour, server.slots, both = "llama.cpp", slots, threading.Barrier(2)
    server.intercept = lambda call: both.wait(30) and None
    llm = connect(max_answer_tokens=longest, retries=0)
    assert list(map_in_background(lambda number: ask(llm, number), range(2), 2))


def test_a_window_that_turns_out_to_be_shared_is_taken_in_turns_from_then_on(connect, server):
    crowded = 500, {"error": {"message": "Context size has been exceeded."}}, {}
    server.flavour, server.slots, server.latency = "llama.cpp", 2, 0.02
    server.faults.append(crowded)
    llm = connect()
    assert ask(llm)
    list(map_in_background(lambda number: ask(llm, number), range(4), 4))
    assert server.most_at_once == 1
    server.faults.append(crowded)
    with pytest.raises(VysolError, match="llm_overflow"):
        ask(llm, "other text")
