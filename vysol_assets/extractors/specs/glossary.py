"""Definitions that a text lays out: glossaries, lists of abbreviations, definition lists and tables of fields."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from vysol_assets.extractors.specs.abbreviations import abbreviates, abbreviation_end, is_abbreviation
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.tables import rows
from vysol_assets.extractors.specs.view import paragraphs, shown

_KINDS = (
    r"definitions?|terms|terminology|glossary|vocabulary|abbreviations?|acronyms?|symbols|begriffe|definitionen"
    r"|begriffsbestimmungen|abkürzung(?:en|sverzeichnis)|glossar(?:io)?|définitions|termes|terminologie|abréviations"
    r"|sigles|glossaire|definiciones|términos|abreviaturas|glosario|definizioni|termini|abbreviazioni|definições|termos"
    r"|термины|определения|сокращения|用語集?|定義|略語|記号|术语|定义|缩略语|용어|정의|약어"
)
_JOINTS = (
    r"and|of|used|in|this|document|list|key|general|common|defined|abbreviated|conventions|notations?"
    r"|und|et|y|e|и|及び|および|[と和の&,、/\s]"
)
_GLOSSARY = re.compile(rf"(?=.*(?:{_KINDS}))(?:(?:{_KINDS}|{_JOINTS})(?:(?<![a-z])|(?![a-z])))++", re.IGNORECASE)
_LISTING = re.compile(
    r"(?:(?:list of|symbols and|acronyms and) )?(?:ab[bkr]|acron|sigl|сокр|略|缩)\w+(?: terms)?", re.I
)
_REMARK = re.compile(
    r"(?:(?:editor.?s )?notes?|examples?|e\.g|see|source|table|figure|warning|caution|where|returns|default|"
    r"void|general|introduction"
    r"|anmerkung|beispiel|hinweis|remarque|exemple|nota|ejemplo|примечание|注記?|例|備考)(?: ?\d\S*(?: .*)?)?",
    re.IGNORECASE,
)
_MARKER = r"[ \t>]{0,12}+(?:[-*+•]\s++|\(?\w{1,2}\)\s++|\d[\d.]{0,10}+\s++)?"
_LINE = re.compile(
    rf"^{_MARKER}(?:"
    r"(?:\*\*|__)(?P<bold>[^*\n]{1,200}?(?:\n[^*\n]{1,100}?)??)\s?[:：]?\s?(?:\*\*|__)"
    r"(?P<after> ?\([^()\n]{1,60}\))?[\s:：—–-]*+"
    r"|[\"“](?P<quoted>[^\"”\n]{1,80}+)[\"”](?: \([^()\n]{1,30}\))?,? "
    r"(?=(?:shall )?means?\b|refers|has the|includes|is )"
    r"|(?P<tabbed>[^\s:|][^\t\n:]{0,40}+)\t\s*+"
    r"|(?P<plain>[^\s:|][^\n:：|]{0,200}+)(?:：|:(?=\s|[^\W\da-z]))[ \t]*+(?:\n(?= {3}))?"
    r"|(?P<spaced>\S{1,20}+(?: \S{1,12}+)??)(?: [—–-] | {2,}+|\u3000)"
    r"|(?P<first>(?:[A-Z\d][A-Z\d-]{1,11}|[A-Z]x)(?=[A-Z][a-z]{2})|\S{2,20}+(?= )) ?"  # some converters drop the tab
    r")(?=[^\n]*[^\W\d]|\s{3})",
    re.MULTILINE,
)
_LISTED = re.compile(
    r"^[ ]{0,8}+(?P<term>[^\s:][^\n]{0,120}+)(?<![a-z]\.)\n(?:[ \t]*+\n)?[ ]{0,8}+:[ \t]++(?=\S)", re.MULTILINE
)
# A term on a line of its own: under its number, as ISO has it, or over its indented definition, as RFCs do.
_OWN_LINE = (
    re.compile(r"^\**\d+(?:\.\d+)+\**[ ]*\n\s{0,4}(?P<term>[^\n]{1,80}+)\n\s{0,4}(?=\S)", re.MULTILINE),
    re.compile(r"(?<=\n\n)( {0,8}+)(?P<term>\w[^\n:.]{1,45}+)\n\n?\1 {2,8}+(?=[A-Za-z])"),
)
_BRACKETED = re.compile(r"(?P<outer>.+?)(?:\s*[(（](?P<inner>[^()（）]+)[)）]| or (?P<other>[A-Z]{2,8}))")
_BARE = re.compile(r"^ *+(?:[-*]\s+|\w{1,2}\)\s+)?\**([\w(][\w ()/-]{2,80}+)\**(?:;(?: and)?)? *$", re.MULTILINE)
_BORROWING = re.compile(r"^(?:[^\n:]{1,200}+\n)?[^\n:]{1,300}+: *+$", re.MULTILINE)
_BOLD_LINES = re.compile(r"(?:\*\*[^*\n.]{1,80}+\*\*\s*+)++")  # more of a list of bare terms
_NEXT_LINE = re.compile(r"\s*\n")
_ITEMS = re.compile(r"(?:\s++(?:[-*•]|\w{1,3}\))\s[^\n]++){1,12}")
_CLAUSE = re.compile(
    r"[;。]|(?<!\.\w)\. [A-Z]|\b(?:follow(?:s|ing)|appl(?:y|ies)$|shall|MUST|SHOULD|MAY)\b|\$.*\$"
    r"|^(?:He|She|We|My|They|You) |^(?:Th(?:e|is|ese|ere)|In|For|If|An?) (?:(?!which|that|who).)*\b(?:is|are)\b"
)
_FIELD_NAME = re.compile(
    r"(?!(?:An?|Th(?:e|is|ese|at)|For|In|If|To|On|When|Step|Case|Option) |(?:so|but|and|or|then|NB)$)"
    r"(?:[A-Z]|\S+$)[\w$.-]*(?: [\w-]+){0,4}"
)
# "DL  Downlink: data flows towards the handset" expands, and then explains.
_EXPANSION_END = re.compile(r"[:;]\s|,\san?\s|\.\s|\.$|\s\((?![A-Z]+\))(?=[^()]*\)\.?$)")
_MOST_WORDS = 10
_MOST_IN_GLOSSARY = 24  # "UE operating in single-registration mode in a network that supports N26"


class Definition(NamedTuple):
    """`field` is for what a specification lists in passing, `title` for what a section is about, and `borrowed`
    for a term that a glossary takes from another document."""

    how: Literal["glossary", "abbreviation", "field", "sentence", "title", "borrowed", "use"]
    term: str
    start: int  # of the term
    end: int
    meaning: tuple[int, int] | None = None
    short: str = ""


def is_glossary(outline: Outline, at: int | None) -> bool:
    """Whether its title, or one above it, says so."""
    return any(_names_glossary(outline.sections[above].title) for above in outline.lineage(at))


@lru_cache(maxsize=256)
def _names_glossary(title: str) -> bool:
    return len(title) < 80 and bool(_GLOSSARY.fullmatch(title) or re.search(r"(?:^|and )Terminology\b", title))


def laid_out(view: str, outline: Outline, start: int, end: int, has_glossary: bool) -> list[Definition]:
    """Those of one section's own text. `has_glossary` says whether the document has a section so titled."""
    titled = is_glossary(outline, at := outline.at(start))
    lists = [
        *_LISTED.finditer(view, start, end),
        *(match for form in _OWN_LINE if titled for match in form.finditer(view, start, end)),
    ]
    ends = [*sorted(match.start() for match in lists)[1:], end]
    ordered = zip(sorted(lists, key=re.Match.start), ends, strict=False)
    places = [(match.span("term"), next(paragraphs(view, match.end(), last), None)) for match, last in ordered]
    found = [entry for place in (*places, *rows(view, start, end, titled)) if (entry := _entry(view, titled, *place))]
    if not lists:
        is_listing = at is not None and _LISTING.fullmatch(outline.sections[at].title) is not None
        found += _in_glossary(view, start, end, is_listing) if titled else _in_passing(view, start, end, has_glossary)
    if titled and at is not None and not found:  # each term may have a heading of its own
        title, meaning = outline.sections[at].title, next(paragraphs(view, start, end), None)
        if meaning and _is_term(title) and not _names_glossary(title) and not _REMARK.fullmatch(title):
            return [
                _split(Definition("glossary", title, outline.sections[at].start, outline.heading_ends[at], meaning))
            ]
    return found


