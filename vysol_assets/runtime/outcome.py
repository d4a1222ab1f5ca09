"""What an attempt has come to, as every door reports it."""

from collections.abc import Iterator, Mapping
from typing import Any

from vysol_assets.attempt.identity import Outcome
from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.attempts import passed_over, read_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.holds import PRIVATE, WAITING, count_held
from vysol_assets.catalog.places import departed_at
from vysol_assets.catalog.worlds import read_world
from vysol_assets.errors import as_text
from vysol_assets.models.llm.problems import CALL_LIMIT

EPISODE_COUNTS = ("loaded", "skipped", "failed", "pending", "withdrawn")
MENDED, DEPARTED = ("restored", "read_anew"), ("moved", "withdrawn")
_WHY_PASSED_OVER = {
    Outcome.DUPLICATE: "a duplicate of {}, and kept as another place of it",
    Outcome.OUTDATED: "a later attempt has already brought {}",
    Outcome.LESSER: "there is a later or fuller state of {}",
    Outcome.FORGOTTEN: "it was forgotten as {}; name the file to bring it back",
}


def outcome(catalog: Catalog, attempt: Attempt) -> dict[str, Any]:
    """The fields of `vysol ingest --json`."""
    record: dict[str, Any] = {"attempt": attempt.key, "world": attempt.world}
    if attempt.committed:
        refused = (row for row in read_manifest(catalog, attempt.key) if row.error)
        record |= summary(attempt.key, attempt.results) | held_back(catalog, attempt.world)
        record["left_out"] = [
            {"path": as_text(row.path), "code": row.error_code, "error": row.error} for row in refused
        ]
    return record


def foreseen(world: str, found: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a dry run."""
    record = summary(None, {"commit": found}) | {"world": world, "dry_run": True}
    record |= {name: value for name, value in found.items() if name.startswith(("episodes_", "estimated_", "files_"))}
    return record | {"episodes_skipped": found["episodes_known"], "extractor": found["extractor"]}


def notices(catalog: Catalog, attempt: Attempt) -> Iterator[str]:
    """What there is to say of single files. It names them, so it is for no log."""
    for row in read_manifest(catalog, attempt.key):
        yield from (f"{as_text(row.path)}: {notice}" for notice in row.notices or ())
        if row.error:
            yield f"Left out {as_text(row.path)}: {row.error}"
    for path, now, stays in departed_at(catalog, attempt.world, attempt.sequence):
        yield f"{as_text(path)} is now {as_text(now)}" if stays else f"Withdrew {as_text(path)}: the file is gone"
    for path, kind, name in passed_over(catalog, attempt.key):
        yield f"Skipped {as_text(path)}: {_WHY_PASSED_OVER[Outcome(kind)].format(name)}"


def summary(key: str | None, results: Mapping[str, Any]) -> dict[str, Any]:
    commit = results.get("commit", {})
    record: dict[str, Any] = {"attempt": key} | {f"sources_{outcome}": commit.get(outcome, 0) for outcome in Outcome}
    record |= {f"sources_{name}": commit.get(name, 0) for name in (*MENDED, *DEPARTED)}
    record |= {"chunks": commit.get("chunks", 0), "omitted": results.get("parse", {}).get("omitted", {})}
    return record | model_work(results)


def model_work(results: Mapping[str, Any]) -> dict[str, Any]:
    """The load's report, with what all steps have spent."""
    graph, summaries, spent = (results.get(step, {}) for step in ("graph", "summaries", "spent"))
    record: dict[str, Any] = {f"episodes_{name}": 0 for name in EPISODE_COUNTS} | {
        "llm_calls": 0,
        "embedding_calls": 0,
    }
    record |= {name: value for name, value in graph.items() if name not in ("version", "run", "calls_left")}
    record |= {name: value for name, value in spent.items() if name.startswith(("llm_", "embedding_"))}
    record |= {"stopped": CALL_LIMIT.code} if spent.get("stopped") else {}
    return record | ({"summaries_made": summaries["summaries_made"]} if "method" in summaries else {})


def held_back(catalog: Catalog, world: str) -> dict[str, int]:
    held = count_held(catalog, world) if read_world(catalog, world).is_paid else {}
    return {"sources_held": held.get(WAITING, 0), "sources_private": held.get(PRIVATE, 0)}
