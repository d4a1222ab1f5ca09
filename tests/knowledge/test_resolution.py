"""Resolving is a pure function: of the sources and not their order, and of the text up to a bound."""

import os
import random

import pytest

from tests.pipeline import WORLD, forget, resolve, rows, texts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.extractors.local import LocalExtractor
from vysol_assets.knowledge import upkeep
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import WorldReader

SPLITTER = {"chunk_size": 160}
PEOPLE = (
    "Henry Clerval",
    "Clerval",
    "Henry",
    "Henry Marsh",
    "Mrs. Bennet",
    "Mr. Bennet",
    "Bennet",
    "Jane Bennet",
    "Jane",
)
LINES = ("{} met {} in Geneva.", "{} wrote to {}. He was in London.", "{} married {}.", "Later {} thanked {} warmly.")
CLAUSES = (
    "## 3.1\tDefinitions\n\nIdle mode: The state with no connection.",
    "## 3.2\tAbbreviations\n\nUE\tUser Equipment\nAMF\tAccess Management Function",
    "## 4.1\tGeneral\n\nThe UE shall start timer T3510 as specified in subclause 4.2.",
    "## 4.2\tTimers\n\nIn idle mode the AMF shall not page the UE, see 3GPP TS 23.501 [8].",
)
# All but the books' numbers, which do follow the order.
QUERIES = (
    "FROM entities",
    *(f"SELECT * EXCLUDE (book_number, revision) FROM {table}" for table in ("mentions", "facts", "sections")),
)


def document(rng):
    if rng.random() < 0.3:
        return "\n\n".join(CLAUSES[rng.randrange(2) :]) + f"\n\nThe UE may retry {rng.randrange(1000)} times.\n"
    return "".join(rng.choice(LINES).format(*rng.sample(PEOPLE, 2)) + "\n\n" for _ in range(rng.randint(2, 12)))


def graph(catalog, until=None):
    with WorldReader(catalog, WORLD) as reader, Knowledge(reader, until and Bound.parse(until)) as knowledge:
        return [sorted(map(str, knowledge.rows(query))) for query in QUERIES]


@pytest.fixture
def other(tmp_path):
    with Catalog(Home(tmp_path / "other")) as catalog:
        yield catalog


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_any_batches_give_the_same_graph(catalog, other, write, monkeypatch, seed):
    rng = random.Random(seed)
    paths = [write(f"{number}.md", document(rng)) for number in range(6)]
    resolve(catalog, *paths, splitter=SPLITTER)
    monkeypatch.setattr(upkeep, "_MOST_SMALL", 1)  # so that segments are folded too
    left = rng.sample([*paths, write("gone.md", document(rng))], 7)
    while left:
        size = rng.randint(1, 3)
        resolve(other, *left[:size], splitter=SPLITTER)
        del left[:size]
    monkeypatch.setattr("vysol_assets.maintenance.forget.finish_withdrawals", lambda *_: 0)
    forget(other, "gone.md")
    assert graph(other) == graph(catalog)
    assert len(rows(catalog, "FROM facts")) > 10
    assert len(list((other.home.world(WORLD) / "tables").iterdir())) <= 8


@pytest.mark.parametrize("seed", range(3))
def test_a_bound_shows_what_ingesting_that_prefix_would(catalog, other, write, seed):
    rng = random.Random(seed)
    paths = [write(f"{number}.md", document(rng) + "\n" + document(rng)) for number in range(3)]
    resolve(catalog, *paths, splitter=SPLITTER)
    ends = dict(rows(catalog, "SELECT chunk_number, max(end_offset) FROM mentions WHERE book_number = 2 GROUP BY ALL"))
    chunk = rng.choice(sorted(ends)[:-1])
    with WorldReader(catalog, WORLD) as reader:
        prefix = "".join(each.text for each in reader.chunks(reader.sources()[1], 1, chunk))
    assert prefix != texts(catalog)[2]
    written = paths[1].stat().st_mtime
    os.utime(write("1.md", prefix), (written, written))
    resolve(other, *paths[:2], splitter=SPLITTER)
    assert graph(catalog, f"2:{chunk}") == graph(other) != graph(catalog, "2")


def test_a_later_name_changes_what_an_earlier_one_meant_but_not_within_the_bound(catalog, write):
    resolve(
        catalog,
        write("a.txt", "Clerval came to Geneva. ".ljust(150, "z") + "\n\nHenry Clerval stayed."),
        splitter=SPLITTER,
    )
    people = "SELECT name, aliases FROM entities WHERE kind = 'Person'"
    assert rows(catalog, people) == [("Henry Clerval", ["Clerval", "Henry Clerval"])]
    assert rows(catalog, people, "1:1") == [("Clerval", ["Clerval"])]


def test_a_short_name_joins_another_sources_person_only_while_there_is_one_such(catalog, write):
    people = "SELECT name, mentions FROM entities WHERE kind = 'Person' ORDER BY name"
    resolve(catalog, write("a.txt", "Henry Clerval came. Later Clerval left."), write("b.txt", "Then Clerval slept."))
    assert rows(catalog, people) == [("Henry Clerval", 3)]
    resolve(catalog, write("c.txt", "Anton Clerval came. Later Clerval left."))
    assert rows(catalog, people) == [("Anton Clerval", 2), ("Clerval", 1), ("Henry Clerval", 2)]


def test_no_text_is_read_twice(catalog, write, monkeypatch):
    read, names = [], LocalExtractor.names
    monkeypatch.setattr(LocalExtractor, "names", lambda self, text: read.append(text) or names(self, text))
    one, two = (f"{name} came to Geneva. ".ljust(150, "z") + "\n\n" for name in ("Clerval", "Elizabeth"))
    resolve(catalog, write("a.txt", one), splitter=SPLITTER)
    resolve(catalog, write("a.txt", two + one), write("b.txt", two))
    assert resolve(catalog, rebuild=True)["sources_resolved"] == 2
    assert read == [one, two]
