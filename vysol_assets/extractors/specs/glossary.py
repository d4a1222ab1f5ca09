"""Definitions that a text lays out: glossaries, lists of abbreviations, definition lists and tables of fields."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vysol_assets.extractors.specs.abbreviations import abbreviates, is_abbreviation
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.view import paragraphs, shown

_KINDS = (
    r"definitions?|terms|terminology|glossary|vocabulary|abbreviations?|acronyms?|symbols|begriffe|definitionen"
    r"|begriffsbestimmungen|abkürzung(?:en|sverzeichnis)|glossar(?:io)?|définitions|termes|terminologie|abréviations"
    r"|sigles|glossaire|definiciones|términos|abreviaturas|glosario|definizioni|termini|abbreviazioni|definições|termos"
    r"|термины|определения|сокращения|用語集?|定義|略語|記号|术语|定义|缩略语|용어|정의|약어"
)
_JOINTS = r"and|of|used|in|this|document|list|key|general|common|defined|abbreviated|conventions|notations?|und|et|y|e|и|及び|および|[と和の&,、/\s]"
_GLOSSARY = re.compile(rf"(?=.*(?:{_KINDS}))(?:(?:{_KINDS}|{_JOINTS})(?:(?<![a-z])|(?![a-z])))++", re.IGNORECASE)
_REMARK = re.compile(
    r"(?:(?:editor.?s )?notes?|examples?|e\.g|see|source|table|figure|warning|caution|where|void|general|introduction"
    r"|anmerkung|beispiel|hinweis|remarque|exemple|nota|ejemplo|примечание|注記?|例|備考)(?: ?\d\S*(?: .*)?)?",
    re.IGNORECASE,
)
_MARKER = r"[ \t]{0,12}+(?:[-*+•]\s++|\(?\w{1,2}\)\s++|\d[\d.]{0,10}+\s++)?"
_LINE = re.compile(
    rf"^{_MARKER}(?:"
    r"(?:\*\*|__)(?P<bold>[^*\n]{1,100}?)\s?[:：]?\s?(?:\*\*|__)(?P<after> ?\([^()\n]{1,60}\))?[\s:：—–-]*+"
    r"|[\"“](?P<quoted>[^\"”\n]{1,80}+)[\"”](?: \([^()\n]{1,30}\))?,? (?=(?:shall )?means?\b|refers|has the|includes|is )"
    r"|(?P<tabbed>[^\s:|][^\t\n:]{0,40}+)\t\s*+"
    r"|(?P<plain>[^\s:|][^\n:：|]{0,120}+)(?:：|:(?=\s|[^\W\da-z]))[ \t]*+(?:\n(?= {3}))?"
    r"|(?P<spaced>\S{1,20}+(?: \S{1,12}+)??)(?: [—–-] | {2,}+|\u3000)"
    r"|(?P<first>[A-Z\d][A-Z\d-]{1,11}(?=[A-Z][a-z]{2})|\S{2,20}+(?= )) ?"  # some converters drop the tab
    r")(?=[^\n]*[^\W\d]|\s{3})",
    re.MULTILINE,
)
_LISTED = re.compile(r"^[ ]{0,8}+(?P<term>[^\s:][^\n]{0,120}+)(?<![a-z]\.)\n(?:[ \t]*+\n)?[ ]{0,8}+:[ \t]++(?=\S)", re.MULTILINE)
_NUMBER_ALONE = re.compile(r"^\**\d+(?:\.\d+)+\**[ ]*\n\s{0,4}(?P<term>[^\n]{1,80}+)\n\s{0,4}(?=\S)", re.MULTILINE)
_TABLE = re.compile(r"^(?P<head>\|[^\n]*+)\n\|[ :|-]++\n(?:\|[^\n]*+\n?)*+", re.MULTILINE)
_ROW = re.compile(r"^\|(?P<term>[^|\n]*+)\|(?:[^|\n]*+\|(?=[^\n]*\|))*+(?P<meaning>[^|\n]*+)", re.MULTILINE)
_FIELDS = re.compile(
    r"\|[ *]*(?:field|name|parameter|attribute|property|option|header|timer|information element|IE\b|term|feld|名)"
    r"[^|]*\|(?:.*\|)?[ *]*(?:description|definition|meaning|semantics|beschreibung|説明)",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"(?P<outer>.+?)\s*[(（](?P<inner>[^()（）]+)[)）]")
_BARE = re.compile(r"(?:[-*] )?\**([\w(][\w ()/-]{2,80}+)\**")
_ITEMS = re.compile(r"(?:\s++(?:[-*•]|\w{1,3}\))\s[^\n]++){1,12}")
_MOST_WORDS = 10


class Definition(NamedTuple):
    """`field` is for what a specification lists in passing, `title` for what a section is about, and `borrowed`
    for a term that a glossary takes from another document."""

    how: Literal["glossary", "abbreviation", "field", "sentence", "title", "borrowed", "use"]
    term: str
    start: int  # of the term
    end: int
    meaning: tuple[int, int] | None = None
    short: str = ""


def is_glossary(outline: Outline, at: int) -> bool:
    titles = (outline.sections[above].title for above in outline.lineage(at))
    return any(len(title) < 80 and _GLOSSARY.fullmatch(title) for title in titles)


def laid_out(view: str, outline: Outline, at: int | None, start: int, end: int) -> Iterator[Definition]:
    """Those of one section's own text."""
    titled = at is not None and is_glossary(outline, at)
    lists = [*_LISTED.finditer(view, start, end), *(_NUMBER_ALONE.finditer(view, start, end) if titled else ())]
    found = [_entry(view, titled, *match.span("term"), next(paragraphs(view, match.end(), end), None)) for match in lists]
    found += _rows(view, titled, start, end)
    found += [] if lists else _lines(view, titled, start, end)
    if titled and at is not None and not any(found) and not _GLOSSARY.fullmatch(outline.sections[at].title):
        section, meaning = outline.sections[at], next(paragraphs(view, start, end), None)
        if meaning and _is_term(section.title):
            found.append(_split(Definition("glossary", section.title, section.start, outline.heading_ends[at], meaning)))
    return filter(None, found)


