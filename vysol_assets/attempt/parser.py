"""Chooses a file's parser, and turns whatever goes wrong into an error that names the cause."""

import errno
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC
from pathlib import Path

from vysol_assets.errors import VysolError
from vysol_assets.parsing.formats import format_by_name, read_document
from vysol_assets.parsing.problems import DAMAGED, EMPTY, MISSING, TOO_LARGE, UNREADABLE
from vysol_assets.parsing.redaction import without_secrets
from vysol_assets.parsing.sidecar import filed, is_sidecar, read_sidecars
from vysol_assets.records import Neighbours, ParsedSource
from vysol_assets.settings.world import ParseSettings
from vysol_assets.splitting.dates import named_day, stated_time
from vysol_assets.transcripts.files import claims, is_transcript_name, read_transcripts, survey_sessions

PARSER_VERSION: int = 2
"""Raise it when a reader gives better text, and say below which reader did. Committed text stays until `--force`."""

_IMPROVED_IN = {"text": 1, "markdown": 1, "html": 1, "epub": 1, "docx": 1, "pdf": 1, "transcripts": 2}


def improved_in(source_type: str) -> int:
    """The last parser version that changed what is read of such sources."""
    return _IMPROVED_IN.get(source_type, _IMPROVED_IN["transcripts"])


def is_slow(origin: Path) -> bool:
    """Whether parsing costs enough to pay for another process."""
    return format_by_name(origin) in ("pdf", "archive", "html")


def size_limit(origin: Path, settings: ParseSettings) -> int:
    """The most bytes that a file of this name may have."""
    return settings.max_export_bytes if _is_export(origin) else settings.max_document_bytes


def parse_file(
    content: Path,
    origin: Path,
    settings: ParseSettings,
    notify: Callable[[str], None],
    neighbours: Neighbours | None = None,
) -> Iterator[ParsedSource]:
    """The sources in the bytes at `content`. `origin` is the user's path: with `neighbours`, it only gives the name.

    `notify` takes notices for the terminal. Neither they nor the errors quote the file.
    """
    try:
        yield from _sources(content, origin, settings, notify, neighbours)
        return
    except VysolError as error:
        failure = error
    except FileNotFoundError:
        failure = VysolError(MISSING)
    except (PermissionError, NotADirectoryError):
        failure = VysolError(UNREADABLE)
    except MemoryError:
        failure = VysolError(TOO_LARGE, "It does not fit in memory")
    except ImportError:
        raise  # a broken installation is no fault of the file's
    except Exception as error:
        # An archive with a bad offset also gives OSError, from a seek.
        is_disk = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        failure = VysolError(UNREADABLE if is_disk else DAMAGED)
    # A library's exception may quote the file, so it must not stay on as the context.
    failure.__context__ = None
    raise failure from None


def _sources(
    content: Path, origin: Path, settings: ParseSettings, notify: Callable[[str], None], neighbours: Neighbours | None
) -> Iterator[ParsedSource]:
    status = content.stat()
    if not stat.S_ISREG(status.st_mode):
        raise VysolError(UNREADABLE)
    if is_sidecar(origin):
        notify("Passed over. It is a sidecar, which describes other files.")
        return
    neighbours = neighbours or survey(origin)
    _check_size(
        status.st_size, size_limit(origin, settings), "max_export_bytes" if _is_export(origin) else "max_document_bytes"
    )
    sources: Iterable[ParsedSource]
    if is_transcript := claims(content, origin, neighbours):
        sources = read_transcripts(content, origin, settings, notify, neighbours)
    elif status.st_size == 0:
        raise VysolError(EMPTY)
    else:
        _check_size(status.st_size, settings.max_document_bytes, "max_document_bytes")
        sources = [_dated(read_document(content, origin, settings, notify), origin)]
    if settings.redact_secrets == "all" or (is_transcript and settings.redact_secrets == "transcripts"):
        sources = without_secrets(sources, content, settings)
    yield from (filed(source, neighbours) for source in sources)


def _dated(document: ParsedSource, origin: Path) -> ParsedSource:
    time = document.reference_time or stated_time(document.text) or named_day(origin)
    return replace(document, reference_time=time and time.astimezone(UTC))


def _is_export(origin: Path) -> bool:
    """Whether the file is streamed. A research report is read whole, as a document is."""
    return is_transcript_name(origin) and origin.suffix != ".txt"


def _check_size(size: int, limit: int, setting: str) -> None:
    if size > limit:
        raise VysolError(TOO_LARGE, f"It has {size:,} bytes, and {setting} is {limit:,}")


def survey(origin: Path) -> Neighbours:
    if is_sidecar(origin):
        return Neighbours()
    grouping, time = read_sidecars(origin)
    filing = {name: value for name, value in asdict(grouping).items() if value}
    return survey_sessions(origin)._replace(grouping=filing or None, time=time.isoformat() if time else "")
