"""The user's types, as the pydantic models that Graphiti and the model server take."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
)

from vysol_assets.settings.extraction import EntityType, ExtractionSettings

_VALUES: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool, "list": list[str]}
_CONFIG = ConfigDict(serialize_by_alias=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Ontology:
    """Graphiti is given the types without their attributes. It would read those off an entity's earlier values and
    another source's wording, and then `forget` could not tell which values must go."""

    def __init__(self, settings: ExtractionSettings) -> None:
        self.instructions = settings.instructions.strip()
        self.entity_types, self.edge_types = _bare(settings.entity_types), _bare(settings.edge_types)
        self.entity_attributes, self.edge_attributes = _asking(settings.entity_types), _asking(settings.edge_types)
        self.edge_type_map: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, edge in settings.edge_types.items():
            for source, target in edge.between:
                self.edge_type_map[source, target].append(name)


def _bare(types: Mapping[str, EntityType]) -> dict[str, type[BaseModel]]:
    return {name: create_model(name, __doc__=each.description) for name, each in types.items()}


def _asking(types: Mapping[str, EntityType]) -> dict[str, type[BaseModel]]:
    """The fields go by aliases, since pydantic has its own use for names such as `schema` and `copy`."""
    models = {}
    for name, each in types.items():
        fields: dict[str, Any] = {
            f"field_{alias}": (
                Annotated[_VALUES[attribute.type] | None, WrapValidator(_or_unknown)],
                Field(default=None, alias=alias, description=attribute.description or None),
            )
            for alias, attribute in each.attributes.items()
        }
        if fields:
            models[name] = create_model(name, __doc__=each.description, __config__=_CONFIG, **fields)
    return models


def _or_unknown(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """One value of the wrong type, or that the store cannot hold, does not fail its episode."""
    try:
        value = validate(value)
    except ValidationError:
        return None
    return None if value in ("", []) or (isinstance(value, int) and abs(value) >= 2**63) else value
