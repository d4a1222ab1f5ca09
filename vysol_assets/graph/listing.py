"""Questions to the registry."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from vysol_assets.graph import registry
from vysol_assets.graph.episode import Episode
from vysol_assets.graph.grouping import matches_path, slug
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.schema import episodes


@dataclass(frozen=True, slots=True)
class EpisodeFilter:
    """Names match whatever their case, and as their slugs."""

    session: str | None = None
    phase: str | None = None
    role: str | None = None
    on: date | None = None  # in UTC
    group: str | None = None  # a pattern of group paths, or a group id
    state: str | None = None

    def admits(self, episode: Episode) -> bool:
        named = ((self.session, episode.session), (self.phase, episode.phase), (self.role, episode.role))
        return all(wanted is None or slug(wanted) == slug(held) for wanted, held in named) and (
            self.group in (None, episode.group_id) or matches_path(episode.group_path, self.group or "")
        )


def list_episodes(catalog: Catalog, world: str, wanted: EpisodeFilter) -> Iterator[Episode]:
    """In time order; those of one time in book and chunk order."""
    conditions = [episodes.c.world == world]
    if wanted.state:
        conditions.append(episodes.c.state == wanted.state)
    if wanted.on:
        first, last = (datetime.combine(wanted.on, edge, UTC) for edge in (time.min, time.max))
        conditions.append(episodes.c.reference_time.between(first, last))
    with catalog.read() as db:
        found = registry.select(db, *conditions, order=(episodes.c.reference_time, *registry.STORY_ORDER))
    return filter(wanted.admits, found)
