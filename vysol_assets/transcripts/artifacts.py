"""Documents that an assistant writes beside a chat, and then changes.

A change gives the lines that it touched, as they now read. The whole document again would make the text grow with the
number of changes times its size, and the changed words alone would say nothing.
"""

import math
import re
from contextlib import suppress

_CONTEXT = 400  # characters to either side, within the line
_LONGEST_HELD = 2_000_000
_PATTERN_SECONDS = 0.5
_MOST_REPEATS = 10_000
_REPEAT = re.compile(r"\{(\d{1,9})")
_GROUP = re.compile(r"\\(?:\d|g<)")


class Artifacts:
    """Those of one conversation. Each method returns the words for what it did, which are empty if that is nothing."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._current = ""

    def __contains__(self, key: str) -> bool:
        return key in self._texts

    @staticmethod
    def heading(title: str, verb: str = "Document") -> str:
        return f'{verb} "{title}":\n' if title else f"{verb}:\n"

    def write(self, key: str, title: str, content: str) -> str:
        self._titles[key], self._texts[key], self._current = title or self._titles.get(key, ""), content, key
        return self.heading(self._titles[key]) + content.strip("\n") if content.strip() else ""

    def replace(self, key: str, old: str, new: str) -> str:
        if old and (start := self._texts.get(key, "").find(old)) >= 0:
            return self._change(key, [(start, start + len(old), new)])
        return self._unplaced(key, new)

    def substitute(self, key: str, pattern: str, replacement: str, everywhere: bool) -> str:
        """By a regular expression, in the document last written if `key` names none. Its cost is bounded."""
        import regex

        key = key if key in self._texts else self._current
        if pattern in (".*", "(?s).*", "^.*$", r"[\s\S]*"):
            return self.write(key, "", replacement)
        held, changes, size = self._texts.get(key, ""), [], 0
        if pattern and math.prod(int(count) or 1 for count in _REPEAT.findall(pattern)[:20]) <= _MOST_REPEATS:
            with suppress(regex.error, TimeoutError, IndexError, RecursionError, OverflowError):
                for found in regex.finditer(pattern, held, regex.DOTALL, timeout=_PATTERN_SECONDS):
                    size += len(replacement) + len(_GROUP.findall(replacement)) * len(found[0])
                    if len(held) + size > _LONGEST_HELD:
                        break
                    changes.append(
                        (*found.span(), found.expand(replacement) if _GROUP.search(replacement) else replacement)
                    )
                    if not everywhere:
                        break
        return self._change(key, changes) if changes else self._unplaced(key, replacement)

    def _change(self, key: str, changes: list[tuple[int, int, str]]) -> str:
        old, pieces, spans, reached, length = self._texts[key], [], [], 0, 0
        for start, end, words in changes:
            pieces += [old[reached:start], words]
            length += start - reached + len(words)
            spans.append((length - len(words), length))
            reached = end
        new = self._texts[key] = "".join([*pieces, old[reached:]])
        self._current = key
        shown: list[tuple[int, int]] = []
        for start, end in spans:
            first, last = max(0, start - _CONTEXT), min(len(new), end + _CONTEXT)
            first = max(first, new.rfind("\n", first, start) + 1)
            last = stop if (stop := new.find("\n", end, last)) >= 0 else last
            shown.append((shown.pop()[0] if shown and first <= shown[-1][1] else first, last))
        if lines := "\n".join(new[first:last] for first, last in shown).strip("\n"):
            return self.heading(self._titles[key], "Changed in") + lines
        removed = "\n".join(old[start:end] for start, end, _ in changes).strip("\n")
        return self.heading(self._titles[key], "Removed from") + removed if removed else ""

    def _unplaced(self, key: str, words: str) -> str:
        """The person may have edited the document meanwhile, which no export records."""
        return self.heading(self._titles.get(key) or "a document", "Changed in") + words if words.strip() else ""
