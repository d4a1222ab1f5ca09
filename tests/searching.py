"""Indexing and searching the test world, without Dagster."""

import json

from tests.pipeline import WORLD, commit, ingest, stage
from vysol_assets.graph.step import resolve_attempt
from vysol_assets.index.step import index_attempt
from vysol_assets.registry.filters import as_names
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import Searcher


def indexed(catalog, *paths, **settings):
    """Ingests the files and brings the index up to date. Returns the index's report."""
    return index_attempt(catalog, ingest(catalog, *paths, **settings)["attempt"])


def search(catalog, query, limit=50, mode="hybrid", **filters):
    filters |= {name: as_names(filters.get(name)) for name in ("source", "session", "phase")}
    with Searcher(catalog, WORLD) as searcher:
        return searcher.search(query, limit=limit, mode=mode, filters=Filters(**filters))


def found(catalog, query, **options):
    return [result.text for result in search(catalog, query, **options)]


def chat(*turns):
    """A transcript of (speaker, text) or (speaker, text, time)."""
    keys = ("name", "content", "timestamp")
    return json.dumps({"messages": [{"role": "user", **dict(zip(keys, turn, strict=False))} for turn in turns]})


def searchable(catalog, *paths, extractor="local", **settings):
    """All that a search reads, without the graph store."""
    key = stage(catalog, *paths, graph={"extractor": extractor}, **settings)
    commit(catalog, key)
    resolve_attempt(catalog, key)
    index_attempt(catalog, key)
