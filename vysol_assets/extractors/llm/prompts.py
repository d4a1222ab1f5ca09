"""Graphiti's prompts as requests, and how large each is before any text is put in."""

from functools import cache
from typing import Any

from graphiti_core.llm_client.client import get_extraction_language_instruction
from graphiti_core.prompts.lib import default_chat_prompt_library, get_prompt_builder, resolve_response_model

from vysol_assets.errors import VysolError
from vysol_assets.extractors.graphiti import default_entity_types
from vysol_assets.faults import UNEXPECTED
from vysol_assets.llm.budget import Request

type Context = dict[str, Any]

NODES_OF_TEXT = "extract_nodes.extract_text"
NODES_OF_MESSAGES = "extract_nodes.extract_message"
SAME_NODES = "dedupe_nodes.nodes"
EDGES = "extract_edges.edge"
SAME_EDGES = "dedupe_edges.resolve_edge"
TIMES = "extract_edges.extract_timestamps"
SUMMARIES = "extract_nodes.extract_summaries_batch"

BACKGROUND = (
    "The BACKGROUND says where the text stands in its source and what comes just before it. "
    "Use it to understand the text, and extract nothing from it.\n<BACKGROUND>\n{}\n</BACKGROUND>"
)

_TIME = "2000-01-01T00:00:00.000000+00:00"
_ENTITY = {"name": "", "entity_types": ["Entity"]}
_BLANK: Context = {
    "episode_content": "",
    "previous_episodes": [{"content": "", "timestamp": _TIME}],
    "custom_extraction_instructions": BACKGROUND,
    "entity_types": default_entity_types(),
    "reference_time": _TIME,
    "nodes": [_ENTITY],
    "extracted_nodes": [{"id": 0, **_ENTITY, "entity_type_description": "Default Entity Type"}],
    "existing_nodes": [{"candidate_id": 0, **_ENTITY, "summary": ""}],
    "entities": [{**_ENTITY, "summary": "", "attributes": {}}],
    "existing_edges": [],
    "edge_invalidation_candidates": [],
    "new_edge": "",
    "fact": "",
}


def render(name: str, context: Context) -> Request:
    system, user = get_prompt_builder(default_chat_prompt_library, name)(context).as_messages()
    answer = resolve_response_model(name)
    if answer is None:
        raise VysolError(UNEXPECTED, f"Graphiti's prompt {name} has no schema")
    return Request(system.content + get_extraction_language_instruction(), user.content, answer)


@cache
def blank(name: str) -> Request:
    """The prompt with one empty item in each list."""
    return render(name, _BLANK)


def fixed_wording() -> str:
    requests = map(blank, (NODES_OF_TEXT, NODES_OF_MESSAGES, SAME_NODES, EDGES, SAME_EDGES, TIMES, SUMMARIES))
    return " ".join(f"{request.system} {request.user} {request.schema}" for request in requests)
