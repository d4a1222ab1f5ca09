"""The transcripts in a ZIP archive. They are read as streams: nothing is unpacked to disk."""

import re
import zipfile
from pathlib import PurePosixPath

from vysol_assets.errors import VysolError
from vysol_assets.parsing.problems import ENCRYPTED, TOO_LARGE, UNSUPPORTED
from vysol_assets.parsing.transcripts.openclaw import ARCHIVE
from vysol_assets.settings.world import ParseSettings

_EXPORT = re.compile(r"conversations(?:-\d+)?\.json", re.IGNORECASE)
_OF_DOCUMENTS = {"META-INF/container.xml", "_rels/.rels"}
_PASSWORD_FLAG = 0x1


def is_json_name(name: str) -> bool:
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or ARCHIVE.search(name) is not None


def is_export(member: zipfile.ZipInfo) -> bool:
    return _EXPORT.fullmatch(member_path(member).name) is not None


def member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))


def transcript_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """An export's conversations, or else every JSON file, in the order of their numbers."""
    if _OF_DOCUMENTS.intersection(archive.namelist()):
        return []
    named = [m for m in archive.infolist() if is_json_name(m.filename) and not member_path(m).name.startswith(".")]
    members = [member for member in named if is_export(member)] or named
    return sorted(members, key=lambda member: re.sub(r"\d+", lambda digits: digits[0].zfill(20), member.filename))


def check_members(members: list[zipfile.ZipInfo], settings: ParseSettings) -> None:
    """The stated sizes bind: `zipfile` reads no further, and then fails the checksum."""
    if any(member.flag_bits & _PASSWORD_FLAG for member in members):
        raise VysolError(ENCRYPTED)
    # `zipfile` unpacks the others with no bound on memory.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise VysolError(UNSUPPORTED, "It uses a compression other than Deflate, so unpack it first")
    sizes = [member.file_size for member in members]
    for size, setting in ((max(sizes, default=0), "max_export_bytes"), (sum(sizes), "max_unpacked_bytes")):
        if size > (limit := getattr(settings, setting)):
            raise VysolError(TOO_LARGE, f"It unpacks to {size:,} bytes, and {setting} is {limit:,}")
