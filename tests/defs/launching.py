"""Steps for tests that stand in for Dagster's daemon."""

import dagster as dg

from vysol_assets.definitions import defs
from vysol_assets.defs.names import Names
from vysol_assets.defs.resources import VysolHome

REPOSITORY = defs.get_repository_def()
RESOURCES = {"vysol_home": VysolHome()}


def evaluate(instance, name, cursor=None):
    """One tick of a sensor, whose partitions are then registered."""
    with dg.build_sensor_context(
        instance_ref=instance.get_ref(), cursor=cursor, repository_def=REPOSITORY, resources=RESOURCES, sensor_name=name
    ) as context:
        tick = REPOSITORY.get_sensor_def(name).evaluate_tick(context)
    for request in tick.dynamic_partitions_requests or ():
        instance.add_dynamic_partitions(Names().partitions, request.partition_keys)
    return tick


def execute(instance, job, request=None, **options):
    if request is not None:
        options = {"run_config": request.run_config, "partition_key": request.partition_key, "tags": request.tags}
    if key := options.get("partition_key"):
        instance.add_dynamic_partitions(Names().partitions, [key])
    return REPOSITORY.get_job(job).execute_in_process(instance=instance, raise_on_error=False, **options)