def _in_glossary(view: str, start: int, end: int, is_listing: bool) -> Iterator[Definition]:
    for first, last in paragraphs(view, start, end):
        yield from _entries(view, first, last, end, True, is_listing)
    for lead in () if is_listing else _BORROWING.finditer(view, start, end):
        done = lead.end()
        while (line := _NEXT_LINE.match(view, done, end)) and (bare := _BARE.match(view, line.end(), end)):
            done = bare.end()
            if _is_term(bare[1]):
                yield Definition("borrowed", bare[1].strip(), *bare.span(1), lead.span())


def _in_passing(view: str, start: int, end: int, has_glossary: bool) -> list[Definition]:
    """A section that holds little else is a glossary, in whatever language. Elsewhere, a colon announces fields."""
    found, announced, others, is_announced = [], [], 0, False
    for first, last in paragraphs(view, start, end):
        entries = [entry for entry in _entries(view, first, last, end, is_titled=False) if _explains(view, entry)]
        found += entries
        announced += entries if is_announced else []
        others += not entries
        is_announced = is_announced or view[first:last].rstrip().endswith(":")
    is_mostly = len({entry.term for entry in found}) >= max(3, 1.5 * others)
    if is_mostly and not has_glossary and "`" not in view[start:end]:
        return found
    return [
        entry if entry.short else entry._replace(how="field")
        for entry in (found if is_mostly else announced)
        if len(entry.short) > 1 or (not entry.short and _FIELD_NAME.fullmatch(entry.term))
    ]


