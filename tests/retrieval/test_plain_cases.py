"""Small worlds in which a search has one right first result."""

import json
import re
from datetime import date

import pytest

from tests.corpus import CORPUS
from tests.pipeline import WORLD
from tests.searching import chat, found, search, searchable
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.retrieval.search import MODES

CASES = CORPUS.parent / "cases" / "search"
LISTED = map(json.loads, (CASES / "cases.jsonl").read_text().splitlines()) if CASES.is_dir() else ()
CARE = "Descale it every {} weeks, and leave the lid open."


def notes(write, files):
    return [write(name, text) for name, text in files.items()]


@pytest.mark.parametrize("case", [case for case in LISTED if "query" in case], ids=lambda case: case["path"])
def test_the_shared_cases(catalog, vysol, case):
    searchable(catalog, CASES / case["path"])
    texts = [row["text"] for row in vysol("search", case["query"], *case["flags"], "--world", WORLD, "--json").rows]
    assert all(re.search(pattern, texts[0]) for pattern in case["first_has"])
    assert not any(re.search(pattern, text) for pattern in case["lacks"] for text in texts)


@pytest.mark.parametrize("extractor", ["none", "local"])
def test_a_passage_is_found_by_what_stands_around_it(catalog, write, extractor):
    rows = "".join(f"| Pier {name} | {n} |\n" for n, name in enumerate(["Alder"] * 60 + ["Yew"]))
    files = {
        "kit/Samovar.md": CARE.format("two"),
        "kit/espresso/care.md": CARE.format("three"),
        "kit/0007.md": f"---\ntitle: Steam iron\naliases:\n  - presser\nkeeper: Odile\n---\n\n{CARE.format('four')}",
        "kit/big.md": f"# Humidifier\n\n## Upkeep\n\n{CARE.format('five')}\n\n"
        f"# Boiler\n\n## Upkeep {{#up}}\n\n{CARE.format('six')}",
        "kit/t.md": "".join(
            f"## T\n\n| Berth | {head} |\n|---|---|\n{rows.replace('60', n)}\n"
            for head, n in [("Draught", "77"), ("Toll", "88")]
        ),
    }
    searchable(catalog, *notes(write, files), extractor=extractor)
    for thing, weeks in {
        "samovar": "two",
        "espresso": "three",
        "steam iron": "four",
        "presser": "four",
        "boiler": "six",
    }.items():
        assert f"every {weeks} weeks" in found(catalog, f"How often do I descale the {thing}?")[0]
    assert found(catalog, "Odile")[0] == CARE.format("four")
    assert search(catalog, "boiler upkeep")[0].section == "Boiler > Upkeep"
    assert "Yew | 88" in found(catalog, "What is the toll at Pier Yew?")[0]
    assert "Yew | 77" in found(catalog, "What is the draught at Pier Yew?")[0]


@pytest.mark.parametrize(
    "codes",
    [
        ("7.3.12", "12.3.7", "3.7.12", "7.3.12.1", "17.3.12"),
        ("10.0.2.15", "10.2.0.15", "15.2.0.10"),
        ("ops@quay.example", "quay@ops.example"),
        ("src/net/util.py", "src/util/net.py", "net/src/util.py"),
        ("AB-12-CD", "CD-12-AB"),
    ],
)
def test_an_exact_code_beats_its_permutations_in_every_mode(catalog, write, codes):
    files = {f"{n}.md": f"Marta Quill sent {code} to Tobias Wren." for n, code in enumerate(codes)}
    searchable(catalog, *notes(write, files))
    for mode in MODES:
        assert [found(catalog, f"Who sent {code}?", mode=mode)[0] for code in codes] == list(files.values())


