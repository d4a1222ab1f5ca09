"""Finding out which server this is, and what it serves."""

from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, Literal

from vysol_assets.errors import VysolError
from vysol_assets.models.llm import problems
from vysol_assets.models.llm.transport import Transport
from vysol_assets.settings.llm import OPENAI_URL, LlmSettings

_AUTOMATIC_SLOTS = 4  # llama.cpp does not say whether its slots share their cache; those that it chooses itself do
_OLLAMAS_LEAST, _WANTED_WINDOW = 4096, 16_384


@dataclass(frozen=True, slots=True)
class Server:
    kind: Literal["llama.cpp", "vllm", "ollama", "lm-studio", "other"] = "other"
    window: int | None = None  # the one that it serves, never the most that the model could take
    slots: int | None = None  # how many requests it works on at once
    weights: str | None = None  # what it runs under the model's name
    is_window_shared: bool = False  # among the requests under way
    is_window_asked: bool = False  # each request must ask for it, or get a smaller one


def discover(transport: Transport, settings: LlmSettings) -> tuple[Server, int]:
    """The server, and the window to keep to."""
    server = Server() if settings.base_url == OPENAI_URL else _identify(transport, settings)
    if windows := [window for window in (settings.context_window, server.window) if window]:
        return server, min(windows)
    if 401 in transport.probed:
        raise VysolError(problems.KEY_REFUSED)
    if (best := min(transport.probed, default=0)) >= 500:  # a proxy with nothing behind it
        raise VysolError(problems.UNAVAILABLE, f"HTTP {best}", status=best)
    raise VysolError(problems.WINDOW_UNKNOWN, "It lists no models either, so check its address" * (best >= 300))


def _identify(transport: Transport, settings: LlmSettings) -> Server:
    model = settings.model or ""
    listed = _entries(transport.probe("models").get("data"))
    served = _entry(listed, model)
    if window := _number(served.get("max_model_len")):
        return Server("vllm", window, weights=served.get("root"))
    if not served and listed and all(entry.get("owned_by") == "vllm" for entry in listed):
        raise VysolError(problems.UNKNOWN_MODEL)

    properties = transport.probe("props")
    defaults = properties.get("default_generation_settings")
    if window := _number(defaults.get("n_ctx") if isinstance(defaults, dict) else properties.get("n_ctx")):
        slots, file = _number(properties.get("total_slots")), PureWindowsPath(str(properties.get("model_path") or ""))
        about = listed[0].get("meta") if listed else None
        weights = file.name and f"{file.name} {about.get('size') if isinstance(about, dict) else ''}"
        return Server("llama.cpp", window, slots, weights, is_window_shared=slots == _AUTOMATIC_SLOTS)

    if isinstance(running := transport.probe("api/ps").get("models"), list):
        return _ollama(transport, model, _entry(_entries(running), model), settings.context_window)

    loaded = _entry(_entries(transport.probe("api/v0/models").get("data")), model)
    if window := _number(loaded.get("loaded_context_length")):
        return Server("lm-studio", window, slots=2, weights=loaded.get("quantization"))
    return Server()


def _ollama(transport: Transport, model: str, running: dict[str, Any], setting: int | None) -> Server:
    """A loaded model has the window that its last client asked for, and a request that names none loses it."""

    def load(**options: int) -> dict[str, Any]:
        transport.probe("api/generate", {"model": model, "stream": False, "options": options})  # no prompt, no call
        if transport.probed[-1] == 404:
            raise VysolError(problems.UNKNOWN_MODEL)
        return _entry(_entries(transport.probe("api/ps").get("models")), model)

    def window(entry: dict[str, Any]) -> int:
        return _number(entry.get("context_length")) or 0

    wanted, usual = setting or _WANTED_WINDOW, {}
    if window(running) != wanted:
        running = usual = load()
        if 0 < window(usual) < (setting or _OLLAMAS_LEAST + 1):
            running = max(usual, load(num_ctx=wanted), key=window)  # the model or the memory may allow less
        elif not usual and transport.probed[-2] >= 500:
            raise VysolError(problems.UNAVAILABLE, "Ollama could not load the model", status=transport.probed[-2])
    return Server("ollama", window(running), 2, running.get("digest"), is_window_asked=running is not usual)


def _entries(listing: object) -> list[dict[str, Any]]:
    return [entry for entry in listing if isinstance(entry, dict)] if isinstance(listing, list) else []


def _entry(entries: list[dict[str, Any]], model: str) -> dict[str, Any]:
    names = (model.lower(), f"{model.lower()}:latest")
    return next((each for each in entries if str(each.get("id") or each.get("name")).lower() in names), {})


def _number(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
