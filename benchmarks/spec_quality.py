"""Defined terms, abbreviations and clause references of specifications, as the rules read them.

    python -m benchmarks.spec_quality DIR [--misses]

DIR holds quic-rfc9000.md, quic-rfc9002.md and openapi-3.2.0.md. The two RFCs are also retyped, as 3GPP's converters
and as the RFC editor's plain text would lay them out, so that the same sentences test two more conventions.

- Terms: the entries of definition lists and of tables of fields, by the source's markup. A hit is a DEFINED_IN fact.
- Abbreviations: model-labelled, below. A hit is one node with both forms.
- References: the pairs of a section and the section that its markup points to, in the document or in another.
  A hit is a REFERS_TO fact between the two.
"""

import argparse
import re
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vysol_assets.attempt.parser import parse_file
from vysol_assets.extractors.document import Document, Found
from vysol_assets.extractors.rules import read_document
from vysol_assets.extractors.sections import find_sections
from vysol_assets.settings.world import ParseSettings, SplitterChoice
from vysol_assets.splitting import split_source, stored_spans

SHARED = "CE=Congestion Experienced;ECN=Explicit Congestion Notification;ECT=ECN-Capable Transport;PTO=Probe Timeout;"
SHARED += "PMTU=Path Maximum Transmission Unit;SACK=Selective Acknowledgment;"
ABBREVIATIONS = {
    "quic-rfc9000.md": f"{SHARED}PTB=Packet Too Big;DF=Don't Fragment;PL=Packetization Layer;MPS=Maximum Packet Size;"
    "HMAC=Hashed Message Authentication Code;PMTUD=Path Maximum Transmission Unit Discovery;"
    "DPLPMTUD=Datagram Packetization Layer PMTU Discovery;HKDF=HMAC-based Key Derivation Function;"
    "ALPN=Application-Layer Protocol Negotiation",
    "quic-rfc9002.md": f"{SHARED}AEAD=Authenticated Encryption with Associated Data;F-RTO=Forward RTO-Recovery;"
    "RTT=round-trip time;RTO=retransmission timeout;AIMD=Additive Increase Multiplicative Decrease",
    "openapi-3.2.0.md": "OAS=OpenAPI Specification;OAD=OpenAPI Description;ACL=Access Control List",
}
FENCED = re.compile(r"^ *(```|~~~).*?^ *\1[`~]*$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^(#+) (.+?)(?: \{#(.+)\})?$", re.MULTILINE)
LISTED = re.compile(r"^(\S.*?)(?: \(0x.*\))?(?:\\\[\w+\])?:\n\n?: ", re.MULTILINE)
FIELD = re.compile(r'^\| <a name="[^"]+"></a> ?([\w$]+) \|', re.MULTILINE)
CITED = re.compile(r"\{\{Sections? (\S+)(?: and (\S+))? of (\S+)\}\}|\{\{(\S+)<(\S+)\}\}")
ANCHORED = re.compile(r"\{\{<?([a-z\d-]+)\}\}|\]\(#([\w-]+)\)")
ADDRESSED = re.compile(r"/rfc\d+(?:\.html)?#(?:section|appendix)-([\w.]+)\)")


class Score(NamedTuple):
    terms: set[object]
    abbreviations: set[object]
    references: set[object]


def graph_of(path: Path) -> Found:
    """The things, mentions and links of one file."""
    (source,) = parse_file(path, path, ParseSettings(), print)
    spans = stored_spans(source, split_source(source, SplitterChoice().with_defaults(), "gold").headings)
    document = Document(source.text, spans, identity=path.name, file=path.name, source_type=source.source_type)
    return read_document(document, find_sections(document))


def plain(title: str) -> str:
    return re.sub(r"^Appendix [A-Z]:? |\W", "", title).lower()


