"""Withdrawing sources on purpose. Their paths and book numbers stay, so that only naming a file brings one back.

The workspace of a run that is under way keeps its copy until that ends. Under `llm`, the embedding of a name or fact
that another source shares stays as it was.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import batched, count
from pathlib import Path
from typing import Any, NamedTuple

from vysol_assets.attempt.mender import mend_world
from vysol_assets.attempt.recognition import Numbering, stored_talk
from vysol_assets.attempt.standing import Standing
from vysol_assets.attempt.twins import Succession
from vysol_assets.catalog.attempts import take_sequence
from vysol_assets.catalog.connection import AT_ONCE, Catalog
from vysol_assets.catalog.episodes import episode_groups, withdraw_sources
from vysol_assets.catalog.holds import WAITING
from vysol_assets.catalog.places import Place, write_places
from vysol_assets.catalog.sources import Named, among, blank_source, last_book, source_names
from vysol_assets.catalog.worlds import read_world, update_world
from vysol_assets.errors import VysolError, as_text
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.format_1 import import_graph
from vysol_assets.graph.projection import Projection, Tally
from vysol_assets.locations import located
from vysol_assets.world import files
from vysol_assets.world.reader import AMBIGUOUS_SOURCE, NO_SUCH_SOURCE, WorldReader, find_named


class Forgotten(NamedTuple):
    episodes_withdrawn: int
    kept_as: list[str]  # the sources that have the same text from another file, and stay


type Files = Mapping[str, Collection[Path]]
"""By source, the files under which it was named. One that was named by itself, as by its book number, has no entry."""

type _Match = tuple[Named, Path | None]


def sources_named(catalog: Catalog, world: str, *names: str) -> tuple[Files, Sequence[Named]]:
    """In book order. Those already forgotten answer too, so that `forget` can be run again."""
    choices = source_names(catalog, world)
    current, every = map(_by_path, choices)

    def matches(name: str) -> list[_Match]:
        if not name:  # as of a variable that is not set: it must not stand for the current folder
            raise VysolError(NO_SUCH_SOURCE, "An empty name was given", world=world)
        path = located(name)
        there = current.get(path) or every.get(path) or []
        if there and (os.sep in name or there[0][1] == path):
            return there
        try:
            # Where such a file is at hand, it is that one which is meant, and none of its namesakes in other folders.
            file, found = find_named(name, world, *choices, loosely=not os.path.isfile(path))
        except VysolError as error:
            if there and error.problem is NO_SUCH_SOURCE:
                return there
            raise
        if there:
            both = f"{found[0].name} (book {found[0].book_number}), and the folder {as_text(path)}"
            raise VysolError(AMBIGUOUS_SOURCE, both, world=world)
        return [(source, file) for source in found]

    found = [match for name in names for match in matches(name)]
    whole, paths = {source.id for source, file in found if file is None}, defaultdict(set)
    for source, file in found:
        if file and source.id not in whole:
            paths[source.id].add(file)
    return dict(paths), sorted({source.id: source for source, _ in found}.values(), key=lambda s: s.book_number)


def _by_path(sources: Sequence[Named]) -> dict[Path, list[_Match]]:
    """Under each of their files, and under each folder above those."""
    found = defaultdict[Path, list[_Match]](list)
    for source in sources:
        for file in (source.path, *(other.path for other in source.elsewhere)):
            for path in (file, *file.parents):
                found[path].append((source, file))
    return found


def forget(catalog: Catalog, world: str, ids: Sequence[str], named: Files) -> Forgotten:
    """One transaction takes the sources out of the world, and then they leave the graph.

    Of the files that were `named`, other duplicates stay. A conversation goes from every other export that holds it.
    """
    with catalog.alone_in(world):
        mend_world(catalog, read_world(catalog, world), ".parquet")  # a duplicate or a neighbour may need its rows
        kept_as = _take_out(catalog, world, ids, named)
    return Forgotten(finish_withdrawals(catalog, world), kept_as)


def _take_out(catalog: Catalog, world: str, ids: Sequence[str], named: Files) -> list[str]:
    with WorldReader(catalog, world) as reader, files.changing_files(catalog, world) as change:
        standing = Standing(catalog, world)
        held = standing.load("source", ids)
        named_bytes = {(p.source, p.file_sha256) for p in held if p.path in named.get(p.source, ())}

        def stays(place: Place) -> bool:
            source = place.source
            if place.forgotten or source not in named or place.path in named[source] or standing.is_session(source):
                return False
            return standing[source].layout != "messages" or (source, place.file_sha256) in named_bytes

        staying = list(filter(stays, held))
        kept = {place.source for place in staying if not standing.is_twin(place)}
        talks = {source: stored_talk(reader, source) for source in ids if source not in kept}
        succession = Succession(reader, change, Numbering(standing), [p for p in staying if p.source not in kept])
        files.sync_folders(change.folder)
        with catalog.write() as db:
            sequence = take_sequence(db, world)
            succession.record(db, count(last_book(db, world) + 1), WAITING)
            bare: dict[str, Any] = {name: {} for name in ("grouping", "grouping_flags", "labels", "label_flags")}
            going = [replace(p, forgotten=True, **bare) for p in held if not stays(p)]
            write_places(db, (replace(p, sequence=sequence) if standing.is_twin(p) else p for p in going))
            for some in batched(talks, AT_ONCE):
                withdraw_sources(db, world, among(*some))
            for source, talk in talks.items():
                blank_source(db, source, sequence, talk)
            update_world(db, world)
    return [*(standing[source].name for source in ids if source in kept), *(h.name for h in succession.heirs)]


def finish_withdrawals(catalog: Catalog, world: str) -> int:
    """Empty the queue, and bring up to date what is left. Returns how many episodes the graph lost."""
    tally = Tally()
    if episode_groups(catalog, world):
        with open_store(catalog.home) as store, WorldReader(catalog, world) as reader:
            import_graph(catalog, world)
            Projection(reader, store, tally).run()
    return tally.withdrawn
