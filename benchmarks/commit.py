"""`vysol ingest --no-graph` on a folder of specifications, against the least that storing their text could cost.

    python benchmarks/commit.py [--folder DIR] [--rounds 3] [--no-tenfold]

The corpus comes from a seed: 475 Markdown files, among them files of 3, 8 and 14 MB. The tenfold corpus is ten such.
The baseline reads each file, hashes it with SHA-256 and writes it as one row of a zstd Parquet file, with no fsync.
The command runs in a process of its own on a fresh home, with its checks and fsync. Its start-up is what it takes on
one file of a few words, and is subtracted. Times are the best of the rounds, in which all take turns. Memory is the
highest resident size of the command and its children together.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

FILES = 475
LARGE = (3_000_000, 8_000_000, 14_000_000)
MIB = 1 << 20
COMMON = "the of to a and shall is in be for with if that as by or when not this may value message field request"
SYLLABLES = "ac al an ar at ber ca com con de di en er ex fi for ga gen in ing is la le lo ma ment mo na ni or pa per"
SYLLABLES += " po pro ra re ri se si sub ta ter ti tion to tra un ver"
NOT_ASCII = ("µs", "≤", "±", "°C", "→", "–", "“idle”", "peer’s", "Größe", "données", "サービス", "参数", "§")


class Author:
    """Makes up specifications. Its sentences far exceed zstd's window, so the text compresses as real text does."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        pick, syllables = self.random.choices, SYLLABLES.split()
        words = COMMON.split() + ["".join(pick(syllables, k=self.random.randint(1, 4))) for _ in range(6000)]
        words[300:300] = NOT_ASCII
        zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

        def phrases(count: int, fewest: int, most: int) -> list[str]:
            return [" ".join(pick(words, cum_weights=zipf, k=self.random.randint(fewest, most))) for _ in range(count)]

        self.sentences = [f"{phrase.capitalize()}." for phrase in phrases(60_000, 6, 28)]
        self.terms = phrases(20_000, 1, 4)

    def document(self, size: int) -> bytes:
        """Whole sections, to just over `size` bytes."""
        parts = [f"# Specification {self.random.getrandbits(40)}: {self.random.choice(self.terms)}\n\n".encode()]
        size -= len(parts[0])
        numbers = [0]
        while size > 0:
            depth = self.random.randint(1, min(len(numbers) + 1, 4))
            numbers = [*numbers, 0][:depth]
            numbers[-1] += 1
            heading = f"#{'#' * depth} {'.'.join(map(str, numbers))} {self.random.choice(self.terms).title()}"
            parts.append("\n\n".join([heading, *self._blocks(), ""]).encode())
            size -= len(parts[-1])
        return b"".join(parts)

    def _blocks(self) -> Iterator[str]:
        pick, between = self.random.choices, self.random.randint
        for kind in pick(("paragraph", "list", "table", "fence"), (70, 12, 11, 7), k=between(1, 6)):
            lines = int(self.random.paretovariate(1.3) * 3) % 300 + 1  # a few do not fit in a chunk
            if kind == "paragraph":
                yield " ".join(pick(self.sentences, k=between(1, 6)))
            elif kind == "list":
                yield "\n".join(f"- {sentence}" for sentence in pick(self.sentences, k=between(2, 6)))
            elif kind == "table":
                cells = zip(pick(self.terms, k=lines), pick(self.sentences, k=lines), strict=True)
                rows = [f"| `{term}` | {between(1, 64)} | {sentence} |" for term, sentence in cells]
                yield "\n".join(["| Field | Bits | Meaning |", "|---|---:|---|", *rows])
            else:
                rows = [
                    f"    {term.replace(' ', '-')} INTEGER ({between(1, 999)})," for term in pick(self.terms, k=lines)
                ]
                yield "\n".join(["```asn1", "Message ::= SEQUENCE {", *rows, "}", "```"])


def write_corpus(folder: Path, seed: int) -> None:
    author, draw = Author(seed), random.Random(0)  # the same sizes for every seed, so that ten corpora are tenfold
    sizes = [*LARGE, *(min(int(draw.lognormvariate(11.2, 1.2)), 2_000_000) for _ in range(FILES - len(LARGE)))]
    author.random.shuffle(sizes)
    folder.mkdir(parents=True, exist_ok=True)
    for number, size in enumerate(sizes, 1):
        (folder / f"spec-{seed}-{number}.md").write_bytes(author.document(size))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: int = 0


