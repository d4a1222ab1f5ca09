"""What Dagster itself writes. A 0 stands for a number, an id, a step key or a list of them.

A message that is missing here is searched like any other, so a gap can raise a false alarm but never hide a leak.
"""

_TYPE_CHECKS = (" (Type check passed).", " (No type check).", " Warning! Type check failed.")
_MASKED = (
    "Error ID 0. The error has been masked to prevent leaking sensitive information. "
    "Search in logs for this error ID for more details."
)
_RUN_FAILURES = (
    "Steps failed: [0].",
    "An exception was thrown during execution.",
    "Run failed after it was requested to be terminated.",
    "Execution was interrupted unexpectedly. No user initiated termination request was found, treating as failure.",
)
_CRASHES = (
    "unexpectedly exited with code 0.",
    *(f"was terminated by signal 0 ({name})." for name in ("SIGTERM", "SIGSEGV", "SIGABRT", "SIGBUS")),
    "was terminated by signal 0 (SIGKILL). This usually indicates that the process was killed by the operating system "
    "due to running out of memory. Possible solutions include increasing the amount of memory available to the run, "
    "reducing the amount of memory used by the ops in the run, or configuring the executor to run fewer ops "
    "concurrently.",
)

LINES = (
    # Runs
    "0 intends to materialize asset [0]",
    "0 intends to execute asset check 0 on asset [0]",
    'Started execution of run for "0".',
    'Finished execution of run for "0".',
    'Resumed execution of run for "0".',
    'Execution of run for "0" canceled.',
    *(f'Execution of run for "0" failed. {reason}' for reason in _RUN_FAILURES),
    "Run was canceled. Failed steps: [0].",
    "Started process for run (pid: 0).",
    "Process for run exited (pid: 0).",
    "Sending run termination request.",
    "Canceling run from the queue.",
    "Run execution terminated by interrupt",
    "This run has been marked as canceled from outside the execution context.",
    "This run has been marked as failed from outside the execution context.",
    "Computational resources were cleaned up after the run was forcibly marked as canceled.",
    "Not starting execution since the run was canceled before execution could start",
    "Ignoring a run worker that started after the run had already finished.",
    *(
        f"0 (0) started a new run worker while the run was already in state DagsterRunStatus.{status}. This most "
        "frequently happens when the run worker unexpectedly stops and is restarted by the cluster. "
        "Marking the run as failed."
        for status in ("STARTED", "CANCELING")
    ),
    *(f"Run execution process for 0 {ending}" for ending in _CRASHES),
    *(f"Run timed out due to taking longer than 0 seconds to {goal}." for goal in ("start", "cancel")),
    "Unable to get grpc client to send termination request to.",
    "Retrying the run",
    "Launched as an automatic retry",
    'Sensor "0" acted on run status 0 of run 0.',
    # Executors
    "Executing steps in process (pid: 0)",
    "Finished steps in process (pid: 0) in 0",
    "Executing steps using multiprocess executor: parent process (pid: 0)",
    "Multiprocess executor: parent process exiting after 0 (pid: 0)",
    "Multiprocess executor: received termination signal - forwarding to active child processes",
    "Multiprocess executor: interrupted all active child processes",
    "Multiprocess executor: child process for step 0",
    'Launching subprocess for "0".',
    'Executing step "0" in subprocess.',
    "Step worker started.",
    'Step worker started for "0".',
    'Submitting celery task for step "0" to queue "0".',
    "Executing steps 0 in celery worker",
    'celery task for running step "0" was revoked.',
    "Celery executor: received termination signal - revoking active tasks from workers",
    "Creating Celery run worker job task",
    "Celery task has been forwarded to the broker.",
    "Starting initialization of resources [0].",
    "Finished initialization of resources [0].",
    "Initialization of resources [0] failed.",
    "Teardown of resources [0] failed.",
    "Capturing logs for process (pid: 0).",
    "Logs will be captured for step: 0.",
    # Steps
    'Started execution of step "0".',
    'Started re-execution (attempt # 0) of step "0".',
    'Finished execution of step "0" in 0.',
    'Skipped execution of step "0".',
    'Execution of step "0" failed.',
    'Execution of step "0" failed and has requested a retry.',
    'Execution of step "0" failed and has requested a retry in 0 seconds.',
    "Step blocked by limit for pool 0",
    "Step still blocked by limit for pool 0",
    "Skipping step 0 due to skipped dependencies: [0].",
    "Dependencies for step 0 failed: [0]. Not executing.",
    "Dependencies for step 0 were not executed: [0]. Not executing.",
    "Dependencies for step 0 failed: [0] were not executed: [0]. Not executing.",
    "Step 0 finished without success or failure event. Downstream steps will not execute.",
    *(f'Yielded output "0" of type "0".{outcome}' for outcome in _TYPE_CHECKS),
    *(f'Got input "0" of type "0".{outcome}' for outcome in _TYPE_CHECKS),
    'Emitting implicit Nothing for output "0" on op "0"',
    'Handled output "0" using IO manager "0"',
    'Loaded input "0" using input manager "0"',
    'Loaded input "0" using input manager "0", from output "0" of step "0"',
    "Materialized value 0.",
    "Asset [0] failed to materialize",
    "Asset check '0' on '0' passed.",
    "Asset check '0' on '0' did not pass.",
    # Errors
    "intentional-failure",
    "Stack Trace:",
    "The above exception was caused by the following exception:",
    "The above exception occurred during handling of the following exception:",
    'Error occurred while executing op "0":',
    'Error occurred while executing op "0"::',
    "0 blocking asset check failed with ERROR severity:",
    "0 blocking asset checks failed with ERROR severity:",
    "Exceeded max_retries of 0",
    "RetryRequested but retries are disabled",
    _MASKED,
)

# What may fill a hole, beside the names in the run's own plan.
WORDS = ("result", "Any", "Nothing", "io_manager", "dagster", "interrupted", "retry", "SUCCESS", "FAILURE", "CANCELED")

# Keys whose values come from Dagster or from the definitions, never from a run's data.
FIXED_KEYS = frozenset(
    {
        *("pid", "step_keys", "Celery worker", "Celery Queue", "Celery Task ID", "Run ID", "log_level"),
        *("dagster/sensor_name", "dagster/schedule_name", "dagster/partition_set", "dagster/code_location"),
        *("dagster/backfill", "dagster/failure_reason", "dagster/scheduled_execution_time", "dagster/from_ui"),
        *("dagster/step_selection", "dagster/solid_selection", "dagster/retry_strategy", "dagster/is_resume_retry"),
        *("dagster/data_version_is_user_provided", "dagster/will_retry", "dagster/is_asset_resume_retry"),
        *(".dagster/repository", ".dagster/grpc_info", ".dagster/run_worker", ".dagster/scheduled_execution_time"),
    }
)

KEYS = FIXED_KEYS | {
    *("ops", "config", "resources", "execution", "loggers", "console", "env", "in_process", "multiprocess", "celery"),
    *("max_concurrent", "retries", "enabled", "disabled", "broker", "backend", "new run", "failed run"),
}

# Fields of an event that hold the names of definitions and Dagster's own bookkeeping.
STRUCTURAL_FIELDS = frozenset(
    {
        *("__class__", "__enum__", "step_output_handle", "step_key", "step_keys", "log_key", "run_id"),
        *("marker_start", "marker_end", "output_name", "input_name", "manager_key", "upstream_output_name"),
        *("upstream_step_key", "external_url", "external_stdout_url", "external_stderr_url", "shell_cmd"),
        *("code_location_name", "repository_name", "step_kind_value", "event_type_value", "logging_tags"),
    }
)
