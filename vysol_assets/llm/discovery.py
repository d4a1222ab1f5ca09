"""What a server says of itself. Only the window that it serves counts, never the most that the model could take."""

from dataclasses import dataclass
from typing import Any, Literal

from vysol_assets.llm.transport import Transport


@dataclass(frozen=True, slots=True)
class Server:
    kind: Literal["llama.cpp", "vllm", "ollama", "lm-studio", "other"] = "other"
    window: int | None = None
    slots: int | None = None  # how many requests it works on at once


def discover(transport: Transport, model: str) -> Server:
    served = _entry(transport.probe("models").get("data"), model, "id")
    if window := _number(served.get("max_model_len")):
        return Server("vllm", window)

    properties = transport.probe("props")
    defaults = properties.get("default_generation_settings")
    if window := _number(defaults.get("n_ctx") if isinstance(defaults, dict) else properties.get("n_ctx")):
        return Server("llama.cpp", window, _number(properties.get("total_slots")))

    running = transport.probe("api/ps").get("models")
    if isinstance(running, list):
        if not _entry(running, model, "name", "model"):
            transport.probe("api/generate", {"model": model, "stream": False})  # with no prompt, this only loads it
            running = transport.probe("api/ps").get("models")
        return Server("ollama", _number(_entry(running, model, "name", "model").get("context_length")), slots=2)

    loaded = _entry(transport.probe("api/v0/models").get("data"), model, "id")
    if window := _number(loaded.get("loaded_context_length")):
        return Server("lm-studio", window, slots=2)
    return Server()


def _entry(listing: object, model: str, *keys: str) -> dict[str, Any]:
    entries = [entry for entry in listing if isinstance(entry, dict)] if isinstance(listing, list) else []
    names = (model, f"{model}:latest")
    return next((entry for entry in entries if any(entry.get(key) in names for key in keys)), {})


def _number(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
