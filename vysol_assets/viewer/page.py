"""The page and what it shows. A step is one chunk; everything carries the step at which it is learned."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from itertools import accumulate
from string import Template
from typing import Any

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.episodes import episode_groups
from vysol_assets.catalog.sources import Source
from vysol_assets.errors import as_text
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.knowledge import Knowledge, fold
from vysol_assets.index.citations import Citations
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import KnownEntity, KnownFact, Mention
from vysol_assets.registry.placement import Placed
from vysol_assets.world.reader import WorldReader

type Record = dict[str, Any]


MARK = b'<meta name="generator" content="VySol">'

_LIBRARY = "vis-network/vis-network.min.js"  # release 9.1.2, unchanged, with its copyright notice at its head
_SCRIPTS = ("story.js", "drawing.js", "panel.js", "main.js")


def read_story(catalog: Catalog, world: str, bound: Bound | None) -> Record:
    story: Record = {
        "world": world,
        "until": bound and str(bound),
        "books": {},
        "steps": [],
        "entities": [],
        "facts": [],
    }
    if not episode_groups(catalog, world):
        return story
    with open_store(catalog.home) as store:
        knowledge = Knowledge(catalog, store, world, bound)
        episodes = knowledge.episodes()
        entities, facts = knowledge.entities(), knowledge.facts_of_episodes()
    steps = _Steps(episodes)
    merged = _across_groups(entities)
    numbers = {entity.uuid: number for number, same in enumerate(merged) for entity in same}
    with WorldReader(catalog, world) as reader:
        citations = Citations(reader)
        return story | {
            "books": {source.book_number: _short_name(source) for _, source in episodes},
            "steps": [
                {"book": book, "chunk": chunk, "section": _section(citations, source, episode.end_offset - 1)}
                for (book, chunk), (episode, source) in steps.last_episodes.items()
            ],
            "entities": [_entity(same, steps) for same in merged],
            "facts": [
                _fact(fact, numbers, steps) | {"section": _section(citations, fact.source, fact.start)}
                for fact in facts
                if {fact.subject, fact.object} <= numbers.keys()  # a run may have written between the two readings
            ],
        }


class _Steps:
    def __init__(self, episodes: Sequence[Placed]) -> None:
        self.last_episodes = {(placed.episode.book_number, placed.episode.chunk_number): placed for placed in episodes}
        self._numbers = {place: number for number, place in enumerate(self.last_episodes)}

    def of(self, placed: Placed) -> int:
        return self._numbers[placed.episode.book_number, placed.episode.chunk_number]


def _section(citations: Citations, source: Source, offset: int) -> str:
    place = citations.place(source, offset)
    return ", ".join(filter(None, [place.section, f"page {place.page}" if place.page else ""]))


def _short_name(source: Source) -> str:
    """The file may be passed on, so it names no folder."""
    return source.name.replace(as_text(source.path), as_text(source.path.name), 1)


def _across_groups(entities: Sequence[KnownEntity]) -> list[list[KnownEntity]]:
    """Each group has entities of its own. Namesakes of different groups are drawn as one."""
    namesakes: dict[tuple[str, int], list[KnownEntity]] = defaultdict(list)
    taken: dict[tuple[str, str], int] = defaultdict(int)
    for entity in entities:
        name = fold(entity.name)
        taken[name, entity.group_id] += 1
        namesakes[name, taken[name, entity.group_id]].append(entity)
    return list(namesakes.values())


def _entity(same: Sequence[KnownEntity], steps: _Steps) -> Record:
    first = min(same, key=lambda entity: entity.mentions[0].placed.order)
    return {
        "name": first.name,
        "kind": same[0].kind,
        "mentions": sorted(steps.of(mention.placed) for entity in same for mention in entity.mentions),
        "summaries": _summaries(first.mentions, steps),
    }


def _summaries(mentions: Sequence[Mention], steps: _Steps) -> list[tuple[int, str]]:
    """Each with its step. One that builds on others is known only once all that were written before it are."""
    written = sorted(mentions, key=lambda mention: mention.written)
    reached = accumulate((steps.of(mention.placed) for mention in written), max)
    versions = {step: m.summary for step, m in zip(reached, written, strict=True) if m.cumulative and m.summary}
    alone = [(steps.of(mention.placed), mention.summary) for mention in mentions if mention.summary]
    earliest = {summary: step for step, summary in reversed(versions.items())}
    return [(step, summary) for step, summary in versions.items() if earliest[summary] == step] or alone[:1]


def _fact(fact: KnownFact, numbers: Mapping[str, int], steps: _Steps) -> Record:
    record = {
        "from": numbers[fact.subject],
        "to": numbers[fact.object],
        "text": fact.text,
        "step": steps.of(fact.supporters[0]),
        "start": fact.start,
        "end": fact.end,
    }
    if not fact.verbatim:
        record |= {"relation": fact.relation, "since": _day(fact.valid_at)}
    if fact.ended_in:
        record |= {"ended": {"step": steps.of(fact.ended_in), "on": _day(fact.invalid_at)}}
    return record


def _day(moment: datetime | None) -> str | None:
    return moment.date().isoformat() if moment else None


def render_page(story: Mapping[str, Any]) -> bytes:
    scripts = [_own(_LIBRARY).partition("//# sourceMappingURL")[0], *map(_own, _SCRIPTS)]
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    page = Template(_own("page.html")).substitute(
        allowed=" ".join(f"'sha256-{digest}'" for digest in digests),
        style=_own("page.css"),
        # With no `<` in it, no text can close its element or open a comment.
        story=json.dumps(story, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )
    return page.encode()


def _own(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
