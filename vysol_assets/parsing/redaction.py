"""Taking secrets out of a source, and telling whether its file holds any."""

import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from itertools import accumulate
from pathlib import Path
from typing import IO

from vysol_assets.parsing.formats import CONVERTED_TYPES
from vysol_assets.parsing.packing import ZIP, ZSTD, open_member
from vysol_assets.parsing.secrets import Secret, find_secrets
from vysol_assets.records import Grouping, ParsedSource
from vysol_assets.settings.world import ParseSettings

_PACKED = (ZIP, b"%PDF-", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", ZSTD, b"7z\xbc\xaf", b"Rar!")
_BLOCK, _OVERLAP = 1 << 20, 32 << 10
_BACKSLASHES = re.compile(rb"\\\\+")
_CODE_POINT = re.compile(rb"\\u([0-9a-fA-F]{4})")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[A-Za-z]")


def without_secrets(sources: Iterable[ParsedSource], content: Path, settings: ParseSettings) -> Iterator[ParsedSource]:
    """The sources of the file at `content`, with a marker in each secret's place."""
    in_file = None
    for source in map(_redacted, sources):
        if in_file is None:  # only now, when the reader has accepted the file
            # A converted document can hide text from a scan: packed, in markup, or in its fonts' own codes.
            in_file = source.source_type in CONVERTED_TYPES or _file_has_secrets(content, settings)
        yield replace(source, file_has_secrets=source.file_has_secrets or in_file or "secret" in source.omitted)


def _redacted(source: ParsedSource) -> ParsedSource:
    secrets = _secrets_of(source)
    names = astuple(source.grouping)
    paths = list(dict.fromkeys(span.label for span in source.spans if span.start == span.end))  # not in the text
    if not (secrets or find_secrets("\n".join([*names, *paths]))):
        return source
    ends = [secret.end for secret in secrets]
    shifts = [0, *accumulate(len(_marker(secret)) - (secret.end - secret.start) for secret in secrets)]

    def moved(offset: int) -> int:
        """One inside a secret goes to the start of its marker."""
        passed = bisect_right(ends, offset)
        return min([offset, *(secret.start for secret in secrets[passed : passed + 1])]) + shifts[passed]

    # A record's label is its key, by which other programs know it.
    labels = {span.label: _clean(span.label) for span in source.spans if span.kind != "record"}
    return replace(
        source,
        text=_marked(source.text, secrets),
        spans=tuple(
            span._replace(start=moved(span.start), end=moved(span.end), label=labels.get(span.label, span.label))
            for span in source.spans
        ),
        grouping=Grouping(*map(_clean, names)),
        omitted={**source.omitted, "secret": len(secrets) + sum(len(find_secrets(name)) for name in (*names, *paths))},
    )


def _secrets_of(source: ParsedSource) -> list[Secret]:
    """Each message and record is searched alone, so that none changes when another is appended."""
    if source.layout not in ("messages", "records"):
        return find_secrets(source.text)
    pieces = [source.text[span.start : span.end] for span in source.spans]
    if not find_secrets("\n".join(pieces)):  # as in most, and one search is much faster than many
        return []
    return [
        Secret(span.start + start, span.start + end, kind)
        for span, piece in zip(source.spans, pieces, strict=True)
        for start, end, kind in find_secrets(piece)
    ]


def _marker(secret: Secret) -> str:
    return f"[secret: {secret.kind}]"


def _marked(text: str, secrets: Iterable[Secret]) -> str:
    pieces, reached = [], 0
    for secret in secrets:
        pieces += [text[reached : secret.start], _marker(secret)]
        reached = secret.end
    return "".join([*pieces, text[reached:]])


def _clean(name: str) -> str:
    return _marked(name, find_secrets(name))


def _file_has_secrets(content: Path, settings: ParseSettings) -> bool:
    """Anywhere in its bytes. What cannot be looked into counts as holding one."""
    with content.open("rb") as stream:
        is_zip = stream.read(len(ZIP)) == ZIP
        stream.seek(0)
        if not is_zip:
            return _holds_secrets(stream)
        try:
            with zipfile.ZipFile(stream) as archive:
                members = archive.infolist()
                if sum(member.file_size for member in members) > settings.max_unpacked_bytes:
                    return True
                for member in members:
                    with open_member(archive, member) as unpacked:
                        if _holds_secrets(unpacked):
                            return True
        except Exception:  # such as a password, another compression or damage, in a member that no reader needs
            return True
    return False


def _holds_secrets(stream: IO[bytes]) -> bool:
    tail = b""
    while block := stream.read(_BLOCK):
        if (not tail and block.startswith(_PACKED)) or find_secrets(_unescaped(tail + block)):
            return True
        tail = block[-_OVERLAP:]
    return False


def _unescaped(data: bytes) -> str:
    """Its ASCII, from behind JSON's escapes however deeply nested, and from between the NULs of UTF-16."""
    data = _BACKSLASHES.sub(rb"\\", data.replace(b"\0", b""))
    for escape, meaning in ((rb"\n", b"\n"), (rb"\r", b"\r"), (rb"\t", b"\t"), (rb"\"", b'"'), (rb"\/", b"/")):
        data = data.replace(escape, meaning)
    data = _CODE_POINT.sub(lambda found: bytes([min(int(found[1], 16), 0xFF)]), data)
    return _COLOUR.sub(b"", data).decode("latin-1")
