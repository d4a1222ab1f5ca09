import gzip
import json

import pytest
from backports import zstd

from tests import pipeline
from tests.documents import docx_parts, read, read_all, refusal, zipped

DOCX = zipped(docx_parts("<w:p><w:r><w:t>Lease</w:t></w:r></w:p>"))
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def rollout(words="Which pears?"):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": words}]}
    records = [("session_meta", {"id": "ad5d4999-682b-40b7-9368-4ec61905805f"}), ("response_item", said)]
    lines = ({"timestamp": "2026-09-02T09:00:00Z", "type": kind, "payload": payload} for kind, payload in records)
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".ZST", zstd.compress), (".gz", bytes)])
@pytest.mark.parametrize(
    ("name", "content"), [("a.md", b"# Well\n"), ("a.docx", DOCX), ("a.jsonl", rollout())], ids=range(3)
)
def test_a_compressed_file_reads_as_the_file_inside_it(write, name, content, suffix, pack):
    packed = pack(content[:5]) + pack(content[5:])  # as appending leaves it
    assert read(write(name + suffix, packed)) == read(write(name, content))


def test_a_session_stays_one_source_when_it_is_compressed(catalog, write):
    plain = write("rollout-1.jsonl", rollout())
    pipeline.commit(catalog, pipeline.stage(catalog, plain))
    before = pipeline.texts(catalog)
    plain.unlink()
    pipeline.commit(catalog, pipeline.stage(catalog, write("rollout-1.jsonl.zst", zstd.compress(rollout()))))
    assert pipeline.texts(catalog) == before and len(before) == 1


def test_a_secret_in_a_packed_session_is_found(write):
    packed = zstd.compress(rollout(f"Use {TOKEN}"))
    for path in (write("a.jsonl.zst", packed), write("a.zip", zipped({"a.jsonl.zst": packed}))):
        source = read(path)
        assert TOKEN not in source.text and source.file_has_secrets


def test_each_document_of_an_archive_is_a_source_titled_by_its_path(write):
    members = {"10.txt": "Ten", "2.docx": DOCX, "old/more.zip": zipped({"é.md.gz": gzip.compress(b"Inner")})}
    members |= {"run.py": "x = 1", "package.json": '{"name": "x"}', "__MACOSX/._2.docx": "x", ".git/HEAD": "x"}
    sources = read_all(write("a.zip", zipped(members)), notices := [])
    assert [(source.position, source.grouping.session, source.text) for source in sources] == [
        (0, "2.docx", "Lease\n"),
        (1, "10.txt", "Ten"),
        (2, "old/more.zip/é.md", "Inner"),
    ]
    assert [notice.partition(":")[0] for notice in notices] == ["package.json", "run.py"]


@pytest.mark.parametrize(("name", "types"), [("b.jsonl", ["codex", "markdown"]), ("conversations.json", ["codex"])])
def test_documents_beside_a_session_are_read_but_not_those_of_a_chat_export(write, name, types):
    sources = read_all(write("a.zip", zipped({"a.md": "Notes", name: rollout()})))
    assert [(source.position, source.source_type) for source in sources] == list(enumerate(types))


def test_a_document_keeps_its_book_when_another_is_packed_before_it(catalog, write):
    for members in ({"b.txt": "Bee", "c.txt": "Cat"}, {"a.txt": "Ant", "b.txt": "Bee", "c.txt": "Cats"}):
        pipeline.commit(catalog, pipeline.stage(catalog, write("a.zip", zipped(members))))
    assert pipeline.texts(catalog) == {1: "Bee", 2: "Cats", 3: "Ant"}


def test_a_damaged_document_refuses_its_archive_by_name(write):
    error = refusal(write("a.zip", zipped({"a.txt": "Fine", "in.zip": zipped({"b.docx": DOCX[:-30]})})))
    assert (error.code, error.detail) == ("damaged_file", "in.zip: b.docx")


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.txt.gz", gzip.compress(b"a" * 9000), "max_document_bytes"),
        ("a.jsonl.zst", zstd.compress(b"a" * 9000), "max_export_bytes"),
        ("a.zip", zipped({"a.txt": "a" * 9000}), "max_document_bytes"),
        ("a.zip", zipped({f"{n}.txt.gz": gzip.compress(b"a" * 3000) for n in range(3)}), "max_unpacked_bytes"),
    ],
    ids=range(4),
)
def test_nothing_is_unpacked_past_a_limit(write, name, content, limit):
    error = refusal(write(name, content), **{limit: 8000})
    assert (error.code, limit in error.detail) == ("file_too_large", True)


def test_archives_may_be_nested_only_so_deep_and_hold_only_so_many_files(write):
    content = zipped({"a.txt": "One", "b.txt": "Two"})
    assert "max_files" in refusal(write("a.zip", content), max_files=1).detail
    for _ in range(5):
        content = zipped({"a.zip": content})
    assert "more than 5 times" in refusal(write("a.zip", content)).detail
