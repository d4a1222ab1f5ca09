"""What a store of answers must do, so that no request is paid for twice."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit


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


def address(url: str) -> str:
    """Without its password and its query, where keys are put: a new key makes no other server."""
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname
    return f"{host}:{parts.port or ''}{parts.path}"


@dataclass(frozen=True, slots=True)
class Origin:
    """All that decides an answer beside its request."""

    kind: Literal["chat", "embedding"]
    server: str

    def key(self, request: str) -> str:
        return request_digest(request, self.server)


class Cache(Protocol):
    def adopt(self, origin: Origin) -> None:
        """Call it before `recall`. Answers of its kind that were stored with no origin become this one's."""

    def recall(self, requests: Sequence[str], asker: Asker) -> dict[str, Any]:
        """The answers that anyone was given to these requests. The asker becomes an owner of each."""

    def keep(self, given: Mapping[str, Any], asker: Asker) -> None: ...
