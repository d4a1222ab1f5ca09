"""What the user says of a world's entities and facts, which outranks any extractor.

A listed short name is an entity of its own, unless its fuller forms are given as aliases or merged. A merged entity
still takes a fuller name that another source gives. Two names that different sources each give to one fuller name stay
together until that name is in `apart` too. `ignore_facts` leaves the sentence in summaries. Under `llm`, a listed name
gets mentions, but no facts and no embedding.
"""

import hashlib
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from vysol_assets.settings.base import Settings

GRAPHITIS_LABELS = ("Entity", "Episodic", "Saga", "Community")
KIND_PATTERN = r"^[A-Z][A-Za-z0-9_]{0,39}$"  # a kind becomes a label, which Cypher takes only as part of a query


def _spaced(name: str) -> str:
    if not name.strip():
        raise ValueError("a name cannot be blank")
    return " ".join(name.split())


type _Name = Annotated[str, AfterValidator(_spaced)]
type _Names = Annotated[list[_Name], Field(min_length=2)]


class ListedName(Settings):
    name: _Name
    kind: str = Field(pattern=KIND_PATTERN)
    aliases: list[_Name] = []  # noqa: RUF012 - pydantic copies defaults

    @model_validator(mode="after")
    def _is_free(self) -> Self:
        if self.kind in GRAPHITIS_LABELS:
            raise ValueError(f"the kind {self.kind} is one of Graphiti's own labels")
        return self


class IgnoredFact(Settings):
    """A fact is ignored if it matches all that is given."""

    subject: _Name | None = None
    object: _Name | None = None
    relation: _Name | None = None
    text: _Name | None = None

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if not self.given():
            raise ValueError("give at least one of subject, object, relation and text")
        return self


class Corrections(Settings):
    names: list[ListedName] = Field(default=[], description="Entities to find wherever their names are written.")
    merge: list[_Names] = Field(default=[], description="Lists of names that are one entity, named by the first.")
    apart: list[_Names] = Field(default=[], description="Lists of names that are all different entities.")
    ignore: list[_Name] = Field(default=[], description="Names that are no entity.")
    ignore_facts: list[IgnoredFact] = Field(default=[], description="Facts to leave out.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for number, names in enumerate(self.apart):
            if any(len({*names} & {*same}) > 1 for same in self.sames()):
                raise ValueError(f"apart.{number} holds names that names or merge make one entity")
        return self

    def sames(self) -> list[list[str]]:
        """The names of each entity, its own first. Lists that share a name are one."""
        groups: list[list[str]] = []
        group_of: dict[str, int] = {}
        for names in [*([listed.name, *listed.aliases] for listed in self.names), *self.merge]:
            first, *others = sorted({group_of[name] for name in names if name in group_of}) or [len(groups)]
            groups += [[]] if first == len(groups) else []
            moving = [*(name for other in others for name in groups[other]), *names]
            for other in others:
                groups[other] = []
            groups[first] = list(dict.fromkeys([*groups[first], *moving]))
            group_of |= dict.fromkeys(moving, first)
        return [group for group in groups if group]

    @property
    def digest(self) -> str:
        """Of those that change how a source is resolved."""
        return hashlib.sha256(self.model_dump_json(exclude={"ignore_facts"}).encode()).hexdigest()[:16]
