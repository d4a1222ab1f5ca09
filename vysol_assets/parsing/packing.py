"""Files that hold other files: compressed ones, ZIP archives, and email with its attachments."""

import gzip
import io
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from vysol_assets.errors import VysolError
from vysol_assets.parsing.problems import ENCRYPTED, UNSUPPORTED

type Opener = Callable[[], IO[bytes]]

ZIP = b"PK\x03\x04"
OF_DOCUMENTS = {"META-INF/container.xml", "_rels/.rels", "word/document.xml", "mimetype"}

_GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
_SUFFIX = re.compile(r"(?<=.)\.(?:gz|gzip|zst|zstd)$", re.IGNORECASE)
_PASSWORD_FLAG = 0x1


class Member(NamedTuple):
    name: PurePosixPath
    size: int  # as the archive states it
    opener: Opener


def unpacked_name(origin: Path) -> Path:
    """The path that a compressed file would have if it were unpacked in its place."""
    return origin.with_name(_SUFFIX.sub("", origin.name)) if _SUFFIX.search(origin.name) else origin


def head_of(content: Path, size: int = 16) -> bytes:
    with content.open("rb") as stream:
        return stream.read(size)


def decompressor(content: Path) -> Opener | None:
    head = head_of(content)
    if head.startswith(ZSTD):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return partial(zstd.open, content, "rb")  # type: ignore[return-value]
    return partial(gzip.open, content, "rb") if head.startswith(_GZIP) else None  # type: ignore[return-value]


def is_bundle(content: Path) -> bool:
    """Whether it is a ZIP of files, and not one document in parts."""
    if not head_of(content).startswith(ZIP):
        return False
    with zipfile.ZipFile(content) as archive:
        return OF_DOCUMENTS.isdisjoint(archive.namelist())


def check_member(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & _PASSWORD_FLAG:
        raise VysolError(ENCRYPTED)
    # `zipfile` unpacks the others with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise VysolError(UNSUPPORTED, "It uses a compression other than Deflate, so unpack it first")


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    check_member(member)
    return archive.open(member)


def stored_name(member: zipfile.ZipInfo) -> str:
    """Many archivers write UTF-8 names without saying so, and `zipfile` then reads them as code page 437."""
    try:
        return member.filename.encode("cp437").decode("utf-8")
    except UnicodeError:
        return member.filename


def zip_members(archive: zipfile.ZipFile, but: Iterable[zipfile.ZipInfo]) -> Iterator[Member]:
    taken = set(but)
    for member in archive.infolist():
        name = PurePosixPath(stored_name(member).replace("\\", "/").lstrip("/"))
        if not (member.is_dir() or member in taken) and name.name and "__MACOSX" not in name.parts:
            yield Member(name, member.file_size, partial(open_member, archive, member))


def mail_members(data: bytes) -> Iterator[Member]:
    from vysol_assets.parsing.mail import attachments

    for name, content in attachments(data):
        yield Member(PurePosixPath(name.replace("/", "_")), len(content), partial(io.BytesIO, content))


def unpack(opener: Opener, target: Path, limit: int) -> int:
    """Gives its size, or stops when that has passed the limit."""
    with opener() as source, target.open("wb") as copy:
        while copy.tell() <= limit and (block := source.read(1 << 20)):
            copy.write(block)
        return copy.tell()
