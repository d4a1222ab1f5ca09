"""Warm search over 100,000 passages against 10,000, for each mode.

    python -m benchmarks.search [--home DIR] [--queries 40]

A passage is three sentences drawn from the conversations in benchmarks/questions, and every tenth also names two
people. So each word grows commoner in step with the world, which is the hard case. Two short cuts are taken in
building: a passage's vector is the sum of the real vectors of its sentences, and the graph's facts are found by a
pattern, not a model. Both are stored by the usual code. Queries take the whole real path: embedder, index, graph and
cross-encoder. The two worlds take turns, query by query; times are of the processor, over all threads.
"""

import argparse
import random
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.question_sets import CONVERSATIONS, build, own_questions, sessions
from vysol_assets.catalog.connection import Catalog
from vysol_assets.extractors.document import Name
from vysol_assets.extractors.local import LocalExtractor
from vysol_assets.index.manifest import index_folder, read_manifest
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.retrieval.search import MODES, Searcher
from vysol_assets.settings.home import Home

SIZES = (10_000, 100_000)
PASSAGES_A_BOOK = 2000
MEETING = re.compile(r"(Agent\d+) met (Agent\d+)\.")
SENTENCE = re.compile(r"[A-Z][^.!?\[\]\n:]{55,140}\.")


class SummedEmbedder:
    def __init__(self, sentences: list[str]) -> None:
        real = load_embedder()
        self.name, self._vectors = real.name, dict(zip(sentences, real.embed(sentences), strict=True))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        sums = np.array([sum(self._vectors[found] for found in SENTENCE.findall(MEETING.sub("", t))) for t in texts])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def agents(_: object, text: str) -> list[Name]:
    return [Name(*found.span(), found[0], "Person") for found in re.finditer(r"Agent\d+", text)]


def write_books(folder: Path, sentences: list[str], size: int) -> list[Path]:
    rng = random.Random(size)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{n}.txt" for n in range(size // PASSAGES_A_BOOK)]
    for path in paths:
        passages = [" ".join(rng.sample(sentences, 3)) for _ in range(PASSAGES_A_BOOK)]
        for n in range(0, PASSAGES_A_BOOK, 10):
            passages[n] += " Agent{} met Agent{}.".format(*rng.sample(range(size // 50), 2))
        path.write_text("\n\n".join(passages))
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, help="Keep the worlds here, for another run.")
    parser.add_argument("--queries", type=int, default=40)
    arguments = parser.parse_args()
    sentences = sorted(set(SENTENCE.findall("".join(sessions(CONVERSATIONS[0])))))
    queries = random.Random(0).sample([row[1] for row in own_questions("allotment")], arguments.queries)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Catalog(Home(arguments.home or Path(scratch))) as catalog,
    ):
        with (
            patch("vysol_assets.models.onnx.embedder.load_embedder", return_value=SummedEmbedder(sentences)),
            patch.object(LocalExtractor, "names", agents),
        ):
            for size in SIZES:
                build(catalog, f"w{size}", write_books(catalog.home.root / f"files{size}", sentences, size), "local")
                assert read_manifest(index_folder(catalog, f"w{size}")).count == size
        print("| Mode |", *(f"p50, p95 at {size:,} (ms) |" for size in SIZES), "Ratio of p50, p95 |")
        with Searcher(catalog, f"w{SIZES[0]}") as small, Searcher(catalog, f"w{SIZES[1]}") as large:
            for mode in MODES:
                times, answered = np.zeros((1 + len(queries), 2)), 0
                for row, query in enumerate(["a first query, to warm up with a friend", *queries]):
                    for column, searcher in enumerate((small, large)):
                        begun = time.process_time()
                        answered += bool(searcher.search(query, limit=10, mode=mode))
                        times[row, column] = 1000 * (time.process_time() - begun)
                        assert not searcher.notices
                assert answered  # to many questions nothing here is relevant, which is found out last
                few, many = np.percentile(times[1:], [50, 95], axis=0).T
                print(f"| {mode} |", *(f"{p50:.1f}, {p95:.1f} |" for p50, p95 in (few, many, many / few)), flush=True)


if __name__ == "__main__":
    main()
