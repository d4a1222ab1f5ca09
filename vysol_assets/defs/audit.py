"""The log audit: what Dagster has kept of a run, held against what the run's attempt must keep private.

Dagster itself records process ids, and in some of its own errors the paths of its installation.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

import dagster as dg

from vysol_assets.attempt.preparation import holding
from vysol_assets.attempt.private import private_names, private_texts
from vysol_assets.catalog.attempts import record_error
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import generation_of
from vysol_assets.defs.gate import latest_materialization
from vysol_assets.defs.internals import check_target, logging_code
from vysol_assets.defs.names import RUN_LOGS_CHECK, Names
from vysol_assets.errors import Problem, VysolError
from vysol_assets.privacy.leaks import Secrets, search
from vysol_assets.privacy.wording import Wording

LEAKED = Problem(
    "text_in_logs",
    "A name or text of the attempt is in the logs of its run.",
    "The check no_text_in_run_logs in the Dagster UI says where. Delete that run, and report which step wrote it.",
)
RUN_MISSING = Problem(
    "audit_run_missing",
    "A run whose logs are to be searched is not in the Dagster instance.",
    "Materialize the attempt from parsed_sources on.",
)

_SHOWN = 20
# What Dagster fills from the definitions alone. All else is searched, known to us or not.
_PLAIN_EVENTS = re.compile(
    r"\w+_PLANNED|LOGS_CAPTURED|HANDLED_OUTPUT|LOADED_INPUT|RESOURCE_INIT_(STARTED|SUCCESS)"
    r"|STEP_(START|RESTARTED|INPUT|SUCCESS|SKIPPED|WORKER_\w+)|PIPELINE_(ENQUEUED|STARTING|START|SUCCESS)"
)
_PLAIN_FIELDS = re.compile(
    r"__class__|__enum__|step_output_handle|type_check_data|marker_\w+|stack|cls_name|label|type|first_step_failure_event"
)
_PLAIN_TAGS = re.compile(r"\.?dagster/(?!run_key).*")
_PLAIN_KEYS = re.compile("pid|step_keys|steps_interrupted|Celery (worker|Queue|Task ID)|log_level|exception")
_SENSOR_NOTE = re.compile(r'Sensor "[\w-]+" acted on run status [A-Z_]+ of run [\da-f-]{36}\.')
# Under these, a word of the code is no alarm.
_CHOICES = ("code", "kind", "extractor", "method", "source", "asset", "check", "check_name", "name")
_PLACES = {"metadata": "metadata", "metadata_entries": "metadata", "tags": "tag"}
_EVENT_TYPES = "|".join(dg.DagsterEventType.__members__)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# What Celery, Dagster's console, a launcher and an exception's class put before a message.
_HEADER = (
    r"(?:\[[\d :,-]+: [A-Z]+/[\w-]+\] )?"
    r"(?:[\d :+-]{25} - dagster - [A-Z]+ - [\w:]+ - [\da-f-]{36} - (?:\d+ - )?(?:(?:%s) - )?(?P<event>(?:%s)\b)?)?"
    r"(?:\[\w+(?:Launcher|Executor|Coordinator|Daemon|ApiServer)\] )?"
    r"(?P<raised>(?:\w++\.)*+(?P<exception>\w++)(?:: |$))?"
)


class Leak(NamedTuple):
    """Safe to log: it points at the secret and does not quote it."""

    kind: str  # name or text
    number: int  # from 0, among the secrets of that kind
    where: str  # event, metadata, tag, config, stdout or stderr
    step_key: str  # empty for what belongs to the whole run
    run_id: str


@contextmanager
def secrets_of(catalog: Catalog, key: str) -> Iterator[Secrets]:
    def texts() -> Iterator[str]:
        """Read again if `gc` has rewritten the world's files meanwhile. A text that comes twice does no harm."""
        generation = None
        while generation != (generation := generation_of(catalog, attempt.world)):
            unread: list[str] = []
            yield from private_texts(catalog, attempt, unread.append)
            if not unread:
                return

    with holding(catalog, key) as attempt:
        yield Secrets(private_names(catalog, attempt), texts(), [attempt.world])


