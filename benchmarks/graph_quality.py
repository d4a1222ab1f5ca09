"""Names, aliases and linked pairs of the graph that needs no LLM, against labels that people made.

    python -m benchmarks.graph_quality DIR [--sample N] [--seed S]

DIR holds litbank.jsonl and redocred.jsonl. A line has a `text` and its `mentions` (`start`, `end`, `kind`, `entity`);
in Re-DocRED also `relations` (`head`, `tail`). Each text is a Markdown file, and each set a world.

- Names: a hit is any overlap. LitBank labels people, places and organizations, and no works, events or languages.
- Aliases: B-cubed over the labelled mentions. One that was not found is a node of its own.
- Linked pairs: the unordered pairs that a fact joins. A node is the labelled entity that most of its mentions overlap,
  and a pair with any other node is wrong. Relations to dates and numbers count as missed.

--sample prints named relations to be judged, from the odd lines of both: the rules were tuned on the even ones.
"""

import argparse
import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.graphs import graphs_of
from vysol_assets.extractors.document import MENTIONED_WITH, Found

type Gold = dict[str, Any]


def ingested(golds: Sequence[Gold]) -> list[Found]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.md") for number in range(len(golds))]
        for path, gold in zip(paths, golds, strict=True):
            path.write_text(gold["text"], encoding="utf-8")
        return graphs_of(paths)


def overlapping(found: Found, label: Gold) -> list[str]:
    """The keys of the mentions that overlap a labelled one, the longest overlap first."""
    hits = [(min(m.end, label["end"]) - max(m.start, label["start"]), m.key) for m in found.mentions]
    return [key for overlap, key in sorted(hits, reverse=True) if overlap > 0]


def names(golds: Sequence[Gold], graphs: Sequence[Found], left_out: str = "") -> tuple[float, float]:
    right, reached = [], []
    for gold, found in zip(golds, graphs, strict=True):
        labels, keys = gold["mentions"], {thing.key for thing in found.things if thing.kind != left_out}
        found = Found(mentions=[mention for mention in found.mentions if mention.key in keys])
        right += [any(m.start < label["end"] and label["start"] < m.end for label in labels) for m in found.mentions]
        reached += [bool(overlapping(found, label)) for label in labels]
    return mean(right), mean(reached)


def aliases(golds: Sequence[Gold], graphs: Sequence[Found], kind: str = "") -> tuple[float, float]:
    pairs = [
        ((number, label["entity"]), (number, next(iter(overlapping(found, label)), label["start"])))
        for number, (gold, found) in enumerate(zip(golds, graphs, strict=True))
        for label in gold["mentions"]
        if kind in ("", label["kind"])
    ]
    both, entities, nodes = Counter(pairs), Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    return mean(both[pair] / nodes[pair[1]] for pair in pairs), mean(both[pair] / entities[pair[0]] for pair in pairs)


def linked_pairs(golds: Sequence[Gold], graphs: Sequence[Found]) -> tuple[float, float]:
    right = made = wanted = 0
    for gold, found in zip(golds, graphs, strict=True):
        votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for label in gold["mentions"]:
            for key in overlapping(found, label):
                votes[key][label["entity"]] += 1
        entity = {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
        true = {frozenset((relation["head"], relation["tail"])) for relation in gold["relations"]}
        linked = {frozenset(entity.get(key, key) for key in (link.subject, link.object)) for link in found.links}
        linked = {pair for pair in linked if len(pair) == 2}
        right, made, wanted = right + len(true & linked), made + len(linked), wanted + len(true)
    return right / made, right / wanted


def print_sample(golds: Sequence[Gold], graphs: Sequence[Found], size: int, seed: int) -> None:
    name = {thing.key: thing.name for found in graphs for thing in found.things}
    lines = [
        f"{name[link.subject]} {link.relation} {name[link.object]} | {gold['text'][link.start : link.end]}"
        for gold, found in zip(golds, graphs, strict=True)
        for link in found.links
        if link.relation != MENTIONED_WITH
    ]
    print(f"\nOf {len(lines)} named relations:", *random.Random(seed).sample(lines, min(size, len(lines))), sep="\n")


def report(measure: str, precision: float, recall: float) -> None:
    f1 = 2 * precision * recall / (precision + recall)
    print(f"{measure:<28} precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="Print N named relations.")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    arguments = parser.parse_args()
    novels, articles = (
        [json.loads(line) for line in (arguments.folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
        for name in ("litbank", "redocred")
    )
    of_novels, of_articles = ingested(novels), ingested(articles)
    report("Names, LitBank", *names(novels, of_novels, left_out="Other"))
    report("  with the kind Other", *names(novels, of_novels))
    report("Aliases of people, LitBank", *aliases(novels, of_novels, "PER"))
    report("Aliases, Re-DocRED", *aliases(articles, of_articles))
    report("Linked pairs, Re-DocRED", *linked_pairs(articles, of_articles))
    if arguments.sample:
        print_sample((articles + novels)[1::2], (of_articles + of_novels)[1::2], arguments.sample, arguments.seed)


if __name__ == "__main__":
    main()
