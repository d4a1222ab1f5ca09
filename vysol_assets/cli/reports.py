"""What a command says when an attempt has run."""

from collections.abc import Mapping
from typing import Any

from vysol_assets.attempt.identity import Outcome
from vysol_assets.cli.terminal import counted, table
from vysol_assets.runtime.outcome import DEPARTED, EPISODE_COUNTS, MENDED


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


def _some(counts: Mapping[str, int], always: str = "") -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == always)
