"""The extractor `local`, on its real models."""

import asyncio
import hashlib
import os
import subprocess
import sys

import pytest

from tests.graphs import column, entities, facts, fault_codes
from tests.models.onnx.test_checkpoint import tiny_model
from tests.pipeline import GROUP, WORLD, ingest, texts
from tests.searching import found, indexed
from vysol_assets.catalog.episodes import select_episodes
from vysol_assets.catalog.findings import select_readings
from vysol_assets.catalog.worlds import World, read_world
from vysol_assets.errors import VysolError
from vysol_assets.extractors.prose.recognizer import REPOSITORY
from vysol_assets.graph.choice import chosen_world
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.models.onnx.hub import model_file
from vysol_assets.registry.groups import world_group
from vysol_assets.settings.world import GraphChoice

MEETING = "Dorothy met the Tin Woodman in Kansas."
VOYAGE = "Robert Walton wrote to Margaret from London."


def local(catalog, *paths, **settings):
    return ingest(catalog, *paths, extractor="local", **settings)


def test_entities_named_together_are_linked_by_the_verbatim_sentence(catalog, store, write):
    local(catalog, write("a.txt", f"It rained. {MEETING} They left."))
    assert entities(store) == ["Dorothy", "Kansas", "Tin Woodman"]
    assert {fact[2:] for fact in facts(store)} == {(MEETING, 1)} and len(facts(store)) > 1
    assert column(store, "MATCH ()-[e:RELATES_TO]->() WHERE e.fact_embedding IS NOT NULL RETURN e.name") == ["MET"]
    assert column(store, "MATCH (n:Location) RETURN n.name") == ["Kansas"]


def test_a_world_records_the_weights_that_found_its_names_and_made_its_vectors(catalog, store, write, vysol):
    local(catalog, write("a.txt", MEETING))
    with model_file(REPOSITORY, "model.safetensors").open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256").hexdigest()[:12]
    with catalog.read() as db:
        (reading,) = select_readings(db, WORLD, [select_episodes(db, world=WORLD)[0].content_hash]).values()
    assert reading.reader.endswith(f" {REPOSITORY}@{digest}")
    assert vysol("status", "--world", WORLD, "--json").row["embedder"] == load_embedder().name


def test_withdrawing_takes_only_what_nothing_else_supports(catalog, store, write):
    local(catalog, write("a.txt", f"{VOYAGE} {MEETING} Margaret admired Toto."), write("b.txt", f"So. {VOYAGE}"))
    assert ("Robert Walton", "Margaret", VOYAGE, 2) in facts(store)
    local(catalog, write("a.txt", "nothing is left."))
    assert entities(store) == ["London", "Margaret", "Robert Walton"]
    assert {fact[2:] for fact in facts(store)} == {(VOYAGE, 1)}
    assert fault_codes(catalog, store) == set()
    local(catalog, write("b.txt", "nor here."))
    assert column(store, "MATCH (n) WHERE NOT n:Episodic AND NOT n:Saga RETURN n.uuid") == []


def test_a_summary_does_not_outlive_its_episode(catalog, store, write):
    local(catalog, write("a.txt", MEETING), write("b.txt", "Dorothy went home to Kansas."))
    local(catalog, write("a.txt", "gone."))
    assert set(column(store, "MATCH (n:Entity) RETURN n.summary")) == {"Dorothy went home to Kansas."}


def test_a_world_remembers_its_extractor_and_switches_by_a_rebuild(catalog, store, write, vysol):
    ingest(catalog, write("a.txt", MEETING))
    refused = vysol("ingest", write("b.txt", VOYAGE), "--world", WORLD, "--extractor", "local", status=2)
    assert "extractor is none in world w, not local" in refused.err
    assert texts(catalog) == {1: MEETING}
    local(catalog, rebuild=True)
    assert "Dorothy" in entities(store)


