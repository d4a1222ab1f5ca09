"""Putting a request in the form that this server takes."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from vysol_assets.models.llm.budget import Budget, Request
from vysol_assets.models.llm.problems import Unsupported
from vysol_assets.models.llm.server import Server
from vysol_assets.settings.llm import LlmSettings

_NEXT_FORMAT = {"json_schema": "json_object", "json_object": None}
_SCHEMA_UNSEEN = ("llama.cpp", "ollama")  # these make a grammar of `response_format`, and put none of it in the prompt


class Dialect:
    def __init__(self, server: Server, budget: Budget, settings: LlmSettings) -> None:
        self._server, self._budget = server, budget
        self._fields: dict[str, Any] = {"model": settings.model, "temperature": settings.temperature}
        if server.kind == "ollama" and not settings.reasoning_tokens:  # it thinks unasked, in the answer's room
            self._fields["reasoning_effort"] = "none"
        self._fields |= settings.extra_body
        self._limit, self._cap = "max_tokens", sys.maxsize
        self._format: str | None = "json_schema"

    def body(self, request: Request, measured: int) -> dict[str, Any]:
        body, kind = dict(self._fields), self._format
        user, left = f"{request.user}\n\nAnswer in JSON:\n{request.schema}", self._budget.max_tokens(measured)
        if kind:
            body["response_format"] = {"type": kind}
        if kind == "json_schema":
            # Gemini refuses long limits on lists, and does not say why. They are for small models on local servers.
            schema = request.answer.model_json_schema() if self._server.kind == "other" else json.loads(request.schema)
            body["response_format"][kind] = {"name": request.answer.__name__, "schema": schema}
            if self._server.kind not in _SCHEMA_UNSEEN:  # the model may get it twice, and the budget counts it once
                fewer = self._budget.max_tokens(measured + self._budget.count(request.schema))
                user, left = (user, fewer) if 2 * fewer >= left else (request.user, left)
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": user}]
        return body | {self._limit: min(left, self._cap), "messages": messages}

    def give_way(self, body: Mapping[str, Any], refusal: Unsupported) -> None:
        """Each change leaves its parameter out at last, or lowers it, so this cannot go on for ever."""
        match refusal.ids["parameter"]:
            case "response_format":
                self._format = self._format and _NEXT_FORMAT[body["response_format"]["type"]]
            case "max_tokens":
                self._limit = "max_completion_tokens"
            case "temperature":
                self._fields.pop("temperature", None)
            case "cap":
                self._cap = min(self._cap, int(refusal.ids["cap"]))
