"""The sets of questions that search is measured and fitted on, each in a world of its own.

A public set is a folder with documents.jsonl (`title`, `text`) and questions.jsonl (`question`, and `evidence`: a list
of `document`, which is a line number from 0, `start` and `end`). Each document becomes one Markdown file. Our own
questions, in benchmarks/questions, are model-labelled; their evidence is a turn, or in a document a few words.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from tests.pipeline import commit, stage
from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.worlds import read_world
from vysol_assets.graph.step import resolve_attempt
from vysol_assets.index.step import update_index
from vysol_assets.models.onnx.reranker import load_reranker
from vysol_assets.splitting.dates import moment_of
from vysol_assets.world.reader import WorldReader

QUESTIONS = Path(__file__).with_name("questions")
PUBLIC = ("hotpotqa", "musique", "fairytaleqa")
DOCUMENTS = {
    "frankenstein": "txt/frankenstein-*.txt",
    "quic": "md/quic-rfc900[02].md",
    "openapi": "md/openapi-3.2.0.md",
    "nll": "md/rust-rfc-2094-nll.md",
}
NAMES = (*PUBLIC, "conversations", "transcripts", "mixed", *DOCUMENTS)
# Each is between two people. The first is joined from two texts, by giving them the same speakers.
CONVERSATIONS = (("allotment", "night-school"), ("harbour",), ("studio",))
FITTED = ("allotment", "harbour")
BUDGET = 3200
RENAMED = {"Marcus": "Theo", "Yuki": "Nadia"}


class Place(NamedTuple):
    book_number: int
    start: int
    end: int

    def overlaps(self, other: "Place") -> bool:
        return self.book_number == other.book_number and self.start < other.end and other.start < self.end


class Case(NamedTuple):
    question: str
    evidence: list[Place]
    kind: str
    fitted: bool  # whether the weights may be fitted on it


def recall(name: str, case: Case, found: Sequence[Place]) -> float:
    """The share of the evidence that the first five documents hold, or that the first BUDGET characters overlap."""
    if name in ("hotpotqa", "musique"):
        books = list(dict.fromkeys(place.book_number for place in found))[:5]
        return mean(place.book_number in books for place in case.evidence)
    read, left = [], BUDGET
    for place in found:
        if left > 0:
            read.append(place._replace(end=min(place.end, place.start + left)))
        left -= place.end - place.start
    return mean(any(map(place.overlaps, read)) for place in case.evidence)


def build(catalog: Catalog, world: str, paths: Sequence[Path], extractor: str = "local") -> None:
    """All that a search reads. The extractor `fast` is `local` with --fast. Nothing is made twice."""
    key = stage(
        catalog,
        *paths,
        world=world,
        graph={"extractor": "local", "fast": True} if extractor == "fast" else {"extractor": extractor},
    )
    commit(catalog, key)
    resolve_attempt(catalog, key)
    update_index(catalog, read_world(catalog, world))


def load(
    catalog: Catalog, name: str, gold: Path, corpus: Path | None, extractor: str = "local"
) -> tuple[str, list[Case]]:
    """Builds the set's world, and gives its name and the questions."""
    parts = ("fairytaleqa", "transcripts") if name == "mixed" else (name,)  # so that turns and prose compete
    paths = [path for part in parts for path in _files(catalog.home.root / "files" / part, part, gold, corpus)]
    build(catalog, world := f"{name}-{extractor}", paths, extractor)
    cases = []
    with WorldReader(catalog, world) as reader:
        sources = reader.sources()
        for part in parts:
            if part in PUBLIC:
                books = {there.path.stem: each.book_number for each in sources for there in each.at_each_place()}
                cases += list(_public_cases(gold / part, books))[:: 9 if name == "mixed" else 1]
            else:
                texts = {each.book_number: reader.text(each) for each in sources if each.path.parent.name not in PUBLIC}
                sets = [part] if part in DOCUMENTS else chain.from_iterable(CONVERSATIONS)
                cases += [case for each in sets for case in _own_cases(each, texts)]
    return world, cases


def sessions(names: Sequence[str]) -> list[str]:
    joined = "".join(_renamed(f"{name}.md") + "\n" for name in names)
    return sorted(re.split(r"(?m)^(?=## )", joined)[1:], key=lambda text: str(moment_of(text.partition("\n")[0])))


def own_questions(name: str) -> list[list[str]]:
    """Each has its kind, its words and quotations from its evidence."""
    return [line.split(" | ") for line in _renamed(f"{name}.txt").splitlines()[1:]]


def _files(folder: Path, name: str, gold: Path, corpus: Path | None) -> Iterator[Path]:
    if name in DOCUMENTS:
        yield from sorted(corpus.glob(DOCUMENTS[name]))
        return
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in _public_files(gold / name) if name in PUBLIC else _conversation_files(name):
        (folder / file).write_text(text)
        yield folder / file


def remember_logits() -> None:
    """The cross-encoder is asked the same many times over, and takes most of a search's time."""
    reranker, known = load_reranker(), {}
    score = reranker.score

    def remembered(query: str, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in texts if (query, text) not in known]
        known.update(zip(((query, text) for text in new), score(query, new), strict=True))
        return np.array([known[query, text] for text in texts])

    reranker.score = remembered


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def _markdown(document: dict[str, str], end: int | None = None) -> str:
    return f"# {document['title']}\n\n{document['text'][:end]}".replace("\r\n", "\n")


def _public_files(folder: Path) -> Iterator[tuple[str, str]]:
    return ((f"d{n}.md", _markdown(document)) for n, document in enumerate(_rows(folder / "documents.jsonl")))


def _public_cases(folder: Path, books: dict[str, int]) -> Iterator[Case]:
    documents, questions = _rows(folder / "documents.jsonl"), _rows(folder / "questions.jsonl")
    for n, row in enumerate(questions):
        evidence = [
            Place(
                books[f"d{at['document']}"],
                *(len(_markdown(documents[at["document"]], at[e])) for e in ("start", "end")),
            )
            for at in row["evidence"]
        ]
        yield Case(row["question"], evidence, "", n % (2 if len(questions) < 500 else 4) == 0)


def _renamed(file: str) -> str:
    return re.sub("|".join(RENAMED), lambda name: RENAMED[name[0]], (QUESTIONS / file).read_text())


def _conversation_files(name: str) -> Iterator[tuple[str, str]]:
    for number, names in enumerate(CONVERSATIONS):
        if name == "conversations":
            yield f"{number}.md", "".join(sessions(names))
        for n, session in enumerate(sessions(names) if name == "transcripts" else ()):
            heading, _, *lines = session.strip().split("\n")
            said, time = [line.split(": ", 1) for line in lines], str(moment_of(heading))
            messages = [{"role": "user", "name": name, "content": text, "timestamp": time} for name, text in said]
            yield f"{number}{n:02}.json", json.dumps({"messages": messages})


def _own_cases(name: str, texts: dict[int, str]) -> Iterator[Case]:
    for n, (kind, question, *quotes) in enumerate(own_questions(name)):
        patterns = [re.compile(r"\s+".join(map(re.escape, quote.split()))) for quote in quotes]
        evidence = [
            next(Place(book, *found.span()) for book, text in texts.items() if (found := pattern.search(text)))
            for pattern in patterns
        ]
        yield Case(question, evidence, kind, name in FITTED or (name == "quic" and n % 2 == 0))
