"""Bringing a world's index up to its current revisions: first their words, then their vectors."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from vysol_assets.attempt.later_steps import Report, is_rebuild, metered_step, run_later_step
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.connection import Catalog, Condition
from vysol_assets.catalog.holds import asked_by
from vysol_assets.catalog.revisions import birth_of, current_among, newest_revision
from vysol_assets.catalog.sources import EVERY, Source, born_after, sighted_by, source_counts, source_ids
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import VysolError
from vysol_assets.graph.choice import world_of
from vysol_assets.index.manifest import FORMAT, INDEX_DAMAGED, Manifest, index_folder, publish, read_manifest, sweep
from vysol_assets.index.upkeep import STEP, index_lock, sound_manifest
from vysol_assets.index.writer import IndexWriter, rewrite
from vysol_assets.models.llm.meter import Meter
from vysol_assets.records import Progress, no_progress
from vysol_assets.world.reader import REVISION_GONE, WorldReader

_PASSAGES_A_COMMIT = 50_000
_STALE_SHARE = 0.25
_LONG_TEXT, _MANY_PASSAGES = 50_000, 128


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
    added = embedded = 0
    if not words_only and _is_long(catalog, world):
        from vysol_assets.index.ahead import embed_ahead
        from vysol_assets.models.llm.embedder import local_embedder

        added = update_index(catalog, world, progress, words_only=True, attempt=attempt)["passages_added"]
        embedded = embed_ahead(catalog, world.name, local_embedder(world.graph), progress)
    with index_lock(catalog, world.name) as folder, WorldReader(catalog, world.name) as reader:
        for thorough in (False, True):  # damage that left no sign shows only when the file is read
            try:
                manifest, cut, unreadable = _add_words(reader, folder, progress, thorough=thorough)
                added += cut
                if manifest.revisions and not words_only:
                    embedded += _add_vectors(catalog, world, meter, payable, folder, manifest, progress)
                    # Only now, as the vectors of a superseded revision serve the one that follows it.
                    current = source_counts(catalog, world.name)["characters"]
                    if not unreadable and manifest.length - current > _STALE_SHARE * current:
                        manifest = rewrite(folder, reader, manifest)
                break
            except VysolError as error:
                if thorough or error.problem is not INDEX_DAMAGED:
                    raise
        own = reader.sources(sighted_by(attempt) if attempt else EVERY)
    counts = {source.revision: manifest.revisions.get(source.revision, [0, 0])[1] for source in own}
    return {
        "passages": sum(counts.values()),
        "passages_added": added,
        "passages_embedded": embedded,
        "sources": len(counts),
        "sources_damaged": len(unreadable),
        "semantic": manifest.embedder is not None,
        "version": hashlib.sha256(" ".join([manifest.embedder or "", *counts]).encode()).hexdigest(),
    }


def _is_long(catalog: Catalog, world: World) -> bool:
    """Whether the local network has so much to embed that others should share it, and not wait for the lock."""
    if world.graph.extractor != "local" or world.graph.fast:
        return False
    try:
        manifest = read_manifest(index_folder(catalog, world.name)) or Manifest()
    except VysolError:
        return False
    new = source_counts(catalog, world.name, born_after(birth_of(catalog, manifest.newest)))["characters"]
    return new > _LONG_TEXT or manifest.count - sum(page.embedded for page in manifest.pages) > _MANY_PASSAGES


def _add_words(
    reader: WorldReader, folder: Path, progress: Progress, *, thorough: bool
) -> tuple[Manifest, int, list[VysolError]]:
    """Gives how many passages were cut, and the errors of the sources that cannot be read."""
    manifest, before = sound_manifest(folder, thorough=thorough), 0
    if manifest and manifest.format == FORMAT:
        sweep(folder, manifest)
        before = manifest.count
    else:
        manifest = rewrite(folder, reader, sound_manifest(folder), progress) if folder.exists() else Manifest()
    while True:
        newest = newest_revision(reader.catalog, reader.world)
        sources = reader.sources(born_after(birth_of(reader.catalog, manifest.newest)))
        missing = [source for source in sources if source.revision not in manifest.revisions]
        errors = _add(reader, folder, manifest, missing, progress) if missing else []
        if not errors and manifest.revisions and manifest.newest != newest:
            manifest.newest = newest
            publish(folder, manifest)
        if all(error.problem != REVISION_GONE for error in errors):
            return manifest, manifest.count - before, errors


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
    catalog: Catalog,
    world: World,
    meter: Meter | None,
    payable: Condition,
    folder: Path,
    manifest: Manifest,
    progress: Progress,
) -> int:
    from vysol_assets.index.vectors import embed_missing, switch_embedder, unembedded
    from vysol_assets.models.llm.embedder import world_embedder

    if world.graph.extractor in (None, "none"):
        switch_embedder(folder, manifest, None)
        return 0
    if world.graph.extractor == "local" and manifest.embedder == (world.embedder or "") and not unembedded(manifest):
        return 0  # with no model loaded
    meter = meter or Meter(catalog.home.llm())
    is_paid = bool(world.is_paid and meter.settings.embedding_model)
    with world_embedder(meter, world.graph) as embedder:
        switch_embedder(folder, manifest, embedder.name)
        lacking = current_among(catalog, unembedded(manifest))
        unpaid = source_ids(catalog, world.name, ~payable) if is_paid and lacking else set()
        due, held = ([one for one, source in lacking.items() if (source in unpaid) is kind] for kind in (False, True))
        return embed_missing(folder, manifest, due, held, embedder, progress, is_paid=is_paid)
