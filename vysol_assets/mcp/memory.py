"""The one tool that writes, which only `--writable` offers."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from vysol_assets.attempt.texts import Text, checked
from vysol_assets.catalog.sources import sighted_by
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.knowledge.known import naming
from vysol_assets.runtime.ingestion import Ingestion
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import AttemptSettings, ParseSettings
from vysol_assets.world.reader import WorldReader

NOTHING_KEPT = Problem(
    "nothing_remembered",
    "The note was not stored: it has no words, or a later one of its name stands.",
    "Send it again.",
    Kind.INPUT,
)

_LONGEST = 100_000
_OUTCOMES = ("added", "revised", "unchanged", "duplicate")


@dataclass(frozen=True, slots=True)
class Memory:
    home: Home
    world: str
    max_calls: int | None

    def remember(
        self,
        text: Annotated[str, Field(min_length=1, max_length=_LONGEST, description="The note, in Markdown.")],
        name: Annotated[
            str | None,
            Field(pattern=r"^\w[\w .-]{0,99}$", description="Give one to replace the note later, by that name."),
        ] = None,
        labels: Annotated[dict[str, str] | None, Field(description="For filters, such as the project.")] = None,
    ) -> dict[str, Any]:
        """Keep a note for later sessions: a decision, a preference or a lesson, written so that it stands alone.

        The next search finds it. Keys and passwords in it are replaced by markers.
        """
        # A name from its content would let anyone test guesses at a secret in it.
        name = name or f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"
        note = Text(text, f"notes/{name}.md", labels=labels)
        asked = AttemptSettings(parsing=ParseSettings(redact_secrets="all"), max_llm_calls=self.max_calls)
        handed = checked(note, 1)
        ingestion = Ingestion(self.home, self.world, [], asked, lambda notice: None, [handed])
        with ingestion.open_catalog() as catalog, WorldReader(catalog, self.world) as reader:
            attempt = ingestion.run_apart(catalog)
            places = (there for source in reader.sources(sighted_by(attempt.key)) for there in source.at_each_place())
            source = next((there for there in places if there.path == handed.path), None)
        outcome = next((kind for kind in _OUTCOMES if attempt.results["commit"][kind]), None)
        if not (source and outcome):
            raise VysolError(NOTHING_KEPT)
        replaced = attempt.results["parse"]["omitted"].get("secret", 0)
        return naming(source) | {"outcome": outcome, "secrets_replaced": replaced}
