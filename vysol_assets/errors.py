"""Errors that are safe to log: a code, fixed wording and ids, with anything private kept apart."""

import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Kind(StrEnum):
    """What the caller should do about a problem."""

    INPUT = "input"  # the user must change a file or a setting; exit 2
    TERMINAL = "terminal"  # the work failed, and will again until something is mended; exit 1
    TRANSIENT = "transient"  # the same work may succeed later; exit 1


@dataclass(frozen=True, slots=True)
class Problem:
    """One kind of failure. Its wording is constant, so that it may go to any log."""

    code: str
    cause: str
    remedy: str
    kind: Kind = Kind.TERMINAL


class VysolError(Exception):
    """A problem with the ids and numbers that locate it.

    `str()` and `repr()` give only the problem and `ids`. `detail` is for the terminal and the catalog: it may name a
    file or a setting's value, but never quotes a source, a provider's reply or a secret.
    """

    def __init__(self, problem: Problem, detail: str = "", **ids: str | int) -> None:
        located = f" ({', '.join(f'{name}={value}' for name, value in ids.items())})" if ids else ""
        super().__init__(f"[{problem.code}] {problem.cause}{located} {problem.remedy}")
        self.problem = problem
        self.detail = detail
        self.ids = ids

    @property
    def code(self) -> str:
        return self.problem.code

    def explain(self) -> str:
        """The message for the terminal, detail included."""
        lead = f"{self.detail.rstrip('.')}. " if self.detail else ""
        return f"{lead}{self.problem.cause} {self.problem.remedy} [{self.code}]"

    def record(self) -> dict[str, str]:
        """What the catalog keeps of it, and the terminal shows."""
        return {"code": self.code, "kind": self.problem.kind.value, "message": self.explain()}

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.problem, self.detail, self.ids)


def _restore(problem: Problem, detail: str, ids: dict[str, str | int]) -> VysolError:
    return VysolError(problem, detail, **ids)


BAD_SETTING = Problem("bad_setting", "A setting is not valid.", "Correct it and run again.", Kind.INPUT)


def as_text(path: Path | str) -> str:
    """A path as valid Unicode: file names may hold bytes that are not."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def about_file(error: VysolError, path: Path, **ids: int) -> VysolError:
    """The same error, naming the file for the terminal."""
    return VysolError(error.problem, as_text(path) + (f": {error.detail}" if error.detail else ""), **error.ids | ids)
