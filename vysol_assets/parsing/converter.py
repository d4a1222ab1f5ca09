"""anydoc, the converter of office files and formulas. It is given bytes, and never a path."""

import io
import zipfile
from collections.abc import Mapping

import anydoc

from vysol_assets.errors import VysolError
from vysol_assets.parsing.problems import DAMAGED, ENCRYPTED, TOO_LARGE, UNSUPPORTED

_PROBLEMS = {anydoc.EncryptedError: ENCRYPTED, anydoc.UnsupportedError: UNSUPPORTED}


def convert(content: bytes | Mapping[str, bytes], kind: anydoc.Format) -> anydoc.Document:
    """`content` is a file, or the parts of a ZIP. This call, unlike `to_markdown`, has no hosted mode."""
    if not isinstance(content, bytes):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, part in content.items():
                archive.writestr(name, part)
        content = buffer.getvalue()
    try:
        return anydoc.to_document(content, kind)
    except anydoc.ResourceLimitError as error:
        raise VysolError(TOO_LARGE, f"It passes a fixed limit of the converter, {error.limit}") from None
    except anydoc.ConvertError as error:
        raise VysolError(_PROBLEMS.get(type(error), DAMAGED)) from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # Rust's, which is no `Exception` and may quote the file
            raise VysolError(DAMAGED) from None
        raise


def formula(mathml: str) -> str:
    """MathML as TeX between dollar signs, or nothing if it cannot be read."""
    book = {
        "META-INF/container.xml": b'<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
        "a.opf": b'<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        b'<spine><itemref idref="a"/></spine></package>',
        "a.xhtml": f"<html><body><p>{mathml}</p></body></html>".encode(),
    }
    try:
        blocks = convert(book, "epub").blocks
    except VysolError:
        return ""
    found = (each for block in blocks for each in (block, *(block.content or ())))
    return " ".join(f"${each.text}$" for each in found if each.kind == "math")
