"""Real Dagster assets in the shape of the pipeline, whose bodies a test supplies."""

import itertools
import warnings
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import dagster as dg

from vysol_assets.defs import audit
from vysol_assets.defs.names import BLOCKING_CHECKS, RUN_LOGS_CHECK, Names

NAMES = Names()
ATTEMPTS = NAMES.attempts
CHECKS = [NAMES.check(name) for name in BLOCKING_CHECKS]
CHECKS_ONLY = dg.AssetSelection.checks(*CHECKS)
_NUMBERS = itertools.count(1)


class Settings(dg.Config):
    world: str = "default"


def only(*assets):
    return dg.AssetSelection.assets(*assets).without_checks()


@contextmanager
def open_instance(folder, *, capture=True):
    overrides = {"telemetry": {"enabled": False}}
    # One file for all runs, where the default sets up a database for each.
    overrides["event_log_storage"] = {
        "module": "dagster._core.storage.event_log",
        "class": "ConsolidatedSqliteEventLogStorage",
        "config": {"base_dir": str(folder)},
    }
    if not capture:  # capturing starts four processes a run
        module = "dagster._core.storage.noop_compute_log_manager"
        overrides["compute_logs"] = {"module": module, "class": "NoOpComputeLogManager"}
    with dg.DagsterInstance.local_temp(str(folder), overrides=overrides) as instance:
        yield instance


def new_attempt(instance):
    attempt = f"a{next(_NUMBERS):06}-3f9c1a2b"
    instance.add_dynamic_partitions("attempts", [attempt])
    return attempt


def definitions(selection=None, **bodies):
    """A body takes the context, and may return the step's result."""

    def asset(name, deps):
        @dg.asset(name=name, deps=deps, partitions_def=ATTEMPTS)
        def step(context, config: Settings):
            version = dg.DataVersion(f"{context.partition_key.encode().hex()}{len(deps)}")
            return bodies.get(name, lambda _: None)(context) or dg.MaterializeResult(data_version=version)

        return step

    def check(key):
        @dg.asset_check(name=key.name, asset=key.asset_key, blocking=True, partitions_def=ATTEMPTS)
        def step(context):
            return bodies.get(key.name, lambda _: None)(context) or dg.AssetCheckResult(passed=True)

        return step

    with warnings.catch_warnings(action="ignore"):

        @dg.multi_asset_check(specs=[dg.AssetCheckSpec(RUN_LOGS_CHECK, asset="split_chunks", partitions_def=ATTEMPTS)])
        def run_logs():
            yield audit.check_result([])

        names = ["parsed_sources", "split_chunks", "committed_world", "graphiti_episodes"]
        return dg.Definitions(
            assets=[asset(name, names[:number][-1:]) for number, name in enumerate(names)],
            asset_checks=[*map(check, CHECKS), run_logs],
            jobs=[dg.define_asset_job("ingest", selection or only(*names) | CHECKS_ONLY)],
        )


def run(instance, attempt, selection=None, *, tags=None, run_config=None, **bodies):
    job = definitions(selection, **bodies).resolve_job_def("ingest")
    # `partition_key=` is refused for a job that holds only checks.
    tags = {"dagster/partition": attempt, **(tags or {})}
    with real_streams():
        return job.execute_in_process(instance=instance, tags=tags, run_config=run_config, raise_on_error=False)


def captured(instance, run_id):
    """The run's standard output and error, as Dagster kept them."""
    logs = instance.compute_log_manager
    events = instance.all_logs(run_id, of_type=dg.DagsterEventType.LOGS_CAPTURED)
    keys = [logs.build_log_key_for_run(run_id, each.dagster_event.logs_captured_data.file_key) for each in events]
    return "".join(((data.stdout or b"") + (data.stderr or b"")).decode() for data in map(logs.get_log_data, keys))


def everything_kept(instance, run_id):
    return captured(instance, run_id) + "\n".join(map(dg.serialize_value, instance.all_logs(run_id)))


@contextmanager
def real_streams():
    """Dagster captures file descriptors, from which pytest has detached `sys.stdout` and `sys.stderr`."""
    with (
        open(1, "w", encoding="utf-8", closefd=False) as out,
        open(2, "w", buffering=1, encoding="utf-8", closefd=False) as err,
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        yield
