# The Dagster instance. VySol copies this file to VYSOL_HOME/dagster/ when there is none; edit the copy.
telemetry:
  enabled: false
nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 4

run_queue:
  dequeue_interval_seconds: 2

# Most of the sensors' ticks find nothing.
retention:
  sensor:
    purge_after_days:
      skipped: 1
      success: 7
      failure: 7
  schedule:
    purge_after_days: 7

run_monitoring:
  enabled: true
  poll_interval_seconds: 30
  free_slots_after_run_end_seconds: 60
