"""helldiver research folders: `<Session_Name>/session.json`, and a folder of workers' reports for each episode."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import clean_text
from vysol_assets.parsing.fields import Record, listed, moment, name, record, text
from vysol_assets.parsing.packing import head_of
from vysol_assets.records import Grouping, Neighbours, ParsedSource, Span
from vysol_assets.transcripts.conversation import ASSISTANT, USER, Conversation, Message, Reading

FAMILY = "helldiver"
REFINEMENT = "refinement_distilled.txt"
ROLES = {
    "academic_researcher.txt": "Academic Research",
    "industry_intelligence.txt": "Industry Intelligence",
    "tool_analyzer.txt": "Tool Analysis",
    "critical_analysis.txt": "Critical Analysis",
    REFINEMENT: "Refinement Context",
}

_RULE = r"={80}[ \t]*(?:\n|\Z)"
_HEADER = re.compile(rf"(?:(?:[A-Z][\w ]{{0,30}}:.*|[ \t]*)\n){{0,16}}?{_RULE}")
_BANNER = re.compile(rf"(?:.*\n){{0,6}}?{_RULE}(?:(?:.*\n){{0,8}}?{_RULE})?")
_TIMESTAMP = re.compile(r"^(?:Timestamp|Generated|Date): *(.+)", re.MULTILINE)
_HEAD = 4096


def session_folder(origin: Path) -> Path | None:
    """Older sessions keep their first reports beside `session.json`."""
    return next((folder for folder in origin.parents[:2] if (folder / "session.json").is_file()), None)


def survey(origin: Path) -> Neighbours:
    if origin.name not in ROLES:
        return Neighbours()
    found = session_folder(origin)
    folder = found or origin.parent.parent
    phase = "refinement" if origin.name == REFINEMENT else "initial" if _is_first(origin.parent, folder) else "deep"
    # Not `created_at` of session.json, which every save overwrites.
    latest = max(_report_times(origin.parent), default=None)
    return Neighbours(
        in_research=found is not None,
        research_session=_title(folder),
        research_phase=phase,
        research_time=latest.isoformat() if latest else "",
    )


def is_report(content: Path, origin: Path, neighbours: Neighbours) -> bool:
    """The name alone could be any document's. The header counts too, as `session.json` may be written last."""
    return origin.name in ROLES and bool(neighbours.in_research or _header(_head(content), origin))


def is_dialogue(line: Record) -> bool:
    return any("user_input" in record(turn) for turn in listed(line.get("conversation")))


def read_report(content: Path, reading: Reading) -> ParsedSource:
    origin, neighbours = reading.origin, reading.neighbours
    whole = decode(content.read_bytes(), reading.settings.encoding, notify=reading.notify).text
    header = _header(whole, origin)
    report, omitted = clean_text(whole[len(header) :].lstrip("\n"))
    return ParsedSource(
        report if report.strip() else "",
        FAMILY,
        "records",
        spans=(Span("record", 0, len(report)),),
        reference_time=_stated_time(header) or moment(neighbours.research_time),
        grouping=Grouping(
            session=neighbours.research_session, phase=neighbours.research_phase, role=ROLES[origin.name]
        ),
        research=True,
        message_count=1,
        omitted=omitted,
    )


def read_dialogue(records: Iterable[Record], reading: Reading) -> Iterator[ParsedSource]:
    """`refinement_context.json`, which older sessions have in place of a distilled refinement."""
    grouping = Grouping(session=_title(reading.origin.parent), phase="refinement", role=ROLES[REFINEMENT])
    for dialogue in records:
        conversation = Conversation(reading, FAMILY, started=moment(dialogue.get("timestamp")))
        for turn in map(record, listed(dialogue.get("conversation"))):
            sides = ((USER, "user_input"), (ASSISTANT, "assistant_response"))
            time = moment(turn.get("timestamp"))
            conversation.add(Message("speech", speaker, text(turn.get(key)), time) for speaker, key in sides)
        yield replace(conversation.source(), grouping=grouping, research=True)


def _title(folder: Path) -> str:
    return name(folder.name.replace("_", " "))


def _is_first(episode: Path, session: Path) -> bool:
    """The first episode repeats the session's name. Where none does, it is the one with the earliest report."""
    if episode == session or episode.name == session.name:
        return True
    if (session / session.name).is_dir() or any(
        (session / report).is_file() for report in ROLES if report != REFINEMENT
    ):
        return False
    if not (session / "session.json").is_file():  # the folders beside this one may be anything
        return True
    folders = {report.parent for worker in ROLES for report in session.glob(f"*/{worker}")}
    began = {folder: min((time.timestamp() for time in _report_times(folder)), default=1e12) for folder in folders}
    return episode == min(folders, key=lambda folder: (began[folder], folder.name), default=episode)


def _report_times(folder: Path) -> Iterator[datetime]:
    for report in (folder / worker for worker in ROLES):
        if report.is_file() and (time := _stated_time(_header(_head(report), report))):
            yield time


def _head(path: Path) -> str:
    try:
        return head_of(path, _HEAD).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    except OSError:  # a neighbour's fault is reported when its own turn comes
        return ""


def _header(whole: str, origin: Path) -> str:
    found = (_BANNER if origin.name == REFINEMENT else _HEADER).match(whole, 0, _HEAD)
    return found[0] if found else ""


def _stated_time(header: str) -> datetime | None:
    return moment(*_TIMESTAMP.findall(header))
