"""The base of every group of settings."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from vysol_assets.errors import BAD_SETTING, VysolError


class Settings(BaseModel):
    """Frozen and strict: a boolean is no number, and an unknown name is an error."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)
    has_plain_rules: ClassVar[bool] = False  # which quote only numbers, so that a log may say which was broken

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            # pydantic's own message echoes the input, which may be a secret.
            faults = [
                ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
                for fault in error.errors(include_input=False)
            ]
            first, ids = error.errors(include_input=False)[0], {}
            if self.has_plain_rules and first["type"] != "extra_forbidden" and len(first["loc"]) < 2:
                ids = {"rule": faults[0]}
            raise VysolError(BAD_SETTING, "; ".join(faults), **ids) from None

    def given(self) -> dict[str, Any]:
        """The values that were set, as opposed to left out."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def over(self, other: Self) -> Self:
        """These settings, with `other` filling those that were left out."""
        return type(self)(**other.given() | self.given())
