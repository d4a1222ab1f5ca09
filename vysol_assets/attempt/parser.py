"""Chooses a file's parser, and turns whatever goes wrong into an error that names the cause."""

import errno
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC
from pathlib import Path

from vysol_assets.attempt.names import is_ignored, natural_key
from vysol_assets.errors import DISK_FULL, Kind, VysolError
from vysol_assets.parsing import fields, packing
from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.formats import CONVERTED_TYPES, format_by_name, format_by_signature, read_document
from vysol_assets.parsing.problems import DAMAGED, EMPTY, MISSING, TOO_LARGE, UNREADABLE, UNSUPPORTED
from vysol_assets.parsing.redaction import without_secrets
from vysol_assets.parsing.sidecar import filed, is_sidecar, read_sidecars
from vysol_assets.privacy.scratch import scratch_folder
from vysol_assets.records import Grouping, Neighbours, ParsedSource
from vysol_assets.settings.world import ParseSettings
from vysol_assets.splitting.dates import named_day, stated_time
from vysol_assets.transcripts.companions import packed_companions
from vysol_assets.transcripts.files import (
    NOT_A_TRANSCRIPT,
    claims,
    is_export,
    is_transcript_name,
    read_transcripts,
    survey_sessions,
    transcript_members,
)

PARSER_VERSION: int = 3
"""Raise it when a reader gives better text, and say below which reader did. Committed text stays until `--force`."""

_IMPROVED_IN = {"text": 1, "markdown": 1, **dict.fromkeys(CONVERTED_TYPES, 3), "transcripts": 3}
_DEEPEST_PACKING = 5
_NO_DOCUMENT = ("unsupported_type", "unknown_transcript", "binary_file", "empty_file", "scanned_file")


def improved_in(source_type: str) -> int:
    """The last parser version that changed what is read of such sources."""
    return _IMPROVED_IN.get(source_type, _IMPROVED_IN["transcripts"])


def is_slow(content: Path, origin: Path) -> bool:
    """Whether it is converted or unpacked, which is work for another process, under limits."""
    if format_by_name(origin) not in ("text", "markdown", None):
        return True
    try:
        return content.is_file() and bool(
            format_by_signature(packing.head_of(content)) or packing.decompressor(content)
        )
    except OSError:
        return False  # the parser says why


def may_hold_sessions(origin: Path) -> bool:
    return format_by_name(packing.unpacked_name(origin)) in ("text", "markdown", None)


def require_size(size: int, origin: Path, settings: ParseSettings) -> None:
    """Refuses, before they are copied, more bytes than a file of this name may have."""
    if size > (limit := getattr(settings, _size_setting(origin))):
        raise VysolError(TOO_LARGE, f"{size:,} bytes, where the limit is {limit:,}")


def parse_file(
    content: Path,
    origin: Path,
    settings: ParseSettings,
    notify: Callable[[str], None],
    neighbours: Neighbours | None = None,
    renew: Callable[[], None] = lambda: None,
) -> Iterator[ParsedSource]:
    """The sources in the bytes at `content`. `origin` is the user's path: with `neighbours`, it only gives the name.

    `notify` takes notices for the terminal. Neither they nor the errors quote the file. `renew` is called before each
    piece of work that has a limit on time of its own.
    """
    try:
        with _with_causes():
            if not stat.S_ISREG(content.stat().st_mode):
                raise VysolError(UNREADABLE)
            if is_sidecar(origin):
                notify("Passed over. It is a sidecar, which describes other files.")
                return
            neighbours = neighbours or survey(origin)
            sources = _Parser(packing.unpacked_name(origin), settings, renew).sources(
                content, origin, notify, neighbours, 0
            )
            yield from (filed(source, neighbours) for source in sources)
            return
    except VysolError as error:
        failure = error
    # A library's exception may quote the file, so it must not stay on as the context.
    failure.__context__ = None
    raise failure from None


