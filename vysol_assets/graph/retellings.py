"""What other clients have had a model write about our episodes: it cannot be corrected, so it goes when they do.

Graphiti makes it again, with `build_communities` and `summarize_saga`.
"""

from collections.abc import Iterable

from vysol_assets.graph.store import Change


def drop_communities(change: Change, entities: Iterable[str]) -> None:
    """Those that have any of the entities as a member. Call it before these are deleted."""
    change.for_each(
        [{"uuid": uuid} for uuid in entities],
        """MATCH (n:Entity {uuid: row.uuid}) WITH n MATCH (n)<-[:HAS_MEMBER*]-(c:Community)
        WITH DISTINCT c DETACH DELETE c""",
    )


def release_sagas(change: Change, sagas: Iterable[str]) -> None:
    """For those that have lost an episode. Without its two marks, the next summary starts from the first episode."""
    change.for_each(
        [{"uuid": uuid} for uuid in sagas],
        """MATCH (s:Saga {uuid: row.uuid})
        SET s.summary = null, s.last_summarized_at = null, s.last_summarized_episode_valid_at = null
        WITH s OPTIONAL MATCH (s)-[h:HAS_EPISODE]->() WITH s, count(h) AS held WHERE held = 0 DETACH DELETE s""",
    )
