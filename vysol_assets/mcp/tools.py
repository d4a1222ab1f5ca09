"""The tools. Their docstrings and annotations are what an agent reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import batched
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from vysol_assets.catalog.sources import Source
from vysol_assets.catalog.summaries import Summary
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import Cited, Knowledge, KnownEntity, KnownFact, fold, naming
from vysol_assets.knowledge.paths import path_between
from vysol_assets.mcp.replies import Record, clipped, page, shortened
from vysol_assets.mcp.resources import Resources
from vysol_assets.registry.filters import EpisodeFilter, as_names, filed_elsewhere
from vysol_assets.registry.placement import Placed, placed_episodes
from vysol_assets.registry.selection import GivenLabels, as_labels
from vysol_assets.retrieval import listing
from vysol_assets.retrieval.differences import Difference, compared, differences
from vysol_assets.retrieval.results import Result
from vysol_assets.retrieval.scope import Filters
from vysol_assets.retrieval.search import Mode
from vysol_assets.retrieval.shelf import UNPINNED, Shelf, read_bound, section_record
from vysol_assets.world.reader import WorldReader

_LONGEST_READ = 20_000
_OPENING = 300
_EDITS_IN_A_ROW = 8

# No path can hold one, and asking the system about such a path raises.
_NO_NUL = AfterValidator(lambda name: name.replace("\0", "\ufffd") if isinstance(name, str) else name)
_A_SOURCE = "A source as results name it, or its file name, session id or book number."
_Name = Annotated[str | int, _NO_NUL]
SourceName = Annotated[_Name, Field(description=_A_SOURCE)]
OnlySource = Annotated[
    _Name | list[_Name] | None, Field(description=f"Only this source, or these, or a folder or pattern. {_A_SOURCE}")
]
OnlyLabelled = Annotated[
    str | list[str] | dict[str, str | int | list[str | int]] | None,
    Field(description="Only sources with these labels, as KEY=VALUE. Of several values for one key, any will do."),
]
OnlyNamed = Annotated[str | list[str] | None, Field(description="Only those with this name, or any of these.")]
Until = Annotated[
    str | int | None,
    Field(
        description="BOOK, BOOK:CHUNK or BOOK:SECTION: leave out all that comes later. It never widens the server's."
    ),
]
Limit = Annotated[int, Field(ge=1, le=200, description="The most items to return.")]
Offset = Annotated[int, Field(ge=0, description="How many items to skip: the last answer's next_offset.")]


class Tools:
    def __init__(self, resources: Resources, bound: Bound | None) -> None:
        self._resources, self._fixed = resources, bound

    def search(
        self,
        query: Annotated[str, Field(description="A question or some words, as plain text.")],
        limit: Annotated[int | None, Field(ge=1, le=200, description="Default: about 1,600 tokens of results.")] = None,
        mode: Annotated[Mode, Field(description="keyword for exact words, graph for facts alone.")] = "hybrid",
        source: OnlySource = None,
        session: OnlyNamed = None,
        phase: OnlyNamed = None,
        section: Annotated[str | list[str] | None, Field(description="Only this section, by number or title.")] = None,
        since: Annotated[date | None, Field(description="Only what was said or written from this day on.")] = None,
        as_of: Annotated[date | None, Field(description="Only what was known by the end of this day.")] = None,
        context: Annotated[int, Field(ge=0, le=10, description="Passages to add on each side of a hit.")] = 0,
        offset: Offset = 0,
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """Find passages and facts, best first, each with its citation. Start here for any question.

        "Section 7.2" or "chapter 10" in the query goes there. `via` says how a second hop was reached.
        """
        filters = Filters.asked(
            source=source,
            label=label,
            session=session,
            phase=phase,
            section=section,
            since=since,
            as_of=as_of,
            until=self._bound(until),
        )
        searcher = self._resources.opened.searcher
        results = searcher.search(query, limit=limit, mode=mode, filters=filters, context=context)
        spent = searcher.meter.usage()
        listed = page("results", results, offset, len(results), Result.record) | {"notices": searcher.notices}
        return listed | {name: amount for name, amount in spent.items() if amount}

    def find_entities(
        self,
        name: Annotated[str, Field(description="A name or a part of one. Leave it out for the main entities.")] = "",
        limit: Limit = 20,
        offset: Offset = 0,
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """Look up people, places, terms, sections, files and the like: their aliases, summaries and first mentions."""
        knowledge = self._knowledge(label, until)
        found = knowledge.entities_named(name) if name.strip() else knowledge.entities()
        return page("entities", found, offset, limit, _entity)

    def entity_facts(
        self,
        name: Annotated[str, Field(description="The entity's name. Failing an exact match, the best is taken.")],
        other: Annotated[str, Field(description="Only facts that link it to an entity with this in its name.")] = "",
        limit: Limit = 30,
        offset: Offset = 0,
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """The facts about an entity in story order, each with its citation. One with invalid_at no longer holds."""
        knowledge = self._knowledge(label, until)
        chosen = knowledge.meant_by(name)
        own = {entity.uuid for entity in chosen}
        facts = knowledge.facts_about(own)
        if fold(other):
            others = {entity.uuid for entity in knowledge.entities_named(other)}
            facts = [
                fact for fact in facts if (fact.object_id if fact.subject_id in own else fact.subject_id) in others
            ]
        with self._shelf(until) as shelf:
            listed = page("facts", facts, offset, limit, lambda fact: _fact(fact, shelf))
        return {"entity": clipped(chosen[0].name) if chosen else None, **listed}

    def find_path(
        self,
        name: Annotated[str, Field(description="Any name of the entity at which the path starts.")],
        other: Annotated[str, Field(description="Any name of the entity at which it ends.")],
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """How two entities are connected: a short chain of cited facts, in order. It is empty if there is none."""
        knowledge = self._knowledge(label, until)
        ends = [knowledge.meant_by(each) for each in (name, other)]
        facts = path_between(knowledge, *({entity.uuid for entity in end} for end in ends)) if all(ends) else []
        with self._shelf(until) as shelf:
            listed = page("facts", facts, 0, len(facts), lambda fact: _fact(fact, shelf))
        return {
            key: clipped(end[0].name) if end else None for key, end in zip(("entity", "other"), ends, strict=True)
        } | listed

    def list_sections(
        self,
        source: SourceName,
        depth: Annotated[int, Field(ge=1, description="How many levels of headings to give.")] = 3,
        limit: Limit = 100,
        offset: Offset = 0,
        until: Until = None,
    ) -> dict[str, Any]:
        """A source's chapters or clauses in order, each with its number, title and span."""
        with self._shelf(until) as shelf:
            one = shelf.one(str(source))
            found = [each for each in shelf.sections(one) if each.path.count(" > ") < depth]
        return shortened(naming(one)) | page("sections", found, offset, limit, section_record)

    def read_section(
        self,
        source: SourceName,
        section: Annotated[str, Field(description="Its number or title. A parent's may come first, as in 'A > B'.")],
        until: Until = None,
    ) -> dict[str, Any]:
        """A section's exact text with its subsections. If it is long, go on from next_start to section_end."""
        with self._shelf(until) as shelf:
            found, *others = shelf.section(one := shelf.one(str(source)), section)
            more = shortened({"section_end": found.end, "other_matches": [each.path for each in others]})
            return _span(shelf, one, found.start, found.end) | more

    def list_sources(
        self,
        limit: Limit = 50,
        offset: Offset = 0,
        source: OnlySource = None,
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """The documents and conversations of the world, in book order, with their titles, dates, labels and sizes."""
        with self._shelf(until) as shelf:
            chosen = shelf.named(as_names(source), as_labels(label))
            return page("sources", chosen, offset, limit, lambda one: listing.listed(shelf, one))

    def list_episodes(
        self,
        source: OnlySource = None,
        session: OnlyNamed = None,
        phase: OnlyNamed = None,
        role: OnlyNamed = None,
        on: Annotated[date | list[date] | None, Field(description="Only this day, or these, in UTC.")] = None,
        limit: Limit = 20,
        offset: Offset = 0,
        label: OnlyLabelled = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """The pieces of text that the graph was made from, in story order, each with its opening and its span."""
        days = None if on is None else tuple(on) if isinstance(on, list) else (on,)
        opened, wanted = self._resources.opened, EpisodeFilter(as_names(session), as_names(phase), as_names(role), days)
        with self._shelf(until) as shelf:
            chosen = {one.id: one for one in shelf.named(as_names(source), as_labels(label))}
            elsewhere = filed_elsewhere(opened.catalog, opened.world)
            counts = {one.revision: shelf.chunk_count(one) for one in chosen.values()}
            found = [
                placed._replace(source=chosen[placed.source.id])
                for placed in placed_episodes(opened.catalog, opened.world)
                if placed.episode.chunk_number <= counts.get(placed.source.revision, 0)
                and wanted.admits(placed.episode, elsewhere.get(placed.source.id, ()))
            ]
            return page("episodes", found, offset, limit, lambda placed: _episode(placed, shelf))

    def get_summaries(
        self,
        source: SourceName,
        depth: Annotated[int, Field(ge=0, description="Levels to give below the widest summaries.")] = 1,
        first_chunk: Annotated[int, Field(ge=1)] = 1,
        last_chunk: Annotated[int | None, Field(ge=1)] = None,
        limit: Limit = 30,
        offset: Offset = 0,
        until: Until = None,
    ) -> dict[str, Any]:
        """A source's tree of summaries, parents first. Give one summary's chunks to see its parts."""
        with self._shelf(until) as shelf:
            one = shelf.one(str(source))
            found = [summary for summary in shelf.summaries(one, first_chunk, last_chunk) if summary.depth <= depth]
        return shortened(naming(one)) | page("summaries", found, offset, limit, _summary)

    def read_span(
        self,
        source: SourceName,
        start: Annotated[int, Field(ge=0, description="A citation's start, or less to see what precedes it.")],
        end: Annotated[int, Field(ge=1, description="Its end, or more to see what follows.")],
        revision: Annotated[str | None, Field(description="The citation's. Default: the text as it is now.")] = None,
        until: Until = None,
    ) -> dict[str, Any]:
        """A source's exact text between two offsets, at most 20,000 characters a call. Go on from next_start.

        With `revision` it is the text as it was cited. `status` is then same, moved or changed, and `now` cites what
        stands for it today.
        """
        with self._shelf(until) as shelf:
            then, now = shelf.cited(str(source), revision)
            span = _span(shelf, then, start, end)
            if revision is not None:
                return span | shortened(shelf.fate(then, now, start, min(end, shelf.length(then))))
            return span | ({"note": f"{UNPINNED} revision."} if shelf.was_revised(now) else {})

    def diff(
        self,
        source: SourceName,
        other: Annotated[_Name | None, Field(description="A newer source, such as the next release.")] = None,
        revision: Annotated[str | None, Field(description="The old revision. Default: the one before.")] = None,
        limit: Limit = 50,
        offset: Offset = 0,
        until: Until = None,
    ) -> dict[str, Any]:
        """What changed since a source's last revision, or from it to another: sections, and their changed words.

        A section with many edits comes as several rows.
        """
        with self._shelf(until) as shelf:
            rows = [
                replace(row, edits=list(edits))
                for row in differences(
                    shelf, *compared(shelf, str(source), None if other is None else str(other), revision)
                )
                for edits in list(batched(row.edits, _EDITS_IN_A_ROW)) or [()]
            ]
        return page("differences", rows, offset, limit, Difference.record)

    def _bound(self, until: str | int | None) -> Bound | None:
        if until is None:
            return self._fixed
        with WorldReader(self._resources.opened.catalog, self._resources.opened.world) as reader:
            return read_bound(reader, until, self._fixed)

    def _knowledge(self, label: GivenLabels, until: str | int | None) -> Knowledge:
        return self._resources.opened.knowledge.within(self._bound(until), labels=as_labels(label))

    @contextmanager
    def _shelf(self, until: str | int | None) -> Iterator[Shelf]:
        opened = self._resources.opened
        with WorldReader(opened.catalog, opened.world) as reader:
            yield Shelf(reader, self._bound(until))


def _span(shelf: Shelf, source: Source, start: int, end: int) -> Record:
    end = min(end, shelf.length(source))
    _, text = shelf.text(source, start, min(end, start + _LONGEST_READ))
    reached = start + len(text)
    return shortened(shelf.citation(source, start, reached)) | {
        "text": text,
        "next_start": reached if reached < end else None,
    }


def _whole(placed: Placed) -> Record:
    episode, source = placed
    return Cited(source, episode.chunk_number, episode.start_offset, episode.end_offset).record()


def _entity(entity: KnownEntity) -> Record:
    return {
        "name": entity.name,
        "aliases": [alias for alias in entity.aliases if alias != entity.name],
        "kind": entity.kind,
        "summary": entity.summary,
        **({"attributes": entity.attributes} if entity.attributes else {}),
        "episodes": entity.episodes,
        "first_mention": entity.first.record(),
    }


def _fact(fact: KnownFact, shelf: Shelf) -> Record:
    place = shelf.place(fact.places[0].source, fact.places[0].start)
    return {
        "text": fact.text,
        "subject": fact.subject,
        "relation": fact.relation,
        "object": fact.object,
        "valid_at": place.time if fact.verbatim else fact.valid_at,
        "invalid_at": fact.invalid_at,
        **({"attributes": fact.attributes} if fact.attributes else {}),
        **fact.places[0].record(),
        "section": place.section,
        "page": place.page,
    }


def _episode(placed: Placed, shelf: Shelf) -> Record:
    episode, source = placed
    _, opening = shelf.text(source, episode.start_offset, min(episode.end_offset, episode.start_offset + _OPENING))
    filed = {name: getattr(episode, name) for name in ("uuid", "session", "phase", "role", "reference_time", "state")}
    return _whole(placed) | filed | {"opening": opening}


def _summary(summary: Summary) -> Record:
    shown = {name: getattr(summary, name) for name in ("depth", "title", "first_chunk", "last_chunk", "text")}
    return shown | {"start": summary.start_offset, "end": summary.end_offset, "verbatim": summary.method == "local"}
