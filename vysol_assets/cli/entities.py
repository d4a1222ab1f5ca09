"""`vysol entities`: the main entities, or one with its other names and its cited facts."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import Any

from vysol_assets.cli.arguments import add_filter, add_json, add_until, add_world
from vysol_assets.cli.glimpse import note_missing
from vysol_assets.cli.labels import add_label, remarks
from vysol_assets.cli.terminal import Terminal, counted, one_line, shown, table
from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.known import Cited, Knowledge, KnownEntity, KnownFact, meant_among
from vysol_assets.registry.selection import as_labels
from vysol_assets.retrieval.shelf import read_bound
from vysol_assets.settings.home import Home
from vysol_assets.world.reader import open_world

NO_SUCH_ENTITY = Problem(
    "no_such_entity", "The world has no entity of that name.", "Run vysol entities to list them.", Kind.INPUT
)

_SHOWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="*", metavar="NAME", help="Any name of an entity, or a part of one.")
    add_world(parser)
    add_json(parser)
    add_label(parser)
    add_filter(parser, "--kind", "KIND", "Only entities of this kind, such as Person or Term.")
    parser.add_argument(
        "--limit", type=int, metavar="K", help=f"Most entities, or facts of one. Default: {_SHOWN}; all with --json."
    )
    add_until(parser, "Only what is known by then.")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    if arguments.limit is not None and arguments.limit < 1:
        raise VysolError(BAD_SETTING, "The limit is at least 1")
    name, kinds = " ".join(arguments.name), {kind.casefold() for kind in arguments.kind or ()}
    limit = arguments.limit or (None if terminal.as_json else _SHOWN)
    with (
        open_world(Home.from_environment(), arguments.world) as reader,
        open_knowledge(
            reader, bound := read_bound(reader, arguments.until), labels=as_labels(arguments.label)
        ) as knowledge,
    ):
        note_missing(terminal, knowledge, bound)
        found = knowledge.entities_named(name) if arguments.name else knowledge.entities()
        found = [entity for entity in found if not kinds or entity.kind.casefold() in kinds]
        if not arguments.name:
            _list(terminal, found, limit)
        elif found:
            chosen = meant_among(found, name)
            for entity in chosen:
                _show(terminal, knowledge, entity, limit)
            if others := [one_line(entity.name, 40) for entity in found if entity not in chosen]:
                terminal.note(f"Also with that in their name: {', '.join(others[:10])}{', …' if others[10:] else '.'}")
        else:
            raise VysolError(NO_SUCH_ENTITY, world=reader.world)
    return 0


def _record(entity: KnownEntity) -> dict[str, Any]:
    fields = ("name", "kind", "aliases", "mentions", "summary", "attributes")
    return {"entity_id": entity.uuid, **{name: getattr(entity, name) for name in fields}}


def _others(entity: KnownEntity) -> str:
    return ", ".join(alias for alias in entity.aliases if alias != entity.name)


def _list(terminal: Terminal, found: list[KnownEntity], limit: int | None) -> None:
    if terminal.as_json:
        for entity in found[:limit]:
            terminal.result(_record(entity), "")
    elif found:
        rows = [(one_line(e.name, 48), e.kind, f"{e.mentions:,}", one_line(_others(e), 48)) for e in found[:limit]]
        terminal.result({}, table(rows, ("name", "kind", "mentions", "also written"), right=[2]))
    if not found:
        terminal.note("No entities.")
    elif limit and len(found) > limit:
        terminal.note(f"The first {limit:,} of {len(found):,}; --limit gives more.")


def _show(terminal: Terminal, knowledge: Knowledge, entity: KnownEntity, limit: int | None) -> None:
    """Facts with a named relation come first, and each kind is in story order."""
    facts = sorted(knowledge.facts_about([entity.uuid]), key=lambda fact: fact.relation == MENTIONED_WITH)
    lines = [f"{shown(entity.name)} ({entity.kind}), {counted(entity.mentions, 'mention')}"]
    lines += [f"Also written: {one_line(others, 400)}"] if (others := _others(entity)) else []
    lines += [_wrapped(entity.summary, "")] if entity.summary else []
    lines += _attributes(entity.attributes, "")
    for fact in facts[:limit]:
        ended = f", no longer so from {fact.invalid_at:%Y-%m-%d}" if fact.invalid_at else ""
        head = f"{one_line(fact.subject, 60)} {one_line(fact.relation, 60)} {one_line(fact.object, 60)}{ended}"
        lines += ["", head, _wrapped(fact.text, "    "), *_attributes(fact.attributes, "    ")]
        lines += [f"    ({_citation(fact.places[0])})"]
    rows = [_fact(fact, place) for fact in facts[:limit] for place in fact.places]
    terminal.result(_record(entity) | {"facts": rows}, "\n".join(lines) + "\n")
    if limit and len(facts) > limit:
        terminal.note(f"The first {limit:,} of {len(facts):,} facts; --limit gives more.")


def _fact(fact: KnownFact, place: Cited) -> dict[str, Any]:
    fields = (
        "subject_id",
        "subject",
        "relation",
        "object_id",
        "object",
        "text",
        "valid_at",
        "invalid_at",
        "attributes",
    )
    return {"fact_id": fact.uuid, **{name: getattr(fact, name) for name in fields}, **place.record()}


def _attributes(values: dict[str, Any], indent: str) -> list[str]:
    return [_wrapped(f"{name}: {json.dumps(value, ensure_ascii=False)}", indent) for name, value in values.items()]


def _wrapped(text: str, indent: str) -> str:
    return textwrap.fill(" ".join(text.split()), 110, initial_indent=indent, subsequent_indent=indent)


def _citation(place: Cited) -> str:
    where = f"book {place.source.book_number}, chunk {place.chunk_number}, characters {place.start} to {place.end}"
    named = (shown(Path(place.source.name).name), *remarks(place.record()))
    return ", ".join([*named, where, f"revision {place.source.revision}"])
