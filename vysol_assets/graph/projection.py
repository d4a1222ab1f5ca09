"""Making the graph store agree with the registry and the tables, by writing the episodes that differ.

Only the sources that have changed are compared, unless they are most, or the store is not as it was left. New sources
are taken a slice at a time, as if they had come one after another, which bounds the memory of a large load.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import batched, islice, product, takewhile

from vysol_assets.catalog.answers import suspect_derived
from vysol_assets.catalog.connection import AT_ONCE
from vysol_assets.catalog.episodes import (
    EXTRACTED,
    Episode,
    episode_groups,
    episode_states,
    finish_withdrawal,
    of_sources,
    queued_withdrawals,
    select_episodes,
    update_episodes,
    with_uuids,
)
from vysol_assets.catalog.holdings import Holding, Newcomer, mark_unsettled, newcomers, settle, unsettled_sources
from vysol_assets.catalog.resolutions import Resolution, select_resolutions
from vysol_assets.catalog.sources import EVERY, among, last_book, source_ids
from vysol_assets.catalog.worlds import World, generation_of, mark_store, read_world
from vysol_assets.errors import VysolError
from vysol_assets.graph.ownership import foreign_episodes
from vysol_assets.graph.sagas import place_loaded
from vysol_assets.graph.store import GraphStore
from vysol_assets.graph.wanted import EMPTY, FromTables, Wanted
from vysol_assets.graph.writer import Writer, census, held_episodes, stored_digests
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.upkeep import drop_damaged_tables, resolve_some
from vysol_assets.knowledge.vicinity import holdings_of, in_slices, vicinity
from vysol_assets.knowledge.views import gather_sources
from vysol_assets.models.llm.embedder import Embedder
from vysol_assets.records import Progress, no_progress
from vysol_assets.registry.contents import Content, Contents
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

_AT_ONCE, _EXPECTED = 50, 1000  # episodes
_HAD = ("entities", "facts")
_COUNTED = {
    "entities": "MATCH (x:Entity {group_id: $group}) RETURN x.vysol_kind AS kind, count(x) AS n",
    "facts": "MATCH ()-[x:RELATES_TO {group_id: $group}]->() RETURN x.name AS kind, count(x) AS n",
}


@dataclass(slots=True)
class Tally:
    """What one load has done so far."""

    loaded: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    damaged: set[str] = field(default_factory=set)  # sources whose chunks cannot be read
    withdrawn: int = 0
    stopped: str | None = None  # the code of the limit that ended it early
    world: dict[str, Counter[str]] = field(default_factory=dict)  # the entities and facts in its groups, by kind
    own: dict[str, Counter[str]] = field(default_factory=dict)  # and those of the episodes that were loaded


class Projection:
    """Each step decides under the world's graph lock, from the world as it then stands. So any number may run, in any
    order, and each may die at any moment. Without an `embedder` it loads no new episode, and needs no model."""

    def __init__(
        self, reader: WorldReader, store: GraphStore, tally: Tally, embedder: Callable[[], Embedder] | None = None
    ) -> None:
        self._catalog, self._reader, self._store = reader.catalog, reader, store
        self._tally, self._embedder = tally, embedder
        self._world, self._wanted = World(reader.world, generation=-1), Wanted()
        self._due: deque[Episode] = deque()
        self._expected = 0  # of the first that are due, so many are known to `_wanted`
        self._compared: Collection[str] = ()  # sources
        self._holdings: list[Holding] = []
        self._later: list[Newcomer] = []
        self._taken, self._passed = set[str](), set[str]()  # the sources of this slice, and of earlier ones
        self._kinds = {name: dict[str, str]() for name in _COUNTED}  # of what was loaded, by id
        self._open = ExitStack()

    def run(self, progress: Progress = no_progress) -> None:
        with self._open:
            done = 0
            while True:
                with self._catalog.lock(f"graph:{self._world.name}"):
                    progress(done, done + len(self._due) + sum(each.episodes for each in self._later))
                    if generation_of(self._catalog, self._world.name) != self._world.generation:
                        self._follow_world()
                    elif not self._withdraw_some():
                        if not self._due:
                            self._settle()
                            if not self._later or not self._embedder:
                                return self._count()
                        else:
                            done += self._write_some()

    def _follow_world(self) -> None:
        """A step of resolving if any is due, and else find out what the store lacks."""
        name = self._world.name
        if resolve_some(self._reader, read_world(self._catalog, name), self._tally.damaged):
            return
        try:
            self._compare()
        except VysolError as error:
            with self._catalog.lock(f"commit:{name}"):
                if error.problem is not DAMAGED_WORLD or not drop_damaged_tables(self._catalog, name):
                    raise

    def _choose_sources(self, world: World) -> tuple[set[str], set[str], bool]:
        """Those to compare now, those that wait for a later slice, and whether that leaves no others."""
        with self._catalog.read() as db:
            changed, books = unsettled_sources(db, world.name), last_book(db, world.name)
            new = [each for each in newcomers(db, world.name) if each.source not in self._passed]
        now = new if world.corrections.ignore_facts else next(in_slices(new if self._embedder else []), [])
        self._later = new[len(now) :]
        later = {each.source for each in self._later}
        changed, books = changed - later, books - len(later)
        # A fact that is to be ignored is told by the names that any source has for its entities.
        is_whole = world.store_mark is None or 2 * len(changed) > books or (changed and world.corrections.ignore_facts)
        sources = source_ids(self._catalog, world.name, EVERY) - later if is_whole else changed
        return sources, later, bool(is_whole)

    def _compare(self) -> None:
        self._open.close()
        world = read_world(self._catalog, self._world.name)
        sources, later, is_whole = self._choose_sources(world)
        going = queued_withdrawals(self._catalog, world.name)
        episodes, states = list[Episode](), dict[str, Resolution]()
        with self._catalog.read() as db:
            for some in batched(sources, AT_ONCE):
                episodes += select_episodes(db, EXTRACTED, of_sources(among(*some)), order="any")
                states |= select_resolutions(db, world.name, among(*some))
        episodes.sort(key=lambda episode: (episode.book_number, episode.start_offset))
        groups: dict[str, set[str]] = defaultdict(set)
        for each in (*episodes, *going):
            groups[each.group_id].add(each.uuid)  # type: ignore[attr-defined]
        knowledge = None
        is_extracted = world.graph.extractor == "local" or any(state.has_findings for state in states.values())
        if is_whole:
            stored = {group: stored_digests(self._store, group, world.owner) for group in groups}
            if is_extracted:
                part = gather_sources(self._reader, sources if later else None)
                knowledge = self._open.enter_context(Knowledge(self._reader, part=part))
        else:
            held = {group: held_episodes(self._store, group, uuids) for group, uuids in groups.items()}
            stored = {group: {uuid: row["digest"] for uuid, row in rows.items()} for group, rows in held.items()}
            had = [[one for rows in held.values() for row in rows.values() for one in row[kind]] for kind in _HAD]
            if sources and (is_extracted or any(had)):
                knowledge, rejoined = vicinity(self._reader, sources, *had)
                self._open.enter_context(knowledge)
                if rejoined := rejoined - later:
                    with self._catalog.write() as db:
                        mark_unsettled(db, rejoined)
                    return
        unread = knowledge.damaged if knowledge else set()
        self._wanted = FromTables(self._catalog, knowledge, self._embedder) if knowledge else Wanted()
        self._world, self._contents, self._compared = world, Contents(self._reader), sources - unread
        self._taken = sources
        self._holdings = holdings_of(knowledge, self._compared) if knowledge else []
        wanted, leaving = self._wanted.digests(), {row.uuid for row in going}

        def is_due(episode: Episode) -> bool:
            if episode.state == "loaded" and episode.uuid not in leaving:
                differs = stored[episode.group_id].get(episode.uuid) != wanted.get(episode.uuid, EMPTY)
                return differs and episode.source not in unread
            return self._embedder is not None and episode.source in states and states[episode.source].is_current

        self._due, self._expected = deque(filter(is_due, episodes)), 0

    def _settle(self) -> None:
        world = self._world
        place_loaded(self._catalog, self._store, world)
        if self._compared or world.store_mark is None:
            latest = census(self._store, episode_groups(self._catalog, world.name), world.owner).latest
            with self._catalog.write() as db:
                settle(db, world.name, self._compared, self._holdings)
                mark_store(db, world.name, latest)
        for name, kinds in self._wanted.kinds(self._tally.loaded).items():
            self._kinds[name] |= kinds
        self._passed |= self._taken
        self._world = replace(world, generation=-1)

    def _count(self) -> None:
        tally, groups = self._tally, episode_groups(self._catalog, self._world.name)
        tally.world = {name: Counter() for name in _COUNTED}
        for (name, query), group in product(_COUNTED.items(), groups):
            tally.world[name].update({row["kind"] or "Other": row["n"] for row in self._store.read(group, query)})
        if any(self._kinds.values()):
            tally.own = {name: Counter(kinds.values()) for name, kinds in self._kinds.items()}

    def _ours(self, uuids: set[str]) -> set[str]:
        rows = (episode_states(self._catalog, with_uuids(some), EXTRACTED) for some in batched(uuids, AT_ONCE))
        return {row.uuid for some in rows for row in some if row.world == self._world.name}

    def _writer(self, group: str) -> Writer:
        return Writer(self._store, group, self._world.owner, self._wanted, self._ours)

    def _withdraw_some(self) -> bool:
        if not (rows := queued_withdrawals(self._catalog, self._world.name, _AT_ONCE)):
            return False
        group = rows[0].group_id
        uuids = {row.uuid for row in rows if row.group_id == group}
        with self._catalog.lock(f"group:{group}"):
            ours = uuids - foreign_episodes(self._store, group, self._world.owner, uuids)
            self._tally.withdrawn += self._writer(group).withdraw(ours)
        with self._catalog.write() as db:
            for uuid in uuids:
                finish_withdrawal(db, uuid, group)
            suspect_derived(db, self._world.name)
        return True

    def _write_some(self) -> int:
        if self._expected < _AT_ONCE and self._expected < len(self._due):
            self._expected = min(_EXPECTED, len(self._due))
            self._wanted.expect([episode.uuid for episode in islice(self._due, _EXPECTED)])
        group = self._due[0].group_id
        count = sum(
            1 for _ in takewhile(lambda n: self._due[n].group_id == group, range(min(_AT_ONCE, len(self._due))))
        )
        self._expected -= count
        batch = {episode.uuid: episode for episode in (self._due.popleft() for _ in range(count))}
        new = episode_states(self._catalog, with_uuids(batch), state="pending")  # another run may have taken some
        self._contents.expect(batch[row.uuid] for row in new)
        contents = {row.uuid: content for row in new if (content := self._content(batch[row.uuid]))}
        if uuids := [uuid for uuid, episode in batch.items() if episode.state == "loaded" or uuid in contents]:
            with self._catalog.lock(f"group:{group}"):
                self._store.prepare(group)
                self._writer(group).write(uuids, contents)
        if contents:
            with self._catalog.write() as db:
                update_episodes(db, contents, state="loaded", placed=False, error_code=None)
            self._tally.loaded.update(contents)
        return count

    def _content(self, episode: Episode) -> Content | None:
        try:
            return self._contents.of(episode)
        except VysolError as error:
            if error.problem is not DAMAGED_WORLD:
                raise
            self._tally.damaged.add(episode.source)
            return None
