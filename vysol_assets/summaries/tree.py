"""The shape of a source's tree. It follows headings, and else content, so an edit changes only its own branch."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from vysol_assets.catalog.summaries import Summary
from vysol_assets.records import Chunk, Span


@dataclass(frozen=True, slots=True)
class Node:
    title: str
    digest: str  # of all that its summary is made from
    first: Chunk
    last: Chunk
    children: tuple["Node", ...] = ()

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Node"]]:
        """Parents first."""
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


type _Placed = tuple[tuple[Span, ...], Node]  # a leaf, with the headings that it begins under


def build_tree(chunks: Iterable[Chunk], spans: Sequence[Span], method: str, fan: int) -> Node:
    """No node has more than `fan` children. `method` goes into the digests."""
    headings = iter(sorted(span for span in spans if span.kind == "heading"))
    coming = next(headings, None)
    path: tuple[Span, ...] = ()
    leaves: list[_Placed] = []
    for chunk in chunks:
        while coming and coming.start <= chunk.end - len(chunk.text.lstrip()):
            path = (*(heading for heading in path if heading.level < coming.level), coming)
            coming = next(headings, None)
        leaves.append((path, Node("", _digest(method, chunk.text), chunk, chunk)))
    return _section("", leaves, 0, fan)


def _section(title: str, leaves: Sequence[_Placed], depth: int, fan: int) -> Node:
    children: list[Node] = []
    for heading, members in groupby(leaves, lambda leaf: leaf[0][depth : depth + 1]):
        inside = list(members)
        children += [_section(heading[0].label, inside, depth + 1, fan)] if heading else [node for _, node in inside]
    while len(children) > fan:
        children = [_fold("", group) for group in _groups(children, fan)]
    return _fold(title, children)


def _fold(title: str, children: Sequence[Node]) -> Node:
    if len(children) == 1:
        return replace(children[0], title=title or children[0].title)
    digest = _digest(*(part for child in children for part in (child.title, child.digest)))
    return Node(title, digest, children[0].first, children[-1].last, tuple(children))


def _groups(nodes: Sequence[Node], fan: int) -> Iterator[Sequence[Node]]:
    """Each group ends where a hash of the opening words is lowest, so that groups fall into step after an edit."""
    start = 0
    while len(nodes) - start > fan:
        ends = range(start + max(2, fan // 3), start + fan + 1)
        end = min(ends, key=lambda index: _digest(nodes[index].first.text[:64]))
        yield nodes[start:end]
        start = end
    yield nodes[start:]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def as_summaries(tree: Node, texts: Mapping[str, str], method: str) -> list[Summary]:
    """Parents first."""
    return [
        Summary(
            depth,
            "document" if not depth else "section" if node.children else "chunk",
            node.title,
            node.first.number,
            node.last.number,
            node.first.start,
            node.last.end,
            method,
            node.digest,
            texts[node.digest],
        )
        for depth, node in tree.walk()
    ]
