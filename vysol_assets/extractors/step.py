"""Planning a world's episodes, and extracting those whose extractor needs no graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched

from vysol_assets.attempt.shares import share_out
from vysol_assets.catalog.connection import Condition
from vysol_assets.catalog.episodes import (
    EXTRACTED,
    Episode,
    due,
    mark_extracted,
    planned_otherwise,
    replace_plan,
    select_episodes,
    with_uuids,
)
from vysol_assets.catalog.findings import keep_readings, select_readings
from vysol_assets.catalog.sources import UNPLANNED, among, mark_planned, select_sources, source_rows, sources_by_id
from vysol_assets.catalog.worlds import World, generation_of, read_world, update_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.extractors.versions import EXTRACTOR_VERSIONS
from vysol_assets.models.onnx.runtime import in_parallel
from vysol_assets.records import Progress
from vysol_assets.registry.contents import Contents
from vysol_assets.registry.plan import plan_label, plan_source
from vysol_assets.world.reader import REVISION_GONE, WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

EXTRACTOR_SWITCHED = Problem(
    "extractor_switched", "Another run has switched the world's extractor.", "Run again.", Kind.TRANSIENT
)

_SOURCES_A_PLAN, _EPISODES_A_COMMIT = 200, 32


@contextmanager
def passing_over(source: str, damaged: set[str]) -> Iterator[None]:
    """A source whose chunks are damaged waits for a repair, and holds up no other."""
    try:
        yield
    except VysolError as error:
        if error.problem is not DAMAGED_WORLD:
            raise
        damaged.add(source)


class Planner:
    def __init__(self, reader: WorldReader, extractor: Extractor, payable: Condition, damaged: set[str]) -> None:
        self._reader, self._extractor, self._payable, self._damaged = reader, extractor, payable, damaged
        self.world = World(reader.world, generation=-1)

    def follow(self) -> bool:
        """Plan whatever has been committed, or has had its limits changed, since the last call. Hold the graph lock.

        Returns whether the world had changed.
        """
        catalog, name = self._reader.catalog, self.world.name
        if generation_of(catalog, name) == self.world.generation:
            return False
        world = self.world = read_world(catalog, name)
        if world.graph.extractor != self._extractor.name:
            raise VysolError(EXTRACTOR_SWITCHED, world=name)
        with catalog.read() as db:
            waiting = select_episodes(db, ~EXTRACTED, due(self._payable), world=name, order="any", limit=1)
        stale = UNPLANNED | planned_otherwise(name, plan_label(world, self._extractor)) if waiting else UNPLANNED
        stale &= self._payable  # planning shows the text to a server that counts its tokens
        with catalog.read() as db:
            unplanned = select_sources(db, name, stale)
            seen = {row.id: row.sequence for row in source_rows(db, name, stale)}
        for batch in batched(unplanned, _SOURCES_A_PLAN):
            plans = []
            for source in batch:
                with catalog.read() as db:
                    before = select_episodes(db, source=source.id)
                with passing_over(source.id, self._damaged):
                    plans.append(
                        (
                            source,
                            before,
                            plan_source(world, source, self._reader.chunks(source), before, self._extractor),
                        )
                    )
            if plans:
                with catalog.write() as db:
                    for source, before, after in plans:
                        replace_plan(db, source.id, before, after)
                        mark_planned(db, source, seen[source.id])
                    update_world(db, name)
        return True


def read_pending(
    reader: WorldReader, extractor: Extractor, damaged: set[str], progress: Progress, only: Condition | None = None
) -> Counter[str]:
    """The model runs under no lock of the world's. Runs share out the work by the attempts that committed it."""
    with reader.catalog.read() as db:
        chosen = [] if only is None else [due(only)]
        waiting = select_episodes(db, ~EXTRACTED, *chosen, world=reader.world, extractor=extractor.name)
        attempts = {s.id: s.attempt for s in sources_by_id(db, reader.world, {each.source for each in waiting})}
    shares: dict[str, list[Episode]] = defaultdict(list)
    for episode in waiting:
        shares[attempts.get(episode.source, "")].append(episode)
    counts: Counter[str] = Counter()
    contents, done = Contents(reader), 0

    def read(share: Sequence[Episode]) -> None:
        nonlocal done
        for batch in batched(share, _EPISODES_A_COMMIT if extractor.reader() else len(share)):
            progress(done, len(waiting))
            counts.update(_read(reader, contents, extractor, batch, damaged))
            done += len(batch)

    share_out(reader.catalog, shares, read)
    progress(done, done)
    return counts


def _read(
    reader: WorldReader, contents: Contents, extractor: Extractor, batch: Sequence[Episode], damaged: set[str]
) -> Counter[str]:
    catalog, label = reader.catalog, extractor.reader()
    texts: dict[str, str] = {}
    if label:
        with catalog.read() as db:
            batch = select_episodes(db, with_uuids([episode.uuid for episode in batch]), ~EXTRACTED)
            held = select_readings(db, reader.world, {episode.content_hash for episode in batch})
        contents.expect(batch)
        known = {digest for digest, row in held.items() if row.reader == label}
        for episode in batch:
            if episode.content_hash not in known and episode.content_hash not in texts:
                try:
                    texts[episode.content_hash] = contents.of(episode).text
                except VysolError as error:
                    if error.problem not in (DAMAGED_WORLD, REVISION_GONE):
                        raise
                    is_lost = error.problem is DAMAGED_WORLD and reader.sources(among(episode.source))
                    damaged.update([episode.source] if is_lost else [])
        batch = [episode for episode in batch if episode.content_hash in known or episode.content_hash in texts]
    read = dict(zip(texts, in_parallel(extractor.names, list(texts.values())), strict=True))
    with catalog.write() as db:
        if label:  # nothing is kept of a source that was forgotten meanwhile
            batch = select_episodes(db, with_uuids([episode.uuid for episode in batch]), ~EXTRACTED)
            keep_readings(
                db, reader.world, label, {e.content_hash: read[e.content_hash] for e in batch if e.content_hash in read}
            )
        mark_extracted(db, batch, EXTRACTOR_VERSIONS[extractor.name])
    return Counter(episodes_extracted=len(batch), texts_read=len(read), names=sum(map(len, read.values())))
