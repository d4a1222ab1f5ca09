import json
from dataclasses import dataclass

import pytest

from vysol_assets.attempt.parser import parse_file
from vysol_assets.settings.world import ParseSettings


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
        pieces = (source.text[span.start : span.end] for span in source.spans)
        return [piece[23 if span.time else 0 : -2] for piece, span in zip(pieces, source.spans, strict=True)]


@pytest.fixture
def parse():
    def parse_path(path, **settings):
        notices = []
        sources = list(parse_file(path, path, ParseSettings(**settings), notices.append))
        for source in sources:
            edges = [0, *(span.end for span in source.spans)]
            if source.layout in ("messages", "records"):
                assert [*(span.start for span in source.spans), len(source.text)] == edges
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
