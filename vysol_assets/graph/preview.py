"""The dry run: what an ingest would do, worked out in a temporary folder."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from vysol_assets.attempt.parsed import ParsedWriter, read_infos, read_sources
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.errors import VysolError
from vysol_assets.graph import registry
from vysol_assets.graph.choosing import chosen_world, make_extractor
from vysol_assets.graph.planning import plan_source
from vysol_assets.model import Chunk, Grouping
from vysol_assets.naming import about_file
from vysol_assets.parsing import parse_file
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.splitting import SPLITTER_VERSION, split_source
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.identity import Outcome, Sighting, judge, known_sources
from vysol_assets.world.reader import SourceHead, WorldReader
from vysol_assets.world.schema import episodes
from vysol_assets.world.staging import effective_settings, list_files


def preview(
    catalog: Catalog, name: str, paths: Sequence[Path], asked: AttemptSettings, on_skip: Callable[[VysolError], None]
) -> dict[str, Any]:
    """Counts of the outcomes, of new chunks, and of episodes that are new and that are known."""
    settings = effective_settings(catalog, name, asked)
    world = chosen_world(catalog, name, settings.graph, rebuild=settings.rebuild)
    splitter = world.splitter_for(settings.splitter)
    counts: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory(prefix="vysol-") as folder,
        WorldReader(catalog, name) as reader,
        closing(make_extractor(world)) as extractor,
    ):
        workspace = Workspace(Path(folder))
        entries = _parse(workspace, list_files(catalog, paths, settings), settings, on_skip)
        with catalog.read() as db:
            known = known_sources(db, name)
        sightings = judge(name, sys.maxsize, True, list(read_infos(workspace)), entries, known)
        counts.update(sighting.outcome.value for sighting in sightings)

        def count(source: SourceHead, chunks: Iterable[Chunk]) -> None:
            with catalog.read() as db:
                before = (
                    [] if settings.force or settings.rebuild else registry.select(db, episodes.c.source == source.id)
                )
            for episode in plan_source(world, source, chunks, before, extractor):
                counts["episodes_known" if episode.state == "loaded" else "episodes_new"] += 1

        for sighting, (info, parsed) in zip(sightings, read_sources(workspace), strict=True):
            if sighting.stored:
                chunks = split_source(
                    parsed, splitter, info.key_prefix, world.splitter_version or SPLITTER_VERSION
                ).chunks
                counts["chunks"] += len(chunks)
                count(_head(sighting, settings, len(chunks)), chunks)
        seen, counted = {s.source for s in sightings}, {s.source for s in sightings if s.stored}
        for source in reader.sources():
            if source.id not in counted and (source.id in seen or settings.rebuild):
                count(source, reader.chunks(source))
    names = (*(outcome.value for outcome in Outcome), "chunks", "episodes_new", "episodes_known")
    return {name: counts[name] for name in names}


def _parse(
    workspace: Workspace, files: Sequence[Path], settings: AttemptSettings, on_skip: Callable[[VysolError], None]
) -> dict[int, Entry]:
    entries = {}
    with ParsedWriter(workspace) as writer:
        for number, path in enumerate(files, 1):
            try:
                entry = entries[number] = workspace.stage(number, path, settings.parsing)
                writer.add_file(
                    entry, parse_file(workspace.staged(number), path, settings.parsing, lambda notice: None)
                )
            except VysolError as error:
                if not settings.skip_bad:
                    raise about_file(error, path) from None
                on_skip(about_file(error, path))
            workspace.staged(number).unlink(missing_ok=True)
    return entries


def _head(sighting: Sighting, settings: AttemptSettings, chunk_count: int) -> SourceHead:
    info, known = sighting.info, sighting.known
    flags = settings.grouping.as_grouping().over(Grouping(**known.grouping_flags) if known else Grouping())
    return SourceHead(
        id=sighting.source,
        book_number=0,
        path=sighting.entry.path,
        position=info.position,
        grouping=flags.over(Grouping(**info.grouping)),
        research=info.research,
        first_modified=datetime.fromtimestamp(sighting.entry.modified, UTC),
        revision="",
        layout=info.layout,
        chunk_count=chunk_count,
    )
