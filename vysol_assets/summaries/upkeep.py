"""Bringing a world's trees up to date, and making only the summaries that they lack."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import repeat
from typing import Any, Protocol

from vysol_assets.attempt.later_steps import Report, is_rebuild, metered_step, run_later_step
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.connection import Catalog, Condition
from vysol_assets.catalog.holds import asked_by
from vysol_assets.catalog.sources import EVERY, Source, sighted_by, source_counts
from vysol_assets.catalog.summaries import Summary, read_tree, store_tree, stored_roots, summarized
from vysol_assets.catalog.worlds import World
from vysol_assets.errors import Problem, VysolError
from vysol_assets.graph.choice import world_of
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.meter import Meter
from vysol_assets.models.llm.problems import CallLimit
from vysol_assets.records import Chunk, Progress, Span, no_progress
from vysol_assets.summaries.names import names_by_chunk
from vysol_assets.summaries.picker import Names, Picker
from vysol_assets.summaries.tree import Node, as_summaries, build_tree
from vysol_assets.summaries.writer import FIXED_WORDING, Writer
from vysol_assets.world.reader import REVISION_GONE, WorldReader
from vysol_assets.world.segments import DAMAGED_WORLD

SUMMARIES_FAILED = Problem(
    "summaries_failed",
    "The model gave no usable summary for parts of some sources; the others are done.",
    "vysol retry asks for just those parts again.",
)


class Method(Protocol):
    method: str
    fan: int

    def summarize(self, nodes: Sequence[Node], known: Mapping[str, str]) -> Iterable[str | None]: ...


def wants_model(world: World) -> bool:
    return world.is_paid and bool(world.graph.summaries)


def update_summaries(
    catalog: Catalog,
    world: World,
    progress: Progress,
    meter: Meter,
    payable: Condition,
    *,
    recheck: bool = False,
    own: Condition = EVERY,
) -> dict[str, Any]:
    """`recheck` also looks at trees that are current, which redoes those that another model wrote.

    The report's `trees` and `version` are those of the sources `own`.
    """
    kind = "llm" if wants_model(world) else "local"
    counts: Counter[str] = Counter()
    stopped = llm = None
    with ExitStack() as stack:
        stack.enter_context(catalog.lock(f"summaries:{world.name}"))
        reader = stack.enter_context(WorldReader(catalog, world.name))
        # What the model wrote stays when the setting is turned off, until its source changes.
        lacking = EVERY if recheck else ~summarized(kind, "llm")
        unchanged = source_counts(catalog, world.name, ~lacking)["sources"]
        due = reader.sources(lacking, payable if kind == "llm" else EVERY)
        if due and kind == "llm":
            llm = stack.enter_context(closing(Llm(Answers(catalog), meter, FIXED_WORDING)))
        total, done = sum(source.chunk_count for source in due), 0

        def on_chunk(number: int) -> None:
            progress(done + number, total)

        try:
            for source, names in zip(due, repeat({}) if llm else names_by_chunk(reader, due), strict=False):
                try:
                    writer = Writer(llm, world.name, source.id) if llm else None
                    tree, method = _plan(reader, source, writer, names)
                except VysolError as error:
                    if error.problem in (REVISION_GONE, DAMAGED_WORLD):  # a later run, or a repair, comes back to it
                        continue
                    raise
                stored = {old.digest: old.text for old in read_tree(catalog, source.id)}
                texts = dict(stored) if llm else {}  # picking is free, and the graph may have changed
                _fill(tree, texts, method, on_chunk)
                counts["summaries_made"] += len(texts.items() - stored.items())
                if tree.digest in texts:
                    store_tree(catalog, world.name, source, as_summaries(tree, texts, method.method))
                counts["sources_summarized" if tree.digest in texts else "sources_failed"] += 1
                progress(done := done + source.chunk_count, total)
        except VysolError as error:
            if llm:
                llm.settle()
            if not isinstance(error, CallLimit):
                raise
            stopped = error.code
    roots = stored_roots(catalog, world.name, own)
    return {
        "version": hashlib.sha256(repr(roots).encode()).hexdigest(),
        "trees": len(roots),
        "method": kind,
        **{name: counts[name] for name in ("sources_summarized", "sources_failed", "summaries_made")},
        "sources_unchanged": unchanged,
        "stopped": stopped,
        **(llm.meter.usage() if llm else {"llm_calls": 0}),
    }


def summaries_of(reader: WorldReader, source: Source) -> list[Summary]:
    """The stored tree of this revision, parents first; or else picked sentences, with no names, which take no model."""
    if stored := read_tree(reader.catalog, source.id, source.revision):
        return stored
    tree, picker = _plan(reader, source, None, {})
    texts: dict[str, str] = {}
    _fill(tree, texts, picker, lambda chunk: None)
    return as_summaries(tree, texts, picker.method)


def _plan(
    reader: WorldReader, source: Source, writer: Writer | None, names: Mapping[int, Names]
) -> tuple[Node, Method]:
    """A model's tree follows only the marked headings: another shape would have to be paid for again."""
    chunks, spans = list(reader.chunks(source)), reader.spans(source)
    if writer:
        return build_tree(chunks, spans, writer.method, writer.fan), writer
    picker = Picker(chunks, spans, source.conversation, names)
    return build_tree(chunks, picker.headings, picker.method, picker.fan), picker


def estimate_summaries(
    catalog: Catalog, llm: Llm, source: str, chunks: Iterable[Chunk], spans: Sequence[Span]
) -> Counter[str]:
    """The calls and tokens that the model would take to bring one source's tree up to date."""
    writer = Writer(llm, "", source)
    known = {old.digest for old in read_tree(catalog, source)}
    nodes = {node.digest: node for _, node in build_tree(chunks, spans, writer.method, writer.fan).walk()}
    return writer.estimate(node for digest, node in nodes.items() if digest not in known)


def _fill(tree: Node, texts: dict[str, str], method: Method, on_chunk: Callable[[int], None]) -> None:
    """Add the missing summaries to `texts` from the leaves up, as far as failures allow."""
    missing = {node.digest: node for _, node in tree.walk() if node.digest not in texts}
    while ready := [node for node in missing.values() if all(child.digest in texts for child in node.children)]:
        for node, text in zip(ready, method.summarize(ready, texts), strict=True):
            del missing[node.digest]
            if text is not None:
                texts[node.digest] = text
            if not node.children:
                on_chunk(node.first.number)


def summarize_attempt(catalog: Catalog, key: str, run: str = "", progress: Progress = no_progress) -> Report:
    """Bring the world's trees up to date, but for those that others have held back from the model."""

    def work(attempt: Attempt) -> Report:
        world, payable = world_of(catalog, attempt), asked_by(key, rebuild=is_rebuild(attempt))
        with metered_step(catalog, attempt, run, paid=wants_model(world)) as meter:
            report = update_summaries(
                catalog, world, progress, meter, payable, recheck=attempt.settings.rebuild, own=sighted_by(key)
            )
        if report["sources_failed"]:
            raise VysolError(SUMMARIES_FAILED, sources_failed=report["sources_failed"])
        return report

    return run_later_step(catalog, key, "summaries", work)
