"""Searching logs for names, and for any 64 characters of a text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from ahocorasick_rs import AhoCorasick

WINDOW = 64
_BLOCK = WINDOW // 2
_PIECE = 1 << 18  # characters searched at once, which bounds the list of matches
_DISTINCT = 5  # bytes; anything shorter is a part of too many words, so it counts only where it stands alone
_ESCAPES = re.compile(r"""(?:\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|[nrtbf\\/'"]))+""", re.A)


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    names: Collection[str] = ()  # file names, paths and titles
    texts: Iterable[str] = ()  # whole parsed texts, read once
    allowed: Collection[str] = ()  # world names


def search(logs: Sequence[Collection[str]], secrets: Secrets) -> set[tuple[str, int, int]]:
    """For each find: `name` or `text`, its index among those secrets, and the index of the log, a set of passages."""
    # A noncharacter, so that no match runs from one passage into the next.
    joined = ["\uffff".join({reading for passage in log for reading in readings(passage)}) for log in logs]
    whole: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for index, name in enumerate(secrets.names):
        whole[name.strip()].append(("name", index))

    def long_texts() -> Iterator[tuple[int, str]]:
        for index, text in enumerate(secrets.texts):
            if len(stripped := text.strip()) < WINDOW:
                whole[stripped].append(("text", index))
            else:
                yield index, text

    found = {("text", index, log) for index, log in shared_windows(joined, long_texts())}
    return found | {(*each, log) for name, log in shared_names(joined, whole, secrets.allowed) for each in whole[name]}


def shared_windows(logs: Sequence[str], texts: Iterable[tuple[int, str]]) -> set[tuple[int, int]]:
    """Pairs of a text's number and a log's index. Any window of a log covers one of its aligned blocks of 32."""
    around: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for number, log in enumerate(map(_valid, logs)):
        for start in range(0, len(log) - _BLOCK + 1, _BLOCK):
            around[log[start : start + _BLOCK]].add((number, _surroundings(log, start)))
    blocks, found = list(around), set()
    automaton = AhoCorasick(blocks)
    for index, text in texts:
        for offset in range(0, len(text) if blocks else 0, _PIECE):
            piece = _valid(text[offset : offset + _PIECE + WINDOW])
            matches = automaton.find_matches_as_indexes(piece, overlapping=True)
            for block, near in {(block, _surroundings(piece, start)) for block, start, _ in matches}:
                for number, logged in around[blocks[block]]:
                    windows = (near[start : start + WINDOW] for start in range(len(near) - WINDOW + 1))
                    if (index, number) not in found and any(window in logged for window in windows):
                        found.add((index, number))
    return found


def shared_names(logs: Sequence[str], names: Collection[str], allowed: Collection[str]) -> set[tuple[str, int]]:
    """Pairs of a name and a log's index, leaving out a name that shows only as a part of something allowed."""
    wanted = [name for name in names if name] if any(logs) else []
    automaton, found = AhoCorasick(map(_valid, wanted)), set()
    for number, log in enumerate(map(_valid, logs)):
        for name, start, end in automaton.find_matches_as_indexes(log, overlapping=True):
            neighbours = (log[max(start - 1, 0) : start], log[end : end + 1])
            if len(log[start:end].encode()) < _DISTINCT and any(each.encode().isalnum() for each in neighbours):
                continue
            if not any(cover in log[max(end - len(cover), 0) : start + len(cover)] for cover in allowed):
                found.add((wanted[name], number))
    return found


def readings(passage: str) -> set[str]:
    """The passage, and what it may have been before `repr`, JSON or a URL escaped it."""

    def as_text(escapes: re.Match[str]) -> str:
        text = re.sub(r"(\\\\)|\\(/)", r"\1\2", escapes[0]).encode().decode("unicode_escape")
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # JSON's pairs

    def as_bytes(escapes: re.Match[str]) -> str:
        return as_text(escapes).encode("latin-1", "replace").decode(errors="replace")

    found = {passage, unquote(passage)}
    for unescape in (as_text, as_bytes):
        reading = passage
        for _ in range(3):  # such as the repr of an exception that holds JSON that holds JSON
            found.add(reading := _ESCAPES.sub(unescape, reading))
    return found


def _surroundings(text: str, start: int) -> str:
    return text[max(start - _BLOCK, 0) : start + WINDOW]


def _valid(text: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates, which the automaton refuses."""
    return text.encode(errors="replace").decode()
