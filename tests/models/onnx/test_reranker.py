from vysol_assets.models.onnx.reranker import load_reranker

QUERY = "How many people live in Berlin?"
ANSWER = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."


def test_the_answer_outranks_a_passage_that_only_shares_its_subject():
    answer, related, unrelated = load_reranker().score(QUERY, [ANSWER, "Berlin is well known for its museums.", "Hi."])
    assert answer > 5 > 0 > related > unrelated


def test_an_answer_at_the_end_of_a_long_passage_is_seen():
    filler = "The river was calm that morning. " * 90
    with_answer, without = load_reranker().score(QUERY, [filler + ANSWER, filler])
    assert with_answer > without + 5


def test_empty_and_overlong_input_is_scored():
    assert load_reranker().score(QUERY, []).shape == (0,)
    assert load_reranker().score("", [""]).shape == (1,)
    assert load_reranker().score("why " * 600, [ANSWER]).shape == (1,)