@pytest.mark.parametrize(
    ("written", "queries"),
    [
        ("v12.4.0", ["12.4.0", "V12.4.0", "12.4"]),
        ("12.4.0", ["v12.4.0"]),
        ("ZQ-880", ["ZQ880", "zq 880", "zq_880"]),
        ("ZQ880", ["ZQ-880", "zq 880"]),
        ("ZQ 880", ["ZQ880", "ZQ-880"]),
        ("XMLFetcher", ["fetcher", "xml fetcher", "xml_fetcher", "XmlFetcher"]),
        ("xml_fetcher", ["XMLFetcher", "xmlFetcher"]),
        ("e-mail", ["email"]),
        ("ZQ\u2011880", ["ZQ880"]),
        ("co\u2011operative", ["cooperative"]),
        ("OAuthClient", ["oauth"]),
        ("Python3.11", ["3.11"]),
        ("O’Brien paid 1,250", ["obrien", "1250"]),
        ("OBrien paid 1250", ["O'Brien", "1,250"]),
        ("3f9a1c7e5b2d4a60", ["3f9a1c7", "3f9a1c7e5b"]),
        ("3f9a1c7", ["3f9a1c7e5b2d4a60"]),
        ("علي", ["علی"]),
        ("light\u00adhouse", ["lighthouse"]),
        ("שָׁלוֹם", ["שלום"]),
        ("كِتَاب", ["الكتاب"]),
        ("Θάλασσες", ["θαλασσα"]),
        ("ёлками", ["елка"]),
        ("ज़मीन", ["जमीन"]),
        ("Die Brücken werden nicht gestrichen", ["Brücke", "brucke"]),
        ("Nous avons vu les chevaux dans la rue", ["cheval"]),
        ("Las informaciones de la semana son para el jefe", ["información", "informacion"]),
    ],
)
def test_other_spellings_and_forms_are_found(catalog, write, written, queries):
    searchable(catalog, write("a.txt", f"{written}."), write("b.txt", "ZQ-808 0.4.12 XMLReader"), extractor="none")
    assert [found(catalog, query, mode="keyword")[:1] for query in queries] == [[f"{written}."]] * len(queries)


@pytest.mark.parametrize(
    ("name", "head", "day"),
    [
        ("2021-03-09.md", "", "2021-03-09"),
        ("standup_20210309.txt", "", "2021-03-09"),
        ("2021/03/09.md", "", "2021-03-09"),
        ("2021-03-09/notes.md", "", "2021-03-09"),
        ("March 9th, 2021.md", "", "2021-03-09"),
        ("2020-01-01.md", "# Pump\n\n**Created:** 9 March 2021, 14:05\n\n", "2021-03-09"),
        ("a.md", "---\ndate: 2021-03-09T22:00:00-08:00\n---\n", "2021-03-09"),
        ("a.md", "---\ndate: 2021-03-09T01:00:00+09:00\n---\n", "2021-03-09"),
        ("a.md", "Date: Tue, 9 Mar 2021 23:30:00 -0800\n\n", "2021-03-09"),
        ("a.md", "Created: March 9, 2021 11:15 PM (PST)\n\n", "2021-03-09"),
        ("09-03-2021.md", "", None),
        ("2021-03-09 to 2021-03-12.md", "", None),
        ("a.md", "We looked up when the old account was made.\n\nCreated: 9 March 2021\n\n", None),
    ],
)
def test_a_note_has_its_own_day(catalog, write, name, head, day):
    searchable(catalog, write(name, f"{head}The pump leaks."), extractor="none")
    time = search(catalog, "leaks")[0].time
    assert (time and time.date().isoformat()) == day
    for limit in (8, 9, 10) if day else ():
        assert bool(found(catalog, "leaks", as_of=date(2021, 3, limit))) == (limit >= 9)
        assert bool(found(catalog, "leaks", since=date(2021, 3, limit))) == (limit <= 9)


def test_a_day_in_figures_dates_a_note_if_it_has_one_meaning(catalog, write):
    files = {
        "25.06.2024.md": "Sowed corn.",
        "b.md": "Created: 7/16/2024 9:15 PM (GMT-7)\n\nSowed sage.",
        "c.md": "Created: 01/02/2024\n\nSowed rye.",
        "2024-09-03.md": "Sowed kale.",
    }
    searchable(catalog, *notes(write, files), extractor="none")
    times = {result.time and result.time.isoformat() for result in search(catalog, "sowed")}
    assert times == {"2024-06-25T00:00:00+00:00", "2024-07-16T21:15:00-07:00", "2024-09-03T00:00:00+00:00", None}
    for day, crop in {"6/25/2024": "corn", "2024.07.16": "sage", "3/9/2024": "kale", "9/3/2024": "kale"}.items():
        assert crop in found(catalog, f"What was sowed on {day}?")[0]


