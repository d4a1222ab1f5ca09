"""The same backfill on one Celery worker and on two.

    python benchmarks/workers.py NOVEL.txt [--volumes 4] [--characters 50000]

The novel's opening is cut into volumes, a partition each, which go through the whole job with the local models. Each
worker has one slot and is pinned to a core of its own, as a stand-in for a machine. Postgres, the broker, FalkorDB and
`vysol ui` run on loopback, on whichever core is free. A time runs from the first run's creation to the last one's end.
Needs Linux, the `cluster` extra, Postgres, and Valkey or Redis.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from dagster import DagsterInstance, RunsFilter

from tests.cluster.deployment import launch_backfill, servers
from tests.cluster.services import worker
from tests.graphs import fault_codes
from tests.pipeline import ingest, registered, stage
from tests.ui import Ui, eventually, running_ui
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.names import Names
from vysol_assets.graph.drivers import open_store
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import Home

CASES = {1: "one world, one backfill", 2: "two worlds, a backfill each"}


def write_volumes(novel: Path, folder: Path, count: int, size: int) -> list[Path]:
    text = novel.read_text(encoding="utf-8-sig")
    if len(text) < count * size:
        sys.exit(f"The novel must have {count * size:,} characters.")
    paths = [folder / f"volume-{number + 1}.txt" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_text(text[number * size : (number + 1) * size], encoding="utf-8")
    return paths


def backfill(catalog: Catalog, instance: DagsterInstance, ui: Ui, volumes: Sequence[Path], worlds: list[str]) -> float:
    """The volumes are dealt out among the worlds."""
    series = [
        [stage(catalog, path, world=world, graph={"extractor": "local"}) for path in volumes[number :: len(worlds)]]
        for number, world in enumerate(worlds)
    ]
    instance.add_dynamic_partitions(Names().partitions, [key for keys in series for key in keys])
    filters = [RunsFilter.for_backfill(launch_backfill(ui, keys)) for keys in series]

    def ended() -> list:
        records = [record for each in filters for record in instance.get_run_records(each)]
        return records if sum(record.dagster_run.is_finished for record in records) == len(volumes) else []

    records = eventually(ended, 1800)
    with open_store(catalog.home) as store:
        for world in worlds:
            states = {episode.state for episode in registered(catalog, world)}
            if states != {"loaded"} or fault_codes(catalog, store, world):
                sys.exit("A world is not whole.")
    if not all(record.dagster_run.is_success for record in records):
        sys.exit("A run failed.")
    return max(record.end_time for record in records) - min(record.create_timestamp.timestamp() for record in records)


def measure(folder: Path, volumes: Sequence[Path]) -> dict[tuple[int, int], float]:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("Two workers need two cores.")
    with servers() as urls, ExitStack() as stack:
        variables = urls | {"VYSOL_HOME": str(folder / "home")}
        os.environ.update(variables)
        catalog = stack.enter_context(Catalog(Home.from_environment()))
        workers = [stack.enter_context(ExitStack()) for _ in range(2)]
        for core, scope in zip(cores, workers, strict=False):
            pin = partial(os.sched_setaffinity, 0, {core})
            scope.enter_context(worker(folder / f"worker-{core}.log", variables, "-c", "1", preexec_fn=pin))
        (folder / "first.txt").write_text("Ann met Bob in Rome.")
        ingest(catalog, folder / "first.txt", extractor="local")  # so that the models are fetched and converted
        ui = stack.enter_context(running_ui(catalog.home.root, **variables))
        instance = stack.enter_context(open_instance(catalog.home))
        backfill(catalog, instance, ui, [folder / "first.txt"] * 2, ["warm_a", "warm_b"])  # imports, and the models
        seconds = {}
        for count in (2, 1):
            for case in CASES:
                worlds = [f"series_{count}_{case}_{number}" for number in range(case)]
                seconds[case, count] = backfill(catalog, instance, ui, volumes, worlds)
            workers.pop().close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("novel", type=Path, help="English prose, in UTF-8")
    parser.add_argument("--volumes", type=int, default=4)
    parser.add_argument("--characters", type=int, default=50000, help="in each volume")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        volumes = write_volumes(arguments.novel, Path(name), arguments.volumes, arguments.characters)
        seconds = measure(Path(name), volumes)
    print(f"{arguments.volumes} volumes of {arguments.characters:,} characters, on {os.cpu_count()} cores\n")
    print("| Work | One worker | Two workers | Speed-up |\n|---|---|---|---|")
    for case, label in CASES.items():
        one, two = seconds[case, 1], seconds[case, 2]
        print(f"| {label} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |")


if __name__ == "__main__":
    main()
