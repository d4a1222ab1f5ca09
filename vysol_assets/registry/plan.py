"""From a source's chunks to its episodes. Nothing here reads or writes a store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from vysol_assets.catalog.episodes import Episode
from vysol_assets.catalog.sources import SourceHead
from vysol_assets.catalog.worlds import World
from vysol_assets.records import Chunk, stable_uuid, text_sha256
from vysol_assets.registry.groups import file_source
from vysol_assets.settings.world import DEFAULT_SUBCHUNK_SIZE
from vysol_assets.splitting import divide


class Limits(Protocol):
    """What planning needs to know of an extractor."""

    name: str

    def plan(self) -> str: ...

    def fits(self, chunk: Chunk, conversation: bool) -> Callable[[str], bool] | None: ...


def plan_label(world: World, extractor: Limits) -> str:
    """Names the limits under which chunks are divided."""
    whole = ",".join(world.graph.whole_chunk_groups or ())
    size = world.graph.subchunk_size or DEFAULT_SUBCHUNK_SIZE
    return " ".join(filter(None, [f"size={size}", whole and f"whole={whole}", extractor.plan()]))


def plan_source(
    world: World, source: SourceHead, chunks: Iterable[Chunk], before: Sequence[Episode], extractor: Limits
) -> list[Episode]:
    """The episodes that cover the source exactly once. Those that are extracted already keep their extent and state."""
    filing, label = file_source(world, source), plan_label(world, extractor)
    known = {episode.uuid: episode for episode in before if episode.group_id == filing.group_id}
    loaded: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for episode in known.values():
        if episode.extracted:
            loaded[episode.chunk_hash].append((episode.chunk_offset, episode.chunk_offset + episode.length))

    texts_seen: Counter[str] = Counter()
    planned: list[Episode] = []
    for chunk, digest, chunk_hash in hashed(chunks):
        size = (world.graph.subchunk_size or DEFAULT_SUBCHUNK_SIZE) if filing.divided else len(chunk.text)
        fits = extractor.fits(chunk, source.conversation)
        extents = list(_cover(chunk.text, sorted(loaded.get(chunk_hash, ())), size, fits))
        time = source.time_of(chunk)
        for part, (start, end) in enumerate(extents):
            content_hash = digest if len(extents) == 1 else text_sha256(chunk.text[start:end])
            texts_seen[content_hash] += 1
            episode = Episode(
                uuid=stable_uuid("episode", world.name, source.id, content_hash, texts_seen[content_hash]),
                world=world.name,
                source=source.id,
                revision=source.revision,
                group_id=filing.group_id,
                content_hash=content_hash,
                chunk_hash=chunk_hash,
                chunk_offset=start,
                key=chunk.key if len(extents) == 1 else f"{chunk.key}:p{part}",
                book_number=source.book_number,
                chunk_number=chunk.number,
                start_offset=chunk.start + start,
                end_offset=chunk.start + end,
                name=filing.name(len(planned) + 1 if source.chunk_count > 1 or len(extents) > 1 else None),
                group_path=filing.group_path,
                session=filing.grouping.session,
                phase=filing.grouping.phase,
                role=filing.grouping.role,
                source_description=filing.description(time),
                reference_time=time,
                saga=filing.saga,
                extractor=extractor.name,
                plan=label,
            )
            old = known.get(episode.uuid)
            if old and (old.extracted or (old.state == "failed" and old.plan == label)):
                kept = ("state", "error_code", "extractor", "extractor_version", "extracted", "plan")
                episode = replace(episode, **{name: getattr(old, name) for name in kept})
            planned.append(episode)
    return planned


def hashed(chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, str, str]]:
    """Each with the digest of its text, and with its `chunk_hash`, which also counts the equal ones before it."""
    seen: Counter[str] = Counter()
    for chunk in chunks:
        seen[digest := text_sha256(chunk.text)] += 1
        yield chunk, digest, f"{digest}:{seen[digest]}"


def _cover(
    text: str, kept: Sequence[tuple[int, int]], size: int, fits: Callable[[str], bool] | None
) -> Iterator[tuple[int, int]]:
    """The kept extents, with the gaps between them divided."""
    position = 0
    for start, end in (*kept, (len(text), len(text))):
        if start > position:
            yield from ((position + a, position + b) for a, b in divide(text[position:start], size, fits))
        if end > start:
            yield start, end
        position = end
