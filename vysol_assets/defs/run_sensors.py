"""Sensors that act when a run ends."""

from dagster import DagsterRunStatus, DefaultSensorStatus, RunStatusSensorContext, SensorDefinition, run_status_sensor

from vysol_assets.defs.resources import VysolHome
from vysol_assets.defs.secrets import audit_run
from vysol_assets.world.attempts import list_attempts
from vysol_assets.world.schema import attempts


def _auditor(status: DagsterRunStatus, name: str) -> SensorDefinition:
    @run_status_sensor(
        run_status=status,
        name=name,
        default_status=DefaultSensorStatus.RUNNING,
        description="Searches the whole log of a run that has ended, and reports the check no_text_in_run_logs.",
    )
    def sensor(context: RunStatusSensorContext, vysol_home: VysolHome) -> None:
        run = context.dagster_run
        with vysol_home.catalog() as catalog:
            staged = (attempts.c.key == run.tags.get("dagster/partition", ""), attempts.c.state != "staging")
            for attempt in list_attempts(catalog, *staged):
                audit_run(catalog, context.instance, run.run_id, attempt.key)

    return sensor


AUDITORS = [
    _auditor(DagsterRunStatus.SUCCESS, "audit_succeeded_runs"),
    _auditor(DagsterRunStatus.FAILURE, "audit_failed_runs"),
    _auditor(DagsterRunStatus.CANCELED, "audit_canceled_runs"),
]
