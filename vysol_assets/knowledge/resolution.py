"""From a source's text, and what was extracted from its episodes, to its rows. No model is needed."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import batched

from vysol_assets.attempt.cores import across_cores
from vysol_assets.catalog.connection import Row
from vysol_assets.catalog.episodes import EXTRACTED, Episode, of_sources, select_episodes
from vysol_assets.catalog.findings import select_findings, select_readings
from vysol_assets.catalog.sources import Source, among
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import VysolError, as_text
from vysol_assets.extractors.document import MENTIONED_WITH, Document, Found, Mention, Name, Thing
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.sections import find_sections
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.corrections import Corrector
from vysol_assets.knowledge.findings import Findings, instant
from vysol_assets.knowledge.tables import FactRow, MentionRow, Rows, ThingRow
from vysol_assets.records import stable_uuid
from vysol_assets.registry.groups import file_source
from vysol_assets.registry.placement import place
from vysol_assets.settings.corrections import Corrections
from vysol_assets.world.reader import WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

_SOURCES_AT_ONCE = 200


def resolve_sources(
    reader: WorldReader, world: World, sources: Sequence[Source], bound: Bound | None = None, *, spread: bool = False
) -> Generator[tuple[Source, Rows | None]]:
    """Each as if it ended at the bound. One whose chunks are damaged has no rows. `spread` may start processes."""
    size = sum(source.length for source in sources) if spread and len(sources) > 1 else 0
    with closing(across_cores(_tasks(reader, world, sources, bound), size)) as results:
        yield from zip(sources, results, strict=True)


def _tasks(
    reader: WorldReader, world: World, sources: Sequence[Source], bound: Bound | None
) -> Iterator[Callable[[], Rows | None]]:
    corrector = Corrector(world.corrections)
    for batch in batched(sources, _SOURCES_AT_ONCE):
        ids, by_source = [source.id for source in batch], defaultdict(list)
        with reader.catalog.read() as db:
            episodes = select_episodes(db, of_sources(among(*ids)), EXTRACTED)
            findings = {row.episode: row for row in select_findings(db, world.name, ids)}
            readings = select_readings(db, world.name, {e.content_hash for e in episodes if e.extractor == "local"})
        for episode in episodes:
            by_source[episode.source].append(episode)
        for source in batch:
            count = bound.chunks_of(source.book_number, source.chunk_count) if bound else source.chunk_count
            end = bound.end_in(source.book_number) if bound else None
            try:
                placed = sorted(place(reader, by_source[source.id], {source.id: source}), key=lambda each: each.order)
                document = _document(reader, world, source, count, end)
            except VysolError as error:
                if error.problem is not DAMAGED_WORLD:
                    raise
                yield _damaged
                continue
            # Findings cannot be cut within an episode.
            within = [
                episode
                for episode, _ in placed
                if episode.chunk_number <= count or (episode.start_offset < (end or 0) and episode.uuid not in findings)
            ]
            own = {episode.uuid: findings[episode.uuid] for episode in within if episode.uuid in findings}
            read = {e.content_hash: readings[e.content_hash] for e in within if e.content_hash in readings}
            yield partial(_resolve, document, within, own, read, corrector)


def _damaged() -> None:
    return None


def _document(reader: WorldReader, world: World, source: Source, chunks: int, end: int | None) -> Document:
    text = "".join(chunk.text for chunk in reader.chunks(source, 1, chunks + bool(end)))[:end]
    spans = reader.spans(source)
    if len(text) < source.length:
        spans = [span._replace(end=min(span.end, len(text))) for span in spans if span.start < len(text)]
    title = file_source(world, source).grouping.session
    return Document(
        text, spans, (), source.id, as_text(source.path.name), title, source.source_type, source.conversation
    )


def _resolve(
    document: Document,
    episodes: Sequence[Episode],
    findings: Mapping[str, Row],
    readings: Mapping[str, Row],
    corrector: Corrector,
) -> Rows:
    rows = Rows([], [], [], find_sections(document))
    finished = [episode for episode in episodes if episode.uuid in findings]
    read = [e for e in episodes if e.uuid not in findings and e.extractor == "local" and e.content_hash in readings]
    if not (finished or read):
        return rows
    node = cache(partial(stable_uuid, "entity", episodes[0].group_id))
    names = [
        Name(episode.start_offset + start, episode.start_offset + end, *rest)
        for episode in read
        for start, end, *rest in readings[episode.content_hash].names
        if episode.start_offset + end <= len(document.text)
    ]
    document = replace(document, names=corrector.with_listed(document.text, names))
    if read:
        from vysol_assets.extractors.rules import read_document  # whose patterns are slow to compile

        _add_found(rows, document.text, read_document(document, rows.sections), read, node)
    if finished:
        for episode in finished:
            _add_findings(rows, document.text, episode, findings[episode.uuid], node)
        places = {mention.start_offset for mention in rows.mentions}
        listed = [name for name in document.names if name.key and name.start not in places]
        things = [Thing(name.key, name.text, name.kind) for name in listed]
        mentions = [Mention(name.start, name.end, name.text, name.key) for name in listed]
        _add_found(rows, document.text, Found(things, mentions), finished, node)
    if by_model := [episode for episode in finished if episode.extractor == "llm"]:
        rows = _with_structure(rows, document, by_model, node)
    rows = corrector.correct(rows, node)
    facts = {(row.fact_id, row.start_offset): row for row in map(_identified, rows.facts)}
    return rows._replace(mentions=list(dict.fromkeys(rows.mentions)), facts=list(facts.values()))


def _with_structure(rows: Rows, document: Document, episodes: Sequence[Episode], node: Callable[[str], str]) -> Rows:
    """What the source defines as an abbreviation is one entity with its expansion, whatever the model made of them."""
    from vysol_assets.extractors.rules import abbreviations, read_structure

    found = read_structure(replace(document, names=()), rows.sections)
    _add_found(rows, document.text, found, episodes, node)
    # The model's name and the user's kind for a term outrank the rules'.
    things = [t._replace(authority=0, weight=0) if t.kind == "Term" and not t.found_as else t for t in rows.things]
    return Corrector(Corrections(merge=abbreviations(found))).correct(rows._replace(things=things), node)


def _identified(fact: FactRow) -> FactRow:
    named = [] if fact.relation == MENTIONED_WITH else [fact.relation]
    return fact._replace(
        fact_id=fact.fact_id or stable_uuid("fact", fact.subject_key, fact.object_key, fact.text, *named)
    )


def _add_found(rows: Rows, text: str, found: Found, episodes: Sequence[Episode], node: Callable[[str], str]) -> None:
    """As much of it as lies in these episodes. No citation runs on into the next one."""
    starts, mentions = [episode.start_offset for episode in episodes], sorted(set(found.mentions))

    def holder(offset: int) -> Episode | None:
        episode = episodes[max(0, bisect_right(starts, offset) - 1)]
        return episode if episode.start_offset <= offset < episode.end_offset else None

    weights: Counter[str] = Counter()
    last: dict[str, int] = {}
    for start, end, written, key in mentions:
        if episode := holder(start):
            cited = (episode.uuid, episode.chunk_number, start, min(end, episode.end_offset))
            rows.mentions.append(MentionRow(node(key), written, *cited))
            weights[key] += 1
            last[key] = episode.chunk_number
    for subject, relation, target, start, end, said in found.links:
        if (episode := holder(start)) and subject != target and subject in last and target in last:
            if end > episode.end_offset:
                beyond = mentions[bisect_left(mentions, (episode.end_offset,)) : bisect_left(mentions, (end,))]
                if not said and any(mention.key in (subject, target) for mention in beyond):
                    continue
                end = start + len(text[start : episode.end_offset].rstrip())
            stated = (node(subject), relation, node(target), said or text[start:end])
            cited, time = (episode.uuid, episode.chunk_number, start, end), episode.reference_time
            rows.facts.append(FactRow("", *stated, *cited, time, time, verbatim=not said))
    same: dict[str, list[Thing]] = defaultdict(list)
    for thing in sorted(found.things, key=lambda thing: -thing.authority):
        same[thing.key].append(thing)
    for key, weight in weights.items():
        best, summary = same[key][0], next((thing.summary for thing in same[key] if thing.summary), "")
        others = tuple(sorted({node(other) for thing in same[key] for other in thing.other_keys if other != key}))
        named = (node(key), episodes[0].group_id, best.name, best.kind, summary)
        rows.things.append(ThingRow(*named, last[key], best.authority, weight, others))


def _add_findings(rows: Rows, text: str, episode: Episode, stored: Row, node: Callable[[str], str]) -> None:
    """A name that is not in the text as it was given cites the whole episode."""
    found, first, where = Findings.read(stored.found), episode.start_offset, (episode.uuid, episode.chunk_number)
    for uuid, name, kind, summary, basis, attributes in found.entities:
        at = text.find(name, first, episode.end_offset) if name else -1
        span = (first, episode.end_offset) if at < 0 else (at, at + len(name))
        rows.mentions.append(MentionRow(uuid, name, *where, *span))
        thing = ThingRow(uuid, episode.group_id, name, kind or "Other", summary, episode.chunk_number)
        # A model that knows no kind for an entity does not vote against one that the user or a rule knows.
        thing = thing._replace(weight=int(bool(kind) or basis is None), attributes=attributes)
        others = {node(name_key(name))} - {uuid} if basis is None else set()  # format 1 folded names less
        rows.things.append(thing._replace(other_keys=tuple(others), found_as=uuid, written=stored.written, basis=basis))
    for fact in found.facts:
        said = (fact.uuid, fact.subject, fact.relation, fact.object, fact.text)
        valid_at = episode.reference_time if fact.verbatim else instant(fact.valid_at)
        cited = (*where, first + fact.start, first + fact.end)
        row = FactRow(*said, *cited, episode.reference_time, valid_at, instant(fact.invalid_at))
        rows.facts.append(row._replace(verbatim=fact.verbatim, authored=fact.authored, attributes=fact.attributes))
