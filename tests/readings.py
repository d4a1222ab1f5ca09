"""Reads a text by the rules, with no model, and gives what was found by name."""

from dataclasses import dataclass

from vysol_assets.extractors.document import Document, Found
from vysol_assets.extractors.rules import read_document
from vysol_assets.extractors.sections import find_sections
from vysol_assets.splitting.markdown import scan


def document(text, file="spec.md", **fields):
    headings = scan(text).headings if file.endswith(".md") else ()
    return Document(text, headings, identity=f"id-{file}", file=file, title=file.rpartition(".")[0], **fields)


@dataclass
class Reading:
    text: str
    found: Found

    @property
    def things(self):
        return {thing.key: thing for thing in sorted(self.found.things, key=lambda thing: thing.authority)}

    def names(self, kind):
        return {thing.name for thing in self.things.values() if thing.kind == kind}

    def thing(self, form):
        """The one that is so written."""
        (key,) = {mention.key for mention in self.found.mentions if mention.text == form}
        return self.things[key]

    def facts(self, *relations):
        things = self.things
        links = (link for link in self.found.links if link.relation in relations)
        return [(things[link.subject].name, link.relation, things[link.object].name) for link in links]

    def targets(self):
        return [target for _, _, target in self.facts("REFERS_TO")]


def read(source, file="spec.md", **fields):
    """Also checks what holds of every reading."""
    source = document(source, file, **fields) if isinstance(source, str) else source
    found = read_document(source, find_sections(source))
    keys = {thing.key for thing in found.things}
    assert keys == {mention.key for mention in found.mentions}
    assert keys >= {key for link in found.links for key in (link.subject, link.object)}
    assert all(0 <= each.start < each.end <= len(source.text) for each in (*found.mentions, *found.links))
    return Reading(source.text, found)


def standard(body, number="24.999", definitions="Beacon: A signal that marks a cell."):
    """A specification as 3GPP's converters lay one out, with `body` as its clause 4.1. `~` is a no-break space."""
    return f"""3GPP TS {number} V17.1.0 (2022-12)

© 2022, Harbour Partners. All rights reserved.

Contents

1\tScope\t5

2\tReferences\t5

3\tDefinitions and abbreviations\t6

4\tProcedures\t7

## 1\tScope

The present document specifies how a UE shall find a cell.

## 2\tReferences

[8]\t3GPP~TS~23.888: "Architecture of harbours; Stage 2".

[9]\tVoid.

## 3\tDefinitions and abbreviations

## 3.1\tDefinitions

For the purposes of the present document, the following terms apply:

{definitions}

## 3.2\tAbbreviations

HMF\tHarbour Management Function

UE\tUser Equipment

gNB\tNR Node B

## 4\tProcedures

## 4.1\tGeneral

{body}

## 4.2\tDocking

The procedure shall be brief.

## 4.2A\tMooring

The procedure shall be quiet.

## Annex A (normative):\tTides

The tables shall be kept.

## Annex B (informative):\tChange history

The XYZ was added by CR 12.
""".replace("~", "\xa0")
