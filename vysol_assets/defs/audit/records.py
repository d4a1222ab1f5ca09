"""Everything that Dagster keeps of some runs, less the boilerplate, by the place where it was found."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dagster import DagsterEventType, DagsterInstance, DagsterRun, EventLogEntry
from dagster_shared.serdes import pack_value

from vysol_assets.defs.audit.boilerplate import Boilerplate
from vysol_assets.defs.audit.templates import STRUCTURAL_FIELDS
from vysol_assets.defs.gate import SPLIT_CHUNKS
from vysol_assets.errors import Problem, VysolError

RUN_LOGS_CHECK = "no_text_in_run_logs"
RUN_MISSING = Problem(
    "audit_run_missing",
    "A run whose logs are to be searched is not in the Dagster instance.",
    "Materialize the attempt from parsed_sources on.",
)

type Where = Literal["event", "metadata", "tag", "config", "stdout", "stderr"]

_PLANS = (DagsterEventType.ASSET_MATERIALIZATION_PLANNED, DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED)
_STORAGE_EVENTS = (DagsterEventType.HANDLED_OUTPUT, DagsterEventType.LOADED_INPUT)
_COLUMN_TYPE = re.compile(
    r"(?i)(?:u?(?:big|small|tiny)?int(?:eger|\d+)?|varchar|string|text|bool(?:ean)?|timestamp\w*"
    r"|(?:fixed_size_)?binary(?:\[\d+\])?|(?:half)?float\d*|double)"
)
_FRAME = re.compile(r'  File "[^"\n]+", line \d+|  \[Previous line repeated \d+ more times?\]')
_NAMED_BY_ENGINE = re.compile(r'(?:^Sensor|^Submitting celery task for step "\w+" to queue) "([\w-]+)"')
# A count is never this long, but a card or account number is.
_LONG_NUMBER = 10**11


@dataclass(frozen=True, slots=True, order=True)
class Place:
    run_id: str
    where: Where
    step_key: str  # empty for what belongs to the whole run


@dataclass(frozen=True, slots=True)
class Records:
    passages: dict[Place, set[str]]
    ids: dict[str, set[Place]]  # the long ids in the boilerplate


def read_records(instance: DagsterInstance, run_ids: Sequence[str], allowed: Collection[str]) -> Records:
    # What an earlier step of this process printed may not have reached the captured file yet.
    sys.stdout.flush()
    sys.stderr.flush()
    runs = [known_run(instance, run_id) for run_id in dict.fromkeys(run_ids)]
    entries = [(entry, _payload(entry)) for run in runs for entry in instance.all_logs(run.run_id)]
    errors = [error for _, payload in entries for error in _errors(payload)]
    names = _defined_names(runs, entries)
    boilerplate = Boilerplate(
        {each for run in runs for each in (run.run_id, run.parent_run_id, run.root_run_id) if each},
        names,
        allowed,
        {line for error in errors for frame in error["stack"] if _FRAME.match(frame) for line in frame.split("\n")},
        {error["cls_name"] for error in errors},
    )
    reader = _Reader(boilerplate, names)
    for run in runs:
        reader.mapping(Place(run.run_id, "tag", ""), run.tags)
        reader.mapping(Place(run.run_id, "config", ""), run.run_config)
    for entry, payload in entries:
        place = Place(entry.run_id, "event", entry.step_key or "")
        event = entry.dagster_event
        for message in {entry.message, entry.user_message, event.message if event else None}:
            reader.text(place, message or "")
        reader.fields(place, payload)
        if event and event.event_type is DagsterEventType.LOGS_CAPTURED:
            capture = event.logs_captured_data
            logs = instance.compute_log_manager
            output = logs.get_log_data(logs.build_log_key_for_run(entry.run_id, capture.file_key))
            step_key = capture.step_keys[0] if len(capture.step_keys) == 1 else ""
            reader.text(Place(entry.run_id, "stdout", step_key), (output.stdout or b"").decode(errors="replace"))
            reader.text(Place(entry.run_id, "stderr", step_key), (output.stderr or b"").decode(errors="replace"))
    return reader.records


def known_run(instance: DagsterInstance, run_id: str) -> DagsterRun:
    run = instance.get_run_by_id(run_id)
    if run is None:
        raise VysolError(RUN_MISSING, run=run_id)
    return run


def _payload(entry: EventLogEntry) -> Any:
    """An entry's data as Dagster stores it, so that a field unknown to us is searched too."""
    event = entry.dagster_event
    data: Any = pack_value(event.event_specific_data) if event else None
    if event and event.event_type in _STORAGE_EVENTS:
        # Where the IO manager put its pickle, under the instance's own folder.
        data["metadata_entries"] = [item for item in data["metadata_entries"] if item["label"] != "path"]
    return [data, pack_value(entry.error_info)]


