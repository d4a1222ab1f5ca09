"""Bringing a world's index up to its current revisions: first their words, then their vectors."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from vysol_assets.attempt.later_steps import Report, is_rebuild, metered_step, run_later_step
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.connection import Catalog, Condition
from vysol_assets.catalog.holds import asked_by
from vysol_assets.catalog.sources import EVERY, Source, sighted_by, source_ids
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import VysolError
from vysol_assets.graph.choice import world_of
from vysol_assets.index.manifest import FORMAT, Manifest, sweep
from vysol_assets.index.upkeep import STEP, index_lock, sound_manifest
from vysol_assets.index.writer import IndexWriter, rewrite
from vysol_assets.models.llm.meter import Meter
from vysol_assets.records import Progress, no_progress
from vysol_assets.world.reader import REVISION_GONE, WorldReader

_PASSAGES_A_COMMIT = 50_000
_STALE_SHARE = 0.25


def index_attempt(catalog: Catalog, key: str, progress: Progress = no_progress, run: str = "") -> Report:
    def work(attempt: Attempt) -> Report:
        world, payable = world_of(catalog, attempt), asked_by(key, rebuild=is_rebuild(attempt))
        paid = world.is_paid and bool(catalog.home.llm().embedding_model)
        with metered_step(catalog, attempt, run, paid=paid) as meter:
            return update_index(catalog, world, progress, meter, payable, attempt=key) | meter.usage()

    return run_later_step(catalog, key, STEP, work)


def update_index(
    catalog: Catalog,
    world: World,
    progress: Progress = no_progress,
    meter: Meter | None = None,
    payable: Condition = EVERY,
    *,
    words_only: bool = False,
    attempt: str | None = None,
) -> Report:
    """A damaged or older index is built again. With `words_only`, no model is loaded and no vector is made.

    The work is the whole world's, but a server embeds only the `payable` sources.
    With `attempt`, the report's `passages`, `sources` and `version` are its own.
    """
    with index_lock(catalog, world.name) as folder, WorldReader(catalog, world.name) as reader:
        manifest, sources, added, unreadable = _add_words(reader, folder, progress)
        counts = {s.revision: manifest.revisions[s.revision][1] for s in sources if s.revision in manifest.revisions}
        passages, embedded = sum(counts.values()), 0
        if manifest.revisions and not words_only:
            meter = meter or Meter(catalog.home.llm())
            is_paid = world.is_paid and meter.settings.embedding_model
            held = source_ids(catalog, world.name, ~payable) if is_paid else set()
            indexed = {source.revision: source.id in held for source in sources if source.revision in counts}
            embedded = _add_vectors(world, meter, folder, manifest, indexed, progress)
            # Only now, as the vectors of a superseded revision serve the one that follows it.
            if not unreadable and manifest.count - passages > _STALE_SHARE * passages:
                manifest = rewrite(folder, reader, manifest)
    if attempt:
        seen = source_ids(catalog, world.name, sighted_by(attempt))
        counts = {source.revision: counts.get(source.revision, 0) for source in sources if source.id in seen}
    return {
        "passages": sum(counts.values()),
        "passages_added": added,
        "passages_embedded": embedded,
        "sources": len(counts),
        "sources_damaged": len(unreadable),
        "semantic": manifest.embedder is not None,
        "version": hashlib.sha256(" ".join([manifest.embedder or "", *counts]).encode()).hexdigest(),
    }


def _add_words(
    reader: WorldReader, folder: Path, progress: Progress
) -> tuple[Manifest, list[Source], int, list[VysolError]]:
    """Gives the current sources, how many passages were cut, and the errors of the sources that cannot be read."""
    manifest, before = sound_manifest(folder), 0
    if manifest and manifest.format == FORMAT:
        sweep(folder, manifest)
        before = manifest.count
    else:
        manifest = rewrite(folder, reader, manifest, progress) if folder.exists() else Manifest()
    while True:
        sources = reader.sources()
        missing = [source for source in sources if source.revision not in manifest.revisions]
        errors = _add(reader, folder, manifest, missing, progress) if missing else []
        if all(error.problem != REVISION_GONE for error in errors):
            return manifest, sources, manifest.count - before, errors


def _add(
    reader: WorldReader, folder: Path, manifest: Manifest, sources: Sequence[Source], progress: Progress
) -> list[VysolError]:
    folder.mkdir(parents=True, exist_ok=True)
    committed, errors = manifest.count, []
    with IndexWriter(folder, manifest) as writer:
        for done, source in enumerate(sources, 1):
            if error := writer.cut(reader, source):
                errors.append(error)
            if manifest.count - committed >= _PASSAGES_A_COMMIT or done == len(sources):
                writer.commit()
                committed = manifest.count
            progress(done, len(sources))
    return errors


def _add_vectors(
    world: World, meter: Meter, folder: Path, manifest: Manifest, is_held: Mapping[str, bool], progress: Progress
) -> int:
    from vysol_assets.index.vectors import embed_missing, switch_embedder
    from vysol_assets.models.llm.embedder import world_embedder

    if world.graph.extractor in (None, "none"):
        switch_embedder(folder, manifest, None)
        return 0
    with world_embedder(meter, world.graph) as embedder:
        switch_embedder(folder, manifest, embedder.name)
        due, held = ([revision for revision in is_held if is_held[revision] is kind] for kind in (False, True))
        return embed_missing(folder, manifest, due, held, embedder, progress)
