"""Keeping replies to a size that an agent's context can take."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from pydantic_core import to_json

type Record = dict[str, Any]

PAGE_SIZE = 24_000  # characters of JSON
_LONGEST_TEXT = 4000
_LONGEST_LIST = 20
_LONGEST_NAME = 200  # in a list
_LONGEST_PART = 1000  # of a record in a list

_PAGE_CUT = "Cut short for size. Call again with the same arguments and offset={offset} for the rest."
_ITEM_CUT = "Shortened for size. read_span gives the text at the citation."


def page[T](name: str, items: Sequence[T], offset: int, limit: int, record: Callable[[T], Record]) -> Record:
    """As many of the items as fit, and at least one, so that paging always gets to the end."""
    records: list[Record] = []
    size, note = 0, {}
    for item in items[offset : offset + limit]:
        made = shortened(record(item))
        size += len(to_json({name: [made]}, indent=2).decode())
        if records and size > PAGE_SIZE:
            note = {"note": _PAGE_CUT.format(offset=offset + len(records))}
            break
        records.append(made)
    end = offset + len(records)
    return {name: records, "total": len(items), "next_offset": end if end < len(items) else None, **note}


def shortened(record: Record) -> Record:
    short = {key: _short(value) for key, value in record.items()}
    return record if short == record else short | {"note": _ITEM_CUT}


def clipped(text: str, size: int = _LONGEST_TEXT) -> str:
    """It keeps both ends: an error's code is at the end."""
    return text if len(text) <= size else f"{text[: size // 2]} […] {text[-size // 2 :]}"


def _short(value: Any, size: int = _LONGEST_TEXT) -> Any:
    if isinstance(value, dict):
        return {key: _short(each, size) for key, each in islice(value.items(), _LONGEST_LIST)}
    if isinstance(value, list | tuple):
        return type(value)(
            _short(each, _LONGEST_NAME if isinstance(each, str) else _LONGEST_PART) for each in value[:_LONGEST_LIST]
        )
    return clipped(value, size) if isinstance(value, str) else value
