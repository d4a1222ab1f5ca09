"""Questions to the registry."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from os import PathLike

from vysol_assets.graph import registry
from vysol_assets.graph.episode import Episode
from vysol_assets.graph.grouping import matches_path, slug
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes

type Names = tuple[str, ...] | None
"""The values of a filter, any of which will do. None is no filter."""


def as_names(given: str | int | PathLike[str] | Iterable[str | int | PathLike[str]] | None) -> Names:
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

    def admits(self, episode: Episode) -> bool:
        return (
            is_among(episode.session, self.session)
            and is_among(episode.phase, self.phase)
            and is_among(episode.role, self.role)
            and (self.on is None or episode.reference_time.astimezone(UTC).date() in self.on)
            and (self.state is None or episode.state in self.state)
            and (
                self.group is None
                or any(group == episode.group_id or matches_path(episode.group_path, group) for group in self.group)
            )
        )


def list_episodes(catalog: Catalog, world: str, wanted: EpisodeFilter) -> Iterator[Episode]:
    """In time order; those of one time in book and chunk order."""
    conditions = [episodes.c.world == world]
    if wanted.state:
        conditions.append(episodes.c.state.in_(wanted.state))
    if wanted.on:
        first, last = datetime.combine(min(wanted.on), time.min, UTC), datetime.combine(max(wanted.on), time.max, UTC)
        conditions.append(episodes.c.reference_time.between(first, last))
    with catalog.read() as db:
        found = registry.select(db, *conditions, order=(episodes.c.reference_time, *registry.STORY_ORDER))
    return filter(wanted.admits, found)
