import shutil

import pytest

from tests.graphs import entities, facts, sagas
from tests.pipeline import GROUP, WORLD, ingest
from tests.scripted_llm import story
from vysol_assets.catalog.schema import episodes
from vysol_assets.graph.drivers import open_store
from vysol_assets.index.step import index_attempt

PARAGRAPHS = story(4, people=8, facts=2)


@pytest.fixture
def world(catalog, home, write, server):
    """Returns a function that describes the graph."""

    def described():
        with open_store(home) as store:
            return sagas(store), entities(store), facts(store)

    path = write("a.txt", "".join(PARAGRAPHS))
    index_attempt(catalog, ingest(catalog, path, extractor="llm", splitter={"chunk_size": 140})["attempt"])
    return described


def in_graph(statement):
    def damage(catalog):
        with open_store(catalog.home) as store:
            store.write(GROUP, [statement], {})

    return damage


def in_catalog(statement):
    def damage(catalog):
        with catalog.write() as db:
            db.execute(statement.where(episodes.c.chunk_number == 2))

    return damage


SECOND = "MATCH (p:Episodic {chunk_number: 2})"
DAMAGE = {
    "lost graph": (lambda catalog: shutil.rmtree(catalog.home.graph), "episode_missing"),
    "lost episode": (in_graph(f"{SECOND} DETACH DELETE p"), "episode_missing"),
    "altered episode": (in_graph(f"{SECOND} SET p.content = 'other'"), "episode_altered"),
    "doubled episode": (in_graph(f"{SECOND} CREATE (q:Episodic) SET q = properties(p)"), "episode_doubled"),
    "lost link": (in_graph(f"{SECOND}-[x:NEXT_EPISODE]->() DELETE x"), "episode_misplaced"),
    "lost fact": (in_graph("MATCH ()-[e:RELATES_TO]->() WITH e LIMIT 1 DELETE e"), "facts_missing"),
    "lost mention": (in_graph(f"{SECOND}-[m:MENTIONS]->() DELETE m"), "entities_missing"),
    "lost registry row": (in_catalog(episodes.delete()), "registry_gap"),
    "lost index": (lambda catalog: shutil.rmtree(catalog.home.world(WORLD) / "index"), "index_missing"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_found_and_repaired(catalog, world, vysol, kind):
    before, (damage, code) = world(), DAMAGE[kind]
    damage(catalog)
    assert code in {problem["code"] for problem in vysol("verify", "--json", status=1).row["problems"]}
    assert code in {problem["code"] for problem in vysol("verify", "--repair", "--json").row["repaired"]}
    assert world() == before
    assert vysol("search", PARAGRAPHS[0].split()[0], "--world", WORLD, "--json").rows


def test_a_graph_that_does_not_start_is_a_finding_with_a_remedy_that_works(home, world, vysol):
    before = world()
    for path in home.graph.rglob("*.aof"):
        path.write_bytes(b"not what the server wrote\n" * 10)
    assert "move it away" in vysol("verify", "--repair", status=1).out
    home.graph.rename(home.root.with_name("damaged"))
    vysol("verify", "--repair")
    assert world() == before
