import random
from datetime import date
from itertools import pairwise

import pytest

from tests.pipeline import WORLD, prose, texts
from tests.scripted_llm import server  # noqa: F401
from tests.searching import chat, found, indexed, search
from vysol_assets.errors import VysolError
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.retrieval.results import READING
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import MODES, Searcher
from vysol_assets.world.reader import WorldReader

FIRST = "Marta Quill lives in Dunmere. Marta Quill trusts Tobias Wren with the ferry.\n"
SECOND = "Marta Quill lives in Oslo. Tobias Wren betrayed Marta Quill and burned the ferry.\n"
QUERIES = ("Who betrayed Marta Quill?", "Where does Marta Quill live? Oslo", "burned ferry")
FILLER = [("Ann", "Lovely weather again."), ("Bob", "It certainly is.")] * 10
PIECES = (
    *("walrus ", "Marta Quill met Tobias Wren in Oslo. ", "tide ", "e\u0301 ", "🦭", "吾輩は猫である。", "\t", "  "),
    *("\n", "\n\n", "\r\n", "\n# Title\n", "\nAnn: walrus", "\nBob: tide", "\n8 May 2023\n", "| a | b |\n", "x" * 900),
)


@pytest.mark.parametrize("extractor", ["local", "llm"])
def test_no_mode_reveals_the_second_book_under_until_1(catalog, store, write, request, extractor):
    if extractor == "llm":
        request.getfixturevalue("server")
    indexed(catalog, write("1.txt", FIRST), write("2.txt", SECOND), extractor=extractor)
    for mode in MODES:
        open_ended = [result for query in QUERIES for result in search(catalog, query, mode=mode)]
        bounded = [result for query in QUERIES for result in search(catalog, query, mode=mode, until=Bound(1))]
        assert "betrayed" in repr(open_ended) and "Dunmere" in repr(bounded)
        assert {(result.book_number, result.invalid_at) for result in bounded} == {(1, None)}
        assert not any(word in repr(bounded) for word in ("betrayed", "Oslo", "burned", "2.txt"))
    with pytest.raises(VysolError, match="no_such_source"):
        search(catalog, "ferry", source="2.txt", until=Bound(1))


def test_a_later_turn_neither_shows_nor_draws_out_its_neighbour(catalog, write):
    turns = [("Ann", "Who was it? " * 6), ("Bob", "The butler did it, with the lamp. " * 2)]
    indexed(catalog, write("a.json", chat(*turns)), splitter={"chunk_size": 100})
    assert len(found(catalog, "butler")) == 2
    assert found(catalog, "butler", until=Bound(1, 1)) == []
    assert "butler" not in repr(search(catalog, "who was it", until=Bound(1, 1)))


@pytest.mark.parametrize("mode", ["keyword", "semantic", "hybrid"])
def test_filters_apply_before_the_best_are_cut(catalog, store, write, server, mode):  # noqa: F811
    faint = write("faint.txt", "one walrus among many other and quite different words")
    indexed(catalog, faint, extractor="llm", grouping={"session": "Sea Life", "phase": "deep"})
    loud = "".join(f"# walrus {n}\n\nwalrus walrus\n\n" for n in range(700))
    indexed(catalog, write("loud.md", loud), extractor="llm")
    assert search(catalog, "walrus", 1, mode)[0].book_number == 2
    for filters in ({"source": "faint.txt"}, {"session": "sea_life"}, {"phase": "DEEP"}, {"until": Bound(1)}):
        assert [result.book_number for result in search(catalog, "walrus", 1, mode, **filters)] == [1]


def test_a_date_that_admits_scattered_turns_loses_none(catalog, write):
    turns = [("Ann", "walrus" if n % 9 else f"a walrus {n}", f"{2024 if n % 9 else 2020}-01-01") for n in range(900)]
    indexed(catalog, write("a.json", chat(*turns)))
    results = search(catalog, "walrus", 500, as_of=date(2020, 1, 1))
    assert len(results) == 100 and {result.time.year for result in results} == {2020}


@pytest.mark.parametrize("seed", range(4))
def test_every_citation_slices_back_to_its_text(catalog, store, write, seed):
    rng = random.Random(seed)

    def text(most):
        return "walrus " + "".join(rng.choices(PIECES, [20] * (len(PIECES) - 1) + [1], k=rng.randint(1, most)))

    talk = chat(*((rng.choice(("Ann", "Bob")), text(8), "2023-05-08" if seed % 2 else None) for _ in range(10)))
    paths = write("a.txt", text(80)), write("b.md", text(80)), write("c.json", talk)
    indexed(catalog, *paths, extractor="local", splitter={"chunk_size": rng.choice((60, 300, 4000))})
    whole, kinds = texts(catalog), set()
    with Searcher(catalog, WORLD) as searcher, WorldReader(catalog, WORLD) as reader:
        sources = {source.book_number: source for source in reader.sources()}
        for mode in MODES:
            results = searcher.search("walrus tide 猫 Marta Quill in Oslo", limit=500, mode=mode)
            for result in results:
                chunk = reader.chunk(sources[result.book_number], result.chunk_number)
                assert whole[result.book_number][result.start : result.end] == result.text
                assert chunk.start <= result.start < result.end <= chunk.end
                kinds.add(result.kind)
            spans = sorted(((result.kind, result.book_number), result.start, result.end) for result in results)
            assert all(a[0] < b[0] or a[2] <= b[1] for a, b in pairwise(spans))
            assert all(a.score >= b.score for a, b in pairwise(results))
    assert kinds == {"passage", "fact"}