def _explains(view: str, entry: Definition) -> bool:
    """As `Direction: UE to network` does not, nor a sentence that opens a list, nor the step `2. AMF to UE: ...`."""
    if " to " in entry.term and re.search(r"\d\w?\.\s+\Z", view[max(0, entry.start - 8) : entry.start]):
        return False
    words = view[slice(*entry.meaning)].split() if entry.meaning else [""]
    return bool(entry.short) or (
        words[0] not in "*-•" and (len(words) > 4 or not words[-1].isascii() or "." in words[-1])
    )


def _entries(
    view: str, first: int, last: int, end: int, is_titled: bool, is_listing: bool = False
) -> Iterator[Definition]:
    """Those of one paragraph, in a section that ends at `end`. In a listing of abbreviations, no letters need match."""
    heads: list[re.Match[str]] = []
    cuts: dict[int, int] = {}  # where an abbreviation ends, if only its letters tell
    for head in _LINE.finditer(view, view.rfind("\n", max(0, first - 13), first) + 1 or first, last):
        if word := head["first"] or (None if is_titled else head["spaced"] or head["tabbed"]):
            line = view[head.end() : min(last, head.end() + 120)].partition("\n")[0].rstrip()
            whole = view[head.start("first") : head.end() + len(line)] if is_listing and head["first"] else ""
            if cut := abbreviation_end(whole):
                word, cuts[head.start()] = whole[:cut], head.start("first") + cut
            is_alone = head.start() <= first and last <= head.end() + len(line) + 2
            is_sure = is_listing and (is_alone or ((cut or heads) and ". " not in line))
            is_sure = is_sure or (line.count(" ") < len(word) + 2 and not word.istitle() and abbreviates(word, line))
            is_short = is_abbreviation(word) or (is_listing and not word[1:].islower() and word[0].isalpha())
            is_sentence = line.endswith((".", ":")) and not (cut and is_alone)
            heads += [head] if is_sure and is_short and not is_sentence else []
        elif head.start() <= first or _opens_entry(view, head, heads[0] if heads else None, is_titled):
            heads.append(head)
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        # A definition that ends in a colon goes on in a list.
        items = _ITEMS.match(view, last, end) if view.endswith((":", ": "), first, last) else None
        cut = cuts.get(head.start())
        meaning = cut or head.end(), following.start() if following else items.end() if items else last
        form = next(name for name, value in head.groupdict().items() if value)
        term = head.start(form), cut or head.end("after" if head["after"] else form)
        entry = _entry(view, True, term, meaning, _MOST_IN_GLOSSARY if is_titled else _MOST_WORDS, bool(cut))
        is_remark = _REMARK.fullmatch(view[slice(*term)].rstrip(": ")) or _BOLD_LINES.fullmatch(view, *meaning)
        yield from [entry] if entry and not is_remark else []


