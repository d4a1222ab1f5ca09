"""From what a step found to what Dagster shows of it: counts, ids and schemas."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from dagster import AssetExecutionContext, DataVersion, MaterializeResult, TableColumn, TableSchema

from vysol_assets.defs.audit import constant

_SUMMARY = constant("Attempt %s: %s = %d.")
_RECORDED = constant("This attempt is committed, so nothing was done again: this is the recorded result.")


def columns(schema: pa.Schema) -> TableSchema:
    def kind(field: pa.Field) -> str:
        return "timestamp" if pa.types.is_timestamp(field.type) else str(field.type)

    return TableSchema([TableColumn(field.name, kind(field)) for field in schema])


def materialized(
    context: AssetExecutionContext, result: Mapping[str, Any], schema: pa.Schema, rows: str, **more: Any
) -> MaterializeResult[None]:
    """Only the result's numbers are passed on, so text cannot be by mistake. `rows` names the main count."""
    numbers = {name: value for name, value in result.items() if isinstance(value, int | float)}
    context.log.info(_RECORDED if result.get("recorded") else _SUMMARY % (context.partition_key, rows, result[rows]))
    shape = {"dagster/partition_row_count": result[rows], "dagster/column_schema": columns(schema)}
    metadata = {"attempt": context.partition_key, **numbers, **more, **shape}
    return MaterializeResult(metadata=metadata, data_version=DataVersion(result["version"]))
