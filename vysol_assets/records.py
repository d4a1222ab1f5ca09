"""The records that the layers hand to each other, and their names. Offsets are code points, from 0, half-open."""

import hashlib
import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self

from vysol_assets.errors import as_text

type Layout = Literal["prose", "markdown", "messages", "records"]
"""How a text is split. `messages` packs whole `message` spans; `records` makes one chunk of each `record` span."""


type Progress = Callable[[int, int], None]
"""Called with the number of things done, and their total."""

type Show = Callable[[str, int, int], None]
"""The same, after the name of a step."""


_NAMESPACE = uuid.UUID("5b1d0a52-6c1f-4a0e-9a53-7f3f6e1c2d48")


class Span(NamedTuple):
    """A piece of structure in a parsed text.

    | kind | covers | label | level | time |
    |---|---|---|---|---|
    | heading | the heading's own lines | its title | 1 to 6 | |
    | page | the page's text | | page number, from 1 | |
    | message | one message and the separator after it | the speaker | | when it was said |
    | record | one chunk, verbatim | its chunk key, or empty | | when it starts |
    | folder | nothing | the folder in which an agent's session began | | |
    | branch | nothing | the branch that it is on from here | | |
    | change | nothing | the path of a file that it changed | | |

    Message spans, and record spans, tile their text from 0 to its length. The last three kinds lie at the start of
    the message before them.
    """

    kind: Literal["heading", "page", "message", "record", "folder", "branch", "change"]
    start: int
    end: int
    label: str = ""
    level: int = 0
    time: datetime | None = None


@dataclass(frozen=True, slots=True)
class SessionId:
    """What identifies a conversation wherever its file lies."""

    family: str
    agent: str
    session: str
    topic: str = ""  # a topic or subagent as it ends a key, such as `topic-7`

    @property
    def key(self) -> str:
        return f"session:{self.agent}:{self.session}" + (f":{self.topic}" if self.topic else "")


@dataclass(frozen=True, slots=True)
class Grouping:
    """Where a source's episodes are filed. An empty field is still open to a default."""

    namespace: str = ""
    session: str = ""
    phase: str = ""
    role: str = ""

    def over(self, other: "Grouping") -> "Grouping":
        """These values, with `other` filling those that are empty."""
        return Grouping(
            self.namespace or other.namespace,
            self.session or other.session,
            self.phase or other.phase,
            self.role or other.role,
        )


class Neighbours(NamedTuple):
    """What the files around a file say of it. Times are ISO strings, as it is stored in JSON."""

    grouping: dict[str, str] | None = None  # from its sidecars
    time: str = ""
    passed_over: str = ""  # why it is no source, whatever it holds
    in_export: bool = False  # it lies in an unpacked chat export
    in_research: bool = False  # in the folder of a research session
    research_session: str = ""
    research_phase: str = ""
    research_time: str = ""  # of the latest report beside it
    among_sessions: bool = False  # kept only of an object, whose parser cannot look around it
    labels: dict[str, str] | None = None  # from its sidecars
    own_sha256: str = ""  # of a rollout alone, which may be staged together with those that it continues


class Talk(NamedTuple):
    """What tells the states of one conversation from those of another, and holds none of their words."""

    messages: str  # a digest of each, and a space after it
    last: float | None  # the time of the latest

    @classmethod
    def of(cls, text: str, spans: Sequence[Span]) -> Self:
        said = [span for span in spans if span.kind == "message"]
        digests = (hashlib.blake2b(text[span.start : span.end].encode(), digest_size=6).hexdigest() for span in said)
        times = (span.time.timestamp() for span in said if span.time)
        return cls("".join(f"{digest} " for digest in digests), max(times, default=None))

    def digests(self) -> frozenset[str]:
        return frozenset(self.messages.split())

    def spans(self, other: "Talk") -> bool:
        """For two exports of a chat: whether this one's period includes the other's. A message may have been edited."""
        own, theirs = self.messages.split(), other.messages.split()
        later = (self.last or 0) - (other.last or 0)
        return theirs[0] in own and (later > 0 or theirs[-1] in own or (later == 0 and own[0] == theirs[0]))


@dataclass(frozen=True, slots=True)
class ParsedSource:
    """One document or one conversation, as text."""

    text: str
    source_type: str  # text, markdown, pdf, epub, docx, html, or a transcript family
    layout: Layout
    position: int = 0  # among the sources of its file
    session: SessionId | None = None  # without one, the source is identified by path and position
    spans: tuple[Span, ...] = ()
    reference_time: datetime | None = None  # in UTC
    grouping: Grouping = Grouping()
    research: bool = False  # part of a research session, whose sources share one saga
    secondary: bool = False  # an archive or export, which never supersedes a fuller transcript
    message_count: int = 0
    omitted: Mapping[str, int] = field(default_factory=dict)  # what was replaced or left out, by kind
    file_has_secrets: bool = False  # anywhere in it, also in what was left out: its bytes must not be kept


class Chunk(NamedTuple):
    """A slice of a parsed text: `source.text[start:end] == text`."""

    number: int  # from 1
    key: str
    start: int
    end: int
    text: str
    overlap_text: str  # the text just before `start`; not counted in size or offsets
    context: str  # the heading path, and a split table's header rows
    reference_time: datetime | None


def no_progress(*_: object) -> None:
    """For callers who do not watch."""


def text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def identity(source: ParsedSource, path: Path) -> str:
    """A digest that is the same for every state of one source. `path` is resolved."""
    if session := source.session:
        return text_sha256(json.dumps(["session", session.family, session.agent, session.session, session.topic]))[:32]
    return file_identity(path, source.position)


def file_identity(path: Path, position: int) -> str:
    """Of a source with no id, which is known by its file and its position there."""
    return text_sha256(json.dumps(["file", str(path), position]))[:32]


def source_name(source: ParsedSource, path: Path) -> str:
    """How listings and citations name a source."""
    return source.session.key if source.session else name_in_file(path, source.position)


def name_in_file(path: Path, position: int) -> str:
    return as_text(path) + (f"#{position + 1}" if position else "")


def names_a_session(name: str) -> bool:
    """Whether the source of this name has an id. Any other is named by its absolute path."""
    return name.startswith("session:")


def key_stem(path: Path, position: int) -> str:
    """The digest tells apart files of one name."""
    return f"{as_text(path.stem)}-{file_identity(path, position)[:8]}"


def key_prefix(source: ParsedSource, path: Path) -> str:
    """What the keys of a source's chunks begin with."""
    if source.session:
        return source.session.key
    return stem_prefix(source.source_type, source.layout, key_stem(path, source.position))


def stem_prefix(source_type: str, layout: Layout, stem: str) -> str:
    """That of a source with no id. It keeps its `stem` when its file moves."""
    return f"session:{source_type}:{stem}" if layout in ("messages", "records") else f"doc:{stem}"


def own_labels(spans: Sequence[Span]) -> dict[str, str]:
    """The project and the last branch of an agent's session."""
    found = {span.kind: span.label for span in spans if span.kind in ("folder", "branch")}
    labels = {"project": found.get("folder", "").rstrip("/").rpartition("/")[2], "branch": found.get("branch", "")}
    return {key: value for key, value in labels.items() if value}


def stable_uuid(*parts: object) -> str:
    """The same parts give the same UUID, in every release."""
    return str(uuid.uuid5(_NAMESPACE, "\x1f".join(map(str, parts))))
