"""Fitting a prompt into the budget before it is sent. An episode's own text is never touched.

What gives way, in order: previous episodes, oldest first; then candidates from the graph, least alike first. A list
of which every item needs an answer is divided over several requests.
"""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from vysol_assets.graph.llm import prompts
from vysol_assets.graph.llm.prompts import Context, render
from vysol_assets.llm.budget import MARK_TOKENS, TRUNCATED, Budget, Request

type Ranking = Callable[[Sequence[str], Sequence[str]], Sequence[int]]
"""From some names and the names of candidates, to the candidates' indices, likeliest first."""

_CUT_LISTS = {
    prompts.EDGES: {"nodes": "ENTITIES"},
    prompts.SAME_NODES: {"existing_nodes": "EXISTING ENTITIES"},
    prompts.SAME_EDGES: {"edge_invalidation_candidates": "CANDIDATES", "existing_edges": "EXISTING FACTS"},
}
_CUT_TEXTS = {prompts.SAME_EDGES: "new_edge", prompts.TIMES: "fact"}
# The list, and the tokens that the answer takes for each item.
_DIVIDED_LISTS = {prompts.SAME_NODES: ("extracted_nodes", 40), prompts.SUMMARIES: ("entities", 300)}
_LONGEST_NAME = 80


class Fitter:
    def __init__(self, budget: Budget, rank: Ranking, on_cut: Callable[[], None]) -> None:
        self._budget, self._rank, self._on_cut = budget, rank, on_cut

    def divide(self, name: str, context: Context) -> list[Context]:
        if name not in _DIVIDED_LISTS:
            return [context]
        key, answer_tokens = _DIVIDED_LISTS[name]
        bare: Context = context | {key: [], "previous_episodes": [], "existing_nodes": []}
        space = self._budget.room - self._budget.measure(render(name, bare)) - 2 * MARK_TOKENS
        if name == prompts.SAME_NODES:
            space //= 3  # the rest is for the candidates
        items = [self._shortened(item, space) for item in context[key]]
        batches = self._batches(items, space, most=max(1, self._budget.answer_room // answer_tokens))
        return [context | {key: batch} for batch in batches]

    def fit(self, name: str, context: Context) -> Request:
        previous = [] if name == prompts.NODES_OF_TEXT else context.get("previous_episodes", [])
        context = context | {"previous_episodes": []}
        if name in _CUT_TEXTS:
            context[_CUT_TEXTS[name]] = self._cut(context[_CUT_TEXTS[name]], self._budget.room // 4)
        request = render(name, context)
        left = self._budget.room - self._budget.measure(request)
        if left < 0:
            return self._with_lists_cut(name, context)
        count = 0
        while count < len(previous) and (left := left - self._cost(previous[-1 - count])) >= 0:
            count += 1
        for kept in range(count, 0, -1):  # counts do not add up exactly
            if self._budget.fits(fuller := render(name, context | {"previous_episodes": previous[-kept:]})):
                return fuller
        return request

    def _with_lists_cut(self, name: str, context: Context) -> Request:
        if name == prompts.SAME_NODES:
            names = [[node["name"] for node in context[key]] for key in ("extracted_nodes", "existing_nodes")]
            context["existing_nodes"] = [context["existing_nodes"][index] for index in self._rank(*names)]
        request, notes = render(name, context), ""
        for key in _CUT_LISTS.get(name, ()):
            if context[key] and not self._budget.fits(request):
                keeping = partial(self._keeping, name, context, key, notes)
                overflows = partial(self._overflows, keeping)
                count = max(0, bisect_right(range(len(context[key])), False, key=overflows) - 1)
                request, notes = keeping(count)
                context = context | {key: context[key][:count]}
                self._on_cut()
        return request

    def _keeping(self, name: str, context: Context, key: str, notes: str, count: int) -> tuple[Request, str]:
        """The mark stands after the prompt, where the model cannot take it for an item of the list."""
        kept = context[key][:count]
        notes += f"\n{_CUT_LISTS[name][key]}: {TRUNCATED.format(self._cost(kept))}"
        request = render(name, context | {key: kept})
        return replace(request, user=request.user + notes), notes

    def _overflows(self, keeping: Callable[[int], tuple[Request, str]], count: int) -> bool:
        return not self._budget.fits(keeping(count)[0])

    def _shortened(self, item: dict[str, Any], space: int) -> dict[str, Any]:
        item = item | {"name": self._cut(item["name"], _LONGEST_NAME)}
        if "summary" in item and self._cost(item) > space:
            summary = item["summary"]
            escapes = len(json.dumps(summary, ensure_ascii=False)) - len(summary)
            item["summary"] = self._cut(summary, space - self._cost(item | {"summary": ""}) - 2 * escapes)
        return item

    def _batches(self, items: Sequence[Any], space: int, most: int) -> Iterator[list[Any]]:
        batch: list[Any] = []
        used = 0
        for item in items:
            cost = self._cost(item)
            if batch and (used + cost > space or len(batch) == most):
                yield batch
                batch, used = [], 0
            batch.append(item)
            used += cost
        yield batch

    def _cut(self, text: str, tokens: int) -> str:
        if len(text.encode()) <= tokens:
            return text
        cut = self._budget.cut(text, tokens)
        if cut != text:
            self._on_cut()
        return cut

    def _cost(self, item: object) -> int:
        return self._budget.count(json.dumps(item, ensure_ascii=False)) + 2
