"""One tick of the inbox sensor over unchanged files, against the least that a look at them could cost.

    python benchmarks/sensor_tick.py [--files 10000] [--rounds 5]

The files lie in folders of 100, and have all been staged by the sensor. The tick is evaluated through Dagster, on an
open instance. The baseline walks the folders and calls `stat` on each file. Times are the best of the rounds, in which
both take turns. An audit hook counts the files in the inbox that are opened.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dagster import build_sensor_context

from vysol_assets.definitions import defs
from vysol_assets.defs.names import Names
from vysol_assets.runtime.instance import open_instance
from vysol_assets.settings.home import Home


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(home: Home, files: int, rounds: int) -> None:
    for number in range(files):
        path = home.inbox / "default" / f"project-{number // 100}" / f"session-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Session {number}.\n" * 50)
    (home.root / "vysol.toml").write_text(f"[sensor]\nregister_only = true\nsettle_seconds = 0\nbatch_files = {files}")
    repository, inbox, opened = defs.get_repository_def(), str(home.inbox), []
    sys.addaudithook(lambda event, args: event == "open" and str(args[0]).startswith(inbox) and opened.append(args[0]))

    def walk() -> None:
        for folder, _, names in os.walk(inbox):
            for name in names:
                os.stat(os.path.join(folder, name))

    with open_instance(home) as instance:

        def tick() -> bool:
            with build_sensor_context(instance, definitions=defs, resources=defs.resources) as context:
                requests = repository.get_sensor_def("inbox").evaluate_tick(context).dynamic_partitions_requests
            for request in requests or ():
                instance.add_dynamic_partitions(Names().partitions, request.partition_keys)
            return bool(requests)

        while tick():
            pass
        staged = len(set(opened))
        opened.clear()
        ours, baseline = map(min, zip(*((seconds(tick), seconds(walk)) for _ in range(rounds)), strict=True))
    print(f"{staged:,} files staged; the ticks after that opened {len(opened)} of them")
    print(f"tick {ours:.3f} s, walk and stat {baseline:.3f} s, ratio {ours / baseline:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("VYSOL_CATALOG_URL", None)
        os.environ["VYSOL_HOME"] = str(Path(folder) / "home")
        measure(Home.from_environment(), arguments.files, arguments.rounds)


if __name__ == "__main__":
    main()