def slug(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def labelled(name: str, text: str) -> Score:
    """A section is known by its title, and one of another document by its number."""
    text = FENCED.sub("", text)
    headings = list(HEADING.finditer(text))
    titles = {slug(heading[2]): heading[2] for heading in reversed(headings)} | {h[3]: h[2] for h in headings}
    pairs: set[object] = set()
    for heading, end in zip(headings, [*(heading.start() for heading in headings[1:]), len(text)], strict=True):
        body = " ".join(text[heading.end() : end].split())
        targets = [titles.get(braced or linked) for braced, linked in ANCHORED.findall(body)] + ADDRESSED.findall(body)
        targets += [number for first, second, _, short, _ in CITED.findall(body) for number in (first, second, short)]
        pairs |= {(plain(heading[2]), plain(target)) for target in targets if target and target != heading[2]}
    # Single letters, and `x (A)`, are the notation of the figures.
    terms = [term for term in LISTED.findall(text) + FIELD.findall(text) if len(term) > 2 and "(" not in term]
    forms = (pair.split("=") for pair in ABBREVIATIONS[name].split(";"))
    return Score({plain(term) for term in terms}, {(short, plain(long)) for short, long in forms}, pairs)


def observed(found: Found) -> Score:
    things = {thing.key: thing for thing in sorted(found.things, key=lambda thing: thing.authority)}
    forms = defaultdict(set)
    for mention in found.mentions:
        forms[mention.key].add(mention.text)
    score, abbreviated = Score(set(), set(), set()), set()
    for key, thing in things.items():
        pair = re.fullmatch(r"(.+) \((\S+)\)", thing.name)
        if thing.kind == "Term" and pair and {plain(form) for form in pair.groups()} <= set(map(plain, forms[key])):
            score.abbreviations.add((pair[2], plain(pair[1])))
            abbreviated.add(key)

    def title(key: str) -> str:
        name = things[key].name
        if not things[key].authority:
            return plain(name.partition(" of ")[0].split()[-1])
        heading = min(forms[key], key=lambda form: not name.startswith(form) or -len(form))
        return plain(re.sub(r"^(?:Appendix [A-Z]|[A-Z\d]\d?(?:\.\d+)+|\d+) ", "", heading))

    for subject, relation, target, *_ in found.links:
        if relation == "DEFINED_IN" and subject not in abbreviated:
            name = plain(things[subject].name.partition(" (")[0])
            score.terms.add(next((plain(form) for form in sorted(forms[subject]) if plain(form) == name), name))
        elif (
            relation == "REFERS_TO"
            and things[subject].kind == things[target].kind == "Section"
            and title(subject) != title(target)
        ):
            score.references.add((title(subject), title(target)))
    return score


def retyped(text: str, as_3gpp: bool) -> str:
    """A kramdown RFC with its numbers written out, a table of contents, and no kramdown."""
    body, _, back = FENCED.sub("", text.partition("--- middle")[2]).partition("--- back")
    numbered = [*counted(body, False), *counted(back, True)]
    numbers = {slug(title): number for number, title, _ in numbered} | {own: number for number, _, own in numbered}
    word, gap = ("subclause\xa0", "\t") if as_3gpp else ("Section ", ".  ")
    headings = iter(numbered)

    def document(label: str) -> str:
        number = sum(map(ord, label)) % 1000
        return f"3GPP\xa0TS\xa023.{number:03}\xa0[{number}]" if as_3gpp else f"[RFC{number}]"

    def citation(match: re.Match[str]) -> str:
        clauses = word + " and ".join(filter(None, (match[1], match[2], match[4])))
        holder = document(match[3] or match[5])
        return f"{holder}, {clauses}" if len(match[0]) % 2 else f"{clauses} of {holder}"

    def clause(match: re.Match[str]) -> str:
        number = numbers.get(match[1], "")
        return "Figure 1" if not number else number if "<" in match[0] or " " in number else word + number

    blocks = ["Contents", *(f"{number}{gap}{title}\t{page}" for page, (number, title, _) in enumerate(numbered))]
    for block in re.split(r"\n{2,}", re.sub(r":\n\n?: ", ": ", re.sub(r"\{:.*\}", "", body + back)).strip()):
        if HEADING.match(block):
            number, title, _ = next(headings)
            blocks.append(f"{'## ' * as_3gpp}{number}{gap}{title}")
            continue
        block = ANCHORED.sub(clause, CITED.sub(citation, " ".join(block.split())))
        block = re.sub(r"\{\{(.+?)\}\}", lambda match: document(match[1]), block)
        blocks.append(block if as_3gpp else textwrap.indent(textwrap.fill(block, 69, break_on_hyphens=False), "   "))
    return "\n\n".join(blocks)


def counted(text: str, lettered: bool) -> Iterator[tuple[str, str, str]]:
    counts: list[int] = []
    for marks, title, anchor in HEADING.findall(text):
        counts = [*counts, 0][: len(marks)]
        counts[-1] += 1
        number = ".".join([chr(64 + counts[0]) if lettered else str(counts[0]), *map(str, counts[1:])])
        yield f"Appendix {number}" if number.isalpha() else number, title, anchor


def report(name: str, gold: Score, found: Score, misses: bool) -> None:
    cells = []
    for measure, wanted, got in zip(Score._fields, gold, found, strict=True):
        hits = len(wanted & got)
        cells.append(f"{measure} {hits}/{len(wanted)} R {hits / len(wanted):.2f} P {hits / max(1, len(got)):.2f}")
        if misses:
            print(f"  {measure} missed: {sorted(map(str, wanted - got))}\n  beside: {sorted(map(str, got - wanted))}")
    print(f"{name:28}", " | ".join(cells))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--misses", action="store_true", help="list what was missed, and what was found beside")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        for name in ABBREVIATIONS:
            text = (options.folder / name).read_text()
            paths = [options.folder / name]
            for ending in ("3gpp.md", "plain.txt") if "--- middle" in text else ():
                paths.append(Path(scratch, f"{Path(name).stem}-{ending}"))
                paths[-1].write_text(retyped(text, ending == "3gpp.md"))
            for path in paths:
                report(path.name, labelled(name, text), observed(graph_of(path)), options.misses)


if __name__ == "__main__":
    main()
