"""A world made of another's committed text, which is split again. It needs none of the original files.

Its sources keep their book numbers, names, files, labels and times, and what was forgotten stays so.

From then on the two worlds are separate, so a source has to be forgotten in each.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from vysol_assets.attempt.identity import Outcome
from vysol_assets.attempt.parsed import ParsedWriter, read_infos
from vysol_assets.attempt.recognition import source_id
from vysol_assets.attempt.record import Attempt
from vysol_assets.attempt.rows import kept_flags, revision_id
from vysol_assets.attempt.workspace import Entry, Workspace
from vysol_assets.catalog.attempts import insert_sightings
from vysol_assets.catalog.connection import Catalog, Transaction
from vysol_assets.catalog.holds import PRIVATE, hold_for
from vysol_assets.catalog.places import keep_sketches, select_places, write_places
from vysol_assets.catalog.revisions import copy_revision, listed_files, relist_files, shared_copies
from vysol_assets.catalog.sources import Source, insert_sources, last_book, select_sources, source_rows
from vysol_assets.catalog.worlds import World, read_world, require_world, update_world
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.records import ParsedSource, Progress, names_a_session, text_sha256
from vysol_assets.world import files
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD, Segment

WORLD_NOT_NEW = Problem(
    "world_not_new", "Only a new world can be made from another.", "Give --world a name that is not in use.", Kind.INPUT
)
PARENT_CHANGED = Problem(
    "parent_changed",
    "The world that was read has changed since.",
    "Run again, from parsed_sources on.",
    Kind.TRANSIENT,
)


def is_made(catalog: Catalog, world: str, parent: str) -> bool:
    """Whether it has been made from `parent` already. Any other world that has sources is refused."""
    with catalog.read() as db:
        is_new = not last_book(db, world)
    if parent == world or not (is_new or read_world(catalog, world).ancestors[-1:] == (parent,)):
        raise VysolError(WORLD_NOT_NEW, f"World {world}", world=world)
    return not is_new


def check_parent(catalog: Catalog, world: str, parent: str, notify: Callable[[str], None]) -> None:
    if is_made(catalog, world, parent):
        notify(f"World {world} has been made from {parent} already, and takes nothing more from it.")
    else:
        require_world(catalog, parent)


def copy_texts(catalog: Catalog, world: str, parent: str, workspace: Workspace, progress: Progress) -> ParsedWriter:
    with WorldReader(catalog, parent) as reader, ParsedWriter(workspace) as writer:
        sources = [] if is_made(catalog, world, parent) else reader.sources()
        for done, source in enumerate(sources, 1):
            writer.add_file(Entry(source.book_number, source.path, 0, 0, ""), [parsed_again(reader, source)])
            progress(done, len(sources))
    return writer


def parsed_again(reader: WorldReader, source: Source) -> ParsedSource:
    parsed = ParsedSource(reader.text(source), source.source_type, source.layout, source.position)
    if text_sha256(parsed.text) != source.sha256:
        raise VysolError(DAMAGED_WORLD, world=reader.world, book=source.book_number)
    return replace(parsed, spans=tuple(reader.spans(source)), reference_time=reader.chunk(source, 1).reference_time)


class Offspring:
    """Making one places the copies of its files, and `record` makes all visible. Hold its commit lock."""

    def __init__(self, catalog: Catalog, attempt: Attempt, change: files.Change) -> None:
        self._attempt, parent = attempt, attempt.settings.from_world or ""
        self._is_made, infos = is_made(catalog, attempt.world, parent), list(read_infos(attempt.workspace))
        self._parent: World = read_world(catalog, parent)
        with catalog.read() as db:
            self._sources, self._rows = select_sources(db, parent), source_rows(db, parent)
            self._places = select_places(db, parent, "source", [row.id for row in self._rows])
        if self._is_made:
            self._sources, infos = [], []
        if [(s.book_number, s.sha256) for s in self._sources] != [(info.entry, info.sha256) for info in infos]:
            raise VysolError(PARENT_CHANGED, world=parent)
        self._infos = {source.id: info for source, info in zip(self._sources, infos, strict=True)}
        self.revisions = {info.order: revision_id(attempt, info) for info in infos}
        self.prefixes = {self._infos[s.id].order: (self._infos[s.id].key_prefix, s.key_prefix) for s in self._sources}
        self._copies, listed = [], listed_files(catalog, parent)
        # Only the parent's attempts know all that a file of several sources holds, so `forget` would miss it here.
        own = listed.keys() - shared_copies(catalog, parent)
        names = sorted({files.copy_name(source.file_sha256) for source in self._sources} & own)
        change.announce(names)
        for name in names:
            with suppress(FileNotFoundError):  # the text is whole without it
                files.keep_copy(catalog.home.world(parent) / name, change.folder / name)
                files.sync(change.folder / name)
                self._copies.append({"name": name, "sha256": listed[name], "shared": False})

    def record(self, db: Transaction, segment: Segment) -> Counter[Outcome]:
        attempt, outcome = self._attempt, Outcome.UNCHANGED if self._is_made else Outcome.ADDED
        if not self._is_made:
            self._insert(db, segment)
        seen = enumerate((row.id for row in source_rows(db, attempt.world) if row.revision), 1)
        rows = [{"source_order": n, "source": source, "entry": 0, "outcome": outcome.value} for n, source in seen]
        insert_sightings(db, attempt.key, rows)
        return Counter({outcome: len(rows)})

    def _insert(self, db: Transaction, segment: Segment) -> None:
        attempt, settings, world = self._attempt, self._attempt.settings, self._attempt.world
        ids = {row.id: source_id([world], row.id) for row in self._rows}
        revisions = {source: self.revisions[info.order] for source, info in self._infos.items()}
        update_world(db, world, ancestors=[*self._parent.ancestors, self._parent.name])
        relist_files(db, world, [*self._copies, *segment.files])
        for source in self._sources:
            own = {"id": revisions[source.id], "world": world, "source": ids[source.id], "attempt": attempt.key}
            copy_revision(db, source.revision, own | segment.extents[revisions[source.id]])
        insert_sources(
            db,
            (
                row._asdict()
                | {"id": ids[row.id], "world": world, "revision": revisions.get(row.id), "planned": not row.revision}
                | {"hold": PRIVATE if row.hold == PRIVATE and not settings.for_model else hold_for(settings)}
                | {"grouping_flags": kept_flags(attempt, row.grouping_flags) if row.revision else row.grouping_flags}
                for row in self._rows
            ),
        )
        places = (replace(place, world=world, source=ids[place.source]) for place in self._places)
        write_places(
            db, (p if p.forgotten else replace(p, label_flags=p.label_flags | settings.labels) for p in places)
        )
        documents = (source.id for source in self._sources if not names_a_session(source.name))
        keep_sketches(db, world, {ids[source]: self._infos[source].sketch for source in documents})
