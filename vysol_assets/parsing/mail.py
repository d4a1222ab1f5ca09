"""An email as its headers and its body, and the files that come with it."""

import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from mimetypes import guess_extension

from vysol_assets.errors import VysolError
from vysol_assets.parsing.charsets import decode
from vysol_assets.parsing.document import Conversion, converted_source
from vysol_assets.parsing.html.reader import page_markdown
from vysol_assets.parsing.markup import MarkdownWriter, one_line
from vysol_assets.parsing.problems import DAMAGED, ENCRYPTED
from vysol_assets.records import ParsedSource

_HEADERS = ("From", "To", "Cc", "Date")
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")


def read_mail(data: bytes, conversion: Conversion) -> ParsedSource:
    message = _parsed(data)
    if not any(name in message for name in (*_HEADERS, "Subject")):
        raise VysolError(DAMAGED, "It has none of an email's headers")
    if message.get_content_type() in _SEALED:
        raise VysolError(ENCRYPTED)
    if any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in message.defects):
        raise VysolError(DAMAGED, "It is cut short")
    writer = MarkdownWriter()
    writer.heading(1, subject := str(message.get("Subject", "")))
    lines = [f"{name}: {one_line(str(value))}" for name in _HEADERS for value in message.get_all(name, ())]
    lines += (f"Attachment: {one_line(name)}" for name, _ in _attached(message))
    writer.paragraph("\n".join(lines))
    writer.markdown(_body(message, conversion))
    source = converted_source(writer.text(), "email", subject, conversion)
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(str(message.get("Date", "")))
        source = replace(source, reference_time=sent.astimezone(UTC) if sent.tzinfo else sent.replace(tzinfo=UTC))
    return source


def attachments(data: bytes) -> Iterator[tuple[str, bytes]]:
    for name, part in _attached(_parsed(data)):
        inner = part.get_payload(0) if part.is_multipart() else None
        content = inner.as_bytes() if isinstance(inner, EmailMessage) else _bytes(part)
        if part.get_content_maintype() == "text" and (declared := part.get_content_charset()):
            with suppress(VysolError):  # its reader will say what is wrong with it
                content = decode(content, None, declared).text.encode(errors="replace")
        yield name, content


def _parsed(data: bytes) -> EmailMessage:
    return email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)


def _bytes(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _is_body(part: EmailMessage) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment()


def _attached(part: EmailMessage) -> Iterator[tuple[str, EmailMessage]]:
    kind = part.get_content_type()
    if kind.startswith("multipart/"):
        for inner in part.iter_parts():
            yield from _attached(inner)  # type: ignore[arg-type]
    elif not (_is_body(part) or kind in _SIGNATURES):
        yield part.get_filename() or f"unnamed{guess_extension(kind) or '.bin'}", part


def _body(part: EmailMessage, conversion: Conversion) -> str:
    if part.get_content_maintype() == "multipart":
        texts = [text for inner in part.iter_parts() if (text := _body(inner, conversion))]  # type: ignore[arg-type]
        if part.get_content_subtype() == "alternative" and texts:
            # The last is the richest, and shows what is struck or raised, unless it only points to another.
            fullest = max(texts, key=lambda text: len(text.split()))
            return texts[-1] if 2 * len(texts[-1].split()) >= len(fullest.split()) else fullest
        return "\n".join(texts)
    if not _is_body(part):
        return ""
    text = decode(_bytes(part), conversion.settings.encoding, part.get_content_charset()).text
    if part.get_content_subtype() == "html":
        return page_markdown(text.encode(errors="replace"), conversion)
    if str(part.get_param("format")).lower() == "flowed":
        text = re.sub(
            r"(?<!^--) \n(?![>\n]) ?", "" if str(part.get_param("delsp")).lower() == "yes" else " ", text, flags=re.M
        )
    writer = MarkdownWriter()
    writer.paragraph(text)
    return writer.text()
