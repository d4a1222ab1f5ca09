"""The few sentences that best say who or what a thing is."""

import re
from collections import defaultdict
from collections.abc import Sequence

from vysol_assets.extractors.document import MENTIONED_WITH, Link
from vysol_assets.extractors.prose.subjects import SLOT, Statement

_LENGTH = 500
_SENTENCES = 3
_IS = re.compile(
    r"(?: \([^()]*\))?(?: (?:is|was|am|had been|has been|became)|'m) (?:(?:an?|the|one of)\b(?! bit| little,)|\x01's)"
)
_APPOSED = re.compile(r"(?:,| \() ?(?:an?|the|who (?:is|was)(?! \w+ing\b)|\x01's|my|our|his|her) ")
_DESCRIBED = re.compile(
    r" (?:is|was|ha[sd](?= an? )|works?|lives?|lived) (?!not\b|too\b|as\b|(?:\w+ )?\w+(?:ing|ed)\b)"
)
_NAMED = re.compile(r"(?:\b(?:named|called|name (?:is|was)|name of|known as)|\b(?:[Mm]y|[Oo]ur|\x01's) \w+,?) $")
_YOU = re.compile(r"\b[Yy]our?\b")
_ABOUT_ONESELF = re.compile(r"(?:'ve been| have been| started| work| live| grew| got| teach| study| run| love)\b")


class Portraits:
    """Keeps the best sentences so far for each key."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._best: defaultdict[str, list[tuple[float, int, int, bool]]] = defaultdict(list)
        self._met: defaultdict[str, int] = defaultdict(int)
        self._authority: dict[str, int] = {}

    def consider(self, statement: Statement, links: Sequence[Link]) -> None:
        sentence, outline = statement.sentence, statement.outline
        related = {link.subject for link in links if link.relation != MENTIONED_WITH}
        length = sentence.end - sentence.start
        base = -2 * ("?" in outline) - ("!" in outline) - statement.quoted - 2 * (length < 40) - length / 250
        base -= bool(_YOU.search(outline))
        scores: dict[str, tuple[float, bool]] = {}
        at = -1
        for number, slot in enumerate(statement.slots):
            at, key = outline.index(SLOT, at + 1), slot.entity.key
            leads = number == statement.subject
            if not (slot.named or leads):
                continue
            told = _telling(outline, at, leads=leads, own=slot.entity is statement.speaker and not slot.named)
            if statement.defines and leads:
                told, self._authority[key] = 10, 9
            elif told >= 3 and slot.named:
                self._authority.setdefault(key, 5)
            # A writer says who someone is on bringing them in.
            early = 3 / (1 + self._met[key] / 3) + (self._met[key] == 0)
            score = base + told + early + leads + 2 * (key in related) - (not slot.named)
            scores.setdefault(key, (score, not slot.named and slot.entity is not statement.speaker))
        for key, (score, leans) in scores.items():
            self._met[key] += 1
            best = self._best[key]
            if len(best) < 2 * _SENTENCES or -score < best[-1][0]:
                best[:] = sorted([*best, (-score, sentence.start, sentence.end, leans)])[: 2 * _SENTENCES]

    def summary(self, key: str, otherwise: tuple[int, int]) -> str:
        """`otherwise` is the sentence to use if none says anything of it."""
        chosen: dict[str, int] = {}
        room, ends = _LENGTH, set[int]()
        for penalty, start, end, leans in self._best.get(key) or [(0, *otherwise, False)]:
            # "He" needs the sentence before it, unless the whole article is about him.
            if leans and self._authority.get(key) != 9 and ends.isdisjoint(range(start - 3, start)):
                continue
            words = " ".join(self._text[start:end].split())
            if not chosen and len(words) > room:
                words = words[:room].rpartition(" ")[0] or words[:room]
            if len(words) <= room and len(chosen) < _SENTENCES and (not chosen or penalty < -1):
                chosen[words] = start
                ends.add(end)
                room -= len(words) + 1
        return " ".join(sorted(chosen, key=chosen.__getitem__))

    def authority(self, key: str) -> int:
        """9 if the source is about it, 5 if it says what it is, and up to 4 by how much it speaks of it."""
        return self._authority.get(key) or min(4, self._met[key].bit_length())


def _telling(outline: str, at: int, *, leads: bool, own: bool) -> int:
    """How plainly the words around a slot say what it is."""
    if _IS.match(outline, at + 1) and not outline.endswith((" of ", " in ", " to "), 0, at):
        return 4 if leads else 3
    if own:
        return 3 * bool(_ABOUT_ONESELF.match(outline, at + 1))
    if _APPOSED.match(outline, at + 1) or _NAMED.search(outline, max(0, at - 30), at):
        return 3 if leads or not outline.startswith(", the", at + 1) else 2
    return 2 * bool(leads and _DESCRIBED.match(outline, at + 1))
