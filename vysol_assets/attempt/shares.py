"""Sharing out the work after a commit among the runs of one world, by locks that die with their holders."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from vysol_assets.catalog.connection import Catalog


def share_out[T](catalog: Catalog, shares: Mapping[str, T], work: Callable[[T], object]) -> None:
    """Works on each under its lock: first on those that are free, then on those that another run was at.

    So `work` must first look for what is left of its share. Hold no lock that comes after `extract:`.
    """
    busy = []
    for name, share in shares.items():
        with ExitStack() as stack:
            try:
                stack.enter_context(catalog.lock(f"extract:{name}", wait=False))
            except BlockingIOError:
                busy.append(name)
            else:
                work(share)
    for name in busy:
        with catalog.lock(f"extract:{name}"):
            work(shares[name])