def _errors(packed: Any) -> Iterator[dict[str, Any]]:
    if isinstance(packed, dict):
        if packed.get("__class__") == "SerializableErrorInfo":
            yield packed
        packed = list(packed.values())
    if isinstance(packed, list):
        for item in packed:
            yield from _errors(item)


def _defined_names(runs: list[DagsterRun], entries: list[tuple[EventLogEntry, Any]]) -> set[str]:
    """The names of jobs, steps, assets, checks, resources and sensors, from fields that a step cannot set."""
    names = {SPLIT_CHUNKS.to_user_string(), RUN_LOGS_CHECK}
    for run in runs:
        names.update((run.job_name, *(run.step_keys_to_execute or ())))
    for entry, (data, _) in entries:
        names.add(entry.step_key or entry.job_name or "")
        kind = entry.dagster_event_type
        if kind in _PLANS:
            names.update((*data["asset_key"]["path"], data.get("check_name", "")))
        elif kind is DagsterEventType.LOGS_CAPTURED:
            names.update(data["step_keys"])
        elif kind is DagsterEventType.RESOURCE_INIT_STARTED:
            names.update(re.findall(r"\w+", entry.message.partition("[")[2]))
        elif kind is DagsterEventType.STEP_OUTPUT:
            names.add(data["step_output_handle"]["output_name"])
        elif kind is DagsterEventType.STEP_INPUT:
            names.add(data["input_name"])
        elif kind is DagsterEventType.ENGINE_EVENT:
            names.update(_NAMED_BY_ENGINE.findall(entry.message))
    return names - {""}


class _Reader:
    def __init__(self, boilerplate: Boilerplate, names: set[str]) -> None:
        self.records = Records({}, {})
        self._boilerplate = boilerplate
        self._names = names

    def text(self, place: Place, text: str) -> None:
        for passage in self._boilerplate.rest_of_text(text, tables=place.where == "metadata"):
            if passage.strip():
                self.records.passages.setdefault(place, set()).add(passage)
        while self._boilerplate.ids:
            self.records.ids.setdefault(self._boilerplate.ids.pop(), set()).add(place)

    def mapping(self, place: Place, mapping: Mapping[Any, Any]) -> None:
        """Tags, config and metadata, whose keys may leak as well as their values."""
        for key, value in mapping.items():
            self._key(place, str(key))
            self._value(place, str(key), value)

    def fields(self, place: Place, packed: Any) -> None:
        """Dagster's own records, whose keys are the names of fields."""
        if isinstance(packed, str):
            if packed not in self._names and packed != "result":
                self._value(place, "", packed)
        elif isinstance(packed, list):
            for item in packed:
                self.fields(place, item)
        elif isinstance(packed, dict):
            for field, value in packed.items():
                if field == "metadata_entries":
                    for item in value:
                        self.mapping(
                            Place(place.run_id, "metadata", place.step_key), {item["label"]: item["entry_data"]}
                        )
                elif field in ("metadata", "tags") and isinstance(value, dict):
                    self.mapping(Place(place.run_id, "tag" if field == "tags" else "metadata", place.step_key), value)
                elif field not in STRUCTURAL_FIELDS and field != "cls_name":
                    self.fields(place, value)

    def _key(self, place: Place, key: str) -> None:
        self.text(place, "" if self._boilerplate.is_key(key) else key)

    def _value(self, place: Place, key: str, value: Any) -> None:
        if isinstance(value, str):
            self.text(place, "" if self._boilerplate.is_value(key, value) else value)
        elif isinstance(value, int):
            if abs(value) >= _LONG_NUMBER:
                self.text(place, str(value))
        elif isinstance(value, list | tuple):
            for item in value:
                self._value(place, key, item)
        elif isinstance(value, Mapping):
            if "__class__" in value:
                self._typed_value(place, key, value)
            else:
                self.mapping(place, value)

    def _typed_value(self, place: Place, key: str, value: Mapping[str, Any]) -> None:
        kind = value["__class__"]
        if kind == "PythonArtifactMetadataEntryData":
            return
        for field, inner in value.items():
            if kind == "TableColumn" and field in ("name", "type"):
                if not _COLUMN_TYPE.fullmatch(inner):
                    self._key(place, inner)
            elif field != "__class__":
                self._value(place, key, inner)
