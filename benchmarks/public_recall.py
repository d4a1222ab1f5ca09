"""Recall on FairytaleQA, whose questions and evidence people wrote, beside plain BM25 and plain vector search.

    python -m benchmarks.public_recall DIR [--every N]

DIR holds documents.jsonl (`title`, `text`) and questions.jsonl (`question`, and `evidence`: a list of `document`, which
is a line number from 0, `start` and `end`). All stories are in one world. The figure is the share of a question's
evidence that the first 3,200 characters returned overlap. Both peers rank passages of 500 characters.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.recall import build, plain_bm25
from vysol_assets.catalog.connection import Catalog
from vysol_assets.graph.drivers import open_store
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.retrieval.search import Searcher
from vysol_assets.settings.home import Home
from vysol_assets.splitting import divide

BUDGET = 3200


def plain_vectors(texts: list[str]) -> Callable[[str], list[str]]:
    passages = [text[start:end] for text in texts for start, end in divide(text, 500)]
    embed = load_embedder().embed
    vectors = embed(passages)
    return lambda query: [passages[n] for n in (-vectors @ embed([query])[0]).argsort()[:100]]


def recall(evidence: list[dict[str, int]], found: list[str], stories: list[dict[str, str]]) -> float:
    overlapped, left = set(), BUDGET
    for text in found:
        words = re.compile(r"\s+".join(map(re.escape, text[:left].split())))  # parsing changes line ends
        for number, place in enumerate(evidence):
            story = stories[place["document"]]
            heading = len(story["markdown"]) - len(story["text"])
            at = words.search(story["markdown"])
            if at and at.start() - heading < place["end"] and place["start"] < at.end() - heading:
                overlapped.add(number)
        if (left := left - len(text)) <= 0:
            break
    return len(overlapped) / len(evidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Ask only every Nth question.")
    arguments = parser.parse_args()
    stories, questions = (
        [json.loads(line) for line in (arguments.folder / f"{name}.jsonl").read_text().splitlines()]
        for name in ("documents", "questions")
    )
    questions = questions[:: arguments.every]
    with tempfile.TemporaryDirectory() as scratch, Catalog(Home(Path(scratch, "home"))) as catalog:
        paths = [Path(scratch, f"{number}.md") for number in range(len(stories))]
        for path, story in zip(paths, stories, strict=True):
            story["markdown"] = f"# {story['title']}\n\n{story['text']}"
            path.write_text(story["markdown"])
        texts = [story["markdown"] for story in stories]
        with open_store(catalog.home):
            build(catalog, "stories", paths, "local")
            with Searcher(catalog, "stories") as searcher:
                ways = {"plain BM25": plain_bm25(texts), "plain vectors": plain_vectors(texts)}
                ways["VySol, hybrid"] = lambda query: [result.text for result in searcher.search(query)]
                for way, search in ways.items():
                    shares = [recall(case["evidence"], search(case["question"]), stories) for case in questions]
                    print(f"| {way} | {len(questions)} questions | {mean(shares):.2f} |", flush=True)


if __name__ == "__main__":
    main()
