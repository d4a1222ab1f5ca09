"""Questions to the registry."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from os import PathLike

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import Episode, dated, in_states, select_episodes
from vysol_assets.catalog.sources import select_sources
from vysol_assets.catalog.worlds import read_world
from vysol_assets.records import Grouping
from vysol_assets.registry.groups import Filing, file_source, matches_path, slug

type Names = tuple[str, ...] | None
"""The values of a filter, any of which will do. None is no filter."""


type Given = str | int | PathLike[str] | Iterable[str | int | PathLike[str]] | None


def as_names(given: Given) -> Names:
    if given is None:
        return None
    return (str(given),) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(map(str, given))


def is_among(name: str, wanted: Names) -> bool:
    """Names match whatever their case, and as their slugs."""
    return wanted is None or slug(name) in map(slug, wanted)


@dataclass(frozen=True, slots=True)
class EpisodeFilter:
    """An episode passes a filter if it has any of its values."""

    session: Names = None
    phase: Names = None
    role: Names = None
    on: tuple[date, ...] | None = None  # in UTC
    group: Names = None  # patterns of group paths, or group ids
    state: Names = None

    def admits(self, episode: Episode, elsewhere: Iterable[Filing] = ()) -> bool:
        """`elsewhere` is how the other files that hold its source are filed."""
        own = Grouping("", episode.session, episode.phase, episode.role), episode.group_path
        filed = (own, *((filing.grouping, filing.group_path) for filing in elsewhere))
        return (
            (self.on is None or episode.reference_time.astimezone(UTC).date() in self.on)
            and (self.state is None or episode.state in self.state)
            and any(self._admits_filing(grouping, path, episode.group_id) for grouping, path in filed)
        )

    def _admits_filing(self, grouping: Grouping, path: str, group_id: str) -> bool:
        return (
            is_among(grouping.session, self.session)
            and is_among(grouping.phase, self.phase)
            and is_among(grouping.role, self.role)
            and (self.group is None or any(group == group_id or matches_path(path, group) for group in self.group))
        )


def filed_elsewhere(catalog: Catalog, name: str) -> dict[str, list[Filing]]:
    """By source, for those that lie in several files."""
    world = read_world(catalog, name)
    with catalog.read() as db:
        found = (source for source in select_sources(db, name) if source.elsewhere)
        return {source.id: [file_source(world, there) for there in source.at_each_place()][1:] for source in found}


def list_episodes(catalog: Catalog, world: str, wanted: EpisodeFilter) -> Iterator[Episode]:
    """In time order; those of one time in book and chunk order."""
    conditions = [in_states(wanted.state)] if wanted.state else []
    if wanted.on:
        first, last = datetime.combine(min(wanted.on), time.min, UTC), datetime.combine(max(wanted.on), time.max, UTC)
        conditions.append(dated(first, last))
    with catalog.read() as db:
        found = select_episodes(db, *conditions, world=world, order="time")
    elsewhere = filed_elsewhere(catalog, world)
    return (episode for episode in found if wanted.admits(episode, elsewhere.get(episode.source, ())))
