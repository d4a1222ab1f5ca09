"""An agent's session as a thing, with its project, its branch and its files."""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from vysol_assets.extractors.document import Document, Found, Link, Mention, Name, Thing
from vysol_assets.extractors.specs.view import view_of
from vysol_assets.records import Span
from vysol_assets.splitting.sentences import CHAT_STAMP

_AUTHORITY = 20
_RELATIONS = {"folder": "IN_PROJECT", "branch": "ON_BRANCH", "change": "CHANGED"}
_PATH = re.compile(r"(?<![\w./\\:@~-])(?:[A-Za-z]:(?=[/\\]))?[\w./\\~@-]{2,300}+")
_FILE = re.compile(
    r"[\w.-]*\w\.(?:py[ix]?|ipynb|[cm]?[jt]sx?|json[cl]?|ya?ml|toml|ini|cfg|conf|lock|mdx?|rst|txt|csv|sql|html?|s?css|vue"
    r"|svelte|go|rs|rb|php|java|kts?|swift|scala|cs|[ch](?:pp)?|cc|sh|tf|proto|xml|gradle|lua|exs?|dart)"
    r"|Dockerfile|Makefile|\.(?:env|gitignore)"
)
_PRODUCT = re.compile(r"[A-Z]\w+\.js")
_LONGEST_CITATION = 300


def read_session(document: Document) -> Found:
    """A fact is cited to the opening of the message before the tool call, and has words of its own."""
    marks = [span for span in document.spans if span.kind in _RELATIONS and span.start < len(document.text)]
    messages = [span for span in document.spans if span.kind == "message" and span.start < len(document.text)]
    if not marks or not messages:
        return Found()
    folder, title = _folder(document), document.title or "without a title"
    session = f"session:{document.identity}"
    found = Found()
    things: dict[tuple[str, str], Thing] = {}
    for mark in marks:
        message = messages[max(0, bisect_right(messages, mark.start, key=lambda span: span.start) - 1)]
        start, end = _opening(document.text, message)
        thing = things.setdefault((mark.kind, mark.label), _thing(mark, folder))
        verb = {"folder": f"worked in {folder}", "branch": f"worked on the branch {thing.name}"}.get(mark.kind)
        text = f'The session "{title}" {verb or f"changed {thing.name}"}.'
        found.mentions.append(Mention(start, end, mark.label, thing.key))
        found.links.append(Link(session, _RELATIONS[mark.kind], thing.key, start, end, text))
    start, end = _opening(document.text, messages[0])
    summary = (
        f"A {document.source_type} session{f' in {folder}' if folder else ''}. It opens: {document.text[start:end]}"
    )
    found.things += [Thing(session, f"Session {title}", "Document", summary, _AUTHORITY), *things.values()]
    found.mentions.append(Mention(start, end, title, session))
    return found


def named_files(document: Document) -> list[Name]:
    """The files that the talk names, in order. A path's end stands for the one file of the session that has it."""
    if not (folder := _folder(document)):
        return []
    changed = [span.label for span in document.spans if span.kind == "change" and span.start < len(document.text)]
    by_ending, names = _endings(changed), []
    written = []
    for match in _PATH.finditer(view_of(document, ())):
        form = match[0].rstrip(".")
        if "." in form or "/" in form or form.endswith("file"):
            path = form.replace("\\", "/").removeprefix("./")
            if path in by_ending or (_FILE.fullmatch(posixpath.basename(path)) and not _PRODUCT.fullmatch(path)):
                written.append((match.start(), form, path))
    whole = {path: posixpath.normpath(posixpath.join(folder, path)) for _, _, path in written if "/" in path}
    others = _endings(whole.values())
    for start, form, path in written:
        meant = by_ending.get(path) or others.get(path, set())
        if len(meant) > 1 and (rooted := posixpath.join(folder, path)) in meant:
            meant = {rooted}
        key = (
            f"file:{min(meant)}"
            if len(meant) == 1
            else f"file:{whole[path]}"
            if path in whole
            else f"file:{folder}:{path}"
        )
        names.append(Name(start, start + len(form), form, "File", key))
    return names


def _folder(document: Document) -> str:
    return next((span.label for span in document.spans if span.kind == "folder"), "")


def _thing(mark: Span, folder: str) -> Thing:
    project = posixpath.basename(folder) or folder
    if mark.kind == "folder":
        return Thing(f"project:{folder}", project, "Other", f"The project in {folder}.", _AUTHORITY)
    place = f" of the project {project}" if folder else ""
    if mark.kind == "branch":
        return Thing(f"branch:{folder}:{mark.label}", mark.label, "Identifier", f"A branch{place}.", _AUTHORITY)
    name = mark.label.removeprefix(f"{folder}/") if folder else mark.label
    # Another session may name it without its folder, and not change it.
    bare = f"file:{folder}:{posixpath.basename(name)}"
    summary = f"A file{place if name != mark.label else ''}: {mark.label}"
    return Thing(f"file:{mark.label}", name, "File", summary, _AUTHORITY, (bare,))


def _endings(paths: Iterable[str]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for path in paths:
        parts = path.split("/")
        for first in range(len(parts)):
            found["/".join(parts[first:])].add(path)
    return found


def _opening(text: str, message: Span) -> tuple[int, int]:
    start = stamp.end() if (stamp := CHAT_STAMP.match(text, message.start)) else message.start
    line = text[start : min(message.end, start + _LONGEST_CITATION)].partition("\n")[0]
    return start, start + len(line.rstrip())
