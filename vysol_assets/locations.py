"""Where a source comes from: a local file, an object at an fsspec address, or a text that was handed over."""

import os
import re
from pathlib import Path

from vysol_assets.errors import ADDRESS, BAD_SETTING, VysolError

TEXTS = Path("/text:")

_URL = re.compile(r"([a-z][a-z0-9+.-]+)://?(.*)", re.DOTALL)
_PASSWORD_OR_CHAIN = re.compile(r"[^/]*(?::[^/]*@|::)|.*::[a-z0-9+.-]+:/", re.DOTALL)


def located(name: str | os.PathLike[str], base: Path | None = None) -> Path:
    """What a user means by a path or an address, resolved. A relative path lies under `base`."""
    given = os.fspath(name)
    if not (url := _URL.fullmatch(given)) or (url[0].count("://") == 0 and os.path.lexists(given)):
        return Path(os.path.realpath(os.path.join(base or "", os.path.expanduser(given))))
    scheme, rest = url.groups()
    if scheme in ("file", "local"):
        return located(rest, base)
    if scheme != "text" and (_PASSWORD_OR_CHAIN.match(rest) or (scheme[:4] == "http" and "?" in rest)):
        raise VysolError(
            BAD_SETTING,
            "An address is cited, so it may have no password, query or '::'. Give those in fsspec's configuration",
        )
    return Path(f"/{scheme}:", rest.lstrip("/"))


def is_local(path: Path) -> bool:
    return not ADDRESS.match(str(path))


def is_remote(path: Path) -> bool:
    return not (is_local(path) or path.is_relative_to(TEXTS))
