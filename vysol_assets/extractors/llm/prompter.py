"""What stands between Graphiti and the model: it fits each prompt into the budget, and notes what was answered.

An episode's own text is never touched. What gives way, in order: previous episodes, oldest first; then candidates from
the graph, least alike first. A list of which every item needs an answer is divided over several requests.
"""

import asyncio
import json
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from graphiti_core.llm_client.client import LLMClient
from graphiti_core.llm_client.llm_runtime import LLMRuntime
from graphiti_core.prompts.lib import default_chat_prompt_library

from vysol_assets.extractors.llm import prompts
from vysol_assets.extractors.llm.prompts import Context, render
from vysol_assets.models.llm.budget import MARK_TOKENS, TRUNCATED, Budget, Request
from vysol_assets.models.llm.cache import Asker
from vysol_assets.models.llm.client import Llm
from vysol_assets.models.llm.completions import Answer
from vysol_assets.models.llm.threads import in_background, map_in_background

type Ranking = Callable[[Sequence[str], Sequence[str]], Sequence[int]]
"""From some names and the names of candidates, to the candidates' indices, likeliest first."""

_CUT_LISTS = {
    prompts.EDGES: {"nodes": "ENTITIES"},
    prompts.SAME_NODES: {"existing_nodes": "EXISTING ENTITIES"},
    prompts.SAME_EDGES: {"edge_invalidation_candidates": "CANDIDATES", "existing_edges": "EXISTING FACTS"},
}
_CUT_TEXTS = {prompts.SAME_EDGES: "new_edge", prompts.TIMES: "fact", prompts.EDGE_ATTRIBUTES: "fact"}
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
            context[_CUT_TEXTS[name]] = self._cut(
                context[_CUT_TEXTS[name]], int(self._budget.room * prompts.FACT_SHARE)
            )
        if name == prompts.NODE_ATTRIBUTES:
            context["node"] = self._shortened(context["node"], 0)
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


class _NoClient(LLMClient):
    """Graphiti insists on a client, though a runtime takes every prompt."""

    async def _generate_response(self, *_: Any, **__: Any) -> Answer:
        raise RuntimeError("a prompt went round the budget")


class Prompter(LLMRuntime):
    def __init__(self, llm: Llm, fitter: Fitter, asker: Asker) -> None:
        self.library = default_chat_prompt_library
        self.undated: dict[str, datetime] = {}  # the facts that have no date yet, and their episode's time
        self.wordings: dict[str, str] = {}  # from a fact in the graph to its wording here
        self.conflicts: set[frozenset[str]] = set()  # pairs of facts that contradict each other
        self.fault: Exception | None = None  # the first; Graphiti swallows some
        self._llm, self._fitter, self._asker = llm, fitter, asker
        self._client = _NoClient(None)

    @property
    def client(self) -> LLMClient:
        return self._client

    def set_tracer(self, tracer: object) -> None:
        """Nothing is traced."""

    async def complete(self, prompt_name: str, context: Context, **_: Any) -> Answer:
        context = _with_labels_sorted(context)
        if prompt_name == prompts.SAME_EDGES and not context["existing_edges"]:
            self._ask_for_dates(context["new_edge"])
        try:
            answer = await asyncio.wrap_future(in_background(partial(self._answer, prompt_name, context)))
        except Exception as error:
            self.fault = self.fault or error
            raise
        if prompt_name == prompts.SAME_EDGES:
            self._note(context, answer)
        return answer

    def _ask_for_dates(self, fact: str) -> None:
        """Graphiti asks once it knows that a fact is new. With none between its entities, that is known already."""
        if time := self.undated.get(fact):
            in_background(partial(self._answer, prompts.TIMES, {"fact": fact, "reference_time": time.isoformat()}))

    def _answer(self, name: str, context: Context) -> Answer:
        parts = self._fitter.divide(name, context)
        if not parts[1:]:
            return self._answer_part(name, parts[0])
        answers = list(map_in_background(partial(self._answer_part, name), parts, len(parts)))
        return {key: [item for each in answers for item in each[key]] for key in answers[0]}

    def _answer_part(self, name: str, context: Context) -> Answer:
        if name != prompts.SAME_NODES:
            asker = replace(self._asker, derived=name == prompts.SUMMARIES)
            return self._llm.ask(self._fitter.fit(name, context), asker)
        # The prompt numbers its entities from 0.
        nodes = context["extracted_nodes"]
        own = context | {"extracted_nodes": [node | {"id": number} for number, node in enumerate(nodes)]}
        answer = self._llm.ask(self._fitter.fit(name, own), self._asker, _without_names)
        valid = [each for each in answer["entity_resolutions"] if 0 <= each["id"] < len(nodes)]
        return {"entity_resolutions": [each | {"id": nodes[each["id"]]["id"]} for each in valid]}

    def _note(self, context: Context, answer: Answer) -> None:
        own, alike = context["new_edge"], {edge["idx"]: edge["fact"] for edge in context["existing_edges"]}
        others = alike | {edge["idx"]: edge["fact"] for edge in context["edge_invalidation_candidates"]}
        fact = next((alike[index] for index in answer["duplicate_facts"] if index in alike), own)
        self.wordings[fact] = min(own, self.wordings.get(fact) or own)  # whichever answer comes first
        self.conflicts |= {frozenset((fact, others[n])) for n in answer["contradicted_facts"] if n in others}


def _without_names(answer: Answer) -> Answer:
    """Graphiti does not use them, and they may be another source's."""
    return {"entity_resolutions": [each | {"name": ""} for each in answer["entity_resolutions"]]}


def _with_labels_sorted(context: Context) -> Context:
    """Graphiti takes them from a set, whose order differs between processes: each would pay for the same request."""

    def ordered(node: Context) -> Context:
        return node | {key: sorted(node[key]) for key in ("entity_type", "entity_types") if key in node}

    lists = ("nodes", "extracted_nodes", "existing_nodes", "entities")
    return context | {key: list(map(ordered, context[key])) for key in lists if key in context}
