"""Sets aside the lines that are wholly Dagster's wording or ours, so that a source may contain them too.

A line's shape is the line with each id, number and known name blanked. It is boilerplate if a template has that shape.
"""

import re
from collections.abc import Collection, Iterator

from dagster import DagsterEventType

from vysol_assets.defs.audit import templates
from vysol_assets.defs.audit.wording import own_wording

_HOLE = "\0"
_LONGEST_LINE = 4000
_ATTEMPT = r"a\d{6,}-[0-9a-f]{8}"
_LONG_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,64}"
_NUMBER = r"(?:\d++(?:[.,]\d++)*+(?:ms|[smh])?){1,3}"
_LONG_IDS = re.compile(rf"\b(?:{_LONG_ID})\b")
_ID = re.compile(rf"{_ATTEMPT}|(?:sha256[:-])?(?:{_LONG_ID})")
_LIST = re.compile(r"""\[(['"]?)\0\1(?:, ?\1\0\1)*+\]|\0(?:, ?\0)++""")
_HOLES = re.compile(r"[\0 :/-]*+")
_TABLE_ROW = re.compile(r"\|[\0 |:-]*+")
_FAILED_CHECKS = re.compile(r"(\w+): (\w+(?:, ?\w+)*)")
_DAGSTER_KEY = re.compile(r"\.?dagster(?:-celery)?/[a-z_]+(?:/(\w+))?|(\w+):init_time")
_KEY_OF_COUNT = re.compile(r"(\w+) = \d")
_OUR_ERROR = re.compile(r"\[(\w+)\] ")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_WORKER = re.compile(rf"\[{_STAMP},\d+: [A-Z]+/[\w-]+\] ")
_REPORTER = re.compile(r"\[\w+(?:Launcher|Executor|Coordinator|Daemon|ApiServer)\] ")
_EXCEPTION = re.compile(r"(?:[\w<>]++\.)*+(\w++)(?:: |$)")
_EVENT_TYPES = "|".join(sorted({*DagsterEventType.__members__, *(kind.value for kind in DagsterEventType)}))


