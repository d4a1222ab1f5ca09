"""Requirements, and the things that they bind."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vysol_assets.extractors.document import Mention

_WORDS = {
    "MUST_NOT": r"(?:shall|must)\s+(?:not|never)|d(?:arf|ürfen)(?=[^.,;]{0,100}\b(?:nicht|keine?[nmrs]?)\b)"
    r"|ne\s+doi(?:t|vent)\s+pas|no\s+deben?",
    "SHOULD_NOT": r"should\s+(?:not|never)|not\s+recommended|sollten?(?=[^.,;]{0,100}\b(?:nicht|keine?[nmrs]?)\b)",
    "NEED_NOT": r"need\s+not",
    "MUST": r"shall|must|muss|müssen|doi(?:t|vent)|deben?|deberán?|долж(?:ен|н[аоы])",
    "SHOULD": r"should|(?-i:RECOMMENDED)|sollten?|devrai(?:t|ent)",
    "MAY": r"may(?!\s+not|\s+\d)|d(?:arf|ürfen)",
}
_UNSPACED = {
    "MUST_NOT": "てはならない|てはいけない|不得|不应",
    "SHOULD_NOT": "ないことが望ましい|ないほうがよい",
    "MUST": "なければならない|ものとする|必须|应当",
    "SHOULD": "ことが望ましい|すべきである",
    "MAY": "てもよい",
}
_MODAL = re.compile(
    rf"\b(?=[smdnrд])(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _WORDS.items())})\b", re.IGNORECASE
)
_UNSPACED_MODAL = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _UNSPACED.items()))
_PAUSE = re.compile(r"[,;:|]\s|\b(?:then|but|that(?=\s+(?:an?|the)\s))\s|\band\s(?=(?:the|an?|it)\s)")
_LEAD = re.compile(
    r"[\s\W]*(?:\w{1,2}[)>]\s+)?(?:(?:and|or|so|however|also|otherwise)\s+)?"
    r"(?:(?:the|an?|each|every|all|any|both|this|these|such|d(?:er|ie|as)|eine?|jede[rs]?|l[ae]s?|el)\s+)?"
    r"(?:(?!(?:of|in|on|to|for|if|when|with|by|as|that|which|it|there|is|are|upon|after|before|unless|once)\s)[\w-]+\s+){0,2}[\W_]*",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\W*(?:\w{1,2}[)>]\s+)?(?:if|when|once|after|before|unless|until|while|as|because|since)\s", re.IGNORECASE
)
_PRONOUN = re.compile(r"\s*(?:(?:it|they|and|or|also)\s+)*", re.IGNORECASE)
_OBJECT_END = re.compile(r"[;|]|\s(?:if|when|unless|until|before|after|because|while|once|so|as\s\w+ed|in\sorder)\s")
_MOST = 3


class Requirement(NamedTuple):
    relation: str
    subject: Mention | None
    object: Mention | None
    opens_list: bool  # "The UE shall:"


def uses_capitals(view: str) -> bool:
    """Where MUST is written so, "must" is an ordinary word."""
    return view.count("MUST") + view.count("SHALL") > max(view.count(" shall ") + view.count(" must ") / 2, 2)


def requirements(view: str, start: int, end: int, mentions: Sequence[Mention], capitals: bool) -> Iterator[Requirement]:
    """Those of one sentence, whose `mentions` these are."""
    modals = [
        modal
        for modal in _MODAL.finditer(view, start, end)
        if modal[0].isupper() or not (capitals or modal[0].istitle())
    ]
    if not modals and not view[start:end].isascii():
        modals = list(_UNSPACED_MODAL.finditer(view, start, end))
    subject, low = None, start
    for modal, following in zip(modals[:_MOST], [*modals[1:], None], strict=False):
        before = [mention for mention in mentions if low <= mention.start < modal.start()]
        if modal.re is _UNSPACED_MODAL:
            subject = next(
                (each for each in before if view[each.end : each.end + 1] in "はが"), before[0] if before else None
            )
            after = [mention for mention in mentions if mention.start > modal.start()] or before[::-1]
        else:
            is_joined = low > start and re.search(
                r"\b(?:and|or|but|it)\s+\Z", view[max(low, modal.start() - 12) : modal.start()]
            )
            subject = subject if is_joined else _subject(view, low, modal.start(), before)
            stop = _OBJECT_END.search(view, modal.end(), end)
            reach = min(stop.start() if stop else end, following.start() if following else end)
            after = [mention for mention in mentions if modal.end() <= mention.start < reach]
        about = next((mention for mention in after if not subject or mention.key != subject.key), None)
        opens_list = not following and view.endswith(":", start, end)
        yield Requirement(modal.lastgroup or "", subject, about, opens_list)
        low = modal.end()


def opens_with(view: str, start: int, mention: Mention) -> bool:
    """Whether the mention heads the phrase that begins here."""
    return mention.start - start < 60 and _LEAD.fullmatch(view, start, mention.start) is not None


def is_condition(view: str, start: int) -> bool:
    return _CONDITION.match(view, start) is not None


def _subject(view: str, start: int, modal: int, mentions: Sequence[Mention]) -> Mention | None:
    """What heads the modal's clause. Past an aside or behind "it", that is an earlier clause."""
    starts = [start, *(pause.end() for pause in _PAUSE.finditer(view, start, modal))]
    looks_back = False
    for first, last in reversed(list(zip(starts, [*starts[1:], modal], strict=True))):
        if last == modal and _PRONOUN.fullmatch(view, first, last):
            looks_back = True
            continue
        condition = _CONDITION.match(view, first, last)
        if condition and not looks_back:  # with no comma after it, the clause's subject is next to the modal
            if view.endswith(" it ", first, modal):
                return next((mention for mention in mentions if opens_with(view, condition.end(), mention)), None)
            return next((mention for mention in mentions if 0 <= modal - mention.end <= 2), None)
        heads = [mention for mention in mentions if first <= mention.start < last]
        if heads and opens_with(view, condition.end() if condition else first, heads[0]):
            head = heads[0]
            for mention in heads[1:]:  # in "a QUIC endpoint", the last word is the thing
                head = mention if view[head.end : mention.start].isspace() else head
            return head
        if not looks_back and not re.match(r"\s*(?:and|or|which)\s", view[first:last]):
            break
    return None
