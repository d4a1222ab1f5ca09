"""One dynamic partition for each attempt."""

from dagster import DagsterRun, DynamicPartitionsDefinition

PARTITIONS_NAME = "attempts"
ATTEMPTS = DynamicPartitionsDefinition(name=PARTITIONS_NAME)
PARTITION_TAG = "dagster/partition"


def attempt_of(run: DagsterRun) -> str | None:
    """The run's partition key, which need not be that of a staged attempt."""
    return run.tags.get(PARTITION_TAG)
