"""The graph in the formats of other tools."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO

import pyarrow.parquet as pq
from lxml import etree

from vysol_assets.knowledge.known import Knowledge

ORDERS = {
    "entities": "mentions DESC, name, entity_id",
    "mentions": "book_number, start_offset, entity_id",
    "facts": "book_number, start_offset, fact_id",
    "sections": "book_number, start_offset, level",
}

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NUMBERS = ("mentions", "supports", "book_number", "chunk_number", "start_offset", "end_offset")
# Gephi shows `label`. Its other reserved name, `weight`, is left for it to work out from parallel edges.
_NODES = f"""SELECT entity_id, name AS label, name, kind, to_json(aliases) AS aliases, mentions, summary, attributes
    FROM entities ORDER BY {ORDERS["entities"]}"""
_EDGES = f"""SELECT fact_id, subject_id, object_id, relation AS label, relation, text, valid_at, invalid_at,
        count(*) OVER (PARTITION BY fact_id) AS supports, source AS source_name, book_number, chunk_number,
        start_offset, end_offset, revision, attributes
    FROM facts QUALIFY row_number() OVER (PARTITION BY fact_id ORDER BY book_number, start_offset) = 1
    ORDER BY {ORDERS["facts"]}"""


def whole(table: str) -> str:
    return f"FROM {table} ORDER BY {ORDERS[table]}"


def write_parquet(knowledge: Knowledge, table: str, file: BinaryIO) -> None:
    with knowledge.batches(whole(table)) as batches, pq.ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_jsonl(knowledge: Knowledge, file: BinaryIO) -> None:
    for table in ORDERS:
        for row in _rows(knowledge, whole(table)):
            row |= {"attributes": json.loads(row["attributes"])} if row.get("attributes") else {}
            file.write(json.dumps({"table": table, **row}, default=datetime.isoformat).encode() + b"\n")


def write_graphml(knowledge: Knowledge, file: BinaryIO) -> None:
    """A directed multigraph, with an edge for each fact, cited to its first place."""
    parts = (("node", _NODES, ["id"]), ("edge", _EDGES, ["id", "source", "target"]))
    with etree.xmlfile(file, encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element("graphml", xmlns=_GRAPHML):
            for tag, query, attributes in parts:
                for name, *_ in knowledge.rows(f"DESCRIBE {query}")[len(attributes) :]:
                    typed = {"attr.name": name, "attr.type": "long" if name in _NUMBERS else "string"}
                    xml.write(etree.Element("key", {"id": f"{tag}_{name}", "for": tag, **typed}), "\n")
            with xml.element("graph", edgedefault="directed"):
                for tag, query, attributes in parts:
                    for row in _rows(knowledge, query):
                        xml.write(_element(tag, attributes, row), "\n")


def _element(tag: str, attributes: list[str], row: dict[str, Any]) -> Any:
    element = etree.Element(tag, dict(zip(attributes, row.values(), strict=False)))
    for name, value in list(row.items())[len(attributes) :]:
        if value is not None:
            text = value.isoformat() if isinstance(value, datetime) else str(value)
            etree.SubElement(element, "data", key=f"{tag}_{name}").text = _NOT_XML.sub("\ufffd", text)
    return element


def _rows(knowledge: Knowledge, query: str) -> Iterator[dict[str, Any]]:
    with knowledge.batches(query) as batches:
        for batch in batches:
            yield from batch.to_pylist()
