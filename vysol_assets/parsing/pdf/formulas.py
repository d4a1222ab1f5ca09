"""Fractions and roots, which a page shows by a bar over or between its words."""

from collections.abc import Callable
from dataclasses import replace

from vysol_assets.parsing.pdf.drawings import Rule, Rules
from vysol_assets.parsing.pdf.words import Word

type _Join = Callable[[list[Word]], str]


def with_formulas(words: list[Word], rules: Rules, join: _Join) -> list[Word]:
    """The words, with each fraction or root as one. `join` gives the text of some."""
    done: list[Word] = []
    at = 0
    while at < len(words):
        word, made = words[at], None
        if done and word.baseline > done[-1].baseline and word.left < done[-1].right:
            made = _fraction(done, words, at, rules, join)
        if not made and word.text.endswith("√") and at + 1 < len(words):
            made = _root(words, at, rules, join)
        word, at = made or (word, at + 1)
        done.append(word)
    return done


def _under(bar: Rule, words: list[Word], at: int) -> list[Word]:
    end = at
    while end < len(words) and _is_along(bar, words[end]) and 0 < words[end].baseline - bar.level < 2 * words[at].size:
        end += 1
    return words[at:end]


def _is_along(bar: Rule, word: Word) -> bool:
    stop = len(word.text) > 1 and word.text[-1] in ".,;:"
    return bar.left - word.size / 4 < word.left and word.right < bar.right + (1 + stop) * word.size / 4


def _root(words: list[Word], at: int, rules: Rules, join: _Join) -> tuple[Word, int]:
    sign, first = words[at], words[at + 1]
    bars = rules.between(first.baseline - 2 * first.size, first.baseline - first.size / 3)
    under = next((_under(bar, words, at + 1) for bar in bars if abs(bar.left - sign.right) < sign.size / 3), [])
    text = join(with_formulas(under, rules, join))
    term = text.rstrip(".,;:")  # which stand past the bar
    text = sign.text + (_grouped(term) if term else "") + text[len(term) :]
    # The sign hangs from its bar, and so has no baseline of its own.
    whole = replace(sign, text=text, right=[sign, *under][-1].right, baseline=first.baseline, size=first.size)
    return whole, at + 1 + len(under)


def _fraction(done: list[Word], words: list[Word], at: int, rules: Rules, join: _Join) -> tuple[Word, int] | None:
    """A total under a ruled figure looks the same, but has no word beside the bar."""
    for bar in rules.between(done[-1].baseline, words[at].baseline):
        start, size = len(done), words[at].size
        while start and _is_along(bar, done[start - 1]) and 0 < bar.level - done[start - 1].baseline < 1.6 * size:
            start -= 1
        over, under = done[start:], _under(bar, words, at)
        if not (over and under) or any(
            abs(part[0].left + max(word.right for word in part) - bar.left - bar.right) > size / 2
            for part in (over, under)
        ):
            continue
        for other in (*done[max(start - 1, 0) : start], *words[at + len(under) : at + len(under) + 1]):
            is_near = max(other.left - bar.right, bar.left - other.right) < other.size
            if is_near and 0.1 < (other.baseline - bar.level) / other.size < 0.45:
                del done[start:]
                text = f"{_grouped(join(over))}/{_grouped(join(with_formulas(under, rules, join)))}"
                return Word([], text, bar.left, bar.right, other.baseline, other.size, 0, True), at + len(under)
    return None


def _grouped(term: str) -> str:
    return term if term.isdigit() or len(term) == 1 else f"({term})"
