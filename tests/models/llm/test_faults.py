"""Which faults fail one request, and which stop the work."""

import time

import pytest

from tests.models.llm.asking import ask
from tests.scripted_llm import completion
from vysol_assets.errors import VysolError
from vysol_assets.models.llm.problems import BadAnswer, Refused


def error(status, message="", **fields):
    return status, {"error": {"message": message, **fields}}, {}


MODERATED = error(403, "m requires moderation on OpenAI. Your input was flagged", code=403)
TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."
GEMINIS_DAY = {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]}
BAD_ANSWERS = [
    (completion("I like turtles"), "llm_invalid_answer"),
    (completion('{"other": 1}'), "llm_invalid_answer"),
    (completion('<think>perhaps {"summary": "no"}'), "llm_invalid_answer"),
    (completion("", reasoning_content='Perhaps {"summary": "no"}'), "llm_invalid_answer"),
    (completion('{"summary": "whole"}', "length"), "llm_answer_cut"),
    (completion(None, refusal="I cannot"), "llm_refusal"),
    (completion("", "content_filter"), "llm_refusal"),
    ((200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}), "llm_refusal"),
    (error(400, code="content_filter"), "llm_refusal"),
    (error(400, "Provider returned error", metadata={"raw": '{"code": "content_filter"}'}), "llm_refusal"),
    (MODERATED, "llm_refusal"),
    ((200, *MODERATED[1:]), "llm_refusal"),
]
UNEXPLAINED = [
    (error(400, code="data_inspection_failed"), "llm_rejected"),
    (error(451), "llm_rejected"),
    ((200, {"choices": []}, {}), "llm_rejected"),
    ((403, "<html>Blocked</html>", {}), "llm_key_refused"),
    (error(500, "Failed to parse input"), "llm_unavailable"),
]


def outcome(llm, text):
    try:
        return ask(llm, text)
    except VysolError as failure:
        return failure.code if isinstance(failure, BadAnswer) else f"stop {failure.code}"


@pytest.mark.parametrize(("reply", "code"), BAD_ANSWERS)
def test_a_bad_answer_fails_its_request_alone_and_is_neither_repeated_nor_kept(connect, server, reply, code):
    server.faults.append(reply)
    llm = connect()
    with pytest.raises(BadAnswer, match=code) as raised:
        ask(llm)
    assert (len(server.calls), isinstance(raised.value, Refused)) == (1, code == "llm_refusal")
    assert ask(llm, "other text") and ask(connect())


@pytest.mark.parametrize(("reply", "code"), UNEXPLAINED)
def test_an_unexplained_error_stops_the_work_only_if_a_harmless_text_meets_it_too(connect, server, reply, code):
    server.intercept = lambda call: reply if "poison" in call.prompt else None
    llm = connect(retries=0)
    with pytest.raises(Refused, match="llm_rejected"):
        ask(llm, "poison")
    assert ask(llm)
    server.intercept = lambda call: reply
    server.calls.clear()
    assert [outcome(llm, text) for text in "ab"] == [f"stop {code}"] * 2
    assert [call.is_check for call in server.calls] == [False, True]


@pytest.mark.parametrize(("reply", "code"), [BAD_ANSWERS[0], BAD_ANSWERS[4], BAD_ANSWERS[-2]])
def test_a_model_that_never_answers_is_given_up_after_three_requests(connect, server, reply, code):
    server.intercept = lambda call: reply
    llm = connect()
    assert [outcome(llm, text) for text in "abcd"] == [code, code, f"stop {code}", f"stop {code}"]
    assert len(server.calls) == 4


def test_no_number_of_filtered_texts_in_a_row_stops_the_work(connect, server):
    server.intercept = lambda call: MODERATED if "poison" in call.prompt else None
    llm = connect()
    assert {outcome(llm, f"poison {number}") for number in range(12)} == {"llm_refusal"}
    assert ask(llm)


def test_a_model_that_copes_only_with_the_harmless_text_is_given_up_after_ten(connect, server):
    server.intercept = lambda call: completion("{", "length") if "long" in call.prompt else None
    llm = connect()
    ask(llm)
    for good in ("some text", "new text"):  # from the cache or not, it begins the count anew
        assert {outcome(llm, f"long {good} {number}") for number in range(9)} == {"llm_answer_cut"}
        assert ask(llm, good)
    assert [outcome(llm, f"long {number}") for number in range(10)][8:] == ["llm_answer_cut", "stop llm_answer_cut"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(401), "llm_key_refused"),
        ((400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], {}), "llm_key_refused"),
        ((404, {"error": "model not found, try pulling it"}, {}), "llm_unknown_model"),
        (error(429, code="insufficient_quota"), "llm_no_credit"),
        (error(403, "Key limit exceeded (total limit)"), "llm_no_credit"),
        (error(429, "Rate limit exceeded: free-models-per-day"), "llm_daily_quota"),
        (error(429, "Rate limit reached on tokens per day (TPD): Limit 100000"), "llm_daily_quota"),
        ((429, [{"error": GEMINIS_DAY}], {}), "llm_daily_quota"),
        (error(429, TOO_LARGE), "llm_above_rate_limit"),
        (error(413, TOO_LARGE), "llm_above_rate_limit"),
        (error(400, type="exceed_context_size_error"), "llm_overflow"),
        ((200, "<html>", {}), "llm_rejected"),
        ((429, {}, {"Retry-After": 86400}), "llm_unavailable"),
        (completion('{"summary": ""}', usage={"prompt_tokens": 700}), "llm_truncated"),
    ],
)
def test_a_lasting_fault_stops_everything_at_once(connect, server, reply, code):
    server.faults.append(reply)
    llm = connect()
    assert [outcome(llm, text) for text in ("word " * 1000, "other text")] == [f"stop {code}"] * 2
    assert len(server.calls) == 1


def test_a_text_that_always_runs_out_of_time_fails_alone_but_a_server_that_hangs_stops_the_work(connect, server):
    server.intercept = lambda call: time.sleep(3) if "endless" in call.prompt else None
    llm = connect(timeout_seconds=1, retries=0)
    with pytest.raises(BadAnswer, match="llm_answer_late"):
        ask(llm, "endless")
    assert ask(llm)
    server.intercept = lambda call: time.sleep(3)
    with pytest.raises(VysolError, match="llm_unavailable"):
        ask(connect(timeout_seconds=0.1, retries=0), "another")
