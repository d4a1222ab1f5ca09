"""All that VySol takes from the environment. A variable that is empty counts as unset."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_origin

from pydantic import Json, TypeAdapter, ValidationError

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.settings.llm import ServerSettings


def _variable(name: str) -> Any:
    return field(default_factory=lambda: os.environ.get(name) or None, repr=False)


@dataclass(frozen=True, slots=True)
class Environment:
    home: str | None = _variable("VYSOL_HOME")
    catalog_url: str | None = _variable("VYSOL_CATALOG_URL")
    graph_url: str | None = _variable("VYSOL_GRAPH_URL")
    broker_url: str | None = _variable("VYSOL_BROKER_URL")
    dagster_url: str | None = _variable("VYSOL_DAGSTER_URL")
    webhook_url: str | None = _variable("VYSOL_WEBHOOK_URL")
    model_dir: str | None = _variable("VYSOL_MODEL_DIR")
    model_cache: str | None = _variable("VYSOL_MODEL_CACHE")
    debug: str | None = _variable("VYSOL_DEBUG")
    dagster_home: str | None = _variable("DAGSTER_HOME")


def server_variables() -> dict[str, Any]:
    """The model server's settings that a variable VYSOL_LLM_<NAME> gives."""
    variables, given = {name.upper(): value.strip() for name, value in os.environ.items()}, {}
    for name in ServerSettings.model_fields:
        if value := variables.get(variable := f"VYSOL_LLM_{name.upper()}"):
            try:
                given[name] = _reader(name).validate_python(value)
            except ValidationError as error:  # its own message quotes the value, which may be a key
                raise VysolError(BAD_SETTING, f"{variable}: {error.errors(include_input=False)[0]['msg']}") from None
    return given


@cache
def _reader(name: str) -> TypeAdapter[Any]:
    kind: Any = ServerSettings.model_fields[name].annotation
    return TypeAdapter(Json[kind] if get_origin(kind) is dict else kind)
