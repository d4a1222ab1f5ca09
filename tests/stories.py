"""Worlds whose findings are written in their own text, so that each case of provenance is exact.

A line `Ann/Annie in Rome.` gives the fact `Ann in Rome`, worded as the line is, and calls Ann `Annie`.
`Ann in Oslo, not Ann in Rome.` also ends the second fact. A summary is the entity's last one with the line added.
"""

import re
from datetime import UTC, datetime

from tests.pipeline import WORLD, commit, stage
from vysol_assets.extractors.extractor import Entity, Extraction, Extractor, Fact, Invalidation
from vysol_assets.graph import step

BEGUN, ENDED = datetime(2024, 6, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=UTC)
CHUNK_SIZE = 200
_LINE = re.compile(r"^([A-Z]\S*) ([a-z]+) ([A-Z][^\s,.]*)(?:, not ([^.]+))?[^\n]*", re.MULTILINE)


class LineExtractor:
    def extract(self, store, content, surroundings):
        entities, facts, invalidations = {}, [], []
        for line in _LINE.finditer(content.text):
            ends = []
            for written in (line[1], line[3]):
                uuid, _, alias = written.partition("/")
                query = "MATCH (n:Entity {uuid: $uuid}) RETURN n.summary AS summary"
                stored = [row["summary"] for row in store.read(content.episode.group_id, query, uuid=uuid)]
                before = [entities[uuid].summary] if uuid in entities else stored
                kind = "Location" if line[2] == "in" and ends else "Person"
                entities[uuid] = Entity(uuid, alias or uuid, None, " ".join([*before, line[0]]), kind)
                ends.append(uuid)
            uuid = f"{ends[0]} {line[2]} {ends[1]}"
            facts.append(Fact(uuid, *ends, line[2].upper(), line[0], None, line.span(), ENDED if line[4] else BEGUN))
            if line[4]:
                invalidations.append(Invalidation(line[4], uuid, ENDED))
        return Extraction(list(entities.values()), facts, invalidations)


def book(*chunks):
    """Each argument becomes one chunk."""
    return "".join(f"{chunk}\n".ljust(CHUNK_SIZE - 12, "z") + "\n\n" for chunk in chunks)


def commit_only(catalog, *paths, world=WORLD, **graph):
    splitter = {"chunk_size": CHUNK_SIZE, "overlap": 0}
    key = stage(catalog, *paths, world=world, graph={"extractor": "none", **graph}, splitter=splitter)
    commit(catalog, key)
    return key


def tell(catalog, monkeypatch, *paths, **settings):
    """Commit and load."""
    key = commit_only(catalog, *paths, **settings)
    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "extract", LineExtractor.extract)
        patch.setattr(Extractor, "reads_graph", True)
        step.load_attempt(catalog, key)
