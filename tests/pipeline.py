"""The pipeline's steps without Dagster, and text to feed them."""

import random

from vysol_assets.attempt import stage as staging
from vysol_assets.attempt.commit import commit_attempt
from vysol_assets.attempt.preparation import parse_attempt, split_attempt
from vysol_assets.catalog.episodes import select_episodes
from vysol_assets.graph.step import load_attempt, resolve_attempt
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.maintenance import forget as forgetting
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.world.reader import WorldReader

WORLD = "w"
GROUP = "vysol_w"
_WORDS = ("river", "stone", "lamp", "quiet", "under", "morning", "carried", "seven", "harbour", "letter", "grey", "old")


def prose(seed, paragraphs=12):
    """Paragraphs of about 200 characters, different for each seed."""
    rng = random.Random(seed)
    sentences = (" ".join(rng.choices(_WORDS, k=8)).capitalize() + "." for _ in range(paragraphs * 4))
    return "".join(" ".join(next(sentences) for _ in range(4)) + "\n\n" for _ in range(paragraphs))


def stage(catalog, *paths, world=WORLD, **settings):
    """`settings` are those of AttemptSettings, as in `splitter={"chunk_size": 500}`. Returns the attempt's key."""
    return staging.stage(catalog, world, paths, AttemptSettings(**settings), "cli").key


def prepare(catalog, key):
    """Parse and split; returns the table's data version."""
    parse_attempt(catalog, key)
    return split_attempt(catalog, key).get("version")


def commit(catalog, key):
    version = prepare(catalog, key)
    return commit_attempt(catalog, key, lambda: version)


def add(catalog, *paths, **settings):
    return commit(catalog, stage(catalog, *paths, **settings))


def ingest(catalog, *paths, extractor="none", graph=None, **settings):
    """Returns the commit's counts and the load's together."""
    key = stage(catalog, *paths, graph={"extractor": extractor, **(graph or {})}, **settings)
    return {"attempt": key} | commit(catalog, key) | load_attempt(catalog, key)


def forget(catalog, name, world=WORLD):
    file, found = forgetting.sources_named(catalog, world, str(name))
    return forgetting.forget(catalog, world, [source.id for source in found], file)


def texts(catalog, world=WORLD):
    """The current text of each source, by book number."""
    with WorldReader(catalog, world) as reader:
        return {source.book_number: reader.text(source) for source in reader.sources()}


def registered(catalog, world=WORLD):
    with catalog.read() as db:
        return select_episodes(db, world=world)


def resolve(catalog, *paths, world=WORLD, **settings):
    """As far as the tables, with the local extractor and no graph store."""
    key = stage(catalog, *paths, world=world, graph={"extractor": "local"}, **settings)
    commit(catalog, key)
    return resolve_attempt(catalog, key)


def rows(catalog, query, until=None, world=WORLD):
    with WorldReader(catalog, world) as reader, open_knowledge(reader, until and Bound.parse(until)) as knowledge:
        return knowledge.rows(query)
