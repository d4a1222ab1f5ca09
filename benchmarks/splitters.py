"""VySol's splitter against its peers: speed, exactness, fill, and how many chunks an edit changes.

    python benchmarks/splitters.py --prose BOOK.txt --markdown SPEC.md...

Every row is timed until it has its chunks as strings. Speed is the best of several rounds of CPU time, with the
splitters taking turns. An edit inserts 300 characters at a random place; a changed chunk is one whose text is new.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from statistics import mean

import semchunk
from chonkie import FastChunker
from langchain_text_splitters import MarkdownTextSplitter, RecursiveCharacterTextSplitter
from semantic_text_splitter import MarkdownSplitter, TextSplitter

from vysol_assets.records import Layout, ParsedSource
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.splitting import cut_points, split_source

type Splitter = Callable[[str], list[str]]

SIZE = 4000
SETTINGS = SplitterChoice(chunk_size=SIZE).with_defaults()
PROSE_CHARACTERS = 14_000_000
INSERTION = ("These words were added later, and say nothing that the story needs. " * 5)[:300]
ROUNDS = 60
SECONDS_EACH = 1.5


def vysol_strings(text: str) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *cut_points(text, SIZE, SETTINGS.lookback)])]


def vysol_records(layout: Layout) -> Splitter:
    """All of `split_source`: keys, offsets, overlap text and, for Markdown, headings and context."""
    return lambda text: [chunk.text for chunk in split_source(ParsedSource(text, "text", layout), SETTINGS, "k").chunks]


def prose_splitters() -> dict[str, Splitter]:
    """The first is the peer that ratios are taken to."""
    fast = FastChunker(chunk_size=SIZE)
    return {
        "chonkie FastChunker": lambda text: [chunk.text for chunk in fast.chunk(text)],
        "VySol, chunk strings": vysol_strings,
        "VySol, `split_source`": vysol_records("prose"),
        "LangChain recursive": RecursiveCharacterTextSplitter(chunk_size=SIZE, chunk_overlap=0).split_text,
        "semchunk": lambda text: semchunk.chunk(text, SIZE, len, memoize=False),
        "semantic-text-splitter": TextSplitter(SIZE, trim=False).chunks,
    }


def markdown_splitters() -> dict[str, Splitter]:
    return {
        "LangChain MarkdownTextSplitter": MarkdownTextSplitter(chunk_size=SIZE, chunk_overlap=0).split_text,
        "VySol, `split_source` with context": vysol_records("markdown"),
        "semantic-text-splitter": MarkdownSplitter(SIZE, trim=False).chunks,
    }


def best_seconds(splitters: Mapping[str, Splitter], text: str) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in splitters}
    for _ in range(ROUNDS):
        for name, split in splitters.items():
            if sum(times[name]) < SECONDS_EACH:
                began = time.process_time()
                chunks = split(text)
                times[name].append(time.process_time() - began)
                del chunks  # freed off the clock
    return {name: min(taken) for name, taken in times.items()}


def changed_by_an_edit(split: Splitter, text: str, edits: int) -> float:
    before = Counter(split(text))
    places = random.Random(0).choices(range(len(text)), k=edits)
    return mean((Counter(split(text[:at] + INSERTION + text[at:])) - before).total() for at in places)


def can_split(name: str, split: Splitter, text: str) -> bool:
    try:
        split(text)
    except UnicodeDecodeError:
        print(f"{name} is left out: it cuts inside a character of this text and fails.\n")
        return False
    return True


def report(title: str, splitters: Mapping[str, Splitter], text: str, repeats: int, edits: int) -> None:
    long = text * repeats
    print(f"\n{title}: {len(long):,} characters, size {SIZE}, {edits} edits\n")
    splitters = {name: split for name, split in splitters.items() if can_split(name, split, text)}
    seconds = best_seconds(splitters, long)
    peer = next(iter(seconds.values()))
    print("| splitter | M chars/s | speed ratio | lossless | chunks changed an edit | mean fill |")
    print("|---|---|---|---|---|---|")
    for name, split in splitters.items():
        chunks = split(text)
        print(
            f"| {name} | {len(long) / seconds[name] / 1e6:.0f} | {peer / seconds[name]:.2f} "
            f"| {'yes' if ''.join(chunks) == text else 'no'} | {changed_by_an_edit(split, text, edits):.2f} "
            f"| {mean(map(len, chunks)) / SIZE:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prose", type=Path, nargs="*", default=[], help="UTF-8 books, repeated to 14 M characters")
    parser.add_argument("--markdown", type=Path, nargs="*", default=[], help="UTF-8 Markdown files, taken as they are")
    parser.add_argument("--edits", type=int, default=150)
    arguments = parser.parse_args()
    if not arguments.prose and not arguments.markdown:
        parser.error("give at least one file")
    for path in arguments.prose:
        text = path.read_text(encoding="utf-8-sig")
        report(path.name, prose_splitters(), text, max(1, round(PROSE_CHARACTERS / len(text))), arguments.edits)
    for path in arguments.markdown:
        report(path.name, markdown_splitters(), path.read_text(encoding="utf-8-sig"), 1, arguments.edits)


if __name__ == "__main__":
    main()