def test_a_reworded_fact_cites_its_episode_and_shows_beside_passages(catalog, store, write, server):  # noqa: F811
    indexed(catalog, write("1.txt", FIRST), extractor="llm")
    results = search(catalog, "Where does Marta live?")
    fact = next(result for result in results if result.kind == "fact")
    assert "Dunmere" in fact.text and (fact.start, fact.end) == (0, len(FIRST))
    assert results[0].kind == "passage"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("吾輩《わがはい》は猫である。名前はまだ無い。", "吾輩は猫"),
        ("吾輩は猫である。", "猫"),
        ("コンピューターを使う", "ｺﾝﾋﾟｭｰﾀｰ"),
        ("我们明天去北京大学参观。", "北京大学在哪里？"),
        ("서울에서 만나요", "서울"),
        ("Le café de Zoë", "CAFE"),
        ("She bought two ponies.", "buying a pony"),
        ("Set the operationId.", "operation"),
        ("Written in C++.", "c++"),
        ("To be or not to be", "to be or not to be"),
        ("Привет, мир", "МИР"),
    ],
)
def test_words_are_found_in_any_script_and_form(catalog, write, text, query):
    indexed(catalog, write("a.txt", text), write("b.txt", "犬が走る。Vitamin C helps."))
    assert found(catalog, query) == [text]


def test_any_query_is_only_text(catalog, store, write):
    indexed(catalog, write("a.txt", "Marta Quill saw a walrus in Oslo."), extractor="local")
    odd = ('"', "text:*", "NOT", "-", "(((", "\\", "\x00", "\ud800", "'; DROP --", "[1 TO", "{}", "_", "9" * 5000)
    with Searcher(catalog, WORLD) as searcher:
        for mode in MODES:
            assert all(len(searcher.search(f"{noise} walrus {noise}"[-1500:], mode=mode)) == 1 for noise in odd[:-1])
            assert all(len(searcher.search(noise, mode=mode)) <= 1 for noise in odd)
        assert searcher.search("number:0 OR *", mode="keyword") == []


def test_the_named_speaker_outranks_the_one_who_says_the_name(catalog, write):
    turns = [("Ann", "Do you paint, Bob?"), *FILLER, ("Ann", "I paint boats."), *FILLER, ("Bob", "I paint horses.")]
    indexed(catalog, write("a.json", chat(*turns)))
    assert "horses" in found(catalog, "What does Bob paint?")[0]
    assert "boats" in found(catalog, "What does Ann paint?")[0]


def test_a_speaker_known_only_by_role_is_the_one_who_is_called_by_the_name(catalog, write):
    greetings = [("User", "Thanks, Bob!"), ("Assistant", "Thanks, Ann!")] * 10
    turns = [("User", "I paint boats."), *greetings, ("Assistant", "I paint horses.")]
    indexed(catalog, write("a.json", chat(*turns)))
    assert "horses" in found(catalog, "What does Bob paint?")[0]
    assert "boats" in found(catalog, "What does Ann paint?")[0]


def test_a_named_date_picks_the_session_and_as_of_hides_later_ones(catalog, write):
    days = {"3 March 2023": "Oslo", "9 June 2023": "Rome", "1 August 2023": "Lima"}
    talk = "".join(f"## {day}\n\nAnn: I went to {to}.\nBob: Nice.\nAnn: Yes.\n\n" for day, to in days.items())
    indexed(catalog, write("a.md", talk))
    assert "Rome" in found(catalog, "Where did Ann go on June 8, 2023?")[0]
    assert "Lima" in found(catalog, "Where did Ann go in August?")[0]
    early = " ".join(found(catalog, "went", as_of=date(2023, 6, 9)))
    assert "Rome" in early and "Lima" not in early


def test_a_speakers_name_does_not_outweigh_the_meaning_of_a_question(catalog, store, write):
    greetings = [("Bob", "How are you, Ann?"), ("Ann", "What a day, Bob.")] * 10
    turns = [*greetings, ("Ann", "The ankle swelled up after I tripped."), *greetings]
    indexed(catalog, write("a.json", chat(*turns)), extractor="local")
    for mode in ("semantic", "hybrid"):
        assert "ankle" in found(catalog, "What was Ann's accident?", mode=mode)[0]


def test_an_answer_comes_with_the_question_that_matched(catalog, write):
    turns = [*FILLER, ("Ann", "What is your tortoise called?"), ("Bob", "Rex."), *FILLER]
    indexed(catalog, write("a.json", chat(*((*turn, "2023-05-08") for turn in turns))))
    assert "Bob: Rex." in found(catalog, "tortoise")


def test_the_default_is_one_reading_and_a_lower_limit_is_a_prefix(catalog, write):
    indexed(catalog, write("a.txt", prose(1, 120)))
    reading = found(catalog, "grey harbour", limit=None)
    assert sum(map(len, reading[:-1])) < READING <= sum(map(len, reading))
    assert found(catalog, "grey harbour", limit=3) == reading[:3]
    assert found(catalog, "grey harbour", limit=60)[: len(reading)] == reading


def test_a_world_without_models_says_what_it_cannot_do(catalog, write):
    indexed(catalog, write("a.txt", "walrus"))
    with Searcher(catalog, WORLD) as searcher:
        assert searcher.search("walrus", mode="graph") == [] and searcher.notices
        with pytest.raises(VysolError, match="no_vectors"):
            searcher.search("walrus", mode="semantic", filters=Filters())
