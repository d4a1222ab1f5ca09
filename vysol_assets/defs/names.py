"""What one copy of the definitions is called, so that several can load side by side."""

from dataclasses import dataclass

from dagster import AssetCheckKey, AssetKey, DynamicPartitionsDefinition

ASSETS = (
    *("parsed_sources", "split_chunks", "committed_world", "extracted_names", "resolved_graph"),
    *("graphiti_episodes", "passage_index", "source_summaries"),
)
BLOCKING_CHECKS = ("chunk_ordering", "offset_continuity", "no_text_in_logs")
RUN_LOGS_CHECK = "no_text_in_run_logs"
# Locks keep the promises. These let an instance limit the steps that take every core, and those that call servers.
CORES_POOL, GRAPH_POOL = "vysol_cores", "vysol_graph"


@dataclass(frozen=True, slots=True)
class Names:
    """With no prefix, each name is as the manual shows it."""

    prefix: tuple[str, ...] = ()

    def of(self, name: str) -> str:
        """Of a job, an op, a sensor, a schedule or a resource."""
        return "_".join((*self.prefix, name))

    def asset(self, name: str) -> AssetKey:
        return AssetKey([*self.prefix, name])

    def check(self, name: str) -> AssetCheckKey:
        """Of a check on `split_chunks`."""
        return AssetCheckKey(self.asset("split_chunks"), name)

    @property
    def resource(self) -> str:
        return self.of("vysol_home")

    @property
    def partitions(self) -> str:
        return self.of("attempts")

    @property
    def attempts(self) -> DynamicPartitionsDefinition:
        """One partition for each attempt."""
        return DynamicPartitionsDefinition(name=self.partitions)

    @property
    def steps(self) -> dict[str, set[str]]:
        """By job, the steps that it may hold."""
        checks = (*(f"split_chunks_{name}" for name in BLOCKING_CHECKS), "graphiti_episodes_episodes_complete")
        checks += ("parsed_sources_all_files_read",)
        of_assets = {self.of("run_logs"), *(self.asset(name).to_python_identifier() for name in (*ASSETS, *checks))}
        ops = {
            "stage_files": "stage_attempt",
            "retry_episodes": "load_again",
            "sweep_workspaces": "sweep",
            "audit_run_logs": "search_logs",
        }
        asset_jobs = {self.of("ingest"): of_assets, self.of("commit_only"): of_assets}
        return asset_jobs | {self.of(job): {self.of(op)} for job, op in ops.items()}
