import json
from datetime import UTC, datetime

import pytest

from tests.sessions import START, chatgpt_conversation, openclaw
from vysol_assets.attempt.parser import parse_file
from vysol_assets.errors import VysolError
from vysol_assets.parsing.sidecar import is_sidecar, sidecar_paths
from vysol_assets.records import Grouping
from vysol_assets.settings.world import ParseSettings


def parse(path):
    return list(parse_file(path, path, ParseSettings(), lambda notice: None))


@pytest.mark.parametrize(("name", "content"), [("a.md", "# Notes"), ("a.jsonl", openclaw(["Hi"]))])
def test_the_nearest_sidecar_wins_field_by_field(write, name, content):
    sidecars = [
        write(f"deep/{name}.vysol.json", '\ufeff{"role": "Critic", "phase": null}'),
        write("deep/vysol.json", '{"phase": "deep", "role": "Any"}'),
        write("vysol.json", '{"namespace": "lab", "session": "Tea", "phase": "initial"}'),
    ]
    path = write(f"deep/{name}", content)
    assert parse(path)[0].grouping == Grouping("lab", "Tea", "deep", "Critic")
    assert list(sidecar_paths(path)[:3]) == sidecars


def test_a_sidecar_covers_every_source_of_its_file_and_leaves_what_it_does_not_name(write):
    write("c.json.vysol.json", '{"role": "Chat"}')
    path = write("c.json", json.dumps([chatgpt_conversation(["Hi"], title, title) for title in ("Tea", "Rice")]))
    assert [source.grouping for source in parse(path)] == [Grouping("", t, "", "Chat") for t in ("Tea", "Rice")]


def test_its_time_dates_a_source_but_not_a_message_that_has_its_own(write):
    write("vysol.json", '{"time": "2020-01-01T02:00:00+02:00"}')
    assert parse(write("a.txt", "Words"))[0].reference_time == datetime(2020, 1, 1, tzinfo=UTC)
    assert parse(write("a.jsonl", openclaw(["Hi"])))[0].spans[0].time == START


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "not valid JSON"),
        ('{\n"role": }', "line 2"),
        ("[]", "not an object"),
        ('{"sesion": "Tea"}', "'sesion'"),
        ('{"phase": 2}', "phase that is not a string"),
        ('{"time": "1/2/2024"}', "ISO 8601"),
    ],
)
def test_a_bad_sidecar_is_named_with_its_fault(write, content, fault):
    sidecar = write("a.txt.vysol.json", content)
    with pytest.raises(VysolError, match="bad_sidecar") as caught:
        parse(write("a.txt", "Words"))
    assert str(sidecar) in caught.value.detail
    assert fault in caught.value.detail


@pytest.mark.parametrize("name", ["vysol.json", "a.txt.vysol.json"])
def test_a_sidecar_is_never_a_source(write, name):
    path = write(name, '{"role": "user", "content": "Hi"}')
    assert (parse(path), is_sidecar(path)) == ([], True)


def test_a_name_too_long_for_a_sidecar_is_still_read(write):
    assert parse(write("a" * 250 + ".txt", "Words"))[0].text == "Words"
