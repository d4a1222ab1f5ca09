"""What a store of answers must do, so that no request is paid for twice."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Asker:
    world: str
    source: str
    owner: str
    derived: bool = False

    @property
    def standing(self) -> str:
        return "derived" if self.derived else "own"


def request_digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Cache(Protocol):
    def recall(self, requests: Sequence[str], asker: Asker) -> dict[str, Any]:
        """The answers that anyone was given to these requests. The asker becomes an owner of each."""

    def keep(self, given: Mapping[str, Any], asker: Asker) -> None: ...
