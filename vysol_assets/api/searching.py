"""Search, as a pandas frame."""

import warnings
from collections.abc import Iterable
from dataclasses import fields
from datetime import date

import pandas as pd

from vysol_assets.api.tables import Folder, open_catalog
from vysol_assets.errors import BAD_SETTING, VysolError
from vysol_assets.graph.listing import as_names
from vysol_assets.privacy.containment import contained
from vysol_assets.retrieval.bounds import Bound
from vysol_assets.retrieval.search import Filters, Mode, Result, Searcher
from vysol_assets.settings.world import DEFAULT_WORLD
from vysol_assets.world.worlds import require_world

_TYPES = {"page": "Int64", "time": "datetime64[us, UTC]", "invalid_at": "datetime64[us, UTC]"}


def search(
    query: str,
    world: str = DEFAULT_WORLD,
    *,
    limit: int | None = None,
    mode: Mode = "hybrid",
    source: str | int | Iterable[str | int] | None = None,
    session: str | Iterable[str] | None = None,
    phase: str | Iterable[str] | None = None,
    as_of: date | str | None = None,
    until: str | int | None = None,
    max_llm_calls: int | None = None,
    home: Folder = None,
) -> pd.DataFrame:
    """Cited passages and facts, best first. The arguments and columns are those of `vysol search --json`."""
    try:
        day = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
    except ValueError:
        raise VysolError(BAD_SETTING, "Write as_of as YYYY-MM-DD", setting="as_of") from None
    bound = None if until is None else Bound.parse(str(until))
    filters = Filters(as_names(source), as_names(session), as_names(phase), day, bound)
    with (
        contained(),
        open_catalog(home) as catalog,
        Searcher(catalog, require_world(catalog, world).name, max_calls=max_llm_calls) as searcher,
    ):
        results = searcher.search(query, limit=limit, mode=mode, filters=filters)
    for notice in searcher.notices:
        warnings.warn(notice, stacklevel=2)
    columns = [field.name for field in fields(Result)]
    frame = pd.DataFrame([result.record() for result in results], columns=columns).astype(_TYPES)
    frame.attrs.update(searcher.meter.usage())
    return frame
