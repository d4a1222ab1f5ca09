"""Mends words that a line's end divided. The document's own spelling says whether the hyphen belongs to the word."""

import re
from itertools import pairwise

from vysol_assets.parsing.pdf.layout import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"([^\W\d_]+)[-\xad‐]$")
_TAIL = re.compile(r"([^\W\d_]+)\S*")
_LONGEST_HEAD = 40


def mend_divided_words(pages: list[list[Line]]) -> None:
    """Moves the rest of each divided word up to its start, and drops the lines which that empties."""
    divided = [
        (above, below, head[1].lower(), tail[1].lower())
        for lines in pages
        for above, below in pairwise(lines)
        if not (below.opens_paragraph or below.is_row)
        and (head := _HEAD.search(above.text[-_LONGEST_HEAD:]))
        and (tail := _TAIL.match(below.text))
    ]
    if not divided:
        return
    tails = {id(below) for _, below, _, _ in divided}
    known: set[str] = set()
    for lines in pages:
        for line in lines:
            words = _WORD.findall(line.text.lower())
            known.update(words[id(line) in tails : -1 if line.text.endswith("-") else None])
    evidence = sum((head + tail in known) - (f"{head}-{tail}" in known) for _, _, head, tail in divided)
    for above, below, head, tail in reversed(divided):
        if head + tail in known or f"{head}-{tail}" in known:
            is_soft = f"{head}-{tail}" not in known
        else:
            is_soft = evidence > 0 and below.text[0].islower() and not (head in known and tail in known)
        rest, *others = below.text.split(maxsplit=1)
        above.text = (above.text[:-1] if is_soft or above.text.endswith("\xad") else above.text) + rest
        below.text = "".join(others)
    for lines in pages:
        lines[:] = [line for line in lines if line.text]
