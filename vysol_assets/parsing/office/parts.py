"""The XML parts of an office file, as they are made ready for the converter."""

from collections.abc import Iterable

from lxml import etree

from vysol_assets.parsing.archive import Archive, Element, resolve
from vysol_assets.parsing.office.blocks import Tickets


def attribute(element: Element | None, name: str) -> str | None:
    """An attribute in any namespace: strict and transitional documents name theirs differently."""
    items = () if element is None else element.items()
    return next((str(value) for key, value in items if str(key).rpartition("}")[2] == name), None)


def value(parent: Element | None, name: str) -> str | None:
    """The `val` of a child, which is `1` for a switch that has none."""
    found = None if parent is None else parent.find(f"{{*}}{name}")
    return None if found is None else attribute(found, "val") or "1"


def set_value(parent: Element, name: str, text: str) -> None:
    if (child := parent.find(f"{{*}}{name}")) is None:
        parent.append(child := beside(parent, name))
    child.set(str(beside(parent, "val").tag), text)


def is_on(switch: str | None) -> bool:
    return switch not in (None, "0", "false", "off")


def beside(element: Element, name: str, text: str | None = None) -> Element:
    """A new element in the namespace of another."""
    made = etree.Element(f"{str(element.tag).rpartition('}')[0]}}}{name}")
    made.text = text
    return made


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def keep_first_choices(root: Element) -> None:
    """Alternatives hold the same content twice, for newer and older programs."""
    for alternatives in list(root.iter("{*}AlternateContent")):
        del alternatives[1:]
    etree.strip_tags(root, "{*}AlternateContent", "{*}Choice", "{*}Fallback")


def text_of(element: Element) -> str:
    return " ".join("".join(run.text or "" for run in each.iter("{*}t")) for each in element.iter("{*}p"))


def issue_ticket(tickets: Tickets, runs: Iterable[Element]) -> None:
    """For the paragraph that has these pieces of text."""
    if pieces := [run for run in runs if run.text]:
        text = "".join(run.text or "" for run in pieces)
        if text.strip():
            pieces[0].text = f"{tickets.issue(text)}{pieces[0].text}"


class Parts:
    """Every part is parsed here first, since anydoc would skip a damaged one and read the rest."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._changed: dict[str, Element] = {}
        self._links: dict[str, dict[str, tuple[str, str]]] = {}

    def __getitem__(self, name: str) -> Element:
        """A part, to be changed in place."""
        name = self.archive.stored(name)
        if name not in self._changed:
            self._changed[name] = self.archive.xml(name)
        return self._changed[name]

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the member of each of a part's relationships, by id."""
        if part not in self._links:
            name = resolve(part, f"_rels/{part.rpartition('/')[2]}.rels")
            self._links[part] = {
                entry.get("Id", ""): (entry.get("Type", "").rpartition("/")[2], resolve(part, entry.get("Target", "")))
                for entry in (self[name] if name in self.archive else ())
                if entry.get("TargetMode") != "External"
            }
        return self._links[part]

    def linked(self, part: str, *kinds: str) -> list[str]:
        return sorted({name for kind, name in self.links(part).values() if kind in kinds})

    def packed(self) -> dict[str, bytes]:
        """The parts as they are now. A picture's name stands in for its bytes, which are read only for OCR."""
        parts = {}
        for name in self.archive:
            if name in self._changed:
                parts[name] = etree.tostring(self._changed[name], encoding="utf-8")
            elif name.endswith((".xml", ".rels", ".vml")) or name == "mimetype":
                parts[name] = self.archive.read(name)
            else:
                parts[name] = name.encode()
        return parts
