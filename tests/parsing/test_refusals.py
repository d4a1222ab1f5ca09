import gzip
import random
import traceback
import zipfile

import pytest

from tests.documents import docx_parts, epub_parts, pdf, printed, read, refusal, saved, zipped
from vysol_assets.errors import VysolError

TEXT = "<w:p><w:r><w:t>Private words.</w:t></w:r></w:p>"
BOOK = epub_parts({"a.xhtml": "<p>Private words.</p>"})
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100)
ENTITY = '<!DOCTYPE d [<!ENTITY e "Private">]><document><p><t>&e;</t></p></document>'
REFUSED = {
    "empty.txt": (b"", "empty_file"),
    "blank.md": (b"\xef\xbb\xbf \r\n", "empty_file"),
    "blank.html": (b"<script>Private()</script>", "empty_file"),
    "blank.pdf": (pdf([]), "empty_file"),
    "blank.docx": (zipped(docx_parts("<w:p/>")), "empty_file"),
    "noise.txt": (random.Random(0).randbytes(4000), "binary_file"),
    "zeros.txt": (bytes(4000), "binary_file"),
    "cut.txt.gz": (gzip.compress(b"Private words" * 99, mtime=0)[:-9], "damaged_file"),
    "cut.png": (b"\x89PNG\r\n", "damaged_file"),
    "blank.png": (saved(printed(), "PNG"), "scanned_file"),
    "program.py": (b"Private = 1", "unsupported_type"),
    "cut.ipynb": (b'{"cells": [{"source": "Private', "damaged_file"),
    "untimed.srt": (b"Private words", "damaged_file"),
    "sealed.eml": (b"From: a@b.c\nContent-Type: application/pkcs7-mime\n\nPrivate", "encrypted_file"),
    "old.docx": (OLD_OFFICE, "unsupported_type"),
    "cut.rtf": (b"{\\rtf1 {Private}", "damaged_file"),
    "other.zip": (zipped({"a.py": "Private"}), "unsupported_type"),
    "locked.docx": (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "encrypted_file"),
    "text.pdf": (b"Private words.", "damaged_file"),
    "cut.epub": (zipped(BOOK)[:-60], "damaged_file"),
    "package.epub": (zipped(BOOK | {"OPS/b.opf": "Private"}), "damaged_file"),
    "unclosed.docx": (zipped(docx_parts("<w:Private>")), "damaged_file"),
    "entity.docx": (zipped({"word/document.xml": ENTITY}), "damaged_file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause_and_without_its_text(write, name):
    content, code = REFUSED[name]
    error = refusal(write(name, content))
    assert error.code == code
    assert "Private" not in error.explain() + "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("name", "content", "source_type"),
    [
        ("a.txt", pdf([(72, 700, "Words")]), "pdf"),
        ("a.docx", zipped(BOOK), "epub"),
        ("a.pdf", "<!DOCTYPE html><p>Not found", "html"),
        ("a.txt", "<html><p>Sample", "text"),
        ("README", "Words", "text"),
        ("a.doc", "{\\rtf1 Words}", "rtf"),
    ],
    ids=range(6),
)
def test_a_signature_outranks_the_name(write, name, content, source_type):
    assert read(write(name, content)).source_type == source_type


def test_a_document_may_reach_its_limit_but_not_pass_it(write):
    path = write("a.txt", "a" * 100)
    assert len(read(path, max_document_bytes=100).text) == 100
    assert "max_document_bytes" in refusal(path, max_document_bytes=99).detail


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.docx", zipped(docx_parts(TEXT * 2000))), ("a.pdf", pdf([(72, y, "word " * 400) for y in range(50, 700, 12)]))],
    ids=["docx", "pdf"],
)
def test_text_that_unpacks_past_the_document_limit_is_refused(write, name, content):
    assert len(content) < 20_000
    error = refusal(write(name, content), max_document_bytes=20_000)
    assert (error.code, "unpacks" in error.detail) == ("file_too_large", True)


def test_a_part_with_too_many_tags_is_refused_before_it_is_parsed(write):
    error = refusal(write("a.docx", zipped(docx_parts("<w:unclosed>" * 2_000_001))))
    assert (error.code, "2,000,000 XML tags" in error.detail) == ("file_too_large", True)


def test_pictures_count_towards_the_archive_limit_only(write):
    path = write("a.epub", zipped(BOOK | {"OPS/a.bmp": bytes(1_000_000)}))
    assert read(path, max_document_bytes=20_000).text == "Private words.\n"
    assert "max_unpacked_bytes" in refusal(path, max_unpacked_bytes=1_000_000).detail


def test_a_header_that_understates_a_part_s_size_is_damage(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", docx_parts(TEXT * 2000)["word/document.xml"])
        archive.getinfo("word/document.xml").file_size = 100
    assert refusal(tmp_path / "a.docx").code == "damaged_file"


@pytest.mark.parametrize(("name", "parts"), [("a.epub", BOOK), ("a.docx", docx_parts(TEXT))])
def test_a_flipped_bit_in_an_archive_never_changes_its_text(write, name, parts):
    whole, chance = zipped(parts), random.Random(0)
    outcomes = set()
    for _ in range(200):
        data = bytearray(whole)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        try:
            outcomes.add(read(write(name, bytes(data))).text)
        except VysolError as error:
            outcomes.add(error.code)
    assert (
        {"damaged_file"}
        <= outcomes
        <= {"Private words.\n", "damaged_file", "unsupported_type", "encrypted_file", "file_too_large"}
    )
