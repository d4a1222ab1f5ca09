"""What a command spends on model servers, and the limit on it. Calls for embeddings count towards it too."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Literal

from vysol_assets.llm import problems
from vysol_assets.settings.llm import ServerSettings
from vysol_assets.world import attempts, holds
from vysol_assets.world.attempts import Attempt
from vysol_assets.world.catalog import Catalog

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


@contextmanager
def metered(catalog: Catalog, world: str, max_calls: int | None, *, paid: bool) -> Iterator[Meter]:
    """One payer at a time for a world: two would each run ahead, and pay for the same calls."""
    meter = Meter(catalog.home.llm(max_calls))
    with catalog.lock(f"model:{world}") if paid else nullcontext(), _holding_the_rest(catalog, world, meter, paid):
        yield meter


@contextmanager
def metered_step(
    catalog: Catalog, attempt: Attempt, run: str, max_calls: int | None = None, *, paid: bool
) -> Iterator[Meter]:
    """The steps of one run share its limit, in whatever order and process, through the attempt's result `spent`."""
    with catalog.lock(f"model:{attempt.world}") if paid else nullcontext():
        before = attempts.read_attempt(catalog, attempt.key).results.get("spent", {})
        before = before if run and before.get("run") == run else {"limit": attempt.settings.max_llm_calls}
        limit = before["limit"] if max_calls is None else max_calls
        meter = Meter(catalog.home.llm(limit), calls_in(before))
        try:
            with _holding_the_rest(catalog, attempt.world, meter, paid):
                yield meter
        finally:
            if paid:
                spent = {name: round(before.get(name, 0) + amount, 6) for name, amount in meter.usage().items()}
                spent |= {"run": run, "limit": limit, "stopped": meter.stopped or before.get("stopped", False)}
                with catalog.write() as db:
                    attempts.add_result(db, attempt.key, "spent", spent)


@contextmanager
def _holding_the_rest(catalog: Catalog, world: str, meter: Meter, paid: bool) -> Iterator[None]:
    """What a limit or Ctrl-C leaves undone was held back on purpose. What a fault leaves was not."""
    interrupted = False
    try:
        yield
    except BaseException as error:
        interrupted = not isinstance(error, Exception)
        raise
    finally:
        if paid and (interrupted or meter.stopped):
            with suppress(Exception) if interrupted else nullcontext(), catalog.write() as db:
                holds.set_hold(db, world, holds.UNHELD, holds.WAITING)
