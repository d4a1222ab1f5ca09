"""Where an agent worked and which files it changed, read from tool traffic that stays out of the text.

Gemini CLI records no folder, and only Claude Code and Codex record a branch.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vysol_assets.parsing.document import clean_text
from vysol_assets.parsing.fields import record, text
from vysol_assets.records import Span

_EDITORS = ("edit", "write", "multiedit", "notebookedit", "write_file", "replace")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATCH_KEYS = ("input", "patch", "patchText", "command", "cmd")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\s*$", re.MULTILINE)
_FAILURE = re.compile(
    r'"exit_code": ?-?[1-9]|^(?:Exit code:|Process exited with code) -?[1-9]'
    r"|\A\W{0,3}(?:apply_patch verification failed|[\w ]{0,20}(?:rejected|aborted) by"
    r"|patch rejected|aborted|failed|error)",
    re.MULTILINE | re.IGNORECASE,
)
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")
_EDGE = 500  # of an output, where its status is
_LONGEST_PATH = 1024


class Call(NamedTuple):
    id: str
    paths: tuple[str, ...]  # the files that it sets out to change


class Outcome(NamedTuple):
    id: str  # of its call
    failed: bool


def call_of(identifier: str, tool: str, written: str) -> Call | None:
    """What a shell command changes cannot be told, unless it applies a patch."""
    if tool.lower() not in _EDITORS and tool != "apply_patch" and "apply_patch" not in written:
        return None
    arguments: object = written
    with suppress(ValueError, RecursionError):
        arguments = json.loads(written)
    fields = record(arguments)
    if tool.lower() in _EDITORS:
        paths = [next(filter(None, (text(fields.get(key)) for key in _PATH_KEYS)), "")]
    else:
        patch = next((fields[key] for key in _PATCH_KEYS if key in fields), arguments)
        patch = "\n".join(map(text, patch)) if isinstance(patch, list) else text(patch)
        paths = [_resolved(text(fields.get("workdir")), path) for path in _PATCHED.findall(patch)]
    return Call(identifier, tuple(filter(None, paths)))


def reports_failure(output: str) -> bool:
    """For logs whose results have no flag for it."""
    return _FAILURE.search(output[:_EDGE] + "\n" + output[-_EDGE:]) is not None


@dataclass(slots=True)
class _Mark:
    kind: Literal["folder", "branch", "change"]
    label: str
    said: int  # how many messages came before it
    is_done: bool = True
    has_failed: bool = False


@dataclass(slots=True)
class Work:
    _marks: list[_Mark] = field(default_factory=list)
    _waiting: dict[str, list[_Mark]] = field(default_factory=dict)
    _folder: str = ""
    _branch: str = ""

    def enter(self, folder: object, branch: object, said: int) -> None:
        """The first folder is the project's. Later ones are only where relative paths start."""
        if path := _resolved("", text(folder)):
            self._marks += [] if self._folder else [_Mark("folder", path, 0)]
            self._folder = path
        if (name := _label(text(branch))) not in ("", "HEAD", self._branch):
            self._marks.append(_Mark("branch", name, said))
            self._branch = name

    def note(self, act: Call | Outcome | None, said: int) -> None:
        if isinstance(act, Call):
            paths = filter(None, (_resolved(self._folder, path) for path in act.paths))
            self._waiting[act.id] = [_Mark("change", path, said, is_done=False) for path in paths]
            self._marks += self._waiting[act.id]
        elif act:
            for mark in self._waiting.pop(act.id, ()):
                mark.is_done, mark.has_failed = True, act.failed

    def roll_back(self, said: int) -> None:
        self._marks = [mark for mark in self._marks if mark.kind != "change" or mark.said <= said]

    def spans(self, starts: Sequence[int]) -> Iterator[Span]:
        """Each at the start of the message before it, which stays put when that message or the session grows.

        A call with no result counts once the talk has gone on: until then it may yet be refused.
        """
        standing = (mark for mark in self._marks if not mark.has_failed and (mark.is_done or mark.said < len(starts)))
        places = ((mark, starts[min(max(mark.said, 1), len(starts)) - 1]) for mark in standing if starts)
        return iter(dict.fromkeys(Span(mark.kind, start, start, mark.label) for mark, start in places))


def _resolved(folder: str, path: str) -> str:
    if not (path := _label(path).replace("\\", "/")):
        return ""
    return posixpath.normpath(path if _ABSOLUTE.match(path) else posixpath.join(folder.replace("\\", "/"), path))


def _label(written: str) -> str:
    return clean_text(written.strip())[0] if len(written) <= _LONGEST_PATH and "\n" not in written else ""