def test_nothing_relevant_gives_nothing_but_other_words_for_it_do(catalog, write):
    searchable(catalog, *notes(write, {"a.md": "Our puppy chewed the sofa.", "b.md": "Marta Quill rows to Oslo."}))
    for mode in MODES:
        assert found(catalog, "How are mortgage interest rates set?", mode=mode) == []
    for query in ("What did the dog damage?", "pet"):
        assert found(catalog, query)[0] == "Our puppy chewed the sofa."


@pytest.mark.parametrize("extractor", ["none", "local"])
def test_a_later_decision_comes_before_the_one_that_it_changed(catalog, write, extractor):
    said = {
        "2024-01-10": "We decided to use RabbitMQ as the broker for the job queue.",
        "2024-03-02": "Change of plan: the job queue moves to Kafka instead.",
        "2024-05-20": "Lunch is now at one.",
    }
    searchable(
        catalog, *(write(f"{n}.json", chat(("Ann", said[day], day))) for n, day in enumerate(said)), extractor=extractor
    )
    results = search(catalog, "Which broker did we decide to use for the job queue?")
    assert [str(result.time.date()) for result in results[:2]] == ["2024-03-02", "2024-01-10"]
    assert "RabbitMQ" in found(catalog, "Which broker did we originally decide to use for the job queue?")[0]


def test_later_work_on_a_subject_overrules_no_decision_and_the_last_word_leads(catalog, write):
    said = [
        "We use four spaces for indentation in config files.",
        "I updated the config files to fix the typo.",
        "The request timeout is 30 seconds.",
        "Should we change the request timeout now?",
        "We will run the tests with pytest, in parallel.",
        "Now let me run the tests.",
        *(f"The bins are collected on {day}." for day in ("Monday", "Tuesday", "Friday", "Sunday")),
        "The bins are collected on Thursday, early in the morning.",
    ]
    searchable(catalog, *notes(write, {f"2024-{month:02}-01.md": text for month, text in enumerate(said, 1)}))
    for question, answer in {
        "What indentation do config files use?": "four spaces",
        "How many seconds is the request timeout?": "30 seconds",
        "Do we run the tests in parallel?": "pytest",
        "When are the bins collected?": "Thursday",
    }.items():
        assert answer in found(catalog, question)[0]


def test_the_same_text_shows_once_with_the_citations_that_the_filters_admit(catalog, write):
    shared = "The gate code is changed on the first Monday of each month."
    files = {f"v{n}.md": f"# Rules {n}\n\nEdition {'I' * n}.\n\n## Gate\n\n{shared}\n" for n in (1, 2, 3)}
    searchable(catalog, *notes(write, files), extractor="none")
    (result,) = search(catalog, "gate code")
    places = [result.record(), *result.also]
    assert sorted(place["book_number"] for place in places) == [1, 2, 3]
    assert {files[f"v{at['book_number']}.md"][at["start"] : at["end"]] for at in places} == {result.text}
    assert [len(each.also) for each in search(catalog, "gate code", until=Bound(2))] == [1]


def test_context_widens_a_hit_within_its_source_and_the_bound(catalog, write, vysol):
    words = ["ash", "birch", "cedar", "damson", "elm"]
    text = "\n\n".join(f"{word} " * 40 + "grows." for word in words)
    searchable(catalog, write("a.txt", text), write("b.txt", "fir"), extractor="none", splitter={"chunk_size": 320})

    def read(query, *flags):
        rows = vysol("search", query, "--world", WORLD, "--json", *flags).rows
        assert all(text[row["start"] : row["end"]] == row["text"] for row in rows)
        return [[word for word in words if word in row["text"]] for row in rows]

    assert read("cedar", "--context", 1) == [words[1:4]]
    assert read("elm", "--context", 1) == [words[3:]]
    assert read("ash cedar", "--context", 1) == [words[:4]]
    assert read("birch", "--context", 9, "--until", "1:2") == [words[:2]]


def test_a_limit_of_any_size_gives_all_that_match(catalog, write):
    searchable(catalog, write("a.txt", "The pump leaks."), extractor="none")
    assert found(catalog, "pump", limit=10**20) == ["The pump leaks."]
