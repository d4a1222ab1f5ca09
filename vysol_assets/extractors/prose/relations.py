"""The relations that a sentence names in so many words. A wrong one is worse than none, so the patterns are narrow."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vysol_assets.extractors.prose.people import FEMALE, MALE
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
_PLACES += "|mountain|park|school|college|university|station|airport|church|museum|hotel|castle|building"
_CUES = (
    _Cue(rf"[Bb]orn(?: and raised)?{_WHEN} (?:in|at)", "BORN_IN", _P, _L),
    _Cue(rf"died{_WHEN} (?:in|at)", "DIED_IN", _P, _L),
    _Cue(f"married{_WHEN}(?: to)?", "MARRIED", _P, _P),
    _Cue("engaged to", "ENGAGED_TO", _P, _P),
    _Cue("(?:live[sd]?|living|reside[sd]|settled) (?:in|at)", "LIVES_IN", _P, _L),
    _Cue("grew up in", "GREW_UP_IN", _P, _L),
    _Cue("(?:moved|emigrated|relocated)(?: back)? to", "MOVED_TO", _P + _O, _L),
    _Cue(
        "visited|reached|(?:travell?ed|went|came|flew|sailed|returned|proceeded|hastened|drove|rode|walked)"
        "(?: back)? to|(?:arrived|landed) (?:in|at)|set (?:out|off) for",
        "WENT_TO",
        _P,
        _L,
    ),
    _Cue("visited|called (?:up)?on", "VISITED", _P, _P),
    _Cue("wrote to|written to", "WROTE_TO", _P, _P),
    _Cue("received a letter from", "WROTE_TO", _P, _P, passive=True),
    _Cue("taught|instructed", "TAUGHT", _P, _P),
    _Cue("work(?:s|ed|ing)?(?: as an? [a-z]+(?: [a-z]+)?)? (?:for|at)|employed (?:by|at)", "WORKS_FOR", _P, _O),
    _Cue("hired", "HIRED", _P + _O, _P),
    _Cue("joined", "JOINED", _P, _O),
    _Cue("members? of", "MEMBER_OF", _P, _O),
    _Cue("play(?:s|ed) for", "PLAYED_FOR", _P, _O),
    _Cue("(?:studied(?: [a-z]+)?|educated) at|graduated from", "STUDIED_AT", _P, _O + _L),
    _Cue("(?:co-?)?founder of", "FOUNDED", _P, _O),
    _Cue("author of", "WROTE", _P, _W),
    _Cue("(?<!vice )(?:president|chairman|chair|head|leader|director|CEO|chief executive) of", "LEADS", _P, _O),
    _Cue("(?:headquartered|based) in", "BASED_IN", _O, _L),
    _Cue(rf"(?:located|situated|lies) in|(?:{_PLACES}) (?:located |situated )?in", "LOCATED_IN", _L + _O, _L),
    _Cue("capital(?: city)? of", "CAPITAL_OF", _L, _L),
    _Cue("part of|subsidiary of", "PART_OF", _L + _O, _L + _O),
    _Cue("named (?:after|for)", "NAMED_AFTER", _THING, _P + _L),
    _Cue("(?:killed|murdered) by", "KILLED", _P, _P, passive=True),
    _Cue("killed|murdered", "KILLED", _P, _P),
    _Cue("love[sd]|in love with", "LOVES", _P, _P),
    _Cue("met", "MET", _P, _P),
    _Cue("(?:succeeded|replaced) by", "SUCCEEDED", _P, _P, passive=True),
    _Cue("(?:novel|book|play|poem|story) by", "WROTE", _THING, _P, passive=True),
    _Cue("(?:album|song|single|recorded|performed) by", "RECORDED", _THING, _P + _O, passive=True),
    _Cue("starring|stars", "STARS_IN", _O + _W, _P, passive=True),
    *(
        _Cue(rf"(?:{verb})(?: and [a-z]+)?{_WHEN} by", made, _THING, _P + _O, passive=True)
        for made, verb in _MADE.items()
    ),
    *(_Cue(verb, made, _P + _O, _W if made == "WROTE" else _O + _W) for made, verb in _MADE.items()),
)
_KINDS_OF_KIN = {
    MALE: "son|husband|father|brother|nephew|uncle|grandson|grandfather|boyfriend",
    FEMALE: "daughter|wife|widow|mother|sister|niece|aunt|granddaughter|grandmother|girlfriend",
    "": "cousin|friend|colleague|partner|neighbou?r|boss|manager|teacher|student|servant|companion",
}
KIN = "|".join(_KINDS_OF_KIN.values())
_KIN_GENDERS = {f"{noun.upper()}_OF": gender for gender, nouns in _KINDS_OF_KIN.items() for noun in nouns.split("|")}
_WHICH = r"(?:(?:own|only|eldest|elder|older|oldest|younger|youngest|little|big|twin|first|second|third|late|best|old|"
_WHICH += r"dear|dearest|close|good|beloved|new|poor|intimate|particular) ){0,2}"
# Whatever follows must not make the name a mere owner or adjective: "married Ana's brother", "a London firm".
_WHOLE = (
    r"(?!'|-|\w| ?\x01| (?!(?:and|or|but|in|on|at|to|for|from|with|as|by|of|when|where|who|which|that|until|after|"
    r"before|during|since|while|near|between|under|last|this|now|yesterday|today|again|[a-z]+ly)\b)[a-z])"
)
_CUE = re.compile(
    rf"(?<![^ (])(?=[^{SLOT}]{{1,60}}+{SLOT})"  # spares trying every cue at every word
    rf"(?:(?P<kin>{KIN}) (?:of|to)|{'|'.join(f'({cue.words})' for cue in _CUES)}) (?:the )?[\"“]?{SLOT}{_WHOLE}"
)
_OWNED_FIRST = re.compile(rf"{SLOT}'s {_WHICH}({KIN})(?:,| is| was|, named|'s name is)? {SLOT}(?!'s)")
_OWNED_LAST = re.compile(rf"{SLOT}(?:,| is| was|, who (?:is|was)) {SLOT}'s {_WHICH}({KIN})(?=[,.;!)]| and\b|$)")
_OWNED = {
    "WENT_TO": ("(?:journey|voyage|trip|visit|return) to|arrival (?:in|at)", "Location"),
    "LIVES_IN": ("(?:house|home|residence|lodgings|flat|apartment) (?:in|at)", "Location"),
    "LOVES": ("(?:love|passion) for", "Person"),
    "WROTE_TO": ("letters? to", "Person"),
}
_OWNED_NOUN = re.compile(
    rf"{SLOT}'s {_WHICH}(?:{'|'.join(f'(?P<{name}>{words})' for name, (words, _) in _OWNED.items())}) {SLOT}{_WHOLE}"
)
_ALSO = re.compile(rf" and {SLOT}(?=[,.;)]| in | on |$)")

_AUXILIARY = (
    r"(?:(?:is|was|are|were|am|has|have|had|been|also|then|later|now|still|first|just|once|soon|already|afterwards|"
    r"at last|at length|got|became|"
    r"(?!nearly|hardly|scarcely|supposedly|allegedly|reportedly|probably|possibly)[a-z]+ly) )*"
)
_PHRASE = rf"(?:(?:an?|the|one of the) {_WHICH}(?:former |founding |current )?)?"
_DIRECT = re.compile(
    rf"(?:'m|'ve)?(?: \([^()]*\))?(?:(?:, [^,;]{{1,60}})?,| \(|,? (?:who|which))? ?{_AUXILIARY}{_PHRASE}"
)
_OF_KIND = re.compile(
    r"(?: \([^()]*\))?,? (?:is|was) (?:an?|the) "
    r"(?:(?!(?:of|in|on|by|for|from|to|with|about|at|near|whose|that|who|which|[a-z]+ing)\b)[^ ;]+ ){0,9}"
    rf"(?:(?:that|who|which) {_AUXILIARY})?"
)
_AND_THEN = re.compile(
    rf"(?:(?!\b(?:who|whom|whose|which|that|when|where|while|but)\b)[^;:])* and {_AUXILIARY}{_PHRASE}"
)
_BORN = re.compile(r" \((?:[^()]*[;,] )?")
_GOVERNED = re.compile(rf"(?:\b(?:of|to|with|by|for|from|in|at|on|and|or|than|between)|{SLOT}'s) (?:the )?$")
_DOUBT = re.compile(
    r"\b(?:not|never|no|nor|neither|if|whether|unless|suppose[sd]?|wish(?:e[sd])?|hope[sd]?|imagined?|dream(?:ed|t)|"
    r"denie[sd]|doubt(?:s|ed)?|false|untrue|rumou?r(?:s|ed)?|perhaps|maybe|would|might|could)\b|n't|☐",
    re.IGNORECASE,
)


def named_relations(statement: Statement) -> Iterator[tuple[str, str, str]]:
    """Each as the key of its subject, its name, and the key of its object."""
    if not statement.outline.rstrip("\"”') ").endswith("?"):
        for first, relation, second in _stated(statement):
            subject, target = statement.slots[first], statement.slots[second]
            genders = {subject.entity.gender, _KIN_GENDERS.get(relation, "")} - {""}
            if subject.sure and target.sure and len(genders) < 2:
                yield subject.entity.key, relation, target.entity.key


def _stated(statement: Statement) -> Iterator[tuple[int, str, int]]:
    outline, kinds = statement.outline, [slot.entity.kind for slot in statement.slots]

    def slot(offset: int) -> int:
        return outline.count(SLOT, 0, offset)

    for match in _CUE.finditer(outline):
        cue = _Cue("", kinship(match["kin"]), _P, _P) if match["kin"] else _CUES[(match.lastindex or 0) - 2]
        subject, target = _subject(statement, match.start(), cue), slot(match.end()) - 1
        if subject is None and match.start() == 0 and statement.subject is not None and cue.relation == "BORN_IN":
            subject = statement.subject if kinds[statement.subject] == "Person" else None
        if subject is None or _is_doubted(outline, match.start()):
            continue
        for other in (target, target + 1) if _ALSO.match(outline, match.end()) else (target,):
            if kinds[other] in cue.objects:
                yield (other, cue.relation, subject) if cue.passive else (subject, cue.relation, other)
    for match in _OWNED_FIRST.finditer(outline):
        owner = slot(match.start())
        listed = match[0].endswith(f", {SLOT}") and outline.startswith((" and", f", {SLOT}", ", and"), match.end())
        if kinds[owner] == kinds[owner + 1] == "Person" and not listed and not _is_new_clause(outline, match):
            yield owner + 1, kinship(match[1]), owner
    for match in _OWNED_LAST.finditer(outline):
        first = slot(match.start())
        apposed = match[0][1] == ","  # which holds whatever the sentence denies
        if kinds[first] == kinds[first + 1] == "Person" and (apposed or not _is_doubted(outline, match.start())):
            yield first, kinship(match[1]), first + 1
    for match in _OWNED_NOUN.finditer(outline):
        owner, relation = slot(match.start()), str(match.lastgroup)
        if kinds[owner : owner + 2] == ["Person", _OWNED[relation][1]] and not _is_doubted(outline, match.start()):
            yield owner, relation, owner + 1


def _is_doubted(outline: str, at: int) -> bool:
    return bool(_DOUBT.search(outline, outline.rfind(";", 0, at) + 1, at))


def kinship(noun: str) -> str:
    return f"{noun.upper().replace('NEIGHBOR', 'NEIGHBOUR')}_OF"


def _is_new_clause(outline: str, match: re.Match[str]) -> bool:
    """As in "To please her mother, Ana stayed" and "She told her mother Ana had left"."""
    if match[0].endswith(f", {SLOT}"):
        return not outline.startswith((",", ".", ";", ")", " ("), match.end())
    return match[0].endswith((f"is {SLOT}", f"was {SLOT}")) and _is_doubted(outline, match.start())


def _subject(statement: Statement, at: int, cue: _Cue) -> int | None:
    """The slot of which the words at `at` are said: the one just before them, or else the sentence's subject."""
    outline, slots = statement.outline, statement.slots
    places = [match.start() for match in re.finditer(SLOT, outline[:at])]
    if not places:
        return None
    nearest, between = len(places) - 1, outline[places[-1] + 1 : at]
    if slots[nearest].entity.kind in cue.subjects and _DIRECT.fullmatch(between):
        relative = between.startswith((", who", " who", " (", ", which"))
        pronoun = not slots[nearest].named and outline.endswith(" and ", 0, places[-1])
        if nearest == statement.subject or relative or pronoun or not _GOVERNED.search(outline, 0, places[-1]):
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
