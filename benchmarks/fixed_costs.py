"""What a command costs whatever its work, in a large home, and over a long life. Each is a process of its own.

python benchmarks/fixed_costs.py starts --against CHECKOUT
python benchmarks/fixed_costs.py large FOLDER_OF_TEXTS [FLAGS OF INGEST]
python benchmarks/fixed_costs.py life FOLDER_OF_TEXTS [FLAGS OF INGEST]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "data" / "samples"


def vysol(home, *words, code=ROOT):
    """Seconds on the clock, and of the processor for the command and all that it waited for."""

    def processor():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = os.environ | {"VYSOL_HOME": str(home), "PYTHONPATH": str(code)}
    began, used = time.monotonic(), processor()
    command = [sys.executable, "-m", "vysol_assets", *map(str, words)]
    subprocess.run(command, env=environment, cwd=code, check=True, capture_output=True)
    return time.monotonic() - began, processor() - used


def compare(title, times, baseline):
    (clock, used), (base_clock, base_used) = (map(min, zip(*each, strict=True)) for each in (times, baseline))
    print(
        f"{title:28} {clock:5.2f} s against {base_clock:5.2f} s ({clock / base_clock:.2f}); "
        f"processor {used:5.2f} s against {base_used:5.2f} s ({used / base_used:.2f})"
    )


def paragraphs(folder):
    for path in sorted(folder.glob("*.txt")) + sorted(folder.glob("*.md")):
        yield from (each for each in path.read_text("utf-8").split("\n\n") if 100 < len(each.strip()) < 1000)


def starts(work, arguments, flags):
    homes = {ROOT: work / "ours", arguments.against.resolve(): work / "theirs"}
    for code, home in homes.items():
        subprocess.run([sys.executable, "-m", "compileall", "-q", code / "vysol_assets"], check=True)
        if not home.exists():
            vysol(home, "ingest", SAMPLES, code=code)
    for words in (["ingest", SAMPLES], ["status"], ["chunks"], ["search", "compass"], ["ingest", "--help"]):
        rounds = [[vysol(home, *words, code=code) for code, home in homes.items()] for _ in range(arguments.rounds)]
        compare(" ".join(word for word in words if word != SAMPLES), *zip(*rounds, strict=True))


def large(work, arguments, flags):
    texts, files, times = paragraphs(arguments.texts), work / "files", defaultdict(list)
    files.mkdir(exist_ok=True)
    for number, text in enumerate(islice(texts, arguments.episodes)):
        (files / f"{number}.txt").write_text(text)
    if not (work / "large").exists():
        vysol(work / "large", "ingest", files, *flags)
    with tempfile.TemporaryDirectory(prefix="small", dir=work) as small:
        vysol(small, "ingest", files / "0.txt", *flags)  # so that it pays for no set-up below
        for _ in range(arguments.rounds):
            name = f"w{time.time_ns()}"
            (file := work / f"{name}.txt").write_text(f"{next(texts)} {name}")
            for world in ("default", name):
                for home in (work / "large", small):
                    took = vysol(home, "ingest", file, "--world", world, *flags)
                    times["a new world" if world == name else "the same world"].append(took)
    for title, taken in times.items():
        compare(title, taken[::2], taken[1::2])


def life(work, arguments, flags):
    texts, session, home = enumerate(paragraphs(arguments.texts)), work / "session.jsonl", work / "life"

    def append():
        number, text = next(texts)
        with session.open("a") as file:
            print(json.dumps({"role": ("user", "assistant")[number % 2], "content": text}), file=file)
        return session.stat().st_size

    def sizes():
        found = Counter()
        for path in filter(Path.is_file, home.rglob("*")):
            parts = path.relative_to(home).parts
            found[parts[2] if parts[0] == "worlds" and parts[3:] else parts[0]] += path.stat().st_blocks * 512 / 1e6
        return found + Counter(all=found.total())

    while append() < 2_000_000:
        pass
    vysol(home, "ingest", session, *flags)
    first = sizes()
    for _ in range(10):
        append()
        vysol(home, "ingest", session, *flags)
    for name, size in sizes().most_common(9):
        print(f"{name:16} {first[name]:6.1f} MB, then {size:6.1f} MB ({size / (first[name] or size):.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["starts", "large", "life"])
    parser.add_argument("texts", nargs="?", type=Path, help="a folder with some 4 MB of prose, as .txt or .md")
    parser.add_argument("--against", type=Path, default=ROOT, help="another checkout")
    parser.add_argument("--episodes", type=int, default=6000)
    parser.add_argument("--rounds", type=int, default=3, help="the best counts")
    parser.add_argument("--keep", type=Path, help="a folder for the homes, so that the next run need not build them")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        (work := (arguments.keep or Path(temporary)).resolve()).mkdir(exist_ok=True)
        globals()[arguments.measure](work, arguments, flags)
