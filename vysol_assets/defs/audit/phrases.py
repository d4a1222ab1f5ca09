"""Finds whole names and short texts in logs, all of them in one pass."""

from collections.abc import Collection, Sequence

from ahocorasick_rs import BytesAhoCorasick

# Anything shorter is a part of too many other words, so it counts only where it stands alone.
_DISTINCT = 5
_TAIL = 8
_SMALL_LOGS = 200_000


def shared_phrases(logs: Sequence[str], phrases: Collection[str], allowed: Collection[str]) -> set[tuple[str, int]]:
    """Pairs of a phrase and a log's index, leaving out a phrase that shows only as a part of something allowed."""
    if sum(map(len, logs)) <= _SMALL_LOGS:
        # Building the automaton is the cost here, and most phrases need never enter it.
        grams = {log[start : start + _TAIL] for log in logs for start in range(len(log))}
        phrases = [each for each in phrases if len(each) < _TAIL or (each[-_TAIL:] in grams and each[:_TAIL] in grams)]
    patterns = [phrase for phrase in phrases if phrase]
    if not patterns or not logs:
        return set()
    automaton = BytesAhoCorasick(map(_encode, patterns))
    covers = [_encode(each) for each in allowed]
    found: set[tuple[str, int]] = set()
    for number, log in enumerate(map(_encode, logs)):
        for pattern, start, end in automaton.find_matches_as_indexes(log, overlapping=True):
            if (patterns[pattern], number) in found:
                continue
            if end - start < _DISTINCT and (log[max(start - 1, 0) : start].isalnum() or log[end : end + 1].isalnum()):
                continue
            if not any(cover in log[max(end - len(cover), 0) : start + len(cover)] for cover in covers):
                found.add((patterns[pattern], number))
    return found


def _encode(text: str) -> bytes:
    # A file name that is not valid UTF-8 holds lone surrogates.
    return text.encode("utf-8", "surrogatepass")
