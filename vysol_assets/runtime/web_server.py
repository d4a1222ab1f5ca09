"""Dagster's web server, closed to other web sites: it has no login, and any page can make a browser call loopback."""

import re
from collections.abc import Sequence
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from vysol_assets.catalog.attempts import select_attempts
from vysol_assets.catalog.connection import Catalog
from vysol_assets.defs.internals import serve_web
from vysol_assets.errors import VysolError
from vysol_assets.settings.home import Home

# On any port, since a tunnel has its own. Whoever owns another name can point it at this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_FIRST_PAGE = "/assets/parsed_sources"  # its description says what to do first; Dagster's own page is empty
_REFUSAL = "VySol's UI answers only its own pages, at 127.0.0.1 or localhost. Enter that address yourself.\n"


def serve(arguments: Sequence[str]) -> None:
    """Takes the arguments of the `dagster-webserver` command."""
    serve_web(arguments, Middleware(_guarded))


def _guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan" and not _is_welcome(HTTPConnection(scope)):
            answer = WebSocketClose() if scope["type"] == "websocket" else PlainTextResponse(_REFUSAL, 403)
        elif scope["type"] == "http" and scope["path"] == "/" and await run_in_threadpool(_is_new):
            answer = RedirectResponse(_FIRST_PAGE)
        await answer(scope, receive, send)

    return guard


def _is_new() -> bool:
    with suppress(VysolError), Catalog(Home.from_environment(), create=False) as catalog:
        return not select_attempts(catalog, 1)
    return False


def _is_welcome(request: HTTPConnection) -> bool:
    host, origin, site = map(request.headers.get, ("host", "origin", "sec-fetch-site"))
    if not _LOOPBACK.fullmatch(host or "") or origin not in (None, f"http://{host}", f"https://{host}"):
        return False
    if site in ("cross-site", "same-site"):  # the latter is a page on another port
        # A link may open a page, though not in a frame, and with no parameters to act on.
        opens_a_page = request.scope.get("method") == "GET" and request.headers.get("sec-fetch-dest") == "document"
        return opens_a_page and not request.query_params
    # Dagster runs a mutation that stands in the address, and a link in a mail or an old browser tells no site.
    return bool(origin) or site == "same-origin" or "mutation" not in request.query_params.get("query", "")
