"""The dry run: what an ingest would do, worked out in a temporary folder."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from vysol_assets.attempt.identity import Outcome, Sighting, judge
from vysol_assets.attempt.moves import Moves
from vysol_assets.attempt.offspring import check_parent, is_made, parsed_again
from vysol_assets.attempt.parsed import read_infos, read_readings, read_sources, read_text
from vysol_assets.attempt.preparation import parse_entries
from vysol_assets.attempt.stage import effective_settings, files_to_withdraw, list_files, snapshot
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.sync import parting
from vysol_assets.attempt.texts import Handed
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import select_episodes, with_work_left
from vysol_assets.catalog.holds import UNHELD
from vysol_assets.catalog.sources import SourceHead, source_ids
from vysol_assets.errors import VysolError, about_file, as_text
from vysol_assets.graph.choice import chosen_world, make_extractor
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.meter import Meter
from vysol_assets.privacy.scratch import scratch_folder
from vysol_assets.records import Chunk, Grouping, Span
from vysol_assets.registry.contents import content_of
from vysol_assets.registry.plan import plan_source
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.splitting import SPLITTER_VERSION, split_source
from vysol_assets.summaries.upkeep import estimate_summaries, wants_model
from vysol_assets.summaries.writer import FIXED_WORDING
from vysol_assets.world.reader import WorldReader


def preview(
    catalog: Catalog,
    name: str,
    paths: Sequence[Path],
    asked: AttemptSettings,
    notify: Callable[[str], None],
    texts: Sequence[Handed] = (),
) -> dict[str, Any]:
    """Counts of the outcomes, of new chunks and of new and known episodes, and what the model would cost."""
    settings = effective_settings(catalog, name, asked)
    world = chosen_world(catalog, name, settings.graph, rebuild=settings.rebuild)
    splitter = world.splitter_for(settings.splitter)
    counts: Counter[str] = Counter()
    spending: Counter[str] = Counter()
    summarizing: Counter[str] = Counter()
    meter = Meter(catalog.home.llm(max_calls=0))
    with (
        scratch_folder() as folder,
        WorldReader(catalog, name) as reader,
        closing(make_extractor(catalog, world, meter)) as extractor,
        closing(Llm(Answers(catalog), meter, FIXED_WORDING)) if wants_model(world) else nullcontext() as summarizer,
    ):
        workspace = Workspace(folder)

        def note(path: Path, error: VysolError | None) -> None:
            if error and settings.skip_bad:
                notify(f"Left out {about_file(error, path).explain()}")

        listed = list_files(catalog, name, paths, settings, notify)
        synced = files_to_withdraw(catalog, name, paths, listed, notify) if settings.sync else []
        staged = snapshot(workspace, paths, listed, settings, texts=texts)
        for path, error in (each[1:] for each in staged if not isinstance(each, Entry)):
            note(path, error)
        entries = {entry.id: entry for entry in staged if isinstance(entry, Entry)}
        standing = Standing(catalog, name, entries.values())
        moves = Moves(standing, sys.maxsize, settings, entries.values(), set(synced))
        parse_entries(workspace, standing, list(entries.values()), settings, lambda e, _, error: note(e.path, error))
        infos, readings = list(read_infos(workspace)), read_readings(workspace, entries, settings.parsing)
        moves.find_edited(reader, infos, partial(read_text, workspace))
        verdict = judge(reader, standing, sys.maxsize, settings, infos, entries, readings)
        sightings = verdict.sightings
        counts.update(sighting.outcome.value for sighting in sightings)
        seen = {s.source for s in sightings}
        with catalog.read() as db:
            parts = parting(db, name, sys.maxsize, set(synced) - moves.files.keys())
        going = {source: lost for source, (lost, kept) in parts.items() if not kept and source not in seen}
        counts.update(moved=len(moves.files), withdrawn=len(going))
        files = {kind: [s.entry.path for s in sightings if s.outcome == kind] for kind in ("added", "revised")}
        files["withdrawn"] = [place.path for lost in going.values() for place in lost]
        if settings.from_world:
            check_parent(catalog, name, settings.from_world, notify)

        def count(source: SourceHead, chunks: Sequence[Chunk], spans: Sequence[Span]) -> None:
            with catalog.read() as db:
                afresh = settings.force or settings.rebuild
                before = [] if afresh else select_episodes(db, source=source.id)
            planned = plan_source(world, source, chunks, before, extractor)
            counts.update("episodes_known" if episode.state == "loaded" else "episodes_new" for episode in planned)
            if any(episode.state != "loaded" for episode in planned):
                contents = [content_of(e, chunks[e.chunk_number - 1], 0, source.conversation) for e in planned]
                spending.update(extractor.estimate(contents))
            if summarizer:
                summarizing.update(estimate_summaries(catalog, summarizer, source.id, chunks, spans))

        for sighting, (_, parsed) in zip(sightings, read_sources(workspace), strict=False):
            if sighting.stored:
                version = world.splitter_version or SPLITTER_VERSION
                chunks, headings = split_source(parsed, splitter, sighting.info.key_prefix, version)
                counts["chunks"] += len(chunks)
                count(_head(sighting, settings, len(chunks)), chunks, headings)
        if settings.from_world and not is_made(catalog, name, settings.from_world):
            with WorldReader(catalog, settings.from_world) as parent:
                for source in parent.sources():
                    chunks, headings = split_source(parsed_again(parent, source), splitter, source.key_prefix)
                    counts.update(added=1, chunks=len(chunks))
                    files["added"].append(source.path)
                    count(replace(source, id="", chunk_count=len(chunks)), chunks, headings)
        # A run also finishes what earlier ones left undone in the world, unless that is held back from the model.
        counted = {s.source for s in sightings if s.stored} | going.keys()
        unfinished = source_ids(catalog, name, with_work_left(name))
        held = source_ids(catalog, name, ~UNHELD) - seen if world.is_paid and not settings.rebuild else set()
        for source in (source for source in reader.sources() if source.id not in held):
            is_due = source.id in seen or source.id in unfinished or settings.rebuild
            if source.id in counted or not (is_due or summarizer):
                continue
            try:
                chunks, spans = list(reader.chunks(source)), reader.spans(source)
            except VysolError as error:
                notify(f"{source.name} is not counted. {error.explain()}")
                continue
            if is_due:
                count(source, chunks, spans)
            elif summarizer:
                summarizing.update(estimate_summaries(catalog, summarizer, source.id, chunks, spans))
    names = (*(outcome.value for outcome in Outcome), "moved", "withdrawn", "chunks", "episodes_new", "episodes_known")
    total = spending + summarizing
    return {name: counts[name] for name in names} | {
        **{f"files_{kind}": list(dict.fromkeys(map(as_text, held))) for kind, held in files.items()},
        "files_moved": [{"from": as_text(old), "to": as_text(new)} for old, new in moves.files.items()],
        "extractor": world.graph.extractor,
        **{f"estimated_llm_{name}": total[name] for name in ("calls", "prompt_tokens", "answer_tokens")},
        "estimated_summary_calls": summarizing["calls"],
        "estimated_llm_cost": catalog.home.llm().cost(total["prompt_tokens"], total["answer_tokens"]),
    }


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
        added=(),
    )
