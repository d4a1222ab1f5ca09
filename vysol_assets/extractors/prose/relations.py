"""The relations that a sentence names in so many words. A wrong one is worse than none, so the patterns are narrow."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vysol_assets.extractors.prose.subjects import SLOT, Statement

_P, _L, _O, _W = ("Person",), ("Location",), ("Organization",), ("Other",)
_THING = _L + _O + _W


class _Cue(NamedTuple):
    words: str
    relation: str
    subjects: tuple[str, ...]  # the kinds that may stand before the words
    objects: tuple[str, ...]  # and after them
    passive: bool = False


_WHEN = r"(?: (?:on |in )?(?:\d{1,2}(?:th|st|nd|rd)? )?(?:[A-Z][a-z]{2,8} )?(?:\d{1,2}, )?\d{4},?)?"
_MADE = {
    "FOUNDED": "(?:co-?)?founded|established",
    "WROTE": "written|wrote",
    "DIRECTED": "directed",
    "PRODUCED": "produced",
    "PUBLISHED": "published",
    "DESIGNED": "designed",
    "BUILT": "built",
    "CREATED": "created|developed",
    "ACQUIRED": "acquired",
    "OWNS": "owned|owns",
}
_PLACES = "city|town|village|municipality|district|county|province|region|suburb|commune|community|island|river|lake"
_CUES = (
    _Cue(rf"born(?: and raised)?{_WHEN} (?:in|at)", "BORN_IN", _P, _L),
    _Cue(rf"died{_WHEN} (?:in|at)", "DIED_IN", _P, _L),
    _Cue("married(?: to)?", "MARRIED", _P, _P),
    _Cue("engaged to", "ENGAGED_TO", _P, _P),
    _Cue("(?:live[sd]?|living|reside[sd]|settled) (?:in|at)", "LIVES_IN", _P, _L),
    _Cue("grew up in", "GREW_UP_IN", _P, _L),
    _Cue("(?:moved|emigrated|relocated)(?: back)? to", "MOVED_TO", _P + _O, _L),
    _Cue("visited|(?:travell?ed|went|flew|sailed|returned) to|arrived (?:in|at)", "WENT_TO", _P, _L),
    _Cue("work(?:s|ed|ing)?(?: as an? [a-z]+(?: [a-z]+)?)? (?:for|at)|employed (?:by|at)", "WORKS_FOR", _P, _O),
    _Cue("hired", "HIRED", _P + _O, _P),
    _Cue("joined|members? of", "MEMBER_OF", _P, _O),
    _Cue("play(?:s|ed) for", "PLAYED_FOR", _P, _O),
    _Cue("(?:studied(?: [a-z]+)?|educated) at|graduated from", "STUDIED_AT", _P, _O + _L),
    _Cue("(?:co-?)?founder of", "FOUNDED", _P, _O),
    _Cue("author of", "WROTE", _P, _W),
    _Cue("(?<!vice )(?:president|chairman|chair|head|leader|director|CEO|chief executive) of", "LEADS", _P, _O),
    _Cue("(?:headquartered|based) in", "BASED_IN", _O, _L),
    _Cue(rf"(?:located|situated|lies) in|(?:{_PLACES}) in", "LOCATED_IN", _L + _O, _L),
    _Cue("capital(?: city)? of", "CAPITAL_OF", _L, _L),
    _Cue("part of|subsidiary of", "PART_OF", _L + _O, _L + _O),
    _Cue("named (?:after|for)", "NAMED_AFTER", _THING, _P + _L),
    _Cue("(?:killed|murdered) by", "KILLED", _P, _P, passive=True),
    _Cue("killed|murdered", "KILLED", _P, _P),
    _Cue("love[sd]|in love with", "LOVES", _P, _P),
    _Cue("met", "MET", _P, _P),
    *(
        _Cue(rf"(?:{verb})(?: and [a-z]+)?{_WHEN} by", made, _THING, _P + _O, passive=True)
        for made, verb in _MADE.items()
    ),
    *(_Cue(verb, made, _P + _O, _W if made == "WROTE" else _O + _W) for made, verb in _MADE.items()),
)
_KIN = (
    "daughter|son|wife|husband|widow|father|mother|brother|sister|cousin|niece|nephew|uncle|aunt|grandson|"
    "granddaughter|grandfather|grandmother|friend|colleague|partner|neighbou?r|boss|manager|teacher|servant"
)
_WHICH = r"(?:(?:own|only|eldest|elder|older|oldest|younger|youngest|little|big|twin|first|second|third|late|best|old|"
_WHICH += r"dear|dearest|close|good|beloved|new) ){0,2}"
# Whatever follows must not make the name a mere owner or adjective: "married Ana's brother", "a London firm".
_WHOLE = (
    r"(?!'|-|\w| ?\x01| (?!(?:and|or|but|in|on|at|to|for|from|with|as|by|of|when|where|who|which|that|until|after|"
    r"before|during|since|while|near|between|under|last|this|now|yesterday|today|again|[a-z]+ly)\b)[a-z])"
)
_ROLE = r"(?:the )?"
_CUE = re.compile(
    rf"\b(?:(?P<kin>{_KIN}) (?:of|to)|{'|'.join(f'({cue.words})' for cue in _CUES)}) {_ROLE}[\"“]?{SLOT}{_WHOLE}"
)
_OWNED_FIRST = re.compile(rf"{SLOT}'s {_WHICH}({_KIN})(?:,| is| was|, named|'s name is)? {SLOT}(?!'s)")
_OWNED_LAST = re.compile(rf"{SLOT}(?:,| is| was|, who (?:is|was)) {SLOT}'s {_WHICH}({_KIN})(?=[,.;!)]| and\b|$)")
_ALSO = re.compile(rf" and {SLOT}(?=[,.;)]| in | on |$)")

_AUXILIARY = (
    r"(?:(?:is|was|are|were|am|has|have|had|been|also|then|later|now|still|first|just|once|soon|currently|originally|"
    r"previously|subsequently|eventually|finally|recently|got|became) )*"
)
_PHRASE = rf"(?:(?:an?|the|one of the) {_WHICH}(?:former |founding |current )?)?"
_DIRECT = re.compile(rf"(?:'m|'ve)?(?: \([^()]*\))?(?:(?:, [^,;{SLOT}]{{1,60}})?,| \(|,? (?:who|which))? ?{_AUXILIARY}{_PHRASE}")
_OF_KIND = re.compile(
    r"(?: \([^()]*\))?,? (?:is|was) (?:an?|the) "
    r"(?:(?!(?:of|in|on|by|for|from|to|with|about|at|near|whose|that|who|which|[a-z]+ing)\b)[^ ;]+ ){0,9}"
    rf"(?:(?:that|who|which) {_AUXILIARY})?"
)
_AND_THEN = re.compile(rf"(?:(?!\b(?:who|whom|whose|which|that|when|where|while|but)\b)[^;:])* and {_AUXILIARY}{_PHRASE}")
_BORN = re.compile(r" \((?:[^()]*[;,] )?")
_GOVERNED = re.compile(rf"(?:\b(?:of|to|with|by|for|from|in|at|on|and|or|than|between)|{SLOT}'s) (?:the )?$")
_DOUBT = re.compile(
    r"\b(?:not|never|no|nor|neither|if|whether|unless|suppose[sd]?|wish(?:e[sd])?|hope[sd]?|imagined?|dream(?:ed|t)|"
    r"denie[sd]|doubt(?:s|ed)?|false|untrue|rumou?r(?:s|ed)?|perhaps|maybe|would|might|could)\b|n't",
    re.IGNORECASE,
)


def named_relations(statement: Statement) -> Iterator[tuple[int, str, int]]:
    """Each as the numbers of two slots, with the relation from the first to the second."""
    outline, kinds = statement.outline, [slot.entity.kind for slot in statement.slots]
    if outline.rstrip("\"”') ").endswith("?"):
        return

    def slot(offset: int) -> int:
        return outline.count(SLOT, 0, offset)

    for match in _CUE.finditer(outline):
        cue = _Cue("", _kinship(match["kin"]), _P, _P) if match["kin"] else _CUES[(match.lastindex or 0) - 2]
        subject, target = _subject(statement, match.start(), cue), slot(match.end()) - 1
        if subject is None or _DOUBT.search(outline, 0, match.start()):
            continue
        for other in (target, target + 1) if _ALSO.match(outline, match.end()) else (target,):
            if kinds[other] in cue.objects:
                yield (other, cue.relation, subject) if cue.passive else (subject, cue.relation, other)
    for match in _OWNED_FIRST.finditer(outline):
        owner = slot(match.start())
        listed = match[0].endswith(f", {SLOT}") and outline.startswith((" and", f", {SLOT}", ", and"), match.end())
        if kinds[owner] == kinds[owner + 1] == "Person" and not listed and not _is_new_clause(outline, match):
            yield owner + 1, _kinship(match[1]), owner
    for match in _OWNED_LAST.finditer(outline):
        first = slot(match.start())
        if kinds[first] == kinds[first + 1] == "Person" and not _DOUBT.search(outline, 0, match.start()):
            yield first, _kinship(match[1]), first + 1


def _kinship(noun: str) -> str:
    return f"{noun.upper().replace('NEIGHBOR', 'NEIGHBOUR')}_OF"


def _is_new_clause(outline: str, match: re.Match[str]) -> bool:
    """As in "To please her mother, Ana stayed" and "She told her mother Ana had left"."""
    if match[0].endswith(f", {SLOT}"):
        return not outline.startswith((",", ".", ";", ")", " ("), match.end())
    return match[0].endswith((f"is {SLOT}", f"was {SLOT}")) and bool(_DOUBT.search(outline, 0, match.start()))


def _subject(statement: Statement, at: int, cue: _Cue) -> int | None:
    """The slot of which the words at `at` are said: the one just before them, or else the sentence's subject."""
    outline, slots = statement.outline, statement.slots
    places = [match.start() for match in re.finditer(SLOT, outline[:at])]
    if not places:
        return None
    nearest, between = len(places) - 1, outline[places[-1] + 1 : at]
    if slots[nearest].entity.kind in cue.subjects and _DIRECT.fullmatch(between):
        relative = between.startswith((", who", " who", " (", ", which"))
        if nearest == statement.subject or relative or not _GOVERNED.search(outline, 0, places[-1]):
            return nearest
        if cue.relation.endswith("_OF") and between.startswith(", ") and cue.subjects == cue.objects == _P:
            return nearest
    subject = statement.subject
    if subject is None or subject > nearest or slots[subject].entity.kind not in cue.subjects:
        return None
    between = outline[places[subject] + 1 : at]
    if cue.relation == "BORN_IN" and _BORN.fullmatch(between):
        return subject
    if _DIRECT.fullmatch(between) or _OF_KIND.fullmatch(between) or _AND_THEN.fullmatch(between):
        return subject
    return None
