"""What a command spends on model servers, and the limit on it. Calls for embeddings count towards it too."""

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from vysol_assets.models.llm import problems
from vysol_assets.settings.llm import ServerSettings

USAGE = (
    *("llm_calls", "llm_cache_hits", "llm_prompt_tokens", "llm_answer_tokens", "llm_context_truncations"),
    *("embedding_calls", "embedding_tokens"),
)


def calls_in(usage: Mapping[str, float]) -> int:
    return int(usage.get("llm_calls", 0) + usage.get("embedding_calls", 0))


class Meter:
    """Safe to share between threads. The limit is that of `settings`, less what was `spent` before."""

    def __init__(self, settings: ServerSettings, spent: int = 0) -> None:
        self.settings, self._spent = settings, spent
        self.stopped = False  # whether the limit has held a call back
        self._usage: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def is_limited(self) -> bool:
        return self.settings.max_calls is not None

    def calls_left(self) -> float:
        limit = self.settings.max_calls
        return float("inf") if limit is None else limit - self._spent - calls_in(self._usage)

    def count_call(self, kind: Literal["llm", "embedding"]) -> None:
        """Call it just before a request is sent."""
        with self._lock:
            if self.calls_left() <= 0:
                self.stopped = True
                raise problems.CallLimit(problems.CALL_LIMIT)
            self._usage[f"{kind}_calls"] += 1

    def reset(self) -> None:
        with self._lock:
            self._usage.clear()
            self.stopped = False

    def tally(self, **counts: int) -> None:
        with self._lock:
            self._usage.update(counts)

    def usage(self) -> dict[str, float]:
        with self._lock:
            usage: dict[str, float] = {name: int(self._usage[name]) for name in USAGE}
        cost = self.settings.cost(*(int(usage[f"{kind}_tokens"]) for kind in ("llm_prompt", "llm_answer", "embedding")))
        return usage if cost is None else usage | {"llm_cost": cost}
