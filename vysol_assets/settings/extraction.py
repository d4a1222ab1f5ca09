"""What the user tells the extractor `llm` to look for: Graphiti's entity types, edge types and instructions."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vysol_assets.settings.base import Settings
from vysol_assets.settings.corrections import GRAPHITIS_LABELS, KIND_PATTERN

ANY_ENTITY = "Entity"
# An attribute is a property of its node or edge, beside these.
_GRAPHITIS_PROPERTIES = re.compile(
    r"uuid|name|group_id|labels|summary|attributes|fact|episodes|(name|fact)_embedding|(source|target)_node_uuid"
    r"|(created|expired|valid|invalid)_at|reference_time|candidate_id|entity_types|vysol_.*"
)


def _type_name(name: str) -> str:
    if not re.fullmatch(KIND_PATTERN, name):
        raise ValueError("a type's name is a capital, then up to 39 ASCII letters, digits and '_'")
    if name in (*GRAPHITIS_LABELS, "Other"):
        raise ValueError("that name is taken")
    return name


def _attribute_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError("an attribute's name is a letter, then up to 39 ASCII letters, digits and '_'")
    if _GRAPHITIS_PROPERTIES.fullmatch(name):
        raise ValueError("Graphiti has a property of that name")
    return name


def _described(value: object) -> object:
    return {"description": value} if isinstance(value, str) else value


class Attribute(Settings):
    description: str = ""
    type: Literal["string", "integer", "number", "boolean", "list"] = "string"


class EntityType(Settings):
    description: str = Field(min_length=1)
    attributes: dict[
        Annotated[str, AfterValidator(_attribute_name)], Annotated[Attribute, BeforeValidator(_described)]
    ] = {}  # noqa: RUF012 - pydantic copies defaults


class EdgeType(EntityType):
    between: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field(
        default=[[ANY_ENTITY, ANY_ENTITY]], min_length=1
    )


type _TypeName = Annotated[str, AfterValidator(_type_name)]


class ExtractionSettings(Settings):
    instructions: str = Field(default="", description="Added to the prompts that find entities and facts.")
    entity_types: dict[_TypeName, Annotated[EntityType, BeforeValidator(_described)]] = Field(
        default={}, description="Kinds of entity, by name."
    )
    edge_types: dict[_TypeName, Annotated[EdgeType, BeforeValidator(_described)]] = Field(
        default={}, description="Relations, by name."
    )

    @model_validator(mode="after")
    def _links_known_types(self) -> Self:
        for name, edge in self.edge_types.items():
            if {end for pair in edge.between for end in pair} - {ANY_ENTITY, *self.entity_types}:
                raise ValueError(f"edge_types.{name}.between names a type that is not in entity_types, nor Entity")
        return self
