"""One dynamic partition for each attempt."""

from dagster import DynamicPartitionsDefinition

PARTITIONS_NAME = "attempts"
ATTEMPTS = DynamicPartitionsDefinition(name=PARTITIONS_NAME)
