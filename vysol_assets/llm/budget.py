"""How much a request may hold, and how much it does."""

import json
import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from vysol_assets.errors import VysolError
from vysol_assets.llm.counting import Counter
from vysol_assets.llm.problems import WINDOW_TOO_SMALL
from vysol_assets.settings.llm import LlmSettings

TRUNCATED = "[...truncated at {} tokens...]"
MARK_TOKENS = 48  # enough for the mark and a label, even at a token a byte

_LONGEST_STRING = {"fact": 1000, "summary": 1500}
_LONGEST_OTHER_STRING = 200
_LONGEST_LIST = 200
_SCHEMA_FRAMING = 24


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    user: str
    answer: type[BaseModel]

    @property
    def schema(self) -> str:
        return _schema(self.answer)


class Budget:
    def __init__(self, window: int, counter: Counter, settings: LlmSettings) -> None:
        self.window, self.counter, self.count = window, counter, counter.count
        self._settings = settings
        usable = window - settings.reasoning_tokens
        self.room = int(usable * settings.prompt_share)
        """The most tokens in a prompt."""
        self.answer_room = min(usable - self.room, settings.max_answer_tokens)
        """The tokens that are always left for an answer."""

    @property
    def label(self) -> str:
        return f"prompt={self.room} counter={self.counter.name}"

    def measure(self, request: Request) -> int:
        """The schema counts whether or not the server shows it to the model."""
        parts = (request.system, request.user, request.schema)
        return sum(map(self.count, parts)) + self.counter.framing + _SCHEMA_FRAMING

    def fits(self, request: Request) -> bool:
        return self.measure(request) <= self.room

    def max_tokens(self, measured: int) -> int:
        """All that the prompt leaves, less a margin where the count is another tokenizer's."""
        left = self.window - measured
        margin = 0 if self.counter.exact else min(measured // 16, left // 4)
        return min(left - margin, self._settings.max_answer_tokens + self._settings.reasoning_tokens)

    def require(self, room: int) -> None:
        """Refuse a window whose prompts cannot have this many tokens, and name the smallest that would do."""
        if self.room < room:
            smallest = math.ceil(room / self._settings.prompt_share + 1e-6) + self._settings.reasoning_tokens
            detail = f"The window is {self.window} tokens, and the smallest that would do is {smallest}"
            raise VysolError(WINDOW_TOO_SMALL, detail, window=self.window, smallest=smallest)

    def cut(self, text: str, tokens: int, *, keep_end: bool = False) -> str:
        """Derived text, within `tokens` and marked if it had to be cut. Never give it a source's own text."""
        if self.count(text) <= tokens:
            return text
        kept = max(0, tokens - MARK_TOKENS)

        def part(length: int) -> str:
            return text[len(text) - length :] if keep_end else text[:length]

        length = max(0, bisect_right(range(min(len(text), 16 * kept) + 1), kept, key=lambda n: self.count(part(n))) - 1)
        mark = TRUNCATED.format(kept)
        return f"{mark} {part(length)}" if keep_end else f"{part(length)} {mark}"


@cache
def _schema(answer: type[BaseModel]) -> str:
    return json.dumps(_bounded(answer.model_json_schema(), ""))


def _bounded(node: Any, name: str) -> Any:
    """Small models run on without end unless strings and lists have a limit."""
    if isinstance(node, list):
        return [_bounded(item, name) for item in node]
    if not isinstance(node, dict):
        return node
    bounded = {key: _bounded(value, name if key in ("anyOf", "items") else key) for key, value in node.items()}
    if node.get("type") == "string":
        bounded["maxLength"] = _LONGEST_STRING.get(name, _LONGEST_OTHER_STRING)
    elif node.get("type") == "array":
        bounded["maxItems"] = _LONGEST_LIST
    return bounded
