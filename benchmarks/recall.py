"""How much of the evidence for a question a search returns, beside plain BM25 and with the walk switched off.

    python -m benchmarks.recall GOLD [--corpus DIR] [--home DIR] [--only NAME ...] [--ways WAY ...] [--every N]

GOLD holds the public sets, and DIR the documents of our own questions; benchmarks/question_sets.py describes both, and
the measures. Each cell has the figure over all questions and, in brackets, over those that no weight was fitted on.
The last two columns count the searches that return nothing: of the set's own questions, and of our questions
on another subject.
"""

import argparse
import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.question_sets import DOCUMENTS, NAMES, Case, Place, load, own_questions, recall, remember_logits
from vysol_assets.catalog.connection import Catalog
from vysol_assets.retrieval.ranker import Method
from vysol_assets.retrieval.search import Mode, Searcher
from vysol_assets.settings.home import Home
from vysol_assets.splitting import divide
from vysol_assets.world.reader import WorldReader

type Search = Callable[[str], list[Place]]

WAYS = ("plain BM25", "keyword", "semantic", "hybrid, no hops", "hybrid", "hybrid, no models", "hybrid, fast")
EXTRACTORS = {"hybrid, no models": "none", "hybrid, fast": "fast"}


def plain_bm25(texts: dict[int, str]) -> Search:
    """Over passages of 500 characters."""
    places = [Place(book, *extent) for book, text in texts.items() for extent in divide(text, 500)]
    bags = [Counter(re.findall(r"\w+", texts[book][start:end].lower())) for book, start, end in places]
    usual, holders = mean(bag.total() for bag in bags), defaultdict(list)
    for at, bag in enumerate(bags):
        for word, count in bag.items():
            holders[word].append((at, count * 2.2 / (count + 1.2 * (0.25 + 0.75 * bag.total() / usual))))

    def search(query: str) -> list[Place]:
        scores: Counter[int] = Counter()
        for word in dict.fromkeys(re.findall(r"\w+", query.lower())):
            rarity = math.log1p((len(bags) - len(holders[word]) + 0.5) / (len(holders[word]) + 0.5))
            scores.update({at: rarity * weight for at, weight in holders[word]})
        return [places[at] for at, _ in scores.most_common(100)]

    return search


def found_by(catalog: Catalog, world: str, way: str, questions: Sequence[str]) -> list[list[Place]]:
    if way == "plain BM25":
        with WorldReader(catalog, world) as reader:
            return list(map(plain_bm25({each.book_number: reader.text(each) for each in reader.sources()}), questions))
    mode: Mode = way.partition(",")[0]
    with Searcher(catalog, world, method=Method(hops=way != "hybrid, no hops")) as searcher:
        results = (searcher.search(question, mode=mode) for question in questions)
        return [[Place(each.book_number, each.start, each.end) for each in found] for found in results]


def cell(name: str, answered: Sequence[tuple[Case, list[Place]]]) -> str:
    shares = [(case.fitted, recall(name, case, found)) for case, found in answered]
    return f"{mean(share for _, share in shares):.3f} ({mean(share for fitted, share in shares if not fitted):.3f}) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path, metavar="GOLD")
    parser.add_argument("--corpus", type=Path, help="Without it, our questions on documents are left out.")
    parser.add_argument("--home", type=Path, help="Keep the worlds here, for another run.")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Ask every Nth question of FairytaleQA.")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    arguments = parser.parse_args()
    ways = arguments.ways
    judged = "hybrid" if "hybrid" in ways else ways[-1]
    remember_logits()
    print("| Set | Questions |", *(f"{way} |" for way in ways), "Own, empty | Foreign, empty |")
    with tempfile.TemporaryDirectory() as scratch, Catalog(Home(arguments.home or Path(scratch))) as catalog:
        for name in (name for name in arguments.only if arguments.corpus or name not in DOCUMENTS):
            worlds = {}
            for way in ways:
                worlds[way], cases = load(catalog, name, arguments.gold, arguments.corpus, EXTRACTORS.get(way, "local"))
            cases = cases[:: arguments.every if name == "fairytaleqa" else 1]
            questions = [case.question for case in cases]
            found = {way: found_by(catalog, worlds[way], way, questions) for way in ways}
            foreign = [row[1] for row in own_questions("frankenstein" if name in ("openapi", "nll") else "openapi")]
            empty = [
                f"{each.count([])} of {len(each)} |"
                for each in (found[judged], found_by(catalog, worlds[judged], judged, foreign))
            ]
            for kind in dict.fromkeys(["", *(case.kind for case in cases if name not in DOCUMENTS)]):
                rows = [
                    [pair for pair in zip(cases, found[way], strict=True) if kind in ("", pair[0].kind)] for way in ways
                ]
                cells = [cell(name, row) for row in rows] + (["| |"] if kind else empty)
                print(f"| {name} {kind} | {len(rows[0])} |", *cells, flush=True)


if __name__ == "__main__":
    main()
