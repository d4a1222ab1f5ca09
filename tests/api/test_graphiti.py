"""The stock client, as the manual shows it."""

import asyncio
import re
import shutil
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

import vysol_assets
from tests.cluster.services import falkordb
from tests.graphs import column
from tests.pipeline import GROUP, WORLD, ingest, rows
from vysol_assets.catalog.connection import Catalog
from vysol_assets.settings.home import Home, bundled


@pytest.mark.parametrize("on_a_server", [False, True])
def test_the_how_to_finds_ten_different_facts_with_no_key(monkeypatch, tmp_path, pytestconfig, capsys, on_a_server):
    (code,) = re.findall(
        r"```python\n(import asyncio.*?)```", (pytestconfig.rootpath / "docs/graph.md").read_text(), re.DOTALL
    )
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with falkordb() if on_a_server else nullcontext() as url:
        if url:
            monkeypatch.setenv("VYSOL_GRAPH_URL", url)
        with Catalog(Home.from_environment()) as catalog:
            ingest(
                catalog,
                shutil.copytree(bundled("data/samples"), tmp_path / "samples"),
                extractor="local",
                world="default",
            )
        exec(code, {})
    found = capsys.readouterr().out.splitlines()
    assert len(set(found)) == len(found) == 10 and any(
        "paid Marta Quill with a brass compass" in fact for fact in found[:3]
    )


def test_the_other_stock_searches_work_and_writing_needs_a_model(catalog, store, write):
    ingest(catalog, write("a.txt", "Marta Quill met Tobias Wren in Oslo."), extractor="local")

    async def ask():
        async with vysol_assets.graphiti(WORLD) as client:
            from graphiti_core import Graphiti

            assert type(client) is Graphiti
            found = await client.search_("Who met Tobias Wren?")
            assert "Tobias Wren" in [node.name for node in found.nodes] and found.edges and found.episodes
            with pytest.raises(vysol_assets.VysolError, match="llm_not_configured"):
                await client.add_episode("note", "Text.", "", datetime.now(UTC), group_id=GROUP)

    asyncio.run(ask())
    # The stock driver has not added the range indices that crash the server.
    indices = store.read(GROUP, "CALL db.indexes() YIELD types RETURN types")
    assert {name for index in indices for name, kinds in index["types"].items() if "RANGE" in kinds} == {"uuid"}


def test_a_stock_add_episode_changes_nothing_that_a_bound_shows_and_outlasts_our_runs(
    catalog, store, write, server, monkeypatch
):
    monkeypatch.setenv("VYSOL_LLM_EMBEDDING_MODEL", "bag-of-words")
    homes = [write("a.txt", "Anna lives in Oslo since 2001."), write("b.txt", "Anna lives in Rome since 2005.")]
    ingest(catalog, *homes, extractor="llm")
    server.window = 1_000_000  # stock Graphiti knows no budget

    def shown():
        return [sorted(rows(catalog, f"FROM {table}", until)) for table in ("entities", "facts") for until in "12"]

    async def add():
        async with vysol_assets.graphiti(WORLD) as client:
            text = "Anna lives in Oslo since 2001. Anna lives in Bern since 2010."
            await client.add_episode("theirs", text, "", datetime.now(UTC), group_id=GROUP)

    before = shown()
    assert [len(rows(catalog, "FROM facts WHERE invalid_at IS NOT NULL", until)) for until in "12"] == [0, 1]
    asyncio.run(add())
    assert shown() == before
    ingest(catalog, write("c.txt", "Anna met Boris."), extractor="llm")
    query = "MATCH ()-[e:RELATES_TO]->() WHERE e.fact CONTAINS 'lives' RETURN e.invalid_at IS NULL ORDER BY e.fact"
    assert column(store, query) == [True, False, False]  # Bern, Oslo and Rome
