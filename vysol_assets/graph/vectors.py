"""The vectors of names and sentences, made before the store is written, and so under no lock of the world's."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import batched

from vysol_assets.attempt.shares import share_out
from vysol_assets.catalog.episodes import pending_characters, with_work_left
from vysol_assets.catalog.findings import keep_vectors, select_vectors
from vysol_assets.catalog.sources import Source, count_forgotten
from vysol_assets.catalog.worlds import World, read_world
from vysol_assets.knowledge.findings import packed, vector_key
from vysol_assets.knowledge.upkeep import stored_wordings
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.records import Progress
from vysol_assets.world.reader import WorldReader

_WORTH_SHARING = 10_000  # characters
_AT_ONCE = 512


def made_vectors(world: World, embedder: Embedder, texts: Mapping[str, str]) -> dict[str, bytes]:
    return {
        key: packed(row, whole=world.is_paid)
        for key, row in zip(texts, embedder.embed(list(texts.values())), strict=True)
    }


def embed_ahead(reader: WorldReader, load: Callable[[], Embedder], progress: Progress) -> None:
    """For the sources that are resolved and not yet loaded. The projection makes any that this has missed."""
    catalog, world = reader.catalog, read_world(reader.catalog, reader.world)
    total, done = pending_characters(catalog, world.name), 0
    if world.graph.extractor != "local" or world.graph.fast or total < _WORTH_SHARING:
        return
    shares: dict[str, list[Source]] = defaultdict(list)
    for source in reader.sources(with_work_left(world.name)):
        shares[source.attempt].append(source)

    def embed(sources: Sequence[Source]) -> None:
        nonlocal done
        with catalog.lock(f"graph:{world.name}"):
            embedder = load()
        with catalog.read() as db:
            forgotten = count_forgotten(db, world.name)
        texts = {vector_key(world, "", text): text for text in stored_wordings(catalog, world.name, sources)}
        size = sum(source.length for source in sources)
        for number, keys in enumerate(batched(texts, _AT_ONCE)):
            progress(min(done + size * number * _AT_ONCE // len(texts), total), total)
            held = select_vectors(catalog, world.name, embedder.name, keys)
            if made := made_vectors(world, embedder, {key: texts[key] for key in keys if key not in held}):
                with catalog.write() as db:
                    if count_forgotten(db, world.name) != forgotten:  # nothing is kept of a forgotten source
                        break
                    keep_vectors(db, world.name, embedder.name, made)
        done += size

    share_out(catalog, shares, embed)