class Boilerplate:
    """The wording to be expected of some runs."""

    def __init__(
        self,
        run_ids: Collection[str],
        names: Collection[str],
        allowed: Collection[str],
        stack_lines: Collection[str],
        exceptions: Collection[str],
    ) -> None:
        """`names` are those of the runs' definitions; the last two are what the runs' errors hold of the code."""
        self.ids: set[str] = set()  # met in boilerplate; a source may be named by one, as sessions are
        self._run_ids = set(run_ids)
        self._names = set(names)
        self._allowed = set(allowed)
        self._exceptions = exceptions
        self._own = own_wording()
        self._lines = self._own.lines | set(stack_lines)
        self._problems: dict[str, list[tuple[str, str]]] = {}
        for code, cause, remedy in self._own.problems:
            self._problems.setdefault(code, []).append((cause, remedy))

        self._words = {*names, *allowed, *templates.WORDS, *self._own.values}
        compound = sorted((word for word in {*names, *allowed} if word and not word.isidentifier()), key=len)
        fillers = "|".join([_ID.pattern, *map(re.escape, reversed(compound)), _NUMBER])
        self._token = re.compile(rf"(?<!\w)({fillers})(?!\w)|\w+")
        self._shapes = {self._shape(line) for line in (*templates.LINES, *self._own.formats)} - {_HOLE}
        steps = "|".join(map(re.escape, names))
        self._console = re.compile(
            rf"{_STAMP} [+-]\d{{4}} - dagster - [A-Z]+ - [\w:]+ - (?:{'|'.join(map(re.escape, run_ids))})"
            rf"(?: - \d+(?= - ))?(?: - (?:{steps})(?= - ))?(?: - (?:{_EVENT_TYPES})(?= - |$))?(?: - |$)"
        )

    def rest_of_text(self, text: str, *, tables: bool = False) -> Iterator[str]:
        """The stretches of the text between its lines of boilerplate."""
        kept: list[str] = []
        for line in text.split("\n"):
            is_counts = tables and line.startswith("|") and _TABLE_ROW.fullmatch(self._shape(line))
            rest = None if is_counts else self._rest_of_line(line)
            if rest != line and kept:
                yield "\n".join(kept)
                kept = []
            if rest is not None:
                kept.append(rest)
        yield "\n".join(kept)

    def is_key(self, key: str) -> bool:
        if key in templates.KEYS or key in self._own.keys or key in self._names or key.isdecimal():
            return True
        if key.removeprefix("omitted_") in self._own.keys:
            return True
        if match := _DAGSTER_KEY.fullmatch(key):
            return (name := match[1] or match[2]) is None or name in self._words
        return self._is_id(key)

    def is_value(self, key: str, value: str) -> bool:
        """A bare number or name is boilerplate only under a key that calls for one."""
        # A data version may be the very hash that a file is named by, and says no more than a hash does.
        if "version" in key and _HOLES.fullmatch(self._shape(value)):
            return True
        if key in templates.FIXED_KEYS or value in self._allowed or value in self._own.values or self._is_id(value):
            return True
        if key in ("asset", "check", "step"):
            return value in self._words or value in self._own.keys
        if key in ("exception", "module"):
            return value.isidentifier() if key == "exception" else bool(re.fullmatch(r"vysol_assets[\w.]*", value))
        numbered = key.endswith(("_id", "line")) or _DAGSTER_KEY.fullmatch(key)
        if numbered and _HOLES.fullmatch(self._shape(value)):
            self._note_ids(value)
            return True
        return False

    def _is_id(self, text: str) -> bool:
        if match := _ID.fullmatch(text):
            self._note_ids(text)
        return match is not None

    def _note_ids(self, text: str) -> None:
        self.ids.update(found for found in _LONG_IDS.findall(text) if found not in self._run_ids)

    def _shape(self, line: str, more_words: Collection[str] = ()) -> str:
        def blank(token: re.Match[str]) -> str:
            return _HOLE if token[1] or token[0] in self._words or token[0] in more_words else token[0]

        blanked = self._token.sub(blank, line)
        return _LIST.sub(lambda found: f"[{_HOLE}]" if found[0][0] == "[" else _HOLE, blanked)

    def _rest_of_line(self, line: str) -> str | None:
        """The line without the headers that Dagster put before it, or None if all of it is boilerplate."""
        if not line.strip():
            return line
        if line.startswith("\x1b") and self._console.match(plain := _COLOUR.sub("", line)):
            line = plain
        elif line.endswith("\x1b[0m") and self._rest_of_line(_COLOUR.sub("", line).replace("\x1b", "")) is None:
            return None
        for header in (_WORKER, self._console, _REPORTER):
            if match := header.match(line):
                line = line[match.end() :]
        if (match := _EXCEPTION.match(line)) and match[1] in self._exceptions:
            line = line[match.end() :]
        if line.startswith("Asset check '"):
            head, found, description = line.partition(" Description: '")
            if found and self._shape(head) in self._shapes:
                line = description.removesuffix("'")

        if not line or line in self._lines or line.removesuffix("'") in self._own.lines:
            return None
        if len(line) > _LONGEST_LINE:
            return line
        if self._shape(line) in self._shapes:
            self._note_ids(line)
            return None
        if self._is_ours_with_a_key(line):
            return None
        if (match := _FAILED_CHECKS.fullmatch(line)) and self._names.issuperset(re.findall(r"\w+", line)):
            return None
        return self._rest_of_error(line)

    def _is_ours_with_a_key(self, line: str) -> bool:
        """A hole in our own wording may name a count, as in `chunks = 2`."""
        return any(
            self._shape(line, (word,)) in self._shapes
            for word in self._own.keys.intersection(_KEY_OF_COUNT.findall(line))
        )

    def _rest_of_error(self, line: str) -> str | None:
        """Of a `VysolError` with known wording, only the ids that are no such thing are left."""
        match = _OUR_ERROR.match(line)
        for cause, remedy in self._problems.get(match[1], ()) if match else ():
            body = line.partition("] ")[2]
            if body.startswith(cause) and body.endswith(remedy):
                located = body[len(cause) : len(body) - len(remedy)].strip().removeprefix("(").removesuffix(")")
                pairs = [pair.partition("=") for pair in located.split(", ") if pair]
                if not all(key.isidentifier() and equals for key, equals, _ in pairs):
                    return located
                odd = [value for key, _, value in pairs if not (value.isdecimal() or self.is_value(key, value))]
                return "\n".join(odd) or None
        return line
