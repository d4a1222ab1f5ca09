"""The page and what it shows. A step is one chunk; everything carries the step at which it is learned."""

import base64
import hashlib
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from itertools import groupby
from string import Template
from typing import Any

from vysol_assets.catalog.sources import Source
from vysol_assets.errors import as_text
from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.index.citations import Citations
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import KnownEntity, KnownFact, fold
from vysol_assets.registry.placement import placed_episodes
from vysol_assets.world.reader import WorldReader

type Record = dict[str, Any]


MARK = b'<meta name="generator" content="VySol">'

_LIBRARY = "vis-network/vis-network.min.js"  # release 9.1.2, unchanged, with its copyright notice at its head
_SCRIPTS = ("story.js", "layout.js", "drawing.js", "panel.js", "main.js")
_MENTIONED = "SELECT entity_id, list((book_number, chunk_number)) FROM mentions GROUP BY ALL"
_ALIASES = """
    SELECT entity_id, list((first, text) ORDER BY uses DESC, text) FROM (
        SELECT entity_id, text, count(*) AS uses, min((book_number, chunk_number)) AS first FROM mentions GROUP BY ALL
    ) GROUP BY entity_id"""
# A summary that builds on others is known only once all that were written before it are. Of others, the best stands.
_SUMMARIES = """
    WITH told AS (
        SELECT *, max((book_number, chunk_number)) OVER (PARTITION BY entity_id ORDER BY written) AS reached
        FROM internal.summaries WHERE cumulative
    )
    SELECT entity_id, list((reached, summary) ORDER BY written) FROM told WHERE summary <> '' GROUP BY entity_id
    UNION ALL
    SELECT entity_id, [(min((book_number, chunk_number)), any_value(summary))]
    FROM internal.summaries JOIN internal.described USING (entity_id, summary)
    WHERE NOT cumulative GROUP BY entity_id"""


def read_story(reader: WorldReader, bound: Bound | None) -> Record:
    with open_knowledge(reader, bound) as knowledge:
        entities, facts = knowledge.entities(), knowledge.facts()
        mentioned = dict(knowledge.rows(_MENTIONED))
        aliases = dict(knowledge.rows(_ALIASES))
        summaries = dict(knowledge.rows(_SUMMARIES))
    citations = Citations(reader)
    placed = placed_episodes(reader.catalog, reader.world)
    ends: dict[tuple[int, int], tuple[Source, int]] = {}
    for episode, source in placed:
        place, cut = (episode.book_number, episode.chunk_number), bound and bound.end_in(episode.book_number)
        if bound is None or bound.admits(*place) or episode.start_offset < (cut or 0):
            ends[place] = source, min(episode.end_offset, cut or episode.end_offset)
    places, merged = list(ends), _across_groups(entities)
    numbers = {entity.uuid: number for number, same in enumerate(merged) for entity in same}

    def step(place: Sequence[int]) -> int:
        return max(0, bisect_right(places, tuple(place)) - 1)

    def drawn(same: Sequence[KnownEntity]) -> Record:
        told = [(step(place), summary) for place, summary in summaries.get(same[0].uuid, ())]
        first = min((entity.first for entity in same), key=lambda cited: (cited.source.book_number, cited.start))
        forms = [(step(place), form) for entity in same for place, form in aliases[entity.uuid]]
        return {
            "name": same[0].name,
            "kind": same[0].kind,
            "section": _where(citations, first.source, first.start),
            "aliases": _other_names(same[0].name, forms),
            "mentions": sorted(step(place) for entity in same for place in mentioned[entity.uuid]),
            "summaries": [next(run) for _, run in groupby(told, key=lambda pair: pair[1])],
        }

    return {
        "world": reader.world,
        "until": bound and str(bound),
        "books": {source.book_number: _short_name(source) for source, _ in ends.values()},
        "steps": [
            {"book": book, "chunk": chunk, "section": _where(citations, source, end - 1)}
            for (book, chunk), (source, end) in ends.items()
        ],
        "entities": list(map(drawn, merged)),
        "facts": [_fact(fact, numbers, step, citations) for fact in facts],
    }


def _where(citations: Citations, source: Source, offset: int) -> str:
    place = citations.place(source, offset)
    return ", ".join(filter(None, (place.section, f"page {place.page}" if place.page else "")))


def _other_names(name: str, forms: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    """Each with the step of its first use. Forms that differ only in case, accents or line breaks are one."""
    others: dict[str, tuple[int, str]] = {}
    for step, form in forms:
        first, shown = others.get(fold(form), (step, " ".join(form.split())))
        others[fold(form)] = min(first, step), shown
    others.pop(fold(name), None)
    return list(others.values())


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


def _fact(
    fact: KnownFact, numbers: Mapping[str, int], step: Callable[[Sequence[int]], int], citations: Citations
) -> Record:
    source, chunk, start, end = fact.places[0]
    record = {"from": numbers[fact.subject_id], "to": numbers[fact.object_id], "text": fact.text}
    record |= {"step": step((source.book_number, chunk)), "start": start, "end": end}
    record |= {"section": _where(citations, source, start)}
    if fact.relation != MENTIONED_WITH:
        record["relation"] = fact.relation
    if not fact.verbatim:
        record["since"] = _day(fact.valid_at)
    if fact.ended_in:
        record["ended"] = {"step": step(fact.ended_in), "on": _day(fact.invalid_at)}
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
