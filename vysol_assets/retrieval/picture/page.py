"""Putting the page, its scripts and its data into one file."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

MARK = b'<meta name="generator" content="VySol">'

_LIBRARY = "vis-network/vis-network.min.js"  # release 9.1.2, unchanged, with its copyright notice at its head
_SCRIPTS = ("story.js", "drawing.js", "panel.js", "main.js")


def render_page(story: Mapping[str, Any]) -> bytes:
    scripts = [_own(_LIBRARY).partition("//# sourceMappingURL")[0], *map(_own, _SCRIPTS)]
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