@contextmanager
def _with_causes() -> Iterator[None]:
    try:
        yield
    except (VysolError, ImportError):
        raise  # a broken installation is no fault of the file's
    except FileNotFoundError:
        raise VysolError(MISSING) from None
    except (PermissionError, NotADirectoryError):
        raise VysolError(UNREADABLE) from None
    except MemoryError:
        raise VysolError(TOO_LARGE, "It does not fit in memory") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise VysolError(DISK_FULL) from None
        # An archive with a bad offset also gives OSError, from a seek.
        is_disk = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        raise VysolError(UNREADABLE if is_disk else DAMAGED) from None


@dataclass(slots=True)
class _Parser:
    """Of one file and those inside it, which share its limits."""

    root: Path
    settings: ParseSettings
    renew: Callable[[], None]
    unpacked: int = 0
    files: int = 0

    def sources(
        self, content: Path, origin: Path, notify: Callable[[str], None], neighbours: Neighbours, depth: int
    ) -> Iterator[ParsedSource]:
        settings, size = self.settings, content.stat().st_size
        _check_size(size, settings, _size_setting(origin))
        if depth > _DEEPEST_PACKING:
            raise VysolError(TOO_LARGE, f"It is packed more than {_DEEPEST_PACKING} times over, a fixed limit")
        origin = packing.unpacked_name(origin)  # a browser may have unpacked it and kept the name
        if not neighbours.passed_over and (opener := packing.decompressor(content)):
            with self._unpacked(opener, origin) as inner:
                yield from self.sources(inner, origin, notify, neighbours, depth + 1)
            return
        is_transcript = claims(content, origin, neighbours)
        if not neighbours.passed_over and packing.is_bundle(content):
            yield from self._bundle(content, origin, notify, neighbours if is_transcript else None, depth)
        elif is_transcript:
            yield from self._transcripts(content, origin, notify, neighbours)
        elif size == 0:
            raise VysolError(EMPTY)
        else:
            _check_size(size, settings, "max_document_bytes")
            source = _dated(read_document(content, origin, Conversion(settings, notify, self.renew)), origin)
            if origin != self.root:  # nothing else would tell which file of an archive it is
                source = replace(source, grouping=Grouping(session=fields.name(str(origin.relative_to(self.root)))))
            yield from without_secrets([source], content, settings) if settings.redact_secrets == "all" else [source]
            if source.source_type == "email":
                attached = packing.mail_members(content.read_bytes())
                yield from self._members(attached, origin, notify, depth, 1, is_attached=True)

    def _transcripts(
        self, content: Path, origin: Path, notify: Callable[[str], None], neighbours: Neighbours
    ) -> Iterator[ParsedSource]:
        sources = read_transcripts(content, origin, self.settings, notify, neighbours)
        return sources if self.settings.redact_secrets == "none" else without_secrets(sources, content, self.settings)

    def _bundle(
        self, content: Path, origin: Path, notify: Callable[[str], None], neighbours: Neighbours | None, depth: int
    ) -> Iterator[ParsedSource]:
        """Its conversations, if `neighbours` is given, and then its other files, unless it is a chat export."""
        position, failure = 0, VysolError(UNSUPPORTED, "It is a ZIP archive with no document in it")
        with zipfile.ZipFile(content) as archive:
            taken = transcript_members(archive) if neighbours else []
            has_sessions = bool(taken)  # even if nothing is said in them
            try:
                for source in self._transcripts(content, origin, notify, neighbours) if neighbours else ():
                    position = source.position + 1
                    yield source
            except VysolError as error:
                if error.problem is not NOT_A_TRANSCRIPT or any(map(is_export, taken)):
                    raise
                failure, has_sessions = error, False
            others = [] if any(map(is_export, taken)) else packing.zip_members(archive, taken)
            members = sorted(others, key=lambda member: [*map(natural_key, member.name.parts)])
            companions = packed_companions([member.name for member in packing.zip_members(archive, [])])
            for name in (member.name for member in members if member.name in companions):
                notify(f"{name}: Passed over. {companions[name]}")
            members = [member for member in members if member.name not in companions]
            for source in self._members(members, origin, notify, depth, position):
                position += 1
                yield source
        if not (position or has_sessions):
            raise failure

    def _members(
        self,
        members: Iterable[packing.Member],
        origin: Path,
        notify: Callable[[str], None],
        depth: int,
        position: int,
        is_attached: bool = False,
    ) -> Iterator[ParsedSource]:
        """The sources of the files in an archive, or of an email's attachments, which must not cost it its words."""
        wanted = [member for member in members if not any(map(is_ignored, member.name.parts))]
        self.files += len(wanted)
        if self.files > self.settings.max_files:
            raise VysolError(TOO_LARGE, f"It holds more than {self.settings.max_files:,} files (max_files)")
        _check_size(sum(member.size for member in wanted), self.settings, "max_unpacked_bytes", "It unpacks to")
        for name, size, opener in wanted:
            inner, first, notices = origin / name, position, list[str]()
            try:
                with _with_causes():
                    if not (format_by_name(packing.unpacked_name(inner)) or _size_setting(inner) == "max_export_bytes"):
                        raise VysolError(UNSUPPORTED)
                    _check_size(size, self.settings, _size_setting(inner))
                    with self._unpacked(opener, inner) as content:
                        for source in self.sources(content, inner, notices.append, Neighbours(), depth + 1):
                            yield self._as_member(source, position)
                            position += 1
            except VysolError as error:
                is_no_loss = error.code in _NO_DOCUMENT or (is_attached and error.problem.kind is Kind.INPUT)
                if position > first or not is_no_loss:
                    raise VysolError(error.problem, ": ".join(filter(None, [str(name), error.detail]))) from None
                notices.append(f"Passed over. {error.explain()}")
            for notice in notices:
                notify(f"{name}: {notice}")

    def _as_member(self, source: ParsedSource, position: int) -> ParsedSource:
        is_document = source.source_type in (*CONVERTED_TYPES, "text", "markdown")
        # The rest of the archive was not searched for secrets.
        is_searched = self.settings.redact_secrets == "all" or (
            not is_document and self.settings.redact_secrets != "none"
        )
        return replace(source, position=position, file_has_secrets=is_searched or source.file_has_secrets)

    @contextmanager
    def _unpacked(self, opener: packing.Opener, origin: Path) -> Iterator[Path]:
        self.renew()
        limits = {"max_unpacked_bytes": self.settings.max_unpacked_bytes - self.unpacked}
        limits[_size_setting(origin)] = getattr(self.settings, _size_setting(origin))
        setting = min(limits, key=limits.__getitem__)
        with scratch_folder() as folder:
            size = packing.unpack(opener, folder / "unpacked", limits[setting])
            if size > limits[setting]:
                raise VysolError(TOO_LARGE, f"It unpacks to over {getattr(self.settings, setting):,} bytes ({setting})")
            self.unpacked += size
            yield folder / "unpacked"


def _size_setting(origin: Path) -> str:
    """An export is streamed. A research report is read whole, as a document is."""
    origin = packing.unpacked_name(origin)
    return "max_export_bytes" if is_transcript_name(origin) and origin.suffix != ".txt" else "max_document_bytes"


def _dated(document: ParsedSource, origin: Path) -> ParsedSource:
    time = document.reference_time or stated_time(document.text) or named_day(origin)
    return replace(document, reference_time=time and time.astimezone(UTC))


def _check_size(size: int, settings: ParseSettings, setting: str, lead: str = "It has") -> None:
    if size > (limit := getattr(settings, setting)):
        raise VysolError(TOO_LARGE, f"{lead} {size:,} bytes, and {setting} is {limit:,}")


def survey(origin: Path) -> Neighbours:
    if is_sidecar(origin):
        return Neighbours()
    grouping, time, labels = read_sidecars(origin)
    filing = {name: value for name, value in asdict(grouping).items() if value}
    surveyed = survey_sessions(packing.unpacked_name(origin))
    return surveyed._replace(grouping=filing or None, time=time.isoformat() if time else "", labels=labels or None)