def _lines(view: str, titled: bool, start: int, end: int) -> list[Definition | None]:
    """In a language whose word for a glossary is not known, one is a section that holds little else."""
    found: list[Definition | None] = []
    count, is_list = 0, False
    for first, last in paragraphs(view, start, end):
        count += 1
        heads: list[re.Match[str]] = []
        for head in _LINE.finditer(view, view.rfind("\n", max(0, first - 13), first) + 1 or first, last):
            if _opens_entry(view, head, last, heads[0] if heads else None, head.start() <= first, titled):
                heads.append(head)
        for head, following in zip(heads, [*heads[1:], None], strict=False):
            meaning = head.end(), following.start() if following else _with_items(view, last, end)
            form = next(name for name, value in head.groupdict().items() if value)
            entry = _entry(view, True, head.start(form), head.end("after" if head["after"] else form), meaning)
            found.append(entry if titled or form in ("bold", "plain", "quoted") or (entry and entry.short) else None)
        count += max(0, len(heads) - 1)
        if is_list and not heads and (bare := _BARE.fullmatch(view, first, last)) and _is_term(bare[1]):
            found.append(Definition("borrowed", bare[1].strip(), *bare.span(1)))
        else:
            is_list = titled and not heads and view[first:last].rstrip().endswith(":")
    entries = [entry for entry in found if entry]
    if titled:
        return found
    if len({entry.term for entry in entries}) < max(3, 0.6 * count):
        return []
    return [entry._replace(how="field") if "`" in view[entry.start : entry.end] else entry for entry in entries]


def _with_items(view: str, last: int, end: int) -> int:
    """A definition that ends in a colon goes on in a list."""
    return items.end() if view[last - 1] == ":" and (items := _ITEMS.match(view, last, end)) else last


