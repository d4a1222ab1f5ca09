"""The ZIP archives of XML that EPUB and office files are. Nothing is unpacked to disk."""

import io
import posixpath
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from vysol_assets.errors import VysolError
from vysol_assets.parsing.packing import open_member, stored_name
from vysol_assets.parsing.problems import DAMAGED, TOO_LARGE
from vysol_assets.settings.world import ParseSettings

type Element = etree._Element

# In one part. anydoc takes no more tags or bytes, and says so only after all has been parsed once.
_MOST = {"XML tags": 2_000_000, "XML attributes": 4_000_000, "bytes": 128 << 20}


class Archive:
    def __init__(self, data: bytes, settings: ParseSettings) -> None:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = archive.infolist()
        if sum(member.file_size for member in members) > settings.max_unpacked_bytes:
            raise VysolError(
                TOO_LARGE, f"It unpacks to over {settings.max_unpacked_bytes:,} bytes (max_unpacked_bytes)"
            )
        self._archive = archive
        self._exact = {member.filename: member for member in members}
        self._folded = {_fold(stored_name(member)): member for member in members}
        self._limit = settings.max_document_bytes
        self._bytes_read = 0

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact)

    def stored(self, name: str) -> str:
        """A part's name as the archive spells it."""
        return member.filename if (member := self._find(name)) else name

    def read(self, name: str) -> bytes:
        member = self._find(name)
        if member is None:
            raise VysolError(DAMAGED, "A part that it lists is missing")
        self._bytes_read += member.file_size  # what is read is held in memory, so it counts as the document
        if self._bytes_read > self._limit:
            raise VysolError(TOO_LARGE, f"Its text unpacks to over {self._limit:,} bytes (max_document_bytes)")
        blocks, counts = [], Counter[str]()
        with open_member(self._archive, member) as stream:
            while block := stream.read(1 << 20):
                blocks.append(block)
                counts.update(dict(zip(_MOST, (block.count(b"<"), block.count(b"="), len(block)), strict=True)))
                if kind := next((kind for kind, most in _MOST.items() if counts[kind] > most), None):
                    raise VysolError(TOO_LARGE, f"A part of it has more than {_MOST[kind]:,} {kind}, a fixed limit")
        return b"".join(blocks)

    def picture(self, name: str) -> bytes:
        """Pictures are held one at a time, so they do not count. One that is absent has no bytes."""
        member = self._find(name)
        if member is None or member.file_size > self._limit:
            return b""
        with open_member(self._archive, member) as stream:
            return stream.read(member.file_size + 1)  # with a size, a header that lies cannot make it unpack more

    def xml(self, name: str, recover: bool = False) -> Element:
        parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, recover=recover
        )
        root = etree.fromstring(self.read(name).lstrip(b" \t\r\n"), parser)
        if root is None:  # nothing could be recovered
            raise VysolError(DAMAGED)
        dtd = root.getroottree().docinfo.internalDTD
        if dtd is not None and dtd.entities():  # type: ignore[union-attr]
            raise VysolError(DAMAGED, "It declares XML entities, which are never expanded")
        return root

    def _find(self, name: str) -> zipfile.ZipInfo | None:
        return self._exact.get(name) or self._folded.get(_fold(name))


def resolve(base: str, reference: str) -> str:
    """The member that a reference in the member `base` points to."""
    path = posixpath.join(posixpath.dirname(base), unquote(reference.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _fold(name: str) -> str:
    """Books made on Windows and macOS disagree with themselves on case, slashes and Unicode form."""
    return unicodedata.normalize("NFC", unquote(name).replace("\\", "/").casefold())
