"""What a command says when an attempt has run."""

from collections.abc import Mapping
from typing import Any

from vysol_assets.cli.terminal import Terminal, counted, one_line
from vysol_assets.graph import registry
from vysol_assets.graph.overview import read_overview
from vysol_assets.graph.store import open_store
from vysol_assets.naming import as_text
from vysol_assets.world.attempts import Attempt, read_manifest
from vysol_assets.world.catalog import Catalog
from vysol_assets.world.identity import Outcome
from vysol_assets.world.status import passed_over

_EPISODE_COUNTS = ("loaded", "skipped", "failed", "pending", "withdrawn")
_WHY_PASSED_OVER = {
    Outcome.DUPLICATE: "a duplicate of",
    Outcome.OUTDATED: "a later attempt has already brought",
    Outcome.LESSER: "there is a fuller copy of",
    Outcome.FORGOTTEN: "it was forgotten as",
}


def summary(key: str | None, results: Mapping[str, Any]) -> dict[str, Any]:
    commit = results.get("commit", {})
    record: dict[str, Any] = {"attempt": key} | {f"sources_{outcome}": commit.get(outcome, 0) for outcome in Outcome}
    record["sources_added"] += record["sources_revised"]  # a new revision is added as well
    record |= {"chunks": commit.get("chunks", 0), "omitted": results.get("parse", {}).get("omitted", {})}
    return record | model_work(results)


def model_work(results: Mapping[str, Any]) -> dict[str, Any]:
    """The load's report, with what the summaries added to its cost."""
    graph, summaries = results.get("graph", {}), results.get("summaries", {})
    record: dict[str, Any] = {f"episodes_{name}": 0 for name in _EPISODE_COUNTS} | {"llm_calls": 0}
    record |= {name: value for name, value in graph.items() if name not in ("version", "run", "calls_left")}
    record |= {name: record.get(name, 0) + value for name, value in summaries.items() if name.startswith("llm_")}
    if "method" in summaries:
        record |= {
            "summaries_made": summaries["summaries_made"],
            "stopped": graph.get("stopped") or summaries["stopped"],
        }
    return record


def describe(record: Mapping[str, Any], seconds: float) -> str:
    sources = {outcome.value: record[f"sources_{outcome}"] for outcome in Outcome}
    sources["added"] -= sources["revised"]
    lines = {"sources": _some(sources, "added"), "chunks": f"{record['chunks']:,} committed"}
    if record["omitted"]:
        lines["left out"] = _some({kind.replace("_", " "): count for kind, count in record["omitted"].items()})
    if "extractor" in record:
        lines |= describe_model_work(record)
    head = f"World {record['world']}, attempt {record['attempt']}, {seconds:.1f} s"
    return "\n".join([head, *(f"  {name:<9} {text}" for name, text in lines.items())])


def describe_model_work(record: Mapping[str, Any]) -> dict[str, str]:
    counts = _some({name: record[f"episodes_{name}"] for name in _EPISODE_COUNTS}, "loaded")
    lines = {"episodes": f"{counts} (extractor {record['extractor']})"}
    if record["extractor"] == "llm":
        lines["model"] = f"{describe_cost(record)}; {counted(record['llm_cache_hits'], 'answer')} from the cache"
    if record["stopped"]:
        lines["stopped"] = "at the limit on model calls: run again, or vysol retry, to go on"
    return lines


def describe_cost(record: Mapping[str, Any], prefix: str = "llm") -> str:
    tokens = f"{record[f'{prefix}_prompt_tokens']:,} prompt and {record[f'{prefix}_answer_tokens']:,} answer tokens"
    cost = record.get(f"{prefix}_cost")
    return f"{counted(record[f'{prefix}_calls'], 'call')}, {tokens}" + (
        "" if cost is None else f", costing {cost:,.4f}"
    )


def learned(catalog: Catalog, attempt: Attempt) -> str:
    """A glimpse of the graph, if the attempt added to it."""
    report = attempt.results.get("graph", {})
    if not report.get("episodes_loaded") or report["extractor"] == "none":
        return ""
    with catalog.read() as db:
        groups = registry.groups(db, attempt.world)
    with open_store(catalog.home) as store:
        seen = read_overview(store, groups)
    lines = [f"\n  graph     {counted(seen.entities, 'entity', 'entities')}, {counted(seen.facts, 'fact')}"]
    if seen.main_entities:
        lines.append(f"\nMost mentioned: {', '.join(one_line(name, 40) for name, _ in seen.main_entities)}")
    lines += [f"  {one_line(a, 40)} ~ {one_line(b, 40)}: {one_line(fact, 140)}" for a, b, fact in seen.main_facts]
    return "\n".join(lines)


def tell_of_files(catalog: Catalog, attempt: Attempt, terminal: Terminal) -> list[dict[str, str]]:
    """Print each notice and each source that was passed over, and return the files that could not be read."""
    manifest = read_manifest(catalog, attempt.key)
    for row in manifest:
        for notice in row.notices or ():
            terminal.note(f"{as_text(row.path)}: {notice}")
        if row.error:
            terminal.note(f"Left out {as_text(row.path)}: {row.error}")
    for path, outcome, name in passed_over(catalog, attempt.key):
        terminal.note(f"Skipped {as_text(path)}: {_WHY_PASSED_OVER[Outcome(outcome)]} {name}")
    return [{"path": as_text(row.path), "code": row.error_code, "error": row.error} for row in manifest if row.error]


def _some(counts: Mapping[str, int], always: str = "") -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == always)
