"""A chat completion by Ollama's own route. Its OpenAI-compatible one cannot ask for a window."""

from collections.abc import Callable, Mapping
from typing import Any

from vysol_assets.models.llm.transport import Transport

_NOT_OPTIONS = ("model", "messages", "keep_alive", "think")


def chat(transport: Transport, body: Mapping[str, Any], window: int, on_send: Callable[[], None]) -> dict[str, Any]:
    """Takes and gives what OpenAI's route does."""
    options = dict(body)
    own = {name: options.pop(name) for name in _NOT_OPTIONS if name in options}
    own["format"] = options.pop("response_format")["json_schema"]["schema"]
    if effort := options.pop("reasoning_effort", None):
        own.setdefault("think", effort != "none" and effort)
    options["num_predict"] = options.pop("max_tokens")
    own |= {"options": options | {"num_ctx": window}, "stream": False, "truncate": False, "shift": False}
    reply = transport.call("api/chat", own, on_send, own=True)
    return {
        "choices": [{"message": reply.get("message"), "finish_reason": reply.get("done_reason")}],
        "usage": {"prompt_tokens": reply.get("prompt_eval_count"), "completion_tokens": reply.get("eval_count")},
    }