def audit_run(catalog: Catalog, instance: dg.DagsterInstance, names: Names, run_id: str, key: str) -> None:
    """A check sees only what came before it, so a run is searched again when it has ended."""
    with secrets_of(catalog, key) as secrets:
        if report_run(instance, names, run_id, key, secrets):
            record_error(catalog, key, VysolError(LEAKED))


def report_run(instance: dg.DagsterInstance, names: Names, run_id: str, key: str, secrets: Secrets) -> list[Leak]:
    """Searches the run, and records the result as its evaluation of `no_text_in_run_logs`."""
    result = check_result(leaks := find_leaks(instance, [run_id], secrets))
    split = latest_materialization(instance, names.asset("split_chunks"), key)
    evaluation = dg.AssetCheckEvaluation(
        *names.check(RUN_LOGS_CHECK),
        result.passed,
        result.metadata,
        target_materialization_data=check_target(split) if split else None,
        description=result.description,
        blocking=False,
        partition=key,
    )
    # Filed under the run, not as a runless event: the history then links to it, and a second audit replaces the first.
    kind, job = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value, _run(instance, run_id).job_name
    event = dg.DagsterEvent(kind, job, event_specific_data=evaluation, message=result.description)
    instance.report_dagster_event(event, run_id, log_level="ERROR" if leaks else "INFO")
    return leaks


def check_result(leaks: Sequence[Leak]) -> dg.AssetCheckResult:
    if not leaks:
        clean = "No name or text of this attempt is in the logs."
        return dg.AssetCheckResult(passed=True, description=clean, metadata={"leaks": 0})
    sightings = (
        f"{kind} {number} in a run's log: {where}, {step or 'no step'}, {run_id}"
        for kind, number, where, step, run_id in leaks[:_SHOWN]
    )
    return dg.AssetCheckResult(
        passed=False,
        description="A name or text of this attempt is in the logs. Delete the run, and report which step wrote it.",
        metadata={"leaks": len(leaks), "first_leaks": "\n".join(sightings)},
    )


def find_leaks(instance: dg.DagsterInstance, run_ids: Sequence[str], secrets: Secrets) -> list[Leak]:
    # What an earlier step of this process printed may not have reached the captured file yet.
    sys.stdout.flush()
    sys.stderr.flush()
    logs = {
        (*place, run_id): passages
        for run_id in set(run_ids)
        for place, passages in _RunLog(instance, _run(instance, run_id), secrets.allowed).passages.items()
    }
    places = list(logs)
    return sorted(Leak(kind, number, *places[log]) for kind, number, log in search(list(logs.values()), secrets))


def _run(instance: dg.DagsterInstance, run_id: str) -> dg.DagsterRun:
    if (run := instance.get_run_by_id(run_id)) is None:
        raise VysolError(RUN_MISSING, run=run_id)
    return run


