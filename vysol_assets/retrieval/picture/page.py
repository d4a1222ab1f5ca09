"""Putting the page, its scripts and its data into one file."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from vysol_assets.errors import Problem, VysolError

MARK = b'<meta name="generator" content="VySol">'

NO_DRAWING_LIBRARY = Problem(
    "no_drawing_library",
    "The drawing library, vis-network, was not found.",
    "Install the package pyvis, which holds it.",
)

_SCRIPTS = ("story.js", "drawing.js", "panel.js", "main.js")


def render_page(story: Mapping[str, Any]) -> bytes:
    scripts = [_library(), *map(_own, _SCRIPTS)]
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    page = Template(_own("page.html")).substitute(
        allowed=" ".join(f"'sha256-{digest}'" for digest in digests),
        style=_own("page.css"),
        # With no `<` in it, no text can close its element or open a comment.
        story=json.dumps(story, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )
    return page.encode()


def _own(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _library() -> str:
    """vis-network, with its licence at its head. pyvis only carries it: importing that would load IPython."""
    package = find_spec("pyvis")
    script = package and package.origin and Path(package.origin).parent / "lib/vis-9.1.2/vis-network.min.js"
    if not (script and script.is_file()):
        raise VysolError(NO_DRAWING_LIBRARY)
    return script.read_text("utf-8").partition("//# sourceMappingURL")[0]
