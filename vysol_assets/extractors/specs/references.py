"""References to clauses and to other documents."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote

from vysol_assets.extractors.document import Thing
from vysol_assets.extractors.specs.bibliography import LABEL, cited
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.standards import STANDARD, find_standard
from vysol_assets.extractors.specs.tables import reference_cells
from vysol_assets.extractors.specs.view import word_set
from vysol_assets.splitting.numbering import DOTTED, IDEOGRAPHIC, REFERRING, ROMAN, number_key
from vysol_assets.splitting.stretches import covers

_END = r"(?![A-Za-z\d]|\.\d)"
_NUMBER = rf"(?:{DOTTED}|\d{{1,3}}[A-Za-z]?|{ROMAN}|[A-Z]{{1,2}}){_END}"
_TOKEN = re.compile(
    # Most words are passed over by the look-ahead, at a fraction of the cost of the alternatives.
    r"(?! |(?<=[a-z])[a-z]|[a-z]++[,.]?\s[a-z])(?:"
    rf"(?<![A-Za-z\d])(?:(?P<standard>{STANDARD})(?![A-Za-z\d])(?:\s{{0,80}}+\\?\[(?:i\.)?\d{{1,3}}[A-Za-z]{{0,2}}\\?\])?"
    rf"|(?![A-Z][A-Z\d](?!\w{{3}})|\d)(?P<word>(?i:{REFERRING}))\s{{0,80}}+(?P<number>{_NUMBER})"
    rf"|(?<![./#-])(?P<dotted>{DOTTED}){_END}(?!-\d|\s?%)(?P<counter>[節节項条章])?)"
    rf"|(?P<ideographic>{IDEOGRAPHIC})"
    rf"|\{{\{{[!?<-]?(?:(?P<within>[\w.]{{1,12}})<)?(?P<braced>{LABEL})(?:={LABEL})?\}}\}}"
    rf"|\[\[[!?]?(?P<doubled>{LABEL})(?:\|[^\[\]\n]{{1,80}}+)?\]\]"
    rf"|\[(?P<label>{LABEL})(?:(?<=\d),\s(?P<numbered>{STANDARD}))?(?:\\?\]|(?<=\d)(?=,\s(?i:{REFERRING}))))"
)
_MORE = re.compile(
    rf"(?:\s?[a-z]?\))?(?:[,、]?\s{{0,20}}+(?:and/or|and|or|to|through|und|oder|bis|et|ou|y|及び|および|又は|[&–]|-(?=\d+\.))|[,、])\s{{0,20}}+"
    rf"(?P<word>(?i:{REFERRING})\s{{1,20}}+)?(?P<number>{_NUMBER})"
)
_OF = re.compile(
    r"(?:\s?\([^()]{1,60}\)|,?\s(?:step|bullet|item|case)s?\s\w{1,3}\)?)?"
    r",?\s{1,20}+(?:of|in|from|de|du|del|des|der|von|van|aus)\s{1,20}+(?:the\s+|la\s+)?"
    rf"(?:\{{\{{[!?]?|\\?\[\[?[!?]?|(?P<label>{LABEL})(?=\}}\}}))?"
)
_BESIDE = re.compile(r",?\s{1,80}+[(\\]?")  # clause 5.2, TS 38.215
_AFTER_LABEL = re.compile(r"(?<!\d\s)(?<!\d\s\\)\[\d{1,3}\\?\],?\s\Z")
_BY_NAME = re.compile(
    rf"(?:(?=\S*[A-Z\d])[\w./-]{{1,40}}+\s{{1,20}}+){{1,6}}\\?\[(?P<label>{LABEL})\\?\]"
)  # oneM2M TS-0001 [6]
_THEN = re.compile(r"(?:\s?[Vv]\d[\d.]{2,8})?[\s\]]{0,80}+[,:(の]?\s{0,80}+(?:(?:see|in)\s)?\[?")
_LINK = re.compile(r"\[(?P<text>[^\[\]]{1,200}+)\](?:\((?P<target>[^\s()]{1,300}+)\)|\[(?P<name>[^\[\]]{0,200}+)\])")
_LINK_TARGET = re.compile(r"^\[([^\n]{1,200}?)\]: +(\S+)", re.MULTILINE)
_PLACE = re.compile(r"(?:section|appendix)-([A-Z\d][\d.]*)")
_RELATIVE = re.compile(r"(?:[^:#]*/)?([^/:#]+\.(?:md|markdown|txt|html|pdf|docx))")
_WORD_BEFORE = re.compile(r"(?:([^\W\d]+)\.?\s{1,20}|([^\W\d]|\())\Z")
_POINTERS = word_set("see in per under also siehe nach gemäß voir selon véase según vedere zie см")
_CAPTIONS = re.compile(r"(?i:fig|tab|bild|abb|vers|rel|eq|step|note|rev|рис|табл)\w*|[図表图]")


class Reference(NamedTuple):
    start: int
    end: int
    target: Thing | int  # or the place of one of the document's own sections
    is_link: bool = False  # its words are the writer's own, and may name other things


class References:
    def __init__(self, view: str, outline: Outline, labels: Mapping[str, Thing]) -> None:
        self._view, self._outline, self._labels = view, outline, labels
        self._cells = list(reference_cells(view))

    def find(self, text: str) -> list[Reference]:
        """In order, none overlapping. `text` still has the addresses that the view lacks."""
        found: list[Reference] = []
        # Where words and an address both say where a link leads, the address is the surer.
        ranked = [
            *((link.start - 1, link) for link in self._links(text)),
            *((each.start, each) for each in self._written()),
        ]
        for _, reference in sorted(ranked, key=itemgetter(0)):
            if not found or reference.start >= found[-1].end:
                found.append(reference)
        return found

    def _written(self) -> Iterator[Reference]:
        view, done = self._view, 0
        tokens = list(_TOKEN.finditer(view))
        pointers = self._pointers(tokens)
        waiting: Reference | None = None  # a document, which clauses may follow
        for token in tokens:
            if token.start() < done:
                continue
            follows = waiting if waiting and _THEN.fullmatch(view, waiting.end, token.start()) else None
            clauses = self._clauses(token, follows is not None or self._is_pointed_to(token, pointers))
            holder, done = self._holder(clauses[-1][1]) if clauses else (None, token.end())
            if clauses and not (holder or follows) and done:
                holder, done = self._neighbour(token.start(), done)
            if waiting and (holder or not (clauses and follows)):
                yield waiting
            elif follows and isinstance(follows.target, Thing):
                holder, clauses[0] = follows.target, (follows.start, *clauses[0][1:])
            waiting = None
            if clauses:
                clauses[-1] = clauses[-1][0], max(done, clauses[-1][1]), clauses[-1][2]
                if holder or done > 0:
                    targets = ((start, end, self._section(number, holder)) for start, end, number in clauses)
                    yield from (Reference(start, end, target) for start, end, target in targets if target is not None)
                done = clauses[-1][1]
            elif (at := self._outline.by_anchor.get(token["braced"] or "")) is not None:
                yield Reference(*token.span(), at)
            elif document := self._document(token):
                within = self._section(token["within"], document) if token["within"] else None
                waiting = Reference(*token.span(), document if within is None else within)
        yield from [waiting] if waiting else []

    def _clauses(self, token: re.Match[str], is_expected: bool) -> list[tuple[int, int, str]]:
        """The numbers of a list such as `clauses 5.1, 5.2 and 6`."""
        if token["ideographic"]:
            return [(*token.span(), token[0])]
        word, number = token["word"] or "", token["number"] or token["dotted"]
        if not number or not (word or is_expected or token["counter"]):
            return []
        if number.isalpha() and number_key(f"{word} 1") == "1" and not re.fullmatch(ROMAN, number):
            return []  # only annexes are lettered
        found = [(token.start(), token.end(), f"{word} {number}".strip())]
        while more := _MORE.match(self._view, found[-1][1]):
            is_alike = more["number"].isalpha() == number.isalpha() and (
                "." in more["number"] or (word.endswith(("s", "§§", "e", "en")) and not word.lower().endswith("clause"))
            )
            if not (more["word"] or is_alike):
                break
            word = (more["word"] or word).strip()
            found.append(
                (more.start("word" if more["word"] else "number"), more.end(), f"{word} {more['number']}".strip())
            )
        return found

    def _holder(self, end: int) -> tuple[Thing | None, int]:
        """The document named after a clause, and where its name ends: at 0 if it is one that cannot be told."""
        if not (of := _OF.match(self._view, end)):
            return None, end
        if of["label"]:
            return self._labels.get(of["label"]) or cited(of["label"]), of.end()
        for start in range(of.end(), of.end() - 4, -1):  # its brackets, if it is a label
            if (token := _TOKEN.match(self._view, start)) and (document := self._document(token)):
                return document, token.end()
        if (named := _BY_NAME.match(self._view, of.end())) and named["label"] in self._labels:
            return self._labels[named["label"]], named.end()
        if of[0].endswith("[") and self._view[of.end() : of.end() + 1].isdigit():
            return None, 0
        is_named = "of" in of[0].split() and self._view[of.end() : of.end() + 1].isupper()
        return None, 0 if is_named and not _TOKEN.match(self._view, of.end()) else end

    def _neighbour(self, start: int, end: int) -> tuple[Thing | None, int]:
        """As `_holder`, for a document that only stands beside the clause."""
        view = self._view
        if _AFTER_LABEL.search(view, max(0, start - 10), start):
            return None, 0  # its list of references is in another file
        token = _TOKEN.match(view, gap.end()) if (gap := _BESIDE.match(view, end)) else None
        if not token or not (token["standard"] or (token["label"] or "").isdigit()):
            return None, end
        then = _TOKEN.match(view, gap.end()) if (gap := _THEN.match(view, token.end())) else None
        document = None if then and then["word"] else self._document(token)
        return (document, token.end()) if document else (None, end)

    def _is_pointed_to(self, token: re.Match[str], pointers: set[str]) -> bool:
        """A number of three parts that a section has is hardly anything else."""
        word, number = self._word_before(token), (token["dotted"] or "").lower()
        is_deep = number.count(".") > 1 and number in self._outline.by_number
        if word in pointers or covers(self._cells, token.start()):
            return True
        return is_deep and word in ("to", "of", "with", "by", "from", "(")

    def _document(self, token: re.Match[str]) -> Thing | None:
        if standard := token["standard"] or token["numbered"]:
            return cited(standard)
        label = token["braced"] or token["doubled"] or token["label"] or ""
        is_marked = (token["doubled"] and not label.islower() and not label.istitle()) or token[0][:3] in ("{{!", "{{?")
        return self._labels.get(label) or (cited(label) if is_marked or find_standard(label) else None)

    def _section(self, number: str, holder: Thing | None) -> Thing | int | None:
        key, own = number_key(number), self._outline.thing
        if not holder or holder.key == own.key:
            # A standard may come in several files, so a number that is not here may be in another.
            if (at := self._outline.by_number.get(key)) is not None or not self._outline.is_standard:
                return at
            if not holder and number.count(".") < 2 and not re.match(rf"(?i:{REFERRING})", number):
                return None
        holder = holder or own
        name = number.split()[-1] if number.split()[-1][:1].isdigit() or "." in key else number.title()
        return Thing(f"section:{holder.key.removeprefix('document:')}:{key}", f"{name} of {holder.name}", "Section")

    def _word_before(self, token: re.Match[str]) -> str:
        if not token["dotted"]:
            return ""
        before = self._view[max(0, token.start() - 30) : token.start()]
        word = _WORD_BEFORE.search(before)
        return (word[1] or word[2]).lower() if word else ""

    def _pointers(self, tokens: list[re.Match[str]]) -> set[str]:
        """The words that lead to a bare number of a section. Those of other languages are learned from the text."""
        hits: Counter[str] = Counter()
        misses: Counter[str] = Counter()
        for word, number in {(self._word_before(token), token["dotted"]) for token in tokens if token["dotted"]}:
            (hits if number.lower() in self._outline.by_number else misses)[word] += 1
        learned = {
            word for word, count in hits.items() if count >= 3 + 5 * misses[word] and not _CAPTIONS.fullmatch(word)
        }
        return (learned | _POINTERS) - {""}

    def _links(self, text: str) -> Iterator[Reference]:
        named = {name.lower(): target for name, target in _LINK_TARGET.findall(text)}
        for link in _LINK.finditer(text):
            if self._view[link.start()] != "[":
                continue
            address, _, anchor = unquote(
                link["target"] or named.get((link["name"] or link["text"]).lower(), "")
            ).partition("#")
            start, end = link.span("text")
            if not address and (at := self._outline.by_anchor.get(anchor)) is not None:
                yield Reference(start, end, at, is_link=True)
            elif address and "://" in address and find_standard(address):
                place = _PLACE.fullmatch(anchor)
                target = self._section(place[1].rstrip("."), cited(address)) if place else cited(address)
                yield from [Reference(start, end, target)] if target is not None else []
            elif file := _RELATIVE.fullmatch(address):
                document = cited(file[1])
                key = f"section:{document.key.removeprefix('document:')}:#{anchor}"
                yield Reference(start, end, Thing(key, f"{file[1]}#{anchor}", "Section") if anchor else document, True)
