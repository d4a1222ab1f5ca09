import json

import pytest

import vysol_assets
from tests.pipeline import WORLD, prose
from tests.scripted_llm import completion
from tests.searching import searchable
from tests.traces import holders

SOLD = "Marta Quill sold the ferry to Tobias Wren."
STORY = f"# The ferry\n\nThe winter was long and the river froze. {SOLD} It sank in May.\n"
QUESTION = "Who bought the ferry from Marta?"


def claims(server, *written):
    rows = [dict(zip(("evidence", "quote", "fact"), claim, strict=True)) for claim in written]
    server.intercept = lambda call: completion(json.dumps({"claims": rows}))


@pytest.mark.parametrize("extractor", ["none", "local"])
def test_without_a_model_the_best_sentence_is_quoted(catalog, write, vysol, extractor):
    searchable(catalog, write("a.md", STORY), extractor=extractor)
    answer = vysol_assets.ask(QUESTION, WORLD)
    assert (answer.model, [claim.text for claim in answer.claims]) == (None, [SOLD])
    assert [STORY[cited.start : cited.end] for cited in answer.citations] == [SOLD]
    printed = vysol("ask", QUESTION, "--world", WORLD).out
    assert "quotations" in printed and f"“{SOLD}” [1]" in printed and "a.md, book 1, chunk 1, The ferry" in printed
    assert not vysol("ask", "How are mortgage rates set?", "--world", WORLD, "--json").row["answered"]


def test_only_claims_whose_citations_hold_are_given(catalog, write, server, home):
    searchable(catalog, write("a.md", STORY), extractor="none")
    claims(
        server,
        (7, "sold the  ferry to TOBIAS Wren", "Tobias Wren bought it."),
        (1, "no such words", "It sank in May."),
        (1, "he paid ten crowns", "The price was ten crowns."),
        (1, "the", "A whale ate it."),
        (0, "", "The river froze."),
    )
    with pytest.warns(UserWarning, match="3 of the model's claims"):
        answer = vysol_assets.ask(QUESTION, WORLD)
    assert answer.text == "Tobias Wren bought it. [1] It sank in May. [2]"
    assert [STORY[cited.start : cited.end] for cited in answer.citations] == [
        "sold the ferry to Tobias Wren",
        STORY.strip(),
    ]
    assert answer.usage["llm_calls"] == 1 and not holders(home, "bought")


def test_no_claim_is_no_answer_and_no_evidence_is_no_call(catalog, write, server, vysol):
    searchable(catalog, write("a.md", STORY), extractor="none")
    claims(server)
    for question in ("What colour was the ferry?", "mortgage"):
        assert "does not answer" in vysol("ask", question, "--world", WORLD).out
    assert vysol("ask", QUESTION, "--world", WORLD, "--max-llm-calls", 0, "--json").row["claims"][0]["text"] == SOLD
    assert len(server.calls) == 1


def test_the_request_fits_a_small_window_and_keeps_the_best_evidence(catalog, write, server, monkeypatch):
    searchable(catalog, write("a.md", STORY), write("b.txt", prose(1, 80)), extractor="none")
    server.window = 1200
    monkeypatch.setenv("VYSOL_LLM_CONTEXT_WINDOW", "1200")
    claims(server)
    vysol_assets.ask("Who sold the ferry by the river, in the grey morning?", WORLD)
    (call,) = server.calls
    assert SOLD in call.prompt and "[2]" in call.prompt and "[24]" not in call.prompt and call.tokens < 1200 * 0.8


def test_a_broad_question_draws_on_the_summaries_within_the_bound(catalog, write, server):
    text = "".join(
        f"# Part {n}\n\nThe {beast} crossed the ice. {prose(n, 2)}" for n, beast in enumerate(["walrus", "otter"], 1)
    )
    searchable(catalog, write("a.md", text), extractor="none", splitter={"chunk_size": 500})
    claims(server)
    vysol_assets.ask("What is this book about?", WORLD, until="1:1")
    vysol_assets.ask("Who crossed the ice?", WORLD)
    broad, narrow = (call.prompt for call in server.calls)
    assert "[1] (summary, a.md" in broad and "otter" not in broad and "(summary" not in narrow


def test_a_heading_of_plain_text_is_not_quoted(catalog, write):
    text = f"CHAPTER I. The Ferry\n\n{SOLD}\n\nCHAPTER II. The Flood\n\nIt sank in May.\n"
    searchable(catalog, write("a.txt", text), extractor="none")
    assert [claim.text for claim in vysol_assets.ask("chapter 2", WORLD, section="2").claims] == ["It sank in May."]


def test_a_sentence_that_answers_with_a_pronoun_is_quoted(catalog, pytestconfig):
    searchable(catalog, pytestconfig.rootpath / "data" / "samples" / "1-the-salt-road.md", extractor="local")
    assert "It points to the wreck" in vysol_assets.ask("What does the compass point to?", WORLD).text
