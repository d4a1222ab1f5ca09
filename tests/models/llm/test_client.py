import random
import socket
import string
import time
from contextlib import closing

import pytest

from tests.models.llm.asking import ask
from tests.scripted_llm import completion
from vysol_assets.errors import VysolError
from vysol_assets.models.llm.budget import upper_bound
from vysol_assets.models.llm.embedder import ServerEmbedder
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import CallLimit
from vysol_assets.models.llm.threads import in_background, map_in_background
from vysol_assets.models.llm.transport import Transport
from vysol_assets.settings.llm import ServerSettings


@pytest.mark.parametrize(
    ("flavour", "counter"), [("llama.cpp", "server"), ("vllm", "server"), ("ollama", "cl100k_base")]
)
def test_the_window_is_the_one_that_the_server_serves_unless_a_smaller_is_set(connect, server, flavour, counter):
    server.flavour, server.window = flavour, 6000
    for setting, window in (("", 6000), (5000, 5000), (9000, 6000)):
        budget = connect(context_window=setting).budget
        assert (budget.window, budget.room, budget.counter.name) == (window, window * 3 // 4, counter)
    assert server.calls == []


def test_a_models_maximum_is_not_taken_for_the_window(connect):
    with pytest.raises(VysolError, match=r"llm_window_unknown.*VYSOL_LLM_CONTEXT_WINDOW"):
        connect(context_window="")


def test_a_wrong_key_is_not_taken_for_an_unknown_window(connect, server):
    server.flavour, server.key = "llama.cpp", "sk-right"
    with pytest.raises(VysolError, match="llm_key_refused"):
        connect(context_window="", api_key="sk-wrong")


@pytest.mark.parametrize("flavour", ["vllm", "ollama"])
def test_a_wrong_name_is_not_taken_for_an_unknown_window(connect, server, flavour):
    server.flavour = flavour
    with pytest.raises(VysolError, match="llm_unknown_model"):
        connect(context_window="", model="other")


def test_a_proxy_with_no_server_behind_it_is_not_taken_for_an_unknown_window(connect, server):
    server.route = lambda *_: (502, {}, {})
    with pytest.raises(VysolError, match="llm_unavailable"):
        connect(context_window="")


def test_room_for_reasoning_comes_out_of_the_prompts(connect, server):
    llm = connect(reasoning_tokens=4192, max_answer_tokens=100)
    ask(llm)
    assert (llm.budget.room, server.calls[0].body["max_tokens"]) == (3000, 4292)


def test_a_request_that_does_not_fit_is_never_sent(connect, server):
    with pytest.raises(VysolError, match="llm_window_too_small"):
        ask(connect(), "word " * 7000)
    assert server.calls == []


def test_without_tiktoken_the_upper_bound_counts(connect, monkeypatch):
    def unavailable(name):
        raise OSError

    monkeypatch.setattr("tiktoken.get_encoding", unavailable)
    monkeypatch.setattr("vysol_assets.models.llm.budget.DEFAULT_TOKENIZER", "p50k_edit")
    assert connect().budget.counter.name == "bound"


def test_the_upper_bound_is_never_below_the_real_count(server):
    from vysol_assets.extractors.llm.prompts import fixed_wording

    rng, wording = random.Random(1), fixed_wording()
    known = frozenset(word for word in wording.replace(",", " ").split() if word.isalpha())
    alphabets = [string.ascii_lowercase + " ", string.printable, "𠮷野家猫🙂́‍", "0123456789 ", wording.split(" ")]
    for alphabet in alphabets * 20:
        text = (" " if isinstance(alphabet, list) else "").join(rng.choices(alphabet, k=200))
        assert upper_bound(text, known) >= len(server.tokens(text))


@pytest.mark.parametrize(
    "content",
    [
        '<think>So {"summary": "no"} it is</think>\n{"summary": "yes"}',
        'the template opened this {one}.</think>{"summary": "yes"}',
        '```json\n{"summary": "yes"}\n```',
        'Here you are: {"summary": "yes"} Anything else?',
        '{"summary": "yes", "quoting": "</think> {}"}',
    ],
)
def test_reasoning_and_wrapping_are_stripped(connect, server, content):
    server.faults.append(completion(content))
    assert ask(connect()) == "yes"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_json_that_is_put_in_the_reasoning_counts_only_where_there_is_no_other(connect, server, field):
    thought = {field: '{"summary": "thought"}'}
    server.faults += [completion("", **thought), completion('{"summary": "said"}', **thought)]
    llm = connect()
    assert (ask(llm, "one"), ask(llm, "two")) == ("thought", "said")


def test_characters_that_no_store_takes_are_replaced(connect, server):
    server.faults.append(completion('{"summary": "a\\u0000b\\ud800"}'))
    assert ask(connect()) == "a\ufffdb\ufffd"


def test_passing_faults_are_waited_out(connect, server):
    server.faults += [(429, {}, {"Retry-After": "1"}), (503, {}, {}), (200, {"error": {"code": 502}}, {})]
    assert ask(connect())
    assert len(server.calls) == 4
    assert server.calls[1].time - server.calls[0].time >= 1


def test_a_wait_that_is_too_long_for_the_client_is_still_heeded(connect, server, monkeypatch):
    for name in ("openai._base_client.MAX_RETRY_AFTER_DELAY", "vysol_assets.models.llm.transport._CLIENTS_PATIENCE"):
        monkeypatch.setattr(name, 0.2)
    server.faults.append((429, {}, {"Retry-After": "1"}))
    assert ask(connect())
    assert server.calls[1].time - server.calls[0].time >= 1


def test_a_time_out_is_tried_again(connect, server):
    server.intercept = lambda call: time.sleep(3) if len(server.calls) == 1 else None
    assert ask(connect(timeout_seconds=1))
    assert len(server.calls) > 1


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n", b"HTTP/1.1 200 OK\r\nX: "])
def test_a_server_that_drips_bytes_does_not_outlast_the_time_out(start):
    def drip():
        with listener.accept()[0] as connection:
            connection.sendall(start)
            while True:
                connection.sendall(b" ")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        dripping, url = in_background(drip), f"http://127.0.0.1:{listener.getsockname()[1]}"
        with closing(Transport(url, None, ServerSettings(timeout_seconds=0.1, retries=0))) as transport:
            with pytest.raises(VysolError, match="llm_unavailable") as raised:
                transport.call("chat/completions", {}, lambda: None)
            assert "timeout_seconds" in raised.value.detail
            assert isinstance(dripping.exception(), ConnectionError)  # so the server knows that it can stop


def test_a_server_that_stays_down_is_given_up(connect, server):
    server.intercept = lambda call: (503, {}, {})
    with pytest.raises(VysolError, match="llm_unavailable"):
        ask(connect(retries=2))
    assert len(server.calls) == 3
    with closing(socket.socket()) as unused, pytest.raises(VysolError, match="llm_unavailable"):
        unused.bind(("127.0.0.1", 0))
        connect(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")


def test_an_answer_is_paid_for_once_even_when_asked_for_at_the_same_time(connect, server):
    server.latency, llm = 0.2, connect()
    assert len(set(map_in_background(lambda _: ask(llm), range(5), 5))) == 1
    later = connect(input_price=1e6)
    ask(later)
    assert len(server.calls) == 1
    assert (llm.meter.usage()["llm_prompt_tokens"], later.meter.usage()["llm_cache_hits"]) == (
        server.calls[0].tokens,
        1,
    )


def test_limits_on_concurrency_rate_and_calls_hold(connect, server):
    server.latency, llm = 0.1, connect(concurrency=2)
    list(map_in_background(lambda n: ask(llm, n), range(8), 8))
    assert server.most_at_once <= 2
    server.latency, llm, began = 0, connect(requests_per_minute=300, max_calls=3), time.monotonic()
    with pytest.raises(CallLimit):
        list(map_in_background(lambda n: ask(llm, -n), range(1, 6), 1))
    assert len(server.calls) == 11
    assert server.calls[-1].time - began >= 0.4


def test_a_stray_openai_key_is_not_sent(connect, server, monkeypatch):
    server.key = "sk-right"
    monkeypatch.setenv("OPENAI_API_KEY", server.key)
    with pytest.raises(VysolError, match="llm_key_refused"):
        ask(connect())
    assert ask(connect(api_key=server.key))


@pytest.mark.parametrize("key", ["", "sk-given"])
def test_nothing_that_the_openai_client_reads_from_the_environment_is_sent(connect, server, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "stray")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/stray")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: stray\nX-Api-Key: stray\nUser-Agent: stray")
    assert ask(connect(api_key=key))
    assert not any("stray" in f"{path} {headers}" for path, headers in server.requests)
    assert {headers["Authorization"] for _, headers in server.requests} == {f"Bearer {key}" if key else None}


def test_the_address_keeps_its_query_and_its_password(connect, server):
    assert ask(connect(base_url=server.url.replace("//", "//ann:pw@") + "?api-version=1"))
    path, headers = server.requests[-1]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions?api-version=1", "Basic YW5uOnB3")


def test_a_redirect_is_not_followed(connect, server):
    server.faults.append((307, {}, {"Location": f"{server.url}/elsewhere"}))
    with pytest.raises(VysolError, match="llm_rejected"):
        ask(connect(api_key="sk-given"))
    assert server.requests[-1][0] == "/v1/chat/completions"


@pytest.mark.parametrize("status", [400, 401, 500])
def test_no_error_or_log_holds_what_the_server_said_or_the_key(connect, server, caplog, status):
    caplog.set_level("DEBUG", "openai")
    server.intercept = lambda call: (status, {"error": {"message": "private words"}}, {})
    with pytest.raises(VysolError) as raised:
        ask(connect(api_key="sk-private", retries=1), "private text")
    assert raised.value.__context__ is None
    assert "private" not in raised.value.explain() + caplog.text


def test_each_try_counts_towards_the_limit_on_calls(connect, server):
    server.intercept = lambda call: (500, {}, {})
    with pytest.raises(CallLimit):
        ask(connect(max_calls=2))
    assert len(server.calls) == 2


def test_a_rate_limit_holds_back_every_request_also_when_it_names_no_wait(connect, server, monkeypatch):
    monkeypatch.setattr("vysol_assets.models.llm.transport._RATE_LIMIT_SECONDS", "0.6")
    server.faults.append((429, {}, {}))
    llm = connect()
    first = in_background(lambda: ask(llm))
    while not llm._transport._next_start > time.monotonic() and not first.done():
        time.sleep(0.005)
    assert ask(llm, "other text") and first.result()
    assert server.calls[1].time - server.calls[0].time >= 0.6


def test_a_request_that_waits_for_another_try_is_not_sent_after_closing(connect, server, monkeypatch):
    monkeypatch.setattr("vysol_assets.models.llm.transport._CLIENTS_PATIENCE", 0.1)
    llm = connect()
    server.faults.append((503, {}, {"Retry-After": "60"}))  # which closing cuts short
    asked = in_background(lambda: ask(llm))
    while not server.calls:
        time.sleep(0.005)
    llm.close()
    with pytest.raises(VysolError, match="llm_closed"):
        asked.result()
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("context_window", "8k"), ("base_url", "user:hunter2@host"), ("retries", -1)),
        *(("extra_body", "hunter2"), ("extra_body", '["hunter2"]'), ("extra_body", '{"messages": "hunter2"}')),
    ],
)
def test_a_bad_setting_is_refused_without_being_echoed(connect, name, value):
    with pytest.raises(VysolError, match="bad_setting") as raised:
        connect(**{name: value})
    assert name in raised.value.detail.lower()
    assert "hunter2" not in raised.value.explain()


def test_a_model_with_no_server_and_no_key_is_not_sought_at_openai():
    with pytest.raises(VysolError, match="llm_server_not_named"):
        ServerEmbedder(Meter(ServerSettings(model="local", embedding_model="local")))
