"""What a command says when an attempt has run."""

from collections.abc import Mapping
from typing import Any

from vysol_assets.attempt.identity import Outcome
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import sighted_by, source_ids
from vysol_assets.cli.terminal import Terminal, counted, one_line, table
from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.runtime.outcome import DEPARTED, EPISODE_COUNTS, MENDED
from vysol_assets.world.reader import WorldReader

_MAIN = """SELECT entity_id, name FROM mentions JOIN internal.named USING (entity_id)
    GROUP BY ALL ORDER BY count(*) DESC, name LIMIT 8"""
_TELLING = """SELECT subject, relation, object, text FROM facts
    WHERE subject_id IN (SELECT unnest($ids::VARCHAR[])) AND invalid_at IS NULL
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY relation = $plain, abs(length(text) - 90), fact_id) = 1
    ORDER BY relation = $plain, list_position($ids::VARCHAR[], subject_id) LIMIT 4"""


def describe(record: Mapping[str, Any], seconds: float) -> str:
    sources = {str(kind): record[f"sources_{kind}"] for kind in (*Outcome, *DEPARTED)}
    lines = {"sources": _some(sources, "added"), "chunks": f"{record['chunks']:,} committed"}
    if mended := _some({name.replace("_", " "): record[f"sources_{name}"] for name in MENDED}):
        lines["mended"] = f"{mended}, as the world's files of them were damaged"
    if record["omitted"]:
        lines["left out"] = _some({kind.replace("_", " "): count for kind, count in record["omitted"].items()})
    if "extractor" in record:
        lines |= describe_model_work(record)
    return labelled(f"World {record['world']}, attempt {record['attempt']}, {seconds:.1f} s", lines)


def labelled(head: str, lines: Mapping[str, str]) -> str:
    return f"{head}\n{table(list(lines.items()), indent=2)}"


def describe_held(record: Mapping[str, Any]) -> dict[str, str]:
    lines = {}
    if count := record.get("sources_held"):
        lines["held"] = f"{counted(count, 'source')}, until vysol retry or an ingest of each pays for the rest"
    if count := record.get("sources_private"):
        lines["private"] = (
            f"{counted(count, 'source')}, kept from the model until an ingest names the file, or --extractor llm"
        )
    return lines


def describe_model_work(record: Mapping[str, Any]) -> dict[str, str]:
    counts = _some({name: record[f"episodes_{name}"] for name in EPISODE_COUNTS}, "loaded")
    lines = {"episodes": f"{counts} (extractor {record['extractor']})"}
    if record["extractor"] == "llm":
        lines["model"] = f"{describe_cost(record)}; {counted(record['llm_cache_hits'], 'answer')} from the cache"
    if record["stopped"]:
        lines["stopped"] = "at the limit on model calls: run again, or vysol retry, to go on"
    if record.get("sources_damaged"):
        lines["damaged"] = f"{counted(record['sources_damaged'], 'source')} passed over: run vysol verify --repair"
    return lines | describe_held(record)


def describe_cost(record: Mapping[str, Any], prefix: str = "llm") -> str:
    tokens = f"{record[f'{prefix}_prompt_tokens']:,} prompt and {record[f'{prefix}_answer_tokens']:,} answer tokens"
    if embedding := record.get("embedding_calls"):
        tokens += f"; {counted(embedding, 'call')} to embed {counted(record['embedding_tokens'], 'token')}"
    cost = record.get(f"{prefix}_cost")
    return f"{counted(record[f'{prefix}_calls'], 'call')}, {tokens}" + (
        "" if cost is None else f", costing {cost:,.4f}"
    )


def learned(catalog: Catalog, attempt: Attempt) -> str:
    """A glimpse of the attempt's part of the graph, if it added to that."""
    report = attempt.results.get("graph", {})
    if not report.get("episodes_loaded") or report["extractor"] == "none":
        return ""
    own = source_ids(catalog, attempt.world, sighted_by(attempt.key))
    counts = {name: report[f"world_{name}"] for name in ("entities", "facts")}
    with WorldReader(catalog, attempt.world) as reader, open_knowledge(reader, only=own) as knowledge:
        main = knowledge.rows(_MAIN)
        facts = knowledge.rows(_TELLING, ids=[uuid for uuid, _ in main], plain=MENTIONED_WITH)
    lines = [f"\n  graph     {counted(counts['entities'], 'entity', 'entities')}, {counted(counts['facts'], 'fact')}"]
    if main:
        lines.append(f"\nMost mentioned: {', '.join(one_line(name, 40) for _, name in main)}")
    for a, relation, b, text in facts:
        link = "~" if relation == MENTIONED_WITH else one_line(relation, 40)
        lines.append(f"  {one_line(a, 40)} {link} {one_line(b, 40)}: {one_line(text, 140)}")
    return "\n".join(lines)


def _some(counts: Mapping[str, int], always: str = "") -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == always)


def note_missing(terminal: Terminal, knowledge: Knowledge, bound: Bound | None) -> None:
    """So that a graph which is not finished does not pass for the whole."""
    moment = knowledge.moment
    states = (moment.resolutions[s.id] for s in moment.sources if bound is None or bound.reaches(s.book_number))
    if moment.world.graph.extractor == "none":
        terminal.note(
            "The world's extractor is none, which finds no entities: ingest with --extractor local --rebuild."
        )
    elif count := sum(state.is_waiting or not state.planned for state in states):
        terminal.note(f"Not wholly in the graph until vysol retry has run: {counted(count, 'source')}.")
