"""How much a request may hold, and how much it does: by the server's tokenizer, tiktoken or an upper bound.

Where tiktoken counts for another model's tokenizer, the answer's share of the window absorbs the difference.
"""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from pydantic import BaseModel

from vysol_assets.errors import VysolError
from vysol_assets.models.llm.problems import REJECTED, WINDOW_TOO_SMALL
from vysol_assets.models.llm.server import Server
from vysol_assets.models.llm.transport import Transport
from vysol_assets.settings.llm import LlmSettings
from vysol_assets.settings.world import DEFAULT_TOKENIZER
from vysol_assets.splitting import load_counter

BOUND = "bound"
_FRAMING = 32  # chat templates put about a dozen tokens around two messages; some add a date
_WORD = re.compile(r" ?[A-Za-z]+")
_PIECE = re.compile(r"[^\s\w]?\w+|[^\s\w]+")


TRUNCATED = "[...truncated at {} tokens...]"
MARK_TOKENS = 48  # enough for the mark and a label, even at a token a byte

_LONGEST_STRING = {"fact": 1000, "summary": 1500}
_LONGEST_OTHER_STRING = 200
_LONGEST_LIST = 200
_SCHEMA_FRAMING = 24


@dataclass(frozen=True, slots=True)
class Counter:
    name: str
    count: Callable[[str], int]
    exact: bool = False  # it is the model's own
    framing: int = _FRAMING  # what the chat template adds to a request

    def least(self, texts: Sequence[str]) -> int:
        """Fewer prompt tokens than this, no server that read all of the texts could report."""
        if self.exact:
            return int(0.95 * sum(map(self.count, texts)))
        # No tokenizer in use has tokens that span words, or that average much over four characters in a prompt.
        return int(min(0.9 * sum(len(_PIECE.findall(text)) for text in texts), sum(map(len, texts)) / 4.8))


def choose_counter(transport: Transport, server: Server, settings: LlmSettings, fixed_wording: str) -> Counter:
    """`fixed_wording` is the prompts' own text, which the upper bound knows to be ordinary English."""
    name = settings.tokenizer
    if name is None and (own := _servers_own(transport, server, settings.model or "")):
        return own
    if name != BOUND:
        try:
            return Counter(name or DEFAULT_TOKENIZER, _remembering(load_counter(name or DEFAULT_TOKENIZER)))
        except VysolError:
            if name is not None:
                raise
    known = frozenset(word.strip() for word in _WORD.findall(fixed_wording))
    return Counter(BOUND, _remembering(partial(upper_bound, known=known)))


def upper_bound(text: str, known: frozenset[str]) -> int:
    """A token for each byte, which no tokenizer exceeds; but for each five letters of a word that is known."""
    total = len(text.encode("utf-8", "surrogatepass"))
    for word in _WORD.findall(text):
        if (bare := word.lstrip()) in known:
            total -= len(word) - 1 - len(bare) // (2 if bare.isupper() else 5)
    return total


def _remembering(count: Callable[[str], int]) -> Callable[[str], int]:
    return lru_cache(maxsize=128)(count)


def _servers_own(transport: Transport, server: Server, model: str) -> Counter | None:
    if server.kind not in ("llama.cpp", "vllm"):
        return None
    field, special = ("content", "add_special") if server.kind == "llama.cpp" else ("prompt", "add_special_tokens")

    def count(text: str) -> int:
        tokens = transport.utility("tokenize", {"model": model, field: text, special: False}).get("tokens")
        if not isinstance(tokens, list):
            raise VysolError(REJECTED, "Its tokenizer gave no tokens")
        return len(tokens)

    if not transport.probe("tokenize", {"model": model, field: "a"}).get("tokens"):
        return None
    blank = {"model": model, "messages": [{"role": "system", "content": "a"}, {"role": "user", "content": "a"}]}
    if server.kind == "vllm":
        framing = len(transport.probe("tokenize", blank).get("tokens") or ())
    else:
        framing = count(str(transport.probe("apply-template", blank).get("prompt", "")))
    # A few more for a start token, and for text that is cut differently where it meets the template.
    return Counter("server", _remembering(count), exact=True, framing=framing + 4 if framing else _FRAMING)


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
        bounded.setdefault("maxLength", _LONGEST_STRING.get(name, _LONGEST_OTHER_STRING))
    elif node.get("type") == "array":
        bounded.setdefault("maxItems", _LONGEST_LIST)
    return bounded
