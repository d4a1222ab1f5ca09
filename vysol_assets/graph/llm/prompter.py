"""What stands between Graphiti and the model for one episode: it fits each prompt, and notes what was decided."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from graphiti_core.llm_client.client import LLMClient
from graphiti_core.llm_client.llm_runtime import LLMRuntime
from graphiti_core.prompts.lib import default_chat_prompt_library

from vysol_assets.graph.llm import prompts
from vysol_assets.graph.llm.fitting import Fitter
from vysol_assets.graph.llm.prompts import Context
from vysol_assets.llm.cache import Asker
from vysol_assets.llm.client import Answer, Llm
from vysol_assets.llm.threads import in_background


@dataclass(slots=True)
class Notes:
    """What `add_episode` does not return, and an undoing needs."""

    names: list[str] = field(default_factory=list)  # of entities, as this episode has them
    aliases: dict[str, str] = field(default_factory=dict)  # from an entity's name in the graph to its name here
    relations: dict[str, str] = field(default_factory=dict)  # of each fact, as worded here
    wordings: dict[str, str] = field(default_factory=dict)  # from a fact in the graph to its wording here
    conflicts: set[frozenset[str]] = field(default_factory=set)  # pairs of facts that contradict each other
    fault: Exception | None = None  # the first; Graphiti swallows some


class _NoClient(LLMClient):
    """Graphiti insists on a client, though a runtime takes every prompt."""

    async def _generate_response(self, *_: Any, **__: Any) -> Answer:
        raise RuntimeError("a prompt went round the budget")


class Prompter(LLMRuntime):
    def __init__(self, llm: Llm, fitter: Fitter, asker: Asker) -> None:
        self.library, self.notes = default_chat_prompt_library, Notes()
        self._llm, self._fitter, self._asker = llm, fitter, asker
        self._client = _NoClient(None)

    @property
    def client(self) -> LLMClient:
        return self._client

    def set_tracer(self, tracer: object) -> None:
        """Nothing is traced."""

    async def complete(self, prompt_name: str, context: Context, **_: Any) -> Answer:
        try:
            parts = await _apart(lambda: self._fitter.divide(prompt_name, context))
            answers = await asyncio.gather(*(self._ask(prompt_name, part) for part in parts))
        except Exception as error:
            self.notes.fault = self.notes.fault or error
            raise
        answer = (
            {key: [item for each in answers for item in each[key]] for key in answers[0]} if parts[1:] else answers[0]
        )
        self._note(prompt_name, context, answer)
        return answer

    async def _ask(self, name: str, context: Context) -> Answer:
        if name != prompts.SAME_NODES:
            asker = replace(self._asker, derived=name == prompts.SUMMARIES)
            return await _apart(lambda: self._llm.ask(self._fitter.fit(name, context), asker))
        # The prompt numbers its entities from 0.
        nodes = context["extracted_nodes"]
        own = context | {"extracted_nodes": [node | {"id": number} for number, node in enumerate(nodes)]}
        answer = await _apart(lambda: self._llm.ask(self._fitter.fit(name, own), self._asker, _without_names))
        valid = [each for each in answer["entity_resolutions"] if 0 <= each["id"] < len(nodes)]
        return {"entity_resolutions": [each | {"id": nodes[each["id"]]["id"]} for each in valid]}

    def _note(self, name: str, context: Context, answer: Answer) -> None:
        notes = self.notes
        if name in (prompts.NODES_OF_TEXT, prompts.NODES_OF_MESSAGES):
            notes.names += [entity["name"] for entity in answer["extracted_entities"]]
        elif name == prompts.EDGES:
            for edge in answer["edges"]:
                notes.names += [edge["source_entity_name"].strip(), edge["target_entity_name"].strip()]
                notes.relations[edge["fact"]] = edge["relation_type"]
        elif name == prompts.SAME_NODES:
            known = {node["candidate_id"]: node["name"] for node in context["existing_nodes"]}
            for each in answer["entity_resolutions"]:
                if each["duplicate_candidate_id"] in known:
                    own = context["extracted_nodes"][each["id"]]["name"]
                    notes.aliases.setdefault(known[each["duplicate_candidate_id"]], own)
        elif name == prompts.SAME_EDGES:
            alike = {edge["idx"]: edge["fact"] for edge in context["existing_edges"]}
            others = alike | {edge["idx"]: edge["fact"] for edge in context["edge_invalidation_candidates"]}
            fact = next((alike[index] for index in answer["duplicate_facts"] if index in alike), context["new_edge"])
            own = context["new_edge"]
            notes.wordings[fact] = min(own, notes.wordings.get(fact) or own)  # whichever answer comes first
            notes.conflicts |= {frozenset((fact, others[n])) for n in answer["contradicted_facts"] if n in others}


async def _apart[T](work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_background(work))


def _without_names(answer: Answer) -> Answer:
    """Graphiti does not use them, and they may be another source's."""
    return {"entity_resolutions": [each | {"name": ""} for each in answer["entity_resolutions"]]}
