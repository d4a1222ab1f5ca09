"""How much of the evidence for a question lies in the first characters that each search mode returns.

    python benchmarks/recall.py [--corpus DIR] [--home DIR] [--only NAME ...]

The questions, in benchmarks/questions, are model-labelled. Evidence is a turn, or in a document a few words; it counts
if it lies whole within the budget, and the figure is its share, averaged over questions. The two conversations there
are joined into one, as if between the same two people, and stored as Markdown and as one transcript a session. The
documents are read from DIR (txt/ and md/, see DOCUMENTS). The peer is plain BM25 over 500-character passages.
"""

import argparse
import json
import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from vysol_assets.attempt import stage
from vysol_assets.attempt.commit import commit_attempt
from vysol_assets.attempt.preparation import parse_attempt, split_attempt
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.connection import Catalog
from vysol_assets.graph.choice import world_of
from vysol_assets.graph.drivers import open_store
from vysol_assets.graph.step import load_attempt
from vysol_assets.index.dates import moment_of
from vysol_assets.index.step import update_index
from vysol_assets.retrieval.search import MODES, Searcher
from vysol_assets.settings.home import Home
from vysol_assets.settings.world import AttemptSettings
from vysol_assets.splitting import divide
from vysol_assets.world.reader import WorldReader

QUESTIONS = Path(__file__).with_name("questions")
DOCUMENTS = {
    "frankenstein": "txt/frankenstein-utf8-bom-crlf.txt",
    "openapi": "md/openapi-3.2.0.md",
    "nll": "md/rust-rfc-2094-nll.md",
}
BUDGETS = (1600, 3200, 6400)
RENAMED = {"Marcus": "Theo", "Yuki": "Nadia"}


class Case(NamedTuple):
    kind: str
    question: str
    evidence: list[str]
    unseen: bool


def flat(text: str) -> str:
    return " ".join(text.split())


def renamed(path: Path) -> str:
    return re.sub("|".join(RENAMED), lambda name: RENAMED[name[0]], path.read_text())


def sessions() -> list[str]:
    joined = "".join(renamed(QUESTIONS / f"{name}.md") + "\n" for name in ("allotment", "night-school"))
    return sorted(re.split(r"(?m)^(?=## )", joined)[1:], key=lambda text: str(moment_of(text.partition("\n")[0])))


def read_cases(name: str) -> list[Case]:
    rows = [line.split(" | ") for line in renamed(QUESTIONS / f"{name}.txt").splitlines()[1:]]
    if name in DOCUMENTS:
        return [Case(kind, question, quotes, bool(n % 2)) for n, (kind, question, *quotes) in enumerate(rows)]
    turns = [line.partition(": ")[2] for line in renamed(QUESTIONS / f"{name}.md").splitlines()]
    return [
        Case(kind, question, [next(turn for turn in turns if quote in turn) for quote in quotes], name != "allotment")
        for kind, question, *quotes in rows
    ]


def worlds(folder: Path, corpus: Path | None) -> Iterator[tuple[str, list[Path], list[Case]]]:
    talk = read_cases("allotment") + read_cases("night-school")
    folder.mkdir(exist_ok=True)
    (folder / "talk.md").write_text("".join(sessions()))
    yield "markdown", [folder / "talk.md"], talk
    paths = []
    for n, session in enumerate(sessions()):
        heading, _, *lines = session.strip().split("\n")
        said = [line.split(": ", 1) for line in lines]
        time = str(moment_of(heading))
        messages = [{"role": "user", "name": name, "content": text, "timestamp": time} for name, text in said]
        paths.append(folder / f"session-{n:02}.json")
        paths[-1].write_text(json.dumps({"messages": messages}))
    yield "transcripts", paths, talk
    for name, file in DOCUMENTS.items() if corpus else ():
        yield name, [corpus / file], read_cases(name)