class _RunLog:
    """A run's tags, config, events and output, less what is Dagster's wording or ours."""

    def __init__(self, instance: dg.DagsterInstance, run: dg.DagsterRun, allowed: Collection[str]) -> None:
        self.passages: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._stack_lines: set[str] = set()
        self._exceptions: set[str | None] = set()
        entries = instance.all_logs(run.run_id)
        steps = {*(run.step_keys_to_execute or ()), *(entry.step_key or "" for entry in entries)}
        plans: list[Any] = [e.get_dagster_event().event_specific_data for e in entries if _kind(e).endswith("PLANNED")]
        assets = [part for plan in plans for part in (*plan.asset_key.path, plan.asset_key.to_user_string())]
        checks = [getattr(plan, "check_name", "") for plan in plans]
        defined = (run.job_name, run.tags.get("dagster/sensor_name", ""), *steps, *assets, *checks)
        runs = (run.run_id, run.parent_run_id or "", run.root_run_id or "")
        self._wording = Wording(logging_code(), {*allowed, *defined, *runs})
        self._header = re.compile(_HEADER % ("|".join(map(re.escape, steps)), _EVENT_TYPES))

        self._value(("tag", ""), run.tags)
        self._value(("config", ""), run.run_config)
        for entry in entries:
            if not _PLAIN_EVENTS.fullmatch(_kind(entry)):
                self._entry(entry)
        for entry in entries:
            if _kind(entry) == "LOGS_CAPTURED":
                capture, logs = entry.get_dagster_event().logs_captured_data, instance.compute_log_manager
                output = logs.get_log_data(logs.build_log_key_for_run(run.run_id, capture.file_key))
                step = capture.step_keys[0] if len(capture.step_keys) == 1 else ""
                for stream, data in (("stdout", output.stdout), ("stderr", output.stderr)):
                    self._text((stream, step), _COLOUR.sub("", (data or b"").decode(errors="replace")))

    def _entry(self, entry: dg.EventLogEntry) -> None:
        place, stored = ("event", entry.step_key or ""), json.loads(dg.serialize_value(entry))
        event = stored["dagster_event"] or {}
        self._value(place, [event.get("event_specific_data"), stored["error_info"]])
        if _kind(entry) not in ("STEP_OUTPUT", "ASSET_MATERIALIZATION"):  # whose messages only repeat their fields
            for message in {stored["message"], stored["user_message"], event.get("message")}:
                self._text(place, message or "")

    def _value(self, place: tuple[str, str], value: Any, key: str = "") -> None:
        if isinstance(value, str):
            is_word = key in _CHOICES and value.isidentifier()
            self._text(place, "" if is_word and self._wording.knows(value) else value)
        elif isinstance(value, int) and abs(value) >= 10**11:  # no count is that long, but a card's number is
            self._text(place, str(value))
        elif isinstance(value, list):
            for item in value:
                self._value(place, item, key)
        elif isinstance(value, dict) and "entry_data" in value:
            self._value(place, {value["label"]: value["entry_data"]})
        elif isinstance(value, dict) and value.keys() & {"__class__", "__enum__"}:  # a record of Dagster's
            self._stack_lines.update("".join(value.get("stack", ())).split("\n"))
            self._exceptions.add(value.get("cls_name"))
            for field, inner in value.items():
                if not _PLAIN_FIELDS.fullmatch(field):
                    self._value((_PLACES.get(field, place[0]), place[1]), inner, key if field == "text" else field)
        elif isinstance(value, dict):
            for name, inner in value.items():
                if not (_PLAIN_KEYS.fullmatch(name) or (place[0] == "tag" and _PLAIN_TAGS.fullmatch(name))):
                    is_known = name == "dagster/run_key" or self._wording.knows(name.removeprefix("omitted_"))
                    self._text(place, "" if is_known else name)
                    self._value(place, inner, name)

    def _text(self, place: tuple[str, str], text: str) -> None:
        """Lines that follow each other stay together, since a leak may span them."""
        for is_kept, lines in groupby(map(self._rest_of, text.split("\n")), key=lambda line: line is not None):
            if is_kept and (passage := "\n".join(line or "" for line in lines)).strip():
                self.passages[place].add(passage)

    def _rest_of(self, line: str) -> str | None:
        header = self._header.match(line)
        assert header
        # An event is searched where it is stored.
        if header["event"] or (line and line in self._stack_lines) or _SENSOR_NOTE.fullmatch(line):
            return None
        is_message = header["raised"] and header["exception"] not in self._exceptions
        return self._wording.rest_of(line[header.start("raised") if is_message else header.end() :])


def _kind(entry: dg.EventLogEntry) -> str:
    return entry.dagster_event.event_type_value if entry.dagster_event else ""
