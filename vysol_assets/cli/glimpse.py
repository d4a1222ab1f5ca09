"""What a command says of the graph beside its result."""

from vysol_assets.attempt.record import Attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import sighted_by
from vysol_assets.cli.terminal import Terminal, counted, one_line
from vysol_assets.extractors.document import MENTIONED_WITH
from vysol_assets.graph.tables import open_knowledge
from vysol_assets.knowledge.bounds import Bound
from vysol_assets.knowledge.known import Knowledge
from vysol_assets.knowledge.vicinity import in_slices
from vysol_assets.world.reader import WorldReader

_MAIN = """SELECT entity_id, name FROM mentions JOIN internal.named USING (entity_id)
    GROUP BY ALL ORDER BY count(*) DESC, name LIMIT 8"""
_TELLING = """SELECT subject, relation, object, text FROM facts
    WHERE subject_id IN (SELECT unnest($ids::VARCHAR[])) AND invalid_at IS NULL
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY relation = $plain, abs(length(text) - 90), fact_id) = 1
    ORDER BY relation = $plain, list_position($ids::VARCHAR[], subject_id) LIMIT 4"""


def learned(catalog: Catalog, attempt: Attempt) -> str:
    """A glimpse of the attempt's part of the graph, or of its first files' if that is large."""
    report = attempt.results.get("graph", {})
    if not report.get("episodes_loaded") or report["extractor"] == "none":
        return ""
    counts = {name: report[f"world_{name}"] for name in ("entities", "facts")}
    with WorldReader(catalog, attempt.world) as reader:
        first = next(in_slices(reader.sources(sighted_by(attempt.key))), [])
        with open_knowledge(reader, only=[source.id for source in first]) as knowledge:
            main = knowledge.rows(_MAIN)
            facts = knowledge.rows(_TELLING, ids=[uuid for uuid, _ in main], plain=MENTIONED_WITH)
    lines = [f"\n  graph     {counted(counts['entities'], 'entity', 'entities')}, {counted(counts['facts'], 'fact')}"]
    if main:
        lines.append(f"\nMost mentioned: {', '.join(one_line(name, 40) for _, name in main)}")
    for a, relation, b, text in facts:
        link = "~" if relation == MENTIONED_WITH else one_line(relation, 40)
        lines.append(f"  {one_line(a, 40)} {link} {one_line(b, 40)}: {one_line(text, 140)}")
    return "\n".join(lines)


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
