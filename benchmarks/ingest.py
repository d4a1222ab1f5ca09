"""A whole `vysol ingest`, by default and with --fast, against another checkout; or the growth of a large load.

    python -m benchmarks.ingest speed CHECKOUT PATH...    # files, folders, or a set's documents.jsonl
    python -m benchmarks.ingest growth

Each command runs once, on a fresh home, with the models fetched. Its start-up is what it takes on one sentence, and is
taken off. Processor time and memory are those of the command, its children and the graph store, by sampling;
memory that they share counts once. `growth` loads the corpus of benchmarks/commit.py with --fast: first every
tenth file and a tenth of each large one, then all of it. Needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.commit import LARGE, write_corpus

HERE = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: int
    store: int  # bytes of the graph store's files


def processes(command: psutil.Process, home: Path) -> set[psutil.Process]:
    """The graph store is a daemon, and is known by its folder."""
    roots = [command]
    for each in psutil.process_iter(["name", "cwd"]):
        if each.info["name"] == "redis-server" and Path(each.info["cwd"] or "/").is_relative_to(home):
            roots.append(each)
    return {each for root in roots for each in (root, *root.children(recursive=True))}


def ingest(checkout: Path, paths: Sequence[Path], flags: Sequence[str]) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        home, spent, memory = Path(name).resolve() / "home", {}, 0
        variables = {name: value for name, value in os.environ.items() if not name.startswith("VYSOL_")}
        variables |= {"VYSOL_HOME": str(home), "PYTHONPATH": str(checkout)}
        command = [sys.executable, "-P", "-m", "vysol_assets", "ingest", *flags, *map(str, paths)]
        began = time.perf_counter()
        with psutil.Popen(command, env=variables, stdout=sys.stderr) as child:
            while child.poll() is None:
                with suppress(psutil.Error):
                    running = processes(child, home)
                    spent |= {each: sum(each.cpu_times()[:2]) for each in running}
                    memory = max(memory, sum(map(proportional_size, running)))
                with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                    child.wait(max(0.2, (time.perf_counter() - began) / 200))
        seconds = time.perf_counter() - began
        if child.returncode:
            sys.exit("The command failed.")
        return Cost(seconds, sum(spent.values()), memory, size_of([home / "graph"]))


def proportional_size(process: psutil.Process) -> int:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process.pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
    return 0


def size_of(paths: Sequence[Path]) -> int:
    return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())


def compare(scratch: Path, runs: Sequence[tuple[str, Path, Sequence[Path], Sequence[str]]]) -> None:
    """Each has its label, checkout, paths and flags. The ratios are of speed, to the first."""
    (tiny := scratch / "note.md").write_text("Ann met Bob in Rome.\n")
    print("| Run | MB | Time, s | Ratio | Processor time, s | Ratio | Peak memory, MB | Store's files, MB |")
    print("|---" * 8 + "|")
    first = None
    for label, checkout, paths, flags in runs:
        start = min((ingest(checkout, [tiny], flags) for _ in range(2)), key=lambda cost: cost.cpu_seconds)
        whole, size = ingest(checkout, paths, flags), size_of(paths) / 1e6
        seconds, cpu = whole.seconds - start.seconds, whole.cpu_seconds - start.cpu_seconds
        first = first or (seconds / size, cpu / size)
        print(
            f"| {label} | {size:.2f} | {seconds:.1f} | {first[0] * size / seconds:.2f} | {cpu:.1f} "
            f"| {first[1] * size / cpu:.2f} | {whole.memory / 1e6:,.0f} | {whole.store / 1e6:,.1f} |",
            flush=True,
        )


def unpacked(path: Path, scratch: Path) -> Path:
    if path.name != "documents.jsonl":
        return path.resolve()
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, line in enumerate(filter(None, path.read_text().split("\n"))):
        (folder / f"d{number}.md").write_text("# {title}\n\n{text}".format_map(json.loads(line)))
    return folder


def write_tenth(whole: Path, tenth: Path) -> None:
    tenth.mkdir()
    for number, path in enumerate(sorted(whole.iterdir(), key=lambda path: path.stat().st_size)):
        data = path.read_bytes()
        if len(data) >= min(LARGE):
            (tenth / path.name).write_bytes(data[: data.index(b"\n##", len(data) // 10)])
        elif number % 10 == 5:
            (tenth / path.name).write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    speed = modes.add_parser("speed")
    speed.add_argument("checkout", type=Path, help="another release, whose packages are installed here too")
    speed.add_argument("paths", type=Path, nargs="+")
    modes.add_parser("growth")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.mode == "growth":
            write_corpus(scratch / "whole", 0)
            write_tenth(scratch / "whole", scratch / "tenth")
            compare(scratch, [(part, HERE, [scratch / part], ["--fast"]) for part in ("tenth", "whole")])
        else:
            paths = [unpacked(path, scratch) for path in arguments.paths]
            other = ("the other checkout", arguments.checkout.resolve(), paths, [])
            compare(scratch, [other, ("default", HERE, paths, []), ("--fast", HERE, paths, ["--fast"])])


if __name__ == "__main__":
    main()
