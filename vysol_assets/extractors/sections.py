"""A source's sections."""

from vysol_assets.extractors.document import Document, Section


def find_sections(document: Document) -> list[Section]:
    """In order, parents first."""
    sections: list[Section] = []
    above: list[int] = []
    for heading in sorted(span for span in document.spans if span.kind == "heading"):
        while above and sections[above[-1]].level >= heading.level:
            ended = above.pop()
            sections[ended] = sections[ended]._replace(end=heading.start)
        path = " > ".join([*(sections[number].title for number in above), heading.label])
        above.append(len(sections))
        sections.append(Section(heading.start, len(document.text), heading.level, "", heading.label, path))
    return sections