def _opens_entry(view: str, head: re.Match[str], last: int, first: re.Match[str] | None, opens: bool, titled: bool) -> bool:
    if word := head["first"] or (head["spaced"] if not titled else None):
        line = view[head.end() : min(last, head.end() + 120)].partition("\n")[0]
        return is_abbreviation(word) and len(line.split()) <= _MOST_WORDS and abbreviates(word, line) and not line.rstrip().endswith(".")
    if opens or head[0].lstrip()[:2] in ("- ", "* ", "+ ", "• "):
        return True
    # Within a paragraph, a line may only be the last one wrapped.
    indent = len(head[0]) - len(head[0].lstrip())
    if not first:
        return bool(head["tabbed"] or head["bold"]) or view[max(0, head.start() - 4) : head.start()].rstrip().endswith(":")
    return head.lastgroup == first.lastgroup and indent <= len(first[0]) - len(first[0].lstrip())


def _rows(view: str, titled: bool, start: int, end: int) -> Iterator[Definition | None]:
    for table in _TABLE.finditer(view, start, end):
        if titled or _FIELDS.match(table["head"][:300]):
            rows = list(_ROW.finditer(view, *table.span()))
            for row in rows[2:] + [row for row in rows[:1] if abbreviates(row["term"].strip(" *"), row["meaning"]) and is_abbreviation(row["term"].strip(" *"))]:
                yield _entry(view, titled, *row.span("term"), row.span("meaning"))


def _entry(view: str, titled: bool, start: int, end: int, meaning: tuple[int, int] | None) -> Definition | None:
    written = view[start:end]
    start, end = start + len(written) - len(written.lstrip(" *")), start + len(written.rstrip(" :：*\t"))
    term = shown(view, start, end).strip('"“”')
    if not meaning or not _is_term(term):
        return None
    words = shown(view, meaning[0], min(meaning[1], meaning[0] + 300))
    is_bare = not words.endswith((".", "。")) and not re.search("[:：]", view[end : meaning[0]])
    if titled and (is_abbreviation(term) or (is_bare and " " not in term and (not term.istitle() or " " in words and abbreviates(term, words)))):
        # "DL  Downlink: data flows towards the handset" expands, and then explains.
        long = re.split(r"[:;]\s|\.\s|\.$|\s\((?![A-Z]+\))(?=[^()]*\)\.?$)", words, maxsplit=1)[0].strip()
        is_phrase = not re.match(r"(?:[Aa]n?|[Tt]he|See) ", long) and long.count(" ") < _MOST_WORDS + 2
        if long and is_phrase and (is_bare or abbreviates(term, long) or (len(words) < 20 and not words.isascii())):
            return Definition("abbreviation", long, start, end, meaning, term)
    return _split(Definition("glossary" if titled else "field", term, start, end, meaning)) if words else None


def _split(definition: Definition) -> Definition:
    """A term may bring its abbreviation, or a field its value, in brackets."""
    if not (match := _BRACKETED.fullmatch(definition.term)):
        return definition._replace(term=re.sub(r"\[\w+\]$", "", definition.term) or definition.term)
    for short, long in (match["inner"], match["outer"]), (match["outer"], match["inner"]):
        if is_abbreviation(short) and (abbreviates(short, long) or not long.isascii()):
            return definition._replace(term=long, short=short)
    return definition._replace(term=match["outer"]) if definition.how == "field" or match["inner"].isascii() != match["outer"].isascii() else definition


def _is_term(term: str) -> bool:
    is_clause = re.search(r"[;。]|\. [A-Z]|\b(?:follow(?:s|ing)|apply|applies|shall)\b|^(?:Th(?:e|is|ese|ere)|In|For|If|An?) .*\b(?:is|are)\b", term)
    return bool(re.search(r"[^\W\d]", term)) and term.count(" ") < _MOST_WORDS and not is_clause and not _REMARK.fullmatch(term)