def build(catalog: Catalog, world: str, paths: list[Path], extractor: str) -> None:
    key = stage.stage(catalog, world, paths, AttemptSettings(graph={"extractor": extractor}), "cli").key
    parse_attempt(catalog, key)
    version = split_attempt(catalog, key).get("version")
    commit_attempt(catalog, key, lambda: version)
    load_attempt(catalog, key)
    update_index(catalog, world_of(catalog, read_attempt(catalog, key)))


def plain_bm25(texts: list[str]) -> Callable[[str], list[str]]:
    passages = [text[start:end] for text in texts for start, end in divide(text, 500)]
    bags = [Counter(re.findall(r"\w+", passage.lower())) for passage in passages]
    holding, usual = Counter(word for bag in bags for word in bag), mean(bag.total() for bag in bags)

    def search(query: str) -> list[str]:
        words = set(re.findall(r"\w+", query.lower()))
        rarity = {word: math.log1p((len(bags) - holding[word] + 0.5) / (holding[word] + 0.5)) for word in words}
        scores = [
            sum(
                rarity[w] * bag[w] * 2.2 / (bag[w] + 1.2 * (0.25 + 0.75 * bag.total() / usual))
                for w in words & set(bag)
            )
            for bag in bags
        ]
        return [passages[n] for n in sorted(range(len(bags)), key=lambda n: -scores[n])[:100]]

    return search


def recall(case: Case, texts: list[str], budget: int) -> float:
    read = []
    for text in texts:
        read.append(text[: max(budget, 0)])
        budget -= len(text)
    found = flat("\0".join(read))
    return mean(quote in found for quote in case.evidence)


def measure(catalog: Catalog, world: str, cases: list[Case]) -> Iterator[tuple[str, Case, list[float]]]:
    with WorldReader(catalog, world) as reader:
        texts = [reader.text(source) for source in reader.sources()]
    whole = flat(" ".join(texts))
    if lost := [quote for case in cases for quote in case.evidence if quote not in whole]:
        raise SystemExit(f"Not in {world}: {lost}")
    with Searcher(catalog, world) as searcher, Searcher(catalog, f"{world}-none") as bare:
        ways = {"plain BM25": plain_bm25(texts)}
        ways |= {m: lambda query, m=m: [result.text for result in searcher.search(query, mode=m)] for m in MODES}
        ways["hybrid, extractor none"] = lambda query: [result.text for result in bare.search(query)]
        for way, search in ways.items():
            for case in cases:
                found = search(case.question)
                yield way, case, [recall(case, found, budget) for budget in BUDGETS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, help="Without it, only the conversation is measured.")
    parser.add_argument("--home", type=Path, help="Keep the worlds here, for another run.")
    parser.add_argument("--only", nargs="+", choices=("markdown", "transcripts", *DOCUMENTS))
    arguments = parser.parse_args()
    rows = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Catalog(Home(arguments.home or Path(scratch))) as catalog,
        open_store(catalog.home),
    ):
        for name, paths, cases in worlds(catalog.home.root / "files", arguments.corpus):
            if name in (arguments.only or [name]):
                build(catalog, name, paths, "local")
                build(catalog, f"{name}-none", paths, "none")
                for way, case, shares in measure(catalog, name, cases):
                    rows["documents" if name in DOCUMENTS else name, case.unseen, way].append((case.kind, shares))
    kinds = ("single", "multi", "dated")
    print("| Text | Questions | Mode |", *(f"{budget:,} |" for budget in BUDGETS), *(f"{kind} |" for kind in kinds))
    for (text, unseen, way), found in sorted(rows.items(), key=lambda row: row[0][:2]):
        figures = [[shares[n] for _, shares in found] for n in range(len(BUDGETS))]
        figures += [[shares[-1] for its, shares in found if its == kind] for kind in kinds]
        cells = (f"{mean(values):.2f} |" if values else "|" for values in figures)
        print(f"| {text} | {len(found)} {'unseen' if unseen else 'tuning'} | {way} |", *cells)


if __name__ == "__main__":
    main()
