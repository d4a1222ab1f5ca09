import json
from dataclasses import dataclass

import pytest

from vysol_assets.attempt.parser import parse_file
from vysol_assets.settings.world import ParseSettings


def tiles(source):
    return [span for span in source.spans if span.kind in ("message", "record")]


@dataclass
class Parsed:
    sources: list
    notices: list

    @property
    def source(self):
        (only,) = self.sources
        return only

    @property
    def said(self):
        """The only source's messages, without their times."""
        source = self.source
        return [source.text[span.start + (23 if span.time else 0) : span.end - 2] for span in tiles(source)]


@pytest.fixture
def parse():
    def parse_path(path, **settings):
        notices = []
        sources = list(parse_file(path, path, ParseSettings(**settings), notices.append))
        for source in sources:
            edges = [0, *(span.end for span in tiles(source))]
            if source.layout in ("messages", "records"):
                assert [*(span.start for span in tiles(source)), len(source.text)] == edges
            source.text.encode()
        return Parsed(sources, notices)

    return parse_path


@pytest.fixture
def read(write, parse):
    """Parses text, bytes, or a value as JSON."""

    def read_content(content, name=None, **settings):
        is_value = isinstance(content, list | dict)
        name = name or ("export.json" if is_value else "session.jsonl")
        return parse(write(name, json.dumps(content) if is_value else content), **settings)

    return read_content
