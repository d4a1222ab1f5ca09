"""The things that a technical text names, and every place where it names them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from vysol_assets.extractors.document import Mention, Stretches, Thing
from vysol_assets.extractors.keys import name_key
from vysol_assets.extractors.specs.glossary import Definition
from vysol_assets.extractors.specs.identifiers import Shape, Shapes
from vysol_assets.extractors.specs.outline import Outline
from vysol_assets.extractors.specs.standards import find_standard
from vysol_assets.extractors.specs.terms import FIELD_NOUNS, singular
from vysol_assets.extractors.specs.view import paragraphs, summary_of

_AUTHORITY = {"glossary": 20, "title": 16, "field": 14, "abbreviation": 12, "sentence": 10, "borrowed": 2, "use": 1}
_FEWEST_USES = {"borrowed": 1, "title": 3, "use": 3, "sentence": 2}
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|[^\s*\\-]")
_HEAD = re.compile(rf" (?i:{FIELD_NOUNS}|packet|state|mode)s?$")
_CODE_NAME = re.compile(r"\S*(?:[_$]|\w\.\w|::|[a-z]{2}[A-Z])\S*|[A-Z]\d{3,5}|[a-z][A-Z][a-z]\S*")
_POINTER = re.compile(r"(?:This (?:term )?is )?(?:(?:[Aa]s )?defined in|See|Refer to) .{0,60}\d.{0,20}$")
_LONGEST_FORM = 40
_MOST_MEANINGS = 12  # beyond which `Description:` is a label that every section of one pattern has


@dataclass(slots=True)
class _Node:
    """In a tree of the lower-case words of all forms."""

    below: dict[str, "_Node"] = field(default_factory=dict)
    any_case: str = ""  # the key of what ends here
    exact: dict[str, str] = field(default_factory=dict)


def term_key(term: str) -> str:
    """Specifications differ in the capitals, hyphens and number of one phrase."""
    *words, last = term.replace("-", " ").replace(" & ", " and ").split() or [term]
    return name_key(" ".join([*words, singular(last)]).lower() if words and not _is_acronym(term) else term)


def identifier_key(name: str) -> str:
    """Case counts. Only a definition tells a message from a phrase, or a short name from an acronym."""
    return term_key(name) if " " in name or (len(name) <= 4 and name.isupper()) else f"identifier:{name}"


def _is_acronym(term: str) -> bool:
    return " " not in term and term.isupper()


class Lexicon:
    def __init__(self, view: str, outline: Outline) -> None:
        self.things: dict[str, Thing] = {}
        self._view, self._outline = view, outline
        self._root = _Node()
        self._needed: dict[str, int] = {}  # how often a doubtful term must be used
        self._fields: dict[str, dict[int | None, str]] = {}  # plain words, whose meaning depends on the section
        self._expansions: dict[str, str] = {}

    def learn(self, definitions: Sequence[Definition]) -> list[tuple[Definition, str]]:
        """Each with the key of what it defines. The surest go first, so that a form keeps its best meaning."""
        ranked = sorted(definitions, key=lambda each: (not each.short, -_AUTHORITY[each.how], each.start))
        fields = Counter(each.term for each in ranked if each.how in ("field", "glossary"))
        learned = []
        for definition in ranked:
            if fields[definition.term] > _MOST_MEANINGS and definition.term.istitle():
                continue
            if thing := self._define(definition, fields[definition.term] > 1):
                fewest = (
                    _FEWEST_USES.get(definition.how, 0)
                    if thing.kind != "Identifier"
                    else min(2, _FEWEST_USES.get(definition.how, 0))
                )
                self._needed[thing.key] = min(fewest, self._needed.get(thing.key, fewest))
                if thing.kind != "Section":
                    self._merge(self._described(thing, definition))
                    learned.append((definition, thing.key))
        return learned

    def _define(self, definition: Definition, is_repeated: bool) -> Thing | None:
        """Takes in its forms."""
        how, term, start, _, _, short = definition
        bare = _HEAD.sub("", term)
        is_code = how in ("title", "use") and bare != term and (bare.isupper() or _CODE_NAME.fullmatch(bare))
        if how == "use" and (is_code or self._key_of(bare) or self._key_of(term) or bare in self._fields):
            return None
        term = bare if is_code else term
        if len(term) < 2 or (how == "field" and not re.fullmatch(r"[\w$][\w$ ./-]*", term)):
            return None
        at, expanded = self._outline.at(start), self._expansions.get(term)
        known = expanded or (self._key_of(term) if how != "abbreviation" and (" " in term or how != "field") else "")
        if (
            how != "glossary"
            and not (short or expanded)
            and (_CODE_NAME.fullmatch(term) or (is_code and " " not in term))
        ):
            thing = Thing(identifier_key(term), term, "Identifier")
        elif how == "field" and " " not in term and not (known or short or _is_acronym(term)):
            return self._field(term, at, is_repeated)
        elif (
            how == "title" and at is not None and not (known or self._outline.sections[at].number or _is_acronym(term))
        ):
            thing = Thing(self._outline.keys[at], term, "Section")  # or two nodes would have one name
        else:
            is_part = (how == "field" and not short) or (how == "use" and re.search(rf" (?:{FIELD_NOUNS})$", term))
            thing = Thing(known or term_key(term), term, "Identifier" if is_part else "Term")
        self._add(term, thing.key, is_exact=_is_acronym(term) or (thing.kind == "Identifier" and how != "use"))
        if short:
            self._expansions.setdefault(short, thing.key)
            self._add(short, thing.key, is_exact=True)
        return thing

    def _field(self, word: str, at: int | None, is_repeated: bool) -> Thing:
        outline = self._outline
        owner = None if at is None else outline.owner(at)
        place = outline.thing.key if owner is None else outline.keys[owner]
        self._fields.setdefault(word, {})[owner] = key = f"identifier:{place.partition(':')[2]}:{word}"
        return Thing(
            key,
            f"{word} ({outline.sections[owner].title})" if is_repeated and owner is not None else word,
            "Identifier",
        )

    def _described(self, thing: Thing, definition: Definition) -> Thing:
        how, term, _, _, meaning, short = definition
        summary = summary_of(self._view, *meaning, 200 if how == "title" else 500) if meaning else ""
        if how == "borrowed":
            summary = f"Defined in {lender.name}." if (lender := find_standard(summary)) else ""
        # A glossary that only points to another must not outrank it.
        is_pointer = how == "glossary" and _POINTER.match(summary)
        thing = thing._replace(summary=summary, authority=_AUTHORITY["borrowed" if is_pointer else how])
        if short:
            thing = thing._replace(name=f"{term} ({short})", other_keys=(name_key(short),))
        if short and summary.rstrip(".") == term:
            thing = thing._replace(summary=f"{short} stands for {term}.", authority=_AUTHORITY["sentence"])
        return thing

    def _merge(self, thing: Thing) -> None:
        """It keeps the name that it was first given, and takes the best summary."""
        first = self.things.setdefault(thing.key, thing)
        best = thing if thing.authority > first.authority else first
        others = tuple(dict.fromkeys(first.other_keys + thing.other_keys))
        self.things[thing.key] = first._replace(summary=best.summary, authority=best.authority, other_keys=others)

    def _add(self, form: str, key: str, is_exact: bool) -> None:
        *words, last = _TOKEN.findall(form)[:_LONGEST_FORM] or [""]
        one = last if is_exact else singular(last)
        many = re.sub(r"(?<=[^aeiou])y$", "ie", one) + ("es" if one.endswith(("s", "x", "ch")) else "s")
        for ending in dict.fromkeys((last, one, many)) if len(form) > 1 else ():
            node = self._root
            for word in (*words, ending):
                node = node.below.setdefault(word.lower(), _Node())
            if is_exact:
                node.exact.setdefault(" ".join([*words, ending]), key)
            else:
                node.any_case = node.any_case or key

    def _key_of(self, form: str) -> str:
        node, words = self._root, _TOKEN.findall(form)
        for word in words:
            if not (below := node.below.get(word.lower())):
                return ""
            node = below
        return node.exact.get(" ".join(words)) or node.any_case

    def mentions(self, view: str, technical: Stretches, prose: Stretches) -> list[Mention]:
        """In order, none overlapping. In prose, only what is defined or set as code counts."""
        pieces = (piece for part in (*technical, *prose) for piece in paragraphs(view, *part))
        found = [hit for piece in pieces for hit in self._hits(view, *piece)] if self._root.below else []
        uses = Counter(key for _, _, key in found)
        found = [hit for hit in found if uses[hit[2]] >= self._needed.get(hit[2], 0)]
        candidates: list[tuple[int, int, str | Shape]] = [*found]
        shapes = Shapes(view)
        for parts, is_prose in (technical, False), (prose, True):
            for shape in (shape for part in parts for shape in shapes.within(*part)):
                if not is_prose or (shape.kind == "identifier" and (view[shape.start - 1] == "`" or "_" in shape.name)):
                    candidates.append((shape.start, shape.end, shape))
        candidates += self._named_fields(view, technical)
        mentions: list[Mention] = []
        for start, end, what in sorted(candidates, key=lambda candidate: (candidate[0], -candidate[1])):
            last = mentions[-1] if mentions else None
            if last and start < last.end:
                continue
            text = " ".join(view[start:end].replace("*", "").replace("\\", "").split())
            # In "STREAM frame", the noun only says what kind of thing the identifier is.
            if not (last and start - last.end == 1 and last.text.isupper() and _HEAD.fullmatch(f" {text}")):
                mentions.append(Mention(start, end, text, what if isinstance(what, str) else self._key_for(what)))
        return mentions

    def _hits(self, view: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        tokens = list(_TOKEN.finditer(view, start, end))
        words, first_words = [token[0].lower() for token in tokens], self._root.below
        for first in (at for at, word in enumerate(words) if word in first_words):
            node: _Node | None = first_words[words[first]]
            last = first
            while node:
                key = node.exact and node.exact.get(" ".join(token[0] for token in tokens[first : last + 1]))
                if key := key or node.any_case:
                    yield tokens[first].start(), tokens[last].end(), key
                last += 1
                node = node.below.get(words[last]) if last < len(words) else None

    def _named_fields(self, view: str, parts: Stretches) -> Iterator[tuple[int, int, Shape]]:
        for part in parts if self._fields else ():
            for match in re.compile(r"\b([A-Z][a-z]+)\s(?:field|bit)").finditer(view, *part):
                if match[1] in self._fields:
                    yield *match.span(1), Shape(*match.span(1), match[1], "word")

    def _key_for(self, shape: Shape) -> str:
        name = shape.name
        if shape.kind == "word":
            fields = self._fields.get(name, {})
            nearest = next(
                (fields[at] for at in self._outline.lineage(self._outline.at(shape.start)) if at in fields), ""
            )
            key = nearest or (
                next(iter(fields.values())) if len(fields) == 1 else f"identifier:{self._outline.name}:{name}"
            )
        elif shape.kind == "acronym":
            key = self._expansions.get(name) or name_key(name)
        else:
            key = identifier_key(name)
        self.things.setdefault(key, Thing(key, name, "Term" if shape.kind == "acronym" else "Identifier"))
        return key
