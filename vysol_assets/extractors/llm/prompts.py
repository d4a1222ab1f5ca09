"""Graphiti's prompts as requests, and so how large an episode may be and what it is likely to cost."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from graphiti_core.llm_client.client import get_extraction_language_instruction
from graphiti_core.prompts.lib import default_chat_prompt_library, get_prompt_builder, resolve_response_model
from pydantic import BaseModel

from vysol_assets.errors import UNEXPECTED, VysolError
from vysol_assets.extractors.graphiti import entity_types_in_prompts
from vysol_assets.extractors.llm.ontology import Ontology
from vysol_assets.models.llm.budget import Budget, Request
from vysol_assets.registry.contents import Content
from vysol_assets.settings.extraction import ExtractionSettings

type Context = dict[str, Any]

NODES_OF_TEXT = "extract_nodes.extract_text"
NODES_OF_MESSAGES = "extract_nodes.extract_message"
SAME_NODES = "dedupe_nodes.nodes"
EDGES = "extract_edges.edge"
SAME_EDGES = "dedupe_edges.resolve_edge"
TIMES = "extract_edges.extract_timestamps"
SUMMARIES = "extract_nodes.extract_summaries_batch"
NODE_ATTRIBUTES = "extract_nodes.extract_attributes"
EDGE_ATTRIBUTES = "extract_edges.extract_attributes"

BACKGROUND = (
    "The BACKGROUND says where the text stands in its source and what comes just before it. "
    "Use it to understand the text, and extract nothing from it.\n<BACKGROUND>\n{}\n</BACKGROUND>"
)

_TIME = "2000-01-01T00:00:00.000000+00:00"
_ENTITY = {"name": "", "entity_types": ["Entity"]}


PREVIOUS_EPISODES = 10  # Graphiti's own window

FACT_SHARE = 0.25  # the most of a prompt that one fact may take

_SMALLEST_EPISODE = 200  # tokens
_LIST_TOKENS, _LIST_SHARE = 160, 0.2  # kept free for an episode's entities: so many, and so much of its own size
_LEAST_BACKGROUND = 64
_TOKENS_A_FACT = 125  # of an episode's text; this and the next three are for estimates only
_ANSWER_TOKENS_A_FACT = 160
_CANDIDATE_TOKENS = 500
_SHARE_WITH_SUMMARIES = 0.5


def render(name: str, context: Context) -> Request:
    """The schema of attributes is not Graphiti's, and comes as the context's `answer`."""
    system, user = get_prompt_builder(default_chat_prompt_library, name)(context).as_messages()
    answer: type[BaseModel] | None = context.get("answer") or resolve_response_model(name)
    if answer is None:
        raise VysolError(UNEXPECTED, f"Graphiti's prompt {name} has no schema")
    return Request(system.content + get_extraction_language_instruction(), user.content, answer)


def blanks(ontology: Ontology) -> dict[str, list[Request]]:
    """Each prompt with one empty item in each list. Those for attributes have a form for each type."""
    descriptions = [model.__doc__ or "" for model in ontology.entity_types.values()]
    description = max(descriptions, key=len, default="Default Entity Type")
    context: Context = dict.fromkeys(("episode_content", "new_edge", "fact"), "") | {
        "previous_episodes": [{"content": "", "timestamp": _TIME}],
        "custom_extraction_instructions": _joined(ontology.instructions, BACKGROUND),
        "entity_types": entity_types_in_prompts(ontology.entity_types),
        "edge_types": [
            {
                "fact_type_name": name,
                "fact_type_signatures": [pair for pair, names in ontology.edge_type_map.items() if name in names],
                "fact_type_description": model.__doc__,
            }
            for name, model in ontology.edge_types.items()
        ],
        "reference_time": _TIME,
        "node": _ENTITY,
        "nodes": [_ENTITY],
        "extracted_nodes": [{"id": 0, **_ENTITY, "entity_type_description": description}],
        "existing_nodes": [{"candidate_id": 0, **_ENTITY, "summary": ""}],
        "entities": [{**_ENTITY, "summary": "", "attributes": {}}],
        "existing_edges": [],
        "edge_invalidation_candidates": [],
        "existing_attributes": {},
    }
    names = (NODES_OF_TEXT, NODES_OF_MESSAGES, SAME_NODES, EDGES, SAME_EDGES, TIMES, SUMMARIES)
    typed = {NODE_ATTRIBUTES: ontology.entity_attributes, EDGE_ATTRIBUTES: ontology.edge_attributes}
    return {name: [render(name, context)] for name in names} | {
        name: [render(name, context | {"answer": model}) for model in models.values()] for name, models in typed.items()
    }


def fixed_wording() -> str:
    """Graphiti's own, without the user's."""
    requests = (request for forms in blanks(Ontology(ExtractionSettings())).values() for request in forms)
    return " ".join(f"{request.system} {request.user} {request.schema}" for request in requests)


class Sizing:
    """Refuses a window that leaves no room for an episode."""

    def __init__(self, budget: Budget, ontology: Ontology) -> None:
        self._budget, self._ontology = budget, ontology
        self._blank = blank = {
            name: max(map(budget.measure, each), default=0) for name, each in blanks(ontology).items()
        }
        self._fixed = {
            conversation: max(blank[name] for name in (_nodes_prompt(conversation), EDGES, SAME_NODES, NODE_ATTRIBUTES))
            for conversation in (False, True)
        }
        budget.require(int(blank[EDGE_ATTRIBUTES] / (1 - FACT_SHARE)) + 1)
        smallest = int(_SMALLEST_EPISODE * (1 + _LIST_SHARE)) + _LIST_TOKENS + _LEAST_BACKGROUND
        budget.require(max(self._fixed.values()) + smallest)
        self._background = max(_LEAST_BACKGROUND, (budget.room - max(self._fixed.values())) // 6)

    @property
    def label(self) -> str:
        """It changes with the room that is left for an episode."""
        ontology = self._ontology
        is_plain = not (ontology.instructions or ontology.entity_types or ontology.edge_types)
        return self._budget.label + ("" if is_plain else f" fixed={sum(self._blank.values())}")

    def fits(self, conversation: bool) -> Callable[[str], bool]:
        """Whether every prompt that holds a text has room for it whole."""
        budget = self._budget
        free = budget.room - _LIST_TOKENS - self._background
        quoting = max(self._blank[SUMMARIES], self._blank[NODE_ATTRIBUTES])

        def fits(text: str) -> bool:
            if len(text) > 16 * free:  # not worth counting
                return False
            tokens = budget.count(text) * (1 + _LIST_SHARE)
            # Some prompts are shorter, but hold the text as a JSON string.
            escapes = len(json.dumps(text, ensure_ascii=False)) - len(text)
            return tokens + max(self._fixed[conversation], quoting + 2 * escapes) <= free

        return fits

    def instructions(self, content: Content) -> tuple[str, bool]:
        """The user's, then the episode's context and overlap; and whether those had to be cut."""
        whole = _joined(content.context, content.overlap_text).strip()
        cut = whole
        if self._budget.count(whole) > self._background:
            share = self._background // 2 if content.overlap_text else self._background
            context = self._budget.cut(content.context, max(share, _LEAST_BACKGROUND) - 4)
            left = self._background - self._budget.count(context) - 4
            overlap = self._budget.cut(content.overlap_text, left, keep_end=True) if left > 56 else ""
            cut = f"{context}\n\n{overlap}".strip()
        return _joined(self._ontology.instructions, cut and BACKGROUND.format(cut)), cut != whole

    def estimate(self, contents: Sequence[Content]) -> Counter[str]:
        """For those of a source's episodes that are not loaded. The number of facts is a guess from their length."""
        sizes = [self._budget.count(content.text) for content in contents]
        calls = prompt = answer = 0.0
        for index, content in enumerate(contents):
            if content.episode.state == "loaded":
                continue
            size, previous = sizes[index], sum(sizes[max(0, index - PREVIOUS_EPISODES) : index])
            facts = max(1, size // _TOKENS_A_FACT)
            for name, share, more in (
                (_nodes_prompt(content.conversation), 1, size + previous * content.conversation),
                (EDGES, 1, size + previous),
                (SAME_NODES, 1, size + previous + _CANDIDATE_TOKENS),
                (SUMMARIES, _SHARE_WITH_SUMMARIES, size + previous + _CANDIDATE_TOKENS),
                (SAME_EDGES, facts, _CANDIDATE_TOKENS),
                (NODE_ATTRIBUTES, facts * bool(self._ontology.entity_attributes), size),
                (EDGE_ATTRIBUTES, facts * bool(self._ontology.edge_attributes), 0),
            ):
                calls += share
                prompt += share * min(self._budget.room, self._blank[name] + more)
            answer += facts * _ANSWER_TOKENS_A_FACT
        return Counter(calls=round(calls), prompt_tokens=round(prompt), answer_tokens=round(answer))


def _nodes_prompt(conversation: bool) -> str:
    return NODES_OF_MESSAGES if conversation else NODES_OF_TEXT


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
