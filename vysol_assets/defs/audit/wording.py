"""Our own constant wording. It is there before any source is read, so it can give none away."""

import ast
import re
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from vysol_assets.errors import Problem

_PACKAGE = Path(__file__).parents[2]
_REGISTERED: set[str] = set()

# A fraction of the time that `ast` takes over the package, and a literal that it misses is merely searched.
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_LITERALS = re.compile(rf'#.*|""".*?"""|"""[\s\S]*?"""|\b[rbf]+{_STRING}|((?:{_STRING}\s*+)++)')
_PROBLEMS = re.compile(rf"\bProblem\(\s*((?:(?:{_STRING}\s*+)++,?\s*+){{3}})")
_FIELDS = re.compile(r"^    ([a-z]\w*): |[( ]([a-z]\w*)=", re.MULTILINE)
_KEY = re.compile(r"[a-z][a-z0-9_]+")
_CONVERSION = re.compile(r"%(?:\(\w+\))?[-+ #0]*\d*(?:\.\d+)?[sdifg%]")


def constant(text: str) -> str:
    """Registers a string, or a %-format whose holes take only numbers and ids, as safe to log, and returns it.

    Call it at import time: the process that audits a run is not always the one that logged.
    """
    _REGISTERED.add(text)
    return text


@dataclass(slots=True)
class Wording:
    lines: set[str] = field(default_factory=set)  # safe anywhere, as a whole line
    formats: set[str] = field(default_factory=set)  # the same, with 0 in each hole
    keys: set[str] = field(default_factory=set)  # safe as a key of metadata, tags or config
    values: set[str] = field(default_factory=set)  # safe as a value there, or in a hole
    problems: set[tuple[str, str, str]] = field(default_factory=set)  # code, cause and remedy

    def add_lines(self, text: str, *, is_format: bool) -> None:
        self.lines.update(text.split("\n"))
        if is_format and "%" in text:
            filled = _CONVERSION.sub(lambda hole: "%" if hole[0] == "%%" else "0", text)
            self.formats.update(filled.split("\n"))


def own_wording() -> Wording:
    """What was registered, the problems, and the literals of the package's source."""
    written = _source_wording()
    wording = Wording(
        set(written.lines), set(written.formats), set(written.keys), set(written.values), set(written.problems)
    )
    for text in tuple(_REGISTERED):
        wording.add_lines(text, is_format=True)
        wording.keys.add(text)
        wording.values.add(text)
    for name, module in tuple(sys.modules.items()):
        if name.startswith("vysol_assets."):
            found = [value for value in tuple(vars(module).values()) if type(value) is Problem]
            wording.problems.update((problem.code, problem.cause, problem.remedy) for problem in found)
    for code, cause, remedy in wording.problems:
        wording.values.add(code)
        wording.lines.update((cause, remedy, f"{cause} {remedy}"))
    return wording


@cache
def _source_wording() -> Wording:
    """Read from the files, since a module that another process imported lazily may not be loaded in this one."""
    wording = Wording()
    for path in _PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        layer, *rest = path.relative_to(_PACKAGE).parts
        if rest[:1] == ["audit"]:
            continue  # it quotes Dagster's wording, which is safe only in its place
        for arguments in _PROBLEMS.findall(source):
            texts = _evaluate(f"[{arguments}]")
            if isinstance(texts, list) and len(texts) == 3:
                wording.problems.add((texts[0], texts[1], texts[2]))
        if layer in ("cli", "splitting", "inference"):
            continue  # nothing that they name reaches Dagster
        wording.keys.update(declared or passed for declared, passed in _FIELDS.findall(source))
        for literal in filter(None, _LITERALS.findall(source)):
            plain = literal.count('"') == 2 and "\\" not in literal
            if not plain and layer != "defs":
                continue  # it is no key, and only the definitions log sentences
            text = literal.rstrip()[1:-1] if plain else _evaluate(f"({literal})")
            if not isinstance(text, str):
                continue
            if _KEY.fullmatch(text):
                wording.keys.add(text)
                if layer in ("settings", "model.py", "errors.py"):
                    wording.values.add(text)
            elif layer == "defs" and len(text.split()) > 1:
                wording.add_lines(text, is_format=True)
    return wording


def _evaluate(literal: str) -> object:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return None
