"""All that VySol takes from the environment. A variable that is empty counts as unset."""

from typing import Any

from pydantic import Field, ValidationError, create_model
from pydantic_settings import BaseSettings, SettingsConfigDict

from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.settings.llm import ServerSettings


def _variable(name: str) -> Any:
    return Field(default=None, validation_alias=name, repr=False)


class Environment(BaseSettings):
    model_config = SettingsConfigDict(frozen=True, case_sensitive=True, env_ignore_empty=True)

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


class _ServerVariables(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VYSOL_LLM_", env_ignore_empty=True, str_strip_whitespace=True, validate_default=False
    )


_TYPES: dict[str, Any] = {name: (field.annotation, None) for name, field in ServerSettings.model_fields.items()}
_Variables = create_model("_Variables", __base__=_ServerVariables, **_TYPES)


def server_variables() -> dict[str, Any]:
    """The model server's settings that a variable VYSOL_LLM_<NAME> gives."""
    try:
        given = _Variables().model_dump(exclude_unset=True)
    except ValidationError as error:  # its own message quotes the value, which may be a key
        fault = error.errors(include_input=False)[0]
        raise VysolError(BAD_SETTING, f"VYSOL_LLM_{str(fault['loc'][0]).upper()}: {fault['msg']}") from None
    return {name: value for name, value in given.items() if value != ""}
