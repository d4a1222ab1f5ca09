"""The search of Dagster's records for an attempt's names and text."""

from vysol_assets.defs.audit.leaks import Leak, Secrets, find_leaks
from vysol_assets.defs.audit.records import RUN_LOGS_CHECK
from vysol_assets.defs.audit.report import audit_finished_run, check_result, run_logs_spec, runs_of
from vysol_assets.defs.audit.wording import constant

__all__ = [
    "RUN_LOGS_CHECK",
    "Leak",
    "Secrets",
    "audit_finished_run",
    "check_result",
    "constant",
    "find_leaks",
    "run_logs_spec",
    "runs_of",
]