def _opens_entry(view: str, head: re.Match[str], first: re.Match[str] | None, is_titled: bool) -> bool:
    """Within a paragraph, a line may be only the last one wrapped."""
    if head[0].lstrip()[:2] in ("- ", "* ", "+ ", "• ") or head["tabbed"]:
        return True
    before = view[max(0, head.start() - 80) : head.start()].rstrip()
    if not first:
        return before.endswith(":") or bool((is_titled or head["bold"]) and before.endswith("."))
    indents = [len(each[0]) - len(each[0].lstrip()) for each in (head, first)]
    is_after_entry = before.endswith((".", "。")) or head[0].lstrip()[0].islower() == first[0].lstrip()[0].islower()
    return head.lastgroup == first.lastgroup and indents[0] <= indents[1] and is_after_entry


def _entry(
    view: str,
    titled: bool,
    head: tuple[int, int],
    meaning: tuple[int, int] | None,
    most: int = _MOST_WORDS,
    is_short: bool = False,
) -> Definition | None:
    written = view[slice(*head)]
    start, end = head[1] - len(written.lstrip(" *")), head[0] + len(written.rstrip(" :：*\t."))
    term = shown(view, start, end).strip('"“”')
    if (
        not meaning
        or not _is_term(term, most)
        or not (words := shown(view, meaning[0], min(meaning[1], meaning[0] + 300)))
    ):
        return None
    is_bare = not words.endswith((".", "。")) and not re.search("[:：]", view[end : meaning[0]])
    is_symbol = is_bare and " " not in term and (not term[1:].islower() or (len(term) < 6 and abbreviates(term, words)))
    if titled and (is_short or is_symbol or is_abbreviation(term)):
        long = _EXPANSION_END.split(words, maxsplit=1)[0].strip()
        is_phrase = long and not re.match(r"(?:[Aa]n?|[Tt]he|See|is) ", long) and long.count(" ") < _MOST_WORDS + 2
        is_spelled = sum(map(str.isalpha, term)) > 1 and abbreviates(term, long)
        if is_phrase and (is_bare or is_spelled or (len(words) < 20 and not words.isascii())):
            return Definition("abbreviation", long, start, end, meaning, term)
    return _split(Definition("glossary" if titled else "field", term, start, end, meaning))


def _split(definition: Definition) -> Definition:
    """In brackets, a term may bring its abbreviation or its English, and a field its value or its index."""
    if not (match := _BRACKETED.fullmatch(definition.term)):
        return definition._replace(term=re.sub(r"\[\w+\]$", "", definition.term) or definition.term)
    outer, inner = match["outer"], match["inner"] or match["other"]
    for short, long in (inner, outer), (outer, inner):
        if is_abbreviation(short) and (abbreviates(short, long) or not long.isascii()):
            return definition._replace(term=long, short=short)
    is_aside = definition.how == "field" or inner in ("s", "es") or inner[0].isdigit()
    is_aside = not match["other"] and (is_aside or inner.isascii() != outer.isascii())
    return definition._replace(term=outer) if is_aside else definition


def _is_term(term: str, most: int = _MOST_WORDS) -> bool:
    return any(map(str.isalpha, term)) and term.count(" ") < most and not _CLAUSE.search(term)
