"""Telling the home's Dagster instance of what a command has changed."""

from vysol_assets.cli.terminal import Terminal
from vysol_assets.errors import classify
from vysol_assets.maintenance.changes import Change
from vysol_assets.settings.home import Home


def announce(home: Home, change: Change, terminal: Terminal) -> None:
    """The change stands whether or not that succeeds."""
    if not (home.dagster.exists() and any(change.counts.values())):
        return
    from vysol_assets.runtime.instance import report_change

    try:
        report_change(home, change)
    except Exception as error:
        terminal.note(f"Dagster has no event for this. {classify(error).explain()}")