def baseline(corpus: Path, scratch: Path) -> Cost:
    schema = pa.schema({"sha256": pa.string(), "text": pa.string()})
    began, cpu = time.perf_counter(), time.process_time()
    with pq.ParquetWriter(
        scratch / "baseline", schema, compression="zstd", use_dictionary=False, write_statistics=False
    ) as writer:
        for path in sorted(corpus.rglob("*.md")):
            data = path.read_bytes()
            writer.write_batch(pa.record_batch([[hashlib.sha256(data).hexdigest()], [data]], schema=schema))
    cost = Cost(time.perf_counter() - began, time.process_time() - cpu)
    (scratch / "baseline").unlink()
    return cost


def ingest(corpus: Path, scratch: Path) -> Cost:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VYSOL_")}
    environment["VYSOL_HOME"] = str(scratch / "home")
    command = [sys.executable, "-m", "vysol_assets", "ingest", "--no-graph", "--json", str(corpus)]
    os.sync()  # or the command's first fsync would pay for what was written before it
    began, memory = time.perf_counter(), 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error):
                memory = max(memory, sum(each.memory_info().rss for each in (process, *process.children(True))))
            time.sleep(0.02)
        seconds, (_, status, usage) = time.perf_counter() - began, ended
        if status or json.load(child.stdout)["sources_added"] != len(list(corpus.rglob("*.md"))):
            sys.exit("The command did not commit every file.")
    shutil.rmtree(scratch / "home")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)  # sampling can miss a short one
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(memory, peak))


def best(costs: list[Cost]) -> Cost:
    seconds, cpu_seconds, memory = zip(*costs, strict=True)
    return Cost(min(seconds), min(cpu_seconds), max(memory))


def report(scratch: Path, corpora: list[Path], rounds: int) -> None:
    tiny = scratch / "tiny"
    tiny.mkdir()
    (tiny / "note.md").write_text("# Note\n\nOnly a few words.\n")
    runs = [(ingest, tiny), *((run, corpus) for corpus in corpora for run in (baseline, ingest))]
    taken = [[run(corpus, scratch) for run, corpus in runs] for _ in range(rounds)]
    start, *costs = (best(list(column)) for column in zip(*taken, strict=True))
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, best of {rounds}")
    print(f"Start-up: {start.seconds:.2f} s, {start.cpu_seconds:.2f} s of CPU, {start.memory / MIB:.0f} MiB\n")
    print("| files | MB | baseline, s | ingest less start-up, s | ratio | ratio in CPU time | peak memory, MiB |")
    print("|---|---|---|---|---|---|---|")
    nets = []
    for corpus, base, whole in zip(corpora, costs[::2], costs[1::2], strict=True):
        sizes = [path.stat().st_size for path in corpus.rglob("*.md")]
        nets.append(net := Cost(whole.seconds - start.seconds, whole.cpu_seconds - start.cpu_seconds, whole.memory))
        print(
            f"| {len(sizes):,} | {sum(sizes) / 1e6:,.0f} | {base.seconds:.2f} | {net.seconds:.2f} "
            f"| {net.seconds / base.seconds:.1f} | {net.cpu_seconds / base.cpu_seconds:.1f} | {net.memory / MIB:.0f} |"
        )
    if len(nets) > 1:
        seconds, cpu_seconds, memory = (many / few for few, many in zip(*nets, strict=True))
        print(f"\nTenfold: {seconds:.1f} times the time, {cpu_seconds:.1f} the CPU time, {memory:.2f} the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, help="where to work: on the disk to be measured, with 6 GB free")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-tenfold", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        corpus = Path(name) / "corpus"
        for part in range(1 if arguments.no_tenfold else 10):
            write_corpus(corpus / str(part), arguments.seed + part)
        report(Path(name), [corpus / "0"] if arguments.no_tenfold else [corpus / "0", corpus], arguments.rounds)


if __name__ == "__main__":
    main()
