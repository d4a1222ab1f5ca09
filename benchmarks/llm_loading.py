"""The llm extractor beside a stock `add_episode` loop, on one scripted server and one embedded FalkorDB.

python -m benchmarks.llm_loading [--episodes 30] [--growth 2000]
"""

import argparse
import asyncio
import multiprocessing
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import vysol_assets.extractors.llm.session  # noqa: F401 - Graphiti's import is no part of either side's time
from tests import graphs, pipeline
from tests.scripted_llm import MODEL, ScriptedServer, aliased, story
from tests.tiktoken_cache import use_tiktoken_cache
from vysol_assets.catalog.connection import Catalog
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.step import load_attempt
from vysol_assets.settings.home import Home

WINDOW = 32_768  # the stock client asks for answers of 16,384 tokens
SAMPLE = 50  # episodes before each point at which the cost is read


def serve(latency, pipe):
    with ScriptedServer(WINDOW, latency=latency) as server:
        pipe.send(server.environment)
        while pipe.recv():
            pipe.send((len(server.calls), sum(call.tokens for call in server.calls)))
            server.calls.clear()


@contextmanager
def scripted_server(latency):
    """In a process of its own, so that its work takes no time from either client's interpreter."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, args=(latency, theirs), daemon=True)
    process.start()
    os.environ.update(ours.recv(), VYSOL_LLM_EMBEDDING_MODEL="bag-of-words")
    yield lambda: ours.send(True) or ours.recv()  # the calls and tokens since it was last asked
    ours.send(None)
    process.join()


def load_with_vysol(catalog, world, paragraphs):
    """The time at which the load began, and at which each episode was done."""
    path = catalog.home.root / f"{world}.txt"
    path.write_text("".join(paragraphs))
    splitter = {"chunk_size": max(map(len, paragraphs)) + 1, "overlap": 0}
    key = pipeline.stage(catalog, path, world=world, graph={"extractor": "llm"}, splitter=splitter)
    assert pipeline.commit(catalog, key)["chunks"] == len(paragraphs)
    times = {0: time.perf_counter()}
    load_attempt(catalog, key, progress=lambda done, total: times.setdefault(done, time.perf_counter()))
    return list(times.values())


async def load_with_graphiti(store, group, paragraphs):
    from falkordb.asyncio import FalkorDB
    from graphiti_core import Graphiti
    from graphiti_core.driver.falkordb_driver import FalkorDriver
    from graphiti_core.embedder.openai import OpenAIEmbedder, OpenAIEmbedderConfig
    from graphiti_core.llm_client import LLMConfig
    from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
    from graphiti_core.nodes import EpisodeType

    from vysol_assets.extractors.llm.driver import NoReranker

    server = {"api_key": "none", "base_url": os.environ["VYSOL_LLM_BASE_URL"]}
    graphiti = Graphiti(
        graph_driver=FalkorDriver(
            falkor_db=FalkorDB(unix_socket_path=store.url.removeprefix("unix://")), database=group
        ),
        llm_client=OpenAIGenericClient(LLMConfig(model=MODEL, **server)),
        embedder=OpenAIEmbedder(OpenAIEmbedderConfig(**server)),
        cross_encoder=NoReranker(),
    )
    await graphiti.build_indices_and_constraints()
    times = [time.perf_counter()]
    for number, text in enumerate(paragraphs):
        await graphiti.add_episode(f"part {number}", text, "story", datetime.now(UTC), EpisodeType.text, group)
        times.append(time.perf_counter())
    for opened in (graphiti, graphiti.llm_client.client, graphiti.embedder.client):
        await opened.close()
    return times


def cost_at(times, episodes):
    return 1000 * statistics.mean(b - a for a, b in pairwise(times[episodes - SAMPLE : episodes + 1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=30, help="at 300 ms a call")
    parser.add_argument("--growth", type=int, default=2000, help="episodes at no latency")
    parser.add_argument("--stock-growth", type=int, default=100, help="the same for the stock loop")
    options = parser.parse_args()
    use_tiktoken_cache()
    with tempfile.TemporaryDirectory() as folder, Catalog(home := Home(Path(folder))) as catalog:
        plain = story(options.episodes, people=300, facts=8, filler=200)
        for name, paragraphs in {"plain": plain, "aliased": aliased(plain)}.items() if plain else ():
            with scripted_server(0.3) as spent, open_store(home) as store:
                stock, theirs = asyncio.run(load_with_graphiti(store, name, paragraphs)), spent()
                ours, own = load_with_vysol(catalog, name, paragraphs), spent()
                found = [(graphs.entities(store, g), graphs.facts(store, g)) for g in (name, f"vysol_{name}")]
            rates = [options.episodes / (times[-1] - times[0]) for times in (stock, ours)]
            print(f"{name}: stock {rates[0]:.2f} episodes/s, VySol {rates[1]:.2f}, {rates[1] / rates[0]:.2f}x")
            print(f"  calls and prompt tokens: stock {theirs}, VySol {own}")
            print(f"  {len(found[1][0])} entities, {len(found[1][1])} facts; the same in both: {found[0] == found[1]}")
        if options.growth:
            paragraphs = story(options.growth, people=300, facts=8, filler=200, seed=1)
            with scripted_server(0), open_store(home) as store:
                stock = asyncio.run(load_with_graphiti(store, "growing", paragraphs[: options.stock_growth]))
                ours = load_with_vysol(catalog, "fast", paragraphs)
            for name, times in (("stock", stock), ("VySol", ours)):
                points = sorted(n for n in {100, options.stock_growth, options.growth} if 100 <= n < len(times))
                costs = (
                    f"{cost_at(times, n):.0f} ms at {n} ({cost_at(times, n) / cost_at(times, 100):.2f}x)"
                    for n in points
                )
                print(f"No latency, {name}: an episode costs {', '.join(costs)}")


if __name__ == "__main__":
    main()
