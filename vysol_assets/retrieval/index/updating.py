"""Bringing a world's index up to its current revisions: first their words, then their vectors."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.graph.choosing import world_of
from vysol_assets.progress import Progress, no_progress
from vysol_assets.retrieval.index.manifest import Manifest, sweep
from vysol_assets.retrieval.index.upkeep import STEP, clear, index_lock, sound_manifest
from vysol_assets.retrieval.index.writer import IndexWriter, compact
from vysol_assets.retrieval.passages import cut_passages
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.later_steps import Report, run_later_step
from vysol_assets.world.reader import REVISION_GONE, Source, WorldReader
from vysol_assets.world.worlds import World

_PASSAGES_A_COMMIT = 50_000
_STALE_SHARE = 0.25


def index_attempt(catalog: Catalog, key: str, progress: Progress = no_progress) -> Report:
    return run_later_step(
        catalog, key, STEP, lambda attempt: update_index(catalog, world_of(catalog, attempt), progress)
    )


def update_index(
    catalog: Catalog, world: World, progress: Progress = no_progress, *, words_only: bool = False
) -> Report:
    """A damaged index is built again. With `words_only`, no model is loaded and vectors are left for a later update."""
    with index_lock(catalog, world.name) as folder:
        manifest, sources, added = _add_words(catalog, world.name, folder, progress)
        current = [source.revision for source in sources]
        passages, embedded = sum(manifest.revisions[revision][1] for revision in current), 0
        if manifest.revisions and not words_only:
            embedded = _add_vectors(catalog, world, folder, manifest, current, progress)
            # Only now, as the vectors of a superseded revision serve the one that follows it.
            if manifest.count - passages > _STALE_SHARE * passages:
                manifest = compact(folder, manifest, current)
    return {
        "passages": passages,
        "passages_added": added,
        "passages_embedded": embedded,
        "sources": len(sources),
        "semantic": manifest.embedder is not None,
        "version": hashlib.sha256(" ".join([manifest.embedder or "", *current]).encode()).hexdigest(),
    }


def _add_words(catalog: Catalog, name: str, folder: Path, progress: Progress) -> tuple[Manifest, list[Source], int]:
    while True:
        if manifest := sound_manifest(folder):
            sweep(folder, manifest)
        else:
            clear(folder)
            manifest = Manifest()
        with WorldReader(catalog, name) as reader:
            sources = reader.sources()
            missing = [source for source in sources if source.revision not in manifest.revisions]
            try:
                return manifest, sources, _add(reader, folder, manifest, missing, progress) if missing else 0
            except VysolError as error:
                if error.problem != REVISION_GONE:
                    raise


def _add(reader: WorldReader, folder: Path, manifest: Manifest, sources: Sequence[Source], progress: Progress) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    before = committed = manifest.count
    with IndexWriter(folder, manifest) as writer:
        for done, source in enumerate(sources, 1):
            writer.add(source.revision, cut_passages(reader.chunks(source), reader.spans(source)))
            if manifest.count - committed >= _PASSAGES_A_COMMIT or done == len(sources):
                writer.commit()
                committed = manifest.count
            progress(done, len(sources))
    return manifest.count - before


def _add_vectors(
    catalog: Catalog, world: World, folder: Path, manifest: Manifest, current: Sequence[str], progress: Progress
) -> int:
    from vysol_assets.retrieval.index.embedding import embed_missing, switch_embedder, world_embedder

    if world.graph.extractor in (None, "none"):
        switch_embedder(folder, manifest, None)
        return 0
    with world_embedder(catalog, world.graph.extractor) as embedder:
        switch_embedder(folder, manifest, embedder.name)
        return embed_missing(folder, manifest, current, embedder, progress)
