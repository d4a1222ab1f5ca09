"""Counting tokens: with the server's own tokenizer, else with tiktoken, else by an upper bound."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from vysol_assets.errors import VysolError
from vysol_assets.llm.discovery import Server
from vysol_assets.llm.problems import REJECTED
from vysol_assets.llm.transport import Transport
from vysol_assets.settings.llm import LlmSettings
from vysol_assets.settings.world import DEFAULT_TOKENIZER
from vysol_assets.splitting import load_counter

BOUND = "bound"
_FRAMING = 32  # chat templates put about a dozen tokens around two messages; some add a date
_WORD = re.compile(r" ?[A-Za-z]+")
_PIECE = re.compile(r"[^\s\w]?\w+|[^\s\w]+")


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