@pytest.mark.parametrize("world", [WORLD, "the-long." + "x" * 50])
def test_a_stock_graphiti_finds_the_facts_by_meaning_and_by_keyword(catalog, store, write, world):
    import vysol_assets.extractors.graphiti  # noqa: F401, I001 - turns telemetry off
    from falkordb.asyncio import FalkorDB
    from graphiti_core import Graphiti
    from graphiti_core.cross_encoder import OpenAIRerankerClient
    from graphiti_core.driver.falkordb_driver import FalkorDriver
    from graphiti_core.embedder import EmbedderClient
    from graphiti_core.llm_client import LLMConfig, OpenAIClient
    from graphiti_core.nodes import EntityNode, EpisodicNode, SagaNode
    from graphiti_core.search.search_filters import SearchFilters
    from graphiti_core.search.search_utils import edge_fulltext_search

    class Embedder(EmbedderClient):
        async def create(self, input_data):
            return load_embedder().embed(input_data)[0].tolist()

    group = world_group(World(world))
    local(catalog, write("a.txt", f"{MEETING} {VOYAGE}"), world=world)

    async def ask():
        driver = FalkorDriver(falkor_db=FalkorDB.from_url(store.url), database=group)
        unused = LLMConfig(api_key="unused", base_url="http://127.0.0.1:1")
        graphiti = Graphiti(
            graph_driver=driver,
            llm_client=OpenAIClient(unused),
            embedder=Embedder(),
            cross_encoder=OpenAIRerankerClient(unused),
        )
        await graphiti.build_indices_and_constraints()
        assert (await graphiti.search("a letter sent from England's capital", group_ids=[group]))[0].fact == VOYAGE
        assert {edge.fact for edge in await edge_fulltext_search(driver, "Woodman", SearchFilters(), [group])} == {
            MEETING
        }
        assert [len(await kind.get_by_group_ids(driver, [group])) for kind in (EpisodicNode, EntityNode, SagaNode)] == [
            1,
            6,
            1,
        ]
        await graphiti.close()

    asyncio.run(ask())
    # The stock driver has tried to add the range indices that crash the server.
    indices = store.read(group, "CALL db.indexes() YIELD types RETURN types")
    with_text = [index["types"] for index in indices if any("FULLTEXT" in kinds for kinds in index["types"].values())]
    assert {name for types in with_text for name, kinds in types.items() if "RANGE" in kinds} == {"uuid"}
    local(catalog, write("a.txt", MEETING), world=world)
    assert store.read(group, "MATCH ()-[e:RELATES_TO]->() RETURN DISTINCT e.fact AS fact") == [{"fact": MEETING}]


def test_a_world_remembers_its_own_models_and_switching_takes_a_rebuild(catalog, store, write, tmp_path):
    tagger = tiny_model(tmp_path / "tagger", labels=[*"OOOOO", "B-PER", "I-PER", *"OOO"])
    models = {"embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "ner_model": tagger}
    texts = ["Der Hund schläft im Garten.", "Die Aktien sind gefallen.", "Вчера Анна Каренина уехала."]
    indexed(catalog, *(write(f"{n}.txt", text) for n, text in enumerate(texts)), extractor="local", graph=models)
    assert found(catalog, "犬はどこで寝ていますか", mode="semantic")[0] == texts[0]
    assert entities(store) == ["Анна Каренина"]
    assert read_world(catalog, WORLD).embedder.startswith("paraphrase-multilingual")
    with pytest.raises(VysolError, match="needs_rebuild"):
        chosen_world(catalog, WORLD, GraphChoice(embedder="Xenova/all-MiniLM-L6-v2"), rebuild=False)


def test_without_a_model_the_load_fails_with_the_remedy_and_the_commit_stands(catalog, store, write, tmp_path, vysol):
    nothing = {"HF_HUB_OFFLINE": "1"} | dict.fromkeys(
        ("HF_HOME", "HF_HUB_CACHE", "VYSOL_MODEL_CACHE", "VYSOL_MODEL_DIR"), str(tmp_path / "none")
    )
    words = ["ingest", str(write("a.txt", MEETING)), "--world", WORLD]
    failed = subprocess.run(
        [sys.executable, "-m", "vysol_assets", *words], env=os.environ | nothing, capture_output=True, text=True
    )
    assert (failed.returncode, "--extractor none" in failed.stderr, "Traceback" in failed.stderr) == (1, True, False)
    assert texts(catalog) == {1: MEETING}
    assert vysol(*words, "--extractor", "none", "--json").row["episodes_loaded"] == 1
    assert column(store, "MATCH (p:Episodic) RETURN p.content", GROUP) == [MEETING]
